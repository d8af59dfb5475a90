package hive

import (
	"context"
	"errors"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// draftFolder holds new files on a local disk, without the suffix that readers look for, until they are linked into their folders.
const draftFolder = "drafts"

// NewDraft implements sink.Drafter. Elsewhere than on a local disk, moving a draft into place would copy it.
func (p *Publisher) NewDraft(area table.Area, edition string, stateBytes int64) sink.Draft {
	if !area.IsPublished() || p.hive.isRemote(area) {
		return nil
	}
	return &draft{p, p.hive.Store(area), edition, p.hive.startFile(edition, stateBytes)}
}

type draft struct {
	publisher *Publisher
	store     storage.Store
	edition   string
	file      *renderer
}

func (d *draft) Append(values []value.Value) {
	_ = d.file.writer.Append(values) // Close gives the error too
}

// Finish ignores a failure: Publish then writes the file itself, and reports what goes wrong.
func (d *draft) Finish(ctx context.Context, keep bool) {
	p := d.publisher
	defer p.hive.renderers.Put(d.file)
	if !keep || d.file.writer.Close() != nil {
		return
	}
	p.drafting.RLock()
	defer p.drafting.RUnlock()
	if d.store.Replace(ctx, p.own(draftFolder, d.edition), d.file.content.Bytes()) == nil {
		p.drafted.Store(d.edition, int64(d.file.content.Len()))
	}
}

// removeDrafts also removes those of a flush that failed, or is still under way.
func (p *Publisher) removeDrafts(ctx context.Context) (err error) {
	p.drafting.Lock()
	defer p.drafting.Unlock()
	p.drafted.Clear()
	for _, area := range p.hive.Areas() {
		if p.hive.isRemote(area) {
			continue
		}
		store := p.hive.Store(area)
		names, unlisted := store.List(ctx, p.own(draftFolder))
		err = errors.Join(err, unlisted)
		for _, name := range names {
			if p.shard.Owns(name) {
				err = errors.Join(err, store.Remove(ctx, p.own(draftFolder, name)))
			}
		}
	}
	return err
}
