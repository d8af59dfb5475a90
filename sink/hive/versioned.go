package hive

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/hive/versions"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

const journalFolder = "retired"

// partitionsToPublish is like differing, except that a table without partitions has one even without rows: a catalog needs a location.
func (p *Publisher) partitionsToPublish(area table.Area, m, other *checkpoint.Manifest) []*checkpoint.Partition {
	isEmpty := func(m *checkpoint.Manifest) bool { return m != nil && len(partitionsIn(area, m)) == 0 }
	if p.catalog != nil && len(p.hive.Table.Partitions) == 0 && isEmpty(m) && !isEmpty(other) {
		return []*checkpoint.Partition{{Area: area}}
	}
	return differing(area, m, other)
}

// prepareVersions fills the new versions' folders. It gives the step that publishes them, and only then starts
// the old ones' grace. After a crash at any step, the comparison of every folder finds the old ones again.
func (u *update) prepareVersions(ctx context.Context, area table.Area) (func(context.Context) error, error) {
	// Declaring comes first, so that no files pile up while the catalog is down.
	if u.catalog != nil && u.from == nil {
		if err := u.declare(ctx, u.head, area, metastore.Keep); err != nil {
			return nil, err
		}
	}
	fresh := u.partitionsToPublish(area, u.head, u.from)
	change := u.changeFor(fresh)
	current := map[string]bool{}
	for _, p := range fresh {
		current[u.hive.version(p).Folder] = true
	}

	old, err := u.oldVersions(ctx, area, current)
	if err != nil {
		return nil, err
	}
	for _, folder := range old {
		if partition := metastore.HiveFolder(versions.PartitionOf(folder)); u.hive.base() == "" && change.Locations[partition] == "" {
			change.Dropped = append(change.Dropped, partition)
		}
	}
	journal, err := u.journal(ctx, area, u.from == nil)
	if err != nil {
		return nil, err
	}
	if u.from == nil {
		// A version that is current again, after a change of settings, must not keep its old time through a crash.
		journal.Keep(old)
	} else {
		journal.Forget(slices.Collect(maps.Keys(current)))
	}
	if err := journal.Save(ctx); err != nil {
		return nil, err
	}
	if err := storage.Each(ctx, fresh, u.fill); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		if u.from == nil && u.changing[area] {
			if err := u.declare(ctx, u.head, area, metastore.Narrow); err != nil {
				return err
			}
		}
		if u.from == nil || len(fresh)+len(old) > 0 {
			if err := u.publishLocations(ctx, area, change); err != nil {
				return err
			}
		}
		journal.Retire(old, u.hive.Now())
		return errors.Join(u.expire(ctx, area, journal), journal.Save(ctx))
	}, nil
}

// fill makes a version's folder hold its files, and no other of the table's.
func (u *update) fill(ctx context.Context, p *checkpoint.Partition) error {
	v := u.hive.version(p)
	if err := u.tree(p.Area).Prepare(ctx, v); err != nil {
		return err
	}
	missingFiles, err := u.missingFiles(ctx, p)
	if err == nil {
		err = u.provide(ctx, missingFiles, func(n missingFile) string { return path.Join(v.Folder, n.Edition+versions.Suffix) })
	}
	if err != nil {
		return err
	}
	return u.addToInventory(ctx, p)
}

func (u *update) changeFor(fresh []*checkpoint.Partition) metastore.Change {
	change := metastore.Change{Locations: map[string]string{}, IsExhaustive: u.from == nil}
	for _, p := range fresh {
		change.Locations[p.Folder] = u.hive.PartitionLocation(p)
	}
	return change
}

// oldVersions gives the versions that may have been published and that are not among the current ones, sorted.
func (u *update) oldVersions(ctx context.Context, area table.Area, current map[string]bool) (old []string, err error) {
	if u.from == nil {
		old, err = u.foundVersions(ctx, area)
	}
	for _, p := range u.partitionsToPublish(area, u.from, u.head) {
		old = append(old, u.hive.version(p).Folder)
	}
	slices.Sort(old)
	return slices.DeleteFunc(old, func(folder string) bool { return current[folder] }), err
}

func (p *Publisher) journal(ctx context.Context, area table.Area, reload bool) (_ *sink.Journal, err error) {
	if reload || p.journals[area] == nil {
		p.journals[area], err = sink.LoadJournal(ctx, p.hive.Store(area), p.own(journalFolder))
	}
	return p.journals[area], err
}

// publishLocations tells readers where the partitions are: in the catalog, or else in the file list.
func (u *update) publishLocations(ctx context.Context, area table.Area, change metastore.Change) error {
	store := u.hive.Store(area)
	if u.catalog != nil {
		if err := u.publishInCatalog(ctx, area, change); err != nil || !change.IsExhaustive {
			return err
		}
		return store.Remove(ctx, u.own(fileList)) // from before the table had a catalog
	}
	content := []byte(strings.Join(append(u.hive.currentFiles(u.head, area), ""), "\n"))
	if change.IsExhaustive {
		switch stored, err := storage.ReadAll(ctx, store, u.own(fileList)); {
		case err == nil && bytes.Equal(stored, content):
			return nil
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	if err := u.shard.CheckWriter(ctx); err != nil {
		return err
	}
	u.written.Add(int64(len(content)))
	return store.Replace(ctx, u.own(fileList), content)
}

// expire removes the versions whose grace is over.
func (p *Publisher) expire(ctx context.Context, area table.Area, journal *sink.Journal) error {
	due := journal.RetiredBefore(p.hive.Now().Add(-p.hive.Settings.Grace))
	if len(due) == 0 {
		return nil
	}
	if err := p.shard.CheckWriter(ctx); err != nil {
		return err
	}
	for _, folder := range due {
		// A partition whose versions are under another name leaves the folder that held its success marker.
		for folder = versions.PartitionOf(folder); metastore.HiveFolder(folder) != folder; folder = path.Dir(folder) {
			if err := p.hive.Store(area).RemoveFolder(ctx, metastore.HiveFolder(folder)); err != nil {
				return err
			}
		}
	}
	if err := p.tree(area).Remove(ctx, due); err != nil {
		return err
	}
	journal.Forget(due)
	return nil
}
