// Package hive publishes a table as folders of Parquet files, one file for each group. Files never change: each edition
// of a group has a name of its own, and readers go from one whole version of a partition to the next.
package hive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/hive/folders"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

// Table is what a table's shards have in common within a process. It gives the places of readers' files.
type Table struct {
	*sink.Target
	// NewCatalog gives a shard its own client. It is nil without a metastore.
	NewCatalog func() metastore.Catalog

	// altering is held by the shard that is changing the metastore.
	altering *semaphore.Weighted
	// writing bounds the files that are in memory, and switching the shards that wait for a store or a metastore.
	writing, switching *semaphore.Weighted
	renderers          sync.Pool
}

const switchingMax = 4

// New makes a Table.
func New(target *sink.Target) *Table {

	t := &Table{Target: target, altering: semaphore.NewWeighted(1), writing: sink.NewWriteLimit(), switching: semaphore.NewWeighted(switchingMax)}
	if settings := target.Settings; settings.Metastores != nil {
		t.NewCatalog = func() metastore.Catalog { return metastore.NewThrift(settings.Metastores, settings.MetastoreKerberos) }
	} else if settings.SQLCommand != nil {
		t.NewCatalog = func() metastore.Catalog { return metastore.NewCommand(settings.SQLCommand) }
	}
	return t
}

// Publisher implements sink.Publisher.
type Publisher struct {
	hive    *Table
	shard   *checkpoint.Shard
	catalog metastore.Catalog // nil without one
	// stageDir is a folder of the state's, where folders are put together and kept once they have been replaced.
	stageDir string

	// published is the manifest that readers see, or nil if that is in doubt.
	published    *checkpoint.Manifest
	publications int
	journals     map[table.Area]*sink.Journal
	inventory    inventory
	// changing holds the areas whose columns in the catalog are not the present ones yet.
	changing map[table.Area]bool
	// marked holds the folders that may have a success marker, and is true for those that do.
	marked map[string]bool
	// drafted has the size of each draft, by its edition. drafting keeps one from being stored while they are removed.
	drafted  sync.Map
	drafting sync.RWMutex
}

// NewPublisher makes a shard's Publisher. Only Publish and Maintain use stageDir, and need the shard to be claimed.
func (t *Table) NewPublisher(shard *checkpoint.Shard, stageDir string) *Publisher {
	p := &Publisher{hive: t, shard: shard, stageDir: stageDir, journals: map[table.Area]*sink.Journal{}, changing: map[table.Area]bool{}}
	if t.NewCatalog != nil {
		p.catalog = t.NewCatalog()
	}
	return p
}

// own gives the path of one of the publisher's own files, in its shard's folder of the checkpoint.
func (p *Publisher) own(name ...string) string { return checkpoint.InShard(p.shard.Number, name...) }

// compareEvery is how many publications pass between comparisons of every folder with the manifest.
const compareEvery = 16

// Publish implements sink.Publisher. It visits only the partitions that differ from what it last published, and a few others in turn.
func (p *Publisher) Publish(ctx context.Context, head *checkpoint.Manifest) (written int64, err error) {
	intact, err := p.inspect(ctx)
	if err != nil {
		return 0, err
	}
	u := &update{Publisher: p, head: head, from: p.published}
	p.publications++
	if !intact || p.publications%compareEvery == 0 {
		u.from = nil
	}
	p.published = nil
	if err := u.run(ctx); err != nil {
		return u.written.Load(), err
	}
	p.published = head
	return u.written.Load(), errors.Join(p.completeColumns(ctx), p.saveInventory(ctx, u.written.Load()), p.markDone(ctx, head))
}

// Maintain implements sink.Publisher. It also writes the _SUCCESS markers and column changes that were waiting for other shards.
func (p *Publisher) Maintain(ctx context.Context) (intact bool, err error) {
	if intact, err = p.inspect(ctx); err != nil || !intact || p.published == nil {
		return intact, err
	}
	// The grace of old versions does not wait for the pace.
	for area, journal := range p.journals {
		if journal != nil && p.hive.IsVersioned(area) {
			err = errors.Join(err, p.expire(ctx, area, journal), journal.Save(ctx))
		}
	}
	return true, errors.Join(err, p.completeColumns(ctx), p.markDone(ctx, p.published))
}

// update is one publication under way.
type update struct {
	*Publisher
	// from is what readers see now. If it is nil, every folder is compared with head.
	head, from *checkpoint.Manifest
	written    atomic.Int64
}

func (u *update) run(ctx context.Context) error {
	err := u.shard.CheckWriter(ctx)
	if err == nil && u.from == nil {
		err = cmp.Or(u.hive.ClaimArchive(ctx, u.head.TableID, false), u.loadInventory(ctx))
	}
	if err != nil {
		return err
	}
	err = u.unmark(ctx, u.head) // one folder's marker holds up no other folder
	// All files are written before any is published, so that a moving row is in two places, or none, only for a moment.
	var switches []func(context.Context) error
	for _, area := range u.hive.Areas() {
		prepare := u.prepareLinks
		if u.hive.IsVersioned(area) {
			prepare = u.prepareVersions
		}
		switchOver, failed := prepare(ctx, area)
		err = errors.Join(err, failed)
		if switchOver != nil {
			switches = append(switches, switchOver)
		}
	}
	if err != nil && u.changesColumns(ctx) {
		return errors.Join(err, u.removeDrafts(ctx)) // switch none: a partition that failed would keep the old columns
	}
	return errors.Join(err, u.switchOver(ctx, switches), u.removeDrafts(ctx))
}

// changesColumns reports whether readers may have files with other columns.
func (u *update) changesColumns(ctx context.Context) bool {
	revision := u.hive.Table.ColumnsRevision
	published, err := u.hive.PublicationOf(ctx, u.shard.Number, u.head)
	return revision > 0 && (err != nil || published.ColumnsRevision != revision)
}

func (u *update) switchOver(ctx context.Context, switches []func(context.Context) error) error {
	if err := u.hive.switching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.hive.switching.Release(1)
	if path := u.hive.Main.Path(u.own("lock")); !storage.IsRemote(path) {
		lock, err := folders.Lock(path)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }() // nothing was written to it
	}
	err := u.shard.CheckWriter(ctx)
	if err != nil {
		return err
	}
	for _, switchOver := range switches {
		err = errors.Join(err, switchOver(ctx))
	}
	if slices.ContainsFunc(u.hive.Areas(), u.hive.IsVersioned) {
		if superseded := u.shard.CheckWriter(ctx); errors.Is(superseded, checkpoint.ErrSuperseded) {
			u.publishSuccessor(ctx)
			return superseded
		}
	}
	return err
}

// partitionsIn gives all of an area's partitions.
func partitionsIn(area table.Area, m *checkpoint.Manifest) []*checkpoint.Partition {
	return differing(area, m, nil)
}

// differing gives the partitions of an area that m has and other lacks, or has in another revision. Either may be nil.
func differing(area table.Area, m, other *checkpoint.Manifest) (partitions []*checkpoint.Partition) {
	if m == nil {
		return nil
	}
	for id, p := range m.Partitions {
		if p.Area == area && (other == nil || other.Partitions[id] == nil || other.Partitions[id].Revision != p.Revision) {
			partitions = append(partitions, p)
		}
	}
	return partitions
}
