// Package iceberg publishes a table as an Iceberg table of format version 2, and does all of its upkeep.
// Each publication is one snapshot, which adds the rows that changed and deletes their old positions.
//
// All that a publisher must remember is in the table: its properties name accrue's last manifest list and each shard's flush,
// and a manifest's header says which groups its files hold. Whatever is lost is written again from the checkpoint.
package iceberg

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/cache"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

// cacheBytes holds the keys and deleted positions of the files that are changing.
const cacheBytes = 64 << 20

// Table is what a table's shards have in common within a process.
type Table struct {
	*sink.Target
	// SmallRows is the size below which a file is written again with its group's next change, and so needs no deletes.
	SmallRows int64

	log   *slog.Logger
	areas []*area
	cache *cache.Cache
	// writing bounds the files that are in memory.
	writing *semaphore.Weighted
}

// area is the Iceberg table of the live rows, or that of the archive.
type area struct {
	*sink.Target
	shared  *Table
	id      table.Area
	store   storage.Store
	catalog catalog.Catalog
	// folder is the catalog too, for a table that has no other.
	folder *catalog.InFolder
	// committing makes this process's shards take turns, as all but one would lose a race.
	committing *semaphore.Weighted
	lastLayout atomic.Pointer[layout]
}

// New makes a Table. It connects to nothing yet.
func New(target *sink.Target, log *slog.Logger) *Table {

	t := &Table{Target: target, SmallRows: 256, log: log, cache: cache.New(cacheBytes), writing: sink.NewWriteLimit()}
	var client *catalog.Client
	if settings := target.Settings.Catalog; settings != nil {
		client = catalog.NewClient(settings)
	}
	for _, id := range target.Areas() {
		a := &area{Target: target, shared: t, id: id, store: target.Store(id), committing: semaphore.NewWeighted(1)}
		switch settings := target.Settings; {
		case client != nil && settings.Catalog.IsGlue:
			a.catalog = catalog.InGlue(client, a.name(), a.store, target.OpenStore)
		case client != nil:
			a.catalog = catalog.InREST(client, a.name())
		case settings.Metastores != nil:
			a.catalog = catalog.InMetastore(metastore.NewThrift(settings.Metastores, settings.MetastoreKerberos), a.name(), a.store, target.OpenStore)
		default:
			a.folder = new(catalog.NewInFolder(a.store))
			a.catalog = a.folder
		}
		t.areas = append(t.areas, a)
	}
	return t
}

// Location is the folder of an area's Iceberg table.
func (t *Table) Location(area table.Area) string { return t.Store(area).Path(catalog.Folder) }

func (a *area) location() string { return a.shared.Location(a.id) }

func (a *area) name() string { return a.Name(a.id) }

// Publisher implements sink.Publisher.
type Publisher struct {
	table   *Table
	shard   *checkpoint.Shard
	writers []*writer
	isOwner bool
}

// NewPublisher makes a shard's Publisher. Only Publish needs the shard to be claimed.
func (t *Table) NewPublisher(shard *checkpoint.Shard) *Publisher {
	p := &Publisher{table: t, shard: shard}
	for _, a := range t.areas {
		p.writers = append(p.writers, &writer{area: a, shard: shard})
	}
	return p
}

// Check implements sink.Publisher.
func (p *Publisher) Check(ctx context.Context, head *checkpoint.Manifest) error {
	for _, w := range p.writers {
		if _, err := w.load(ctx, head.TableID); err != nil {
			return err
		}
	}
	return nil
}

// Publish implements sink.Publisher.
func (p *Publisher) Publish(ctx context.Context, head *checkpoint.Manifest) (written int64, err error) {
	err = p.shard.CheckWriter(ctx)
	if err == nil && !p.isOwner {
		if err = p.Check(ctx, head); err == nil {
			err = p.table.ClaimArchive(ctx, head.TableID, false)
		}
		p.isOwner = err == nil
	}
	if err != nil {
		return 0, err
	}
	// The archive comes first, so that a row on its way there is never in neither table. Its failure does not hold up the live rows.
	for _, w := range slices.Backward(p.writers) {
		err = errors.Join(err, w.publish(ctx, head))
		written += w.written.Swap(0)
	}
	return written, err
}

// Maintain implements sink.Publisher.
func (p *Publisher) Maintain(ctx context.Context) (intact bool, err error) {
	for _, w := range p.writers {
		v, err := w.load(ctx, p.shard.Head().TableID)
		if err != nil || v == nil || w.part.Load() == nil {
			return false, err
		}
		err = errors.Join(w.readList(ctx, v), w.inspect(ctx))
		if err != nil || !v.isCurrent() || len(w.lost) > 0 {
			return false, err
		}
		// The grace of old files does not wait for the pace.
		if w.pending == nil {
			if _, err := w.expire(ctx, v); err != nil && !errors.Is(err, catalog.ErrConflict) {
				return true, err
			}
		}
	}
	return true, nil
}

// Cost implements sink.Publisher. Position deletes cost what has changed, so only a publish_every that was asked for paces them.
func (p *Publisher) Cost(head *checkpoint.Manifest) (bytes int64) {
	settings := p.table.Settings
	if settings.Deletes != config.Rewrite && settings.PublishEvery == 0 {
		return 0
	}
	for _, w := range p.writers {
		published := w.part.Load()
		for _, g := range w.groupsOf(head) {
			switch old := published.group(g.ID); {
			case old == nil:
				bytes += g.StateBytes + 1
			case old.Edition != g.Edition:
				bytes += old.bytes()*g.Rows/max(old.rows(), 1) + 1
			}
		}
	}
	return bytes
}

// Sizes implements sink.Publisher.
func (p *Publisher) Sizes(ctx context.Context) (map[sink.Place]sink.Size, error) {
	sizes := map[sink.Place]sink.Size{}
	for _, w := range p.writers {
		published, err := w.published(ctx)
		if err != nil {
			return sizes, err
		}
		for g := range published.groups {
			place := sink.Place{Area: w.id, Folder: g.Folder}
			sizes[place] = sink.Size{Bytes: sizes[place].Bytes + g.bytes(), MoreFiles: sizes[place].MoreFiles + len(g.parquetNames()) - 1}
		}
	}
	return sizes, nil
}

// published gives the shard's part of the table. It asks the catalog only if this process has not published.
func (w *writer) published(ctx context.Context) (*part, error) {
	if known := w.part.Load(); known != nil {
		return known, nil
	}
	v, err := w.load(ctx, w.shard.Head().TableID)
	if v == nil {
		return nil, err
	}
	if err := w.readList(ctx, v); err != nil {
		return nil, err
	}
	return w.readPart(ctx, v, w.shard.Number)
}

func (a *area) groupsOf(head *checkpoint.Manifest) (groups []checkpoint.Located) {
	for _, p := range head.Partitions {
		if p.Area == a.id {
			groups = append(groups, checkpoint.GroupsOf(p)...)
		}
	}
	return groups
}
