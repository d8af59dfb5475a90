package sink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const (
	publicationFile = "published.json"
	// completeFolder holds an empty file for each shard, whose name has the time up to which its published rows are complete.
	// So one listing answers for all shards.
	completeFolder = "_accrue/shown"
	// holdFile exists while only some shards may have committed, or published, a backfill.
	holdFile = "_accrue/backfill-unfinished"
)

// Publication says what a shard's readers see.
type Publication struct {
	Sequence uint64 `json:"sequence"`
	Clock    int64  `json:"clock"`
	// ColumnsRevision is the one that all of its files have.
	ColumnsRevision int `json:"columns_revision,omitempty"`
	// NextDue is when the later flushes are to be published. It is zero while none waits.
	NextDue time.Time `json:"next_due,omitzero"`
}

// PublicationOf reads what a shard has published, given its head.
func (t *Target) PublicationOf(ctx context.Context, shard int, head *checkpoint.Manifest) (p Publication, err error) {
	if head.IsFormat1 {
		return Publication{Sequence: head.Sequence, Clock: head.Clock}, nil
	}
	content, err := storage.ReadAll(ctx, t.Main, checkpoint.InShard(shard, publicationFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(content, &p) != nil {
		return Publication{}, nil // the next publication writes it again
	}
	return p, err
}

// Publication gives the oldest clock that any shard's readers see, and the latest time at which a publication is due.
func (t *Target) Publication(ctx context.Context, heads []*checkpoint.Manifest) (Publication, error) {
	each := make([]Publication, len(heads))
	var reads errgroup.Group
	reads.SetLimit(storage.CallsMax)
	for shard, head := range heads {
		reads.Go(func() (err error) {
			each[shard], err = t.PublicationOf(ctx, shard, head)
			return err
		})
	}
	err, all := reads.Wait(), Publication{Clock: table.Never}
	for _, p := range each {
		all.Clock = min(all.Clock, p.Clock)
		if p.NextDue.After(all.NextDue) {
			all.NextDue = p.NextDue
		}
	}
	return all, err
}

// HaveColumns reports whether every shard other than except has published files with this revision of the columns.
func (t *Target) HaveColumns(ctx context.Context, revision, except int) (bool, error) {
	for shard := range max(t.Table.Shards, 1) {
		if shard == except {
			continue
		}
		if p, err := t.PublicationOf(ctx, shard, &checkpoint.Manifest{}); err != nil || p.ColumnsRevision != revision {
			return false, err
		}
	}
	return true, nil
}

func (t *Target) completeSuffix() string { return fmt.Sprintf("-%08x", t.TopicSet) }

func (t *Target) signalComplete(ctx context.Context, shard int, complete int64) error {
	if complete == value.NoTime {
		return nil
	}
	prefix := strconv.Itoa(shard) + "-"
	newest := fmt.Sprintf("%s%020d%s", prefix, complete, t.completeSuffix())
	if err := Touch(ctx, t.Main, path.Join(completeFolder, newest)); err != nil {
		return err
	}
	names, err := t.Main.List(ctx, completeFolder)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && (name < newest || !strings.HasSuffix(name, t.completeSuffix())) {
			err = errors.Join(err, t.Main.Remove(ctx, path.Join(completeFolder, name)))
		}
	}
	return err
}

// CompleteByShard gives, for each shard, the time up to which its readers see all that Kafka held, or value.NoTime.
func (t *Target) CompleteByShard(ctx context.Context) ([]int64, error) {
	byShard := make([]int64, max(t.Table.Shards, 1))
	names, err := t.Main.List(ctx, completeFolder)
	for _, name := range names {
		var shard, complete uint64
		if _, notOurs := fmt.Sscanf(name, "%d-%d"+t.completeSuffix(), &shard, &complete); notOurs == nil && shard < uint64(len(byShard)) {
			byShard[shard] = max(byShard[shard], int64(complete))
		}
	}
	return byShard, err
}

// Touch makes an empty file, unless it exists. Looking first is much cheaper than a durable write.
func Touch(ctx context.Context, store storage.Store, name string) error {
	if exists, _ := storage.Exists(ctx, store, name); exists {
		return nil
	}
	if err := store.Create(ctx, name, nil); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Hold keeps every shard from newly marking a partition as done, until Release. It outlasts the process, as a half-done backfill does.
func (t *Target) Hold(ctx context.Context) error { return Touch(ctx, t.Main, holdFile) }

// Release ends a Hold.
func (t *Target) Release(ctx context.Context) error { return t.Main.Remove(ctx, holdFile) }

// IsHeld reports whether there is a Hold.
func (t *Target) IsHeld(ctx context.Context) (bool, error) {
	if !t.Table.IsSharded() {
		return false, nil
	}
	return storage.Exists(ctx, t.Main, holdFile)
}
