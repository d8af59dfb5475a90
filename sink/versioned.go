package sink

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/sink/versions"
	"github.com/accrue-stream/accrue/table"
)

const (
	journalFolder = "retired"
	fileList      = "files.txt"
)

func (w *Warehouse) tree(area table.Area) *versions.Tree {
	return &versions.Tree{
		Store: w.store(area), Data: w.own(dataFolder),
		Owns: func(file string) bool { epoch, own := w.epochOf(file); return own && epoch <= w.Epoch() },
	}
}

func (w *Warehouse) version(p *manifest.Partition) versions.Version {
	folder := p.Folder
	if w.Settings.SQLCommand != nil {
		folder = metastore.SettableFolder(folder)
	}
	return versions.Of(path.Join(w.base(), folder), p)
}

// shownPartitions is differing, except that a table without partitions has one even without rows: a catalog needs a location.
func (w *Warehouse) shownPartitions(area table.Area, m, other *manifest.Manifest) []*manifest.Partition {
	isEmpty := func(m *manifest.Manifest) bool { return m != nil && len(differing(area, m, nil)) == 0 }
	if w.catalog != nil && len(w.Table.Partitions) == 0 && isEmpty(m) && !isEmpty(other) {
		return []*manifest.Partition{{Area: area}}
	}
	return differing(area, m, other)
}

func (w *Warehouse) foundVersions(ctx context.Context, area table.Area) ([]string, error) {
	partitions, err := w.ownFolders(ctx, area)
	if err != nil {
		return nil, err
	}
	return w.tree(area).Found(ctx, partitions)
}

// declare takes turns with this process's other shards. A metastore has many ways to fail the loser of a race
// with another process, so any failure gets a second try.
func (w *Warehouse) declare(ctx context.Context, area table.Area) error {
	if err := w.declaring.Acquire(ctx, 1); err != nil {
		return err
	}
	defer w.declaring.Release(1)
	err := w.catalog.Declare(ctx, w.catalogTable(area), w.CheckWriter)
	if err != nil && w.Table.IsSharded() {
		err = w.catalog.Declare(ctx, w.catalogTable(area), w.CheckWriter)
	}
	return err
}

// pointVersions fills the new versions' folders, points readers at them, and only then starts the old ones' grace.
// After a crash at any step, the comparison of every folder finds the old ones again.
func (w *Warehouse) pointVersions(ctx context.Context, area table.Area, shown *manifest.Manifest) error {
	// Declaring comes first, so that no copies pile up while the catalog is down.
	if w.catalog != nil && shown == nil {
		if err := w.declare(ctx, area); err != nil {
			return err
		}
	}
	fresh, change := w.freshVersions(area, shown)
	var current []string
	for _, v := range fresh {
		current = append(current, v.Folder)
	}
	slices.Sort(current)
	old, err := w.oldVersions(ctx, area, shown, current)
	if err != nil {
		return err
	}
	for _, folder := range old {
		if partition := metastore.HiveFolder(versions.PartitionOf(folder)); w.base() == "" && change.Locations[partition] == "" {
			change.Dropped = append(change.Dropped, partition)
		}
	}
	journal, err := w.journal(ctx, area, shown == nil)
	if err != nil {
		return err
	}
	if shown == nil {
		// A version that is current again, after a change of settings, must not keep its old time through a crash.
		journal.Keep(old)
	} else {
		journal.Forget(current)
	}
	if err := journal.Save(ctx); err != nil {
		return err
	}
	if err := w.tree(area).Fill(ctx, fresh); err != nil {
		return err
	}
	if shown == nil || len(fresh)+len(old) > 0 {
		if err := w.announce(ctx, area, change); err != nil {
			return err
		}
	}
	journal.Retire(old, w.Now())
	return errors.Join(w.expire(ctx, area, journal), journal.Save(ctx))
}

// freshVersions gives the head's versions that readers have not been shown, and the change that shows them.
func (w *Warehouse) freshVersions(area table.Area, shown *manifest.Manifest) (fresh []versions.Version, change metastore.Change) {
	change = metastore.Change{Locations: map[string]string{}, Whole: shown == nil}
	for _, p := range w.shownPartitions(area, w.Head(), shown) {
		v := w.version(p)
		fresh, change.Locations[p.Folder] = append(fresh, v), w.store(area).Path(v.Folder)
	}
	return fresh, change
}

// oldVersions gives the versions that readers may have been shown and that are not among the current ones, sorted.
func (w *Warehouse) oldVersions(ctx context.Context, area table.Area, shown *manifest.Manifest, current []string) (old []string, err error) {
	if shown == nil {
		old, err = w.foundVersions(ctx, area)
	}
	for _, p := range w.shownPartitions(area, shown, w.Head()) {
		old = append(old, w.version(p).Folder)
	}
	slices.Sort(old)
	return slices.DeleteFunc(old, func(folder string) bool { _, ok := slices.BinarySearch(current, folder); return ok }), err
}

func (w *Warehouse) journal(ctx context.Context, area table.Area, reload bool) (_ *versions.Journal, err error) {
	if reload || w.journals[area] == nil {
		w.journals[area], err = versions.LoadJournal(ctx, w.store(area), w.own(journalFolder))
	}
	return w.journals[area], err
}

// announce tells readers where the partitions are: in the catalog, or else in the file list.
func (w *Warehouse) announce(ctx context.Context, area table.Area, change metastore.Change) error {
	store := w.store(area)
	if w.catalog != nil {
		if err := w.catalog.Point(ctx, w.catalogTable(area), change, w.CheckWriter); err != nil || !change.Whole {
			return err
		}
		return store.Remove(ctx, w.own(fileList)) // from before the table had a catalog
	}
	content := []byte(strings.Join(append(w.currentFiles(area), ""), "\n"))
	if change.Whole {
		switch stored, err := storage.ReadAll(ctx, store, w.own(fileList)); {
		case err == nil && bytes.Equal(stored, content):
			return nil
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	if err := w.CheckWriter(ctx); err != nil {
		return err
	}
	return store.Replace(ctx, w.own(fileList), content)
}

// currentFiles gives the full path of each file in the head's versions, sorted.
func (w *Warehouse) currentFiles(area table.Area) (paths []string) {
	for _, p := range differing(area, w.Head(), nil) {
		v := w.version(p)
		for _, file := range v.Files {
			paths = append(paths, w.store(area).Path(v.Folder+"/"+file+versions.Suffix))
		}
	}
	slices.Sort(paths)
	return paths
}

// expire removes the versions whose grace is over.
func (w *Warehouse) expire(ctx context.Context, area table.Area, journal *versions.Journal) error {
	due := journal.RetiredBefore(w.Now().Add(-w.Settings.Grace))
	if len(due) == 0 {
		return nil
	}
	if err := w.CheckWriter(ctx); err != nil {
		return err
	}
	for _, folder := range due {
		// A partition whose versions are under another name leaves the folder that held its success marker.
		for folder = versions.PartitionOf(folder); metastore.HiveFolder(folder) != folder; folder = path.Dir(folder) {
			if err := w.store(area).RemoveFolder(ctx, metastore.HiveFolder(folder)); err != nil {
				return err
			}
		}
	}
	if err := w.tree(area).Remove(ctx, due); err != nil {
		return err
	}
	journal.Forget(due)
	return nil
}

func (w *Warehouse) catalogTable(area table.Area) metastore.Table {
	t := metastore.Table{Definition: w.Table, Name: w.Table.Name, ID: w.Head().TableID, Shard: w.Shard, Location: w.TableLocation(area)}
	if area == table.Archived {
		t.Name = w.Table.Retention.ArchiveTable
	}
	return t
}

// CheckCatalog alters nothing. It gives metastore.ErrRefused if the catalog has another table under this one's name.
func (w *Warehouse) CheckCatalog(ctx context.Context) error {
	if w.catalog == nil {
		return nil
	}
	for _, area := range w.ShownAreas() {
		if err := w.catalog.Check(ctx, w.catalogTable(area)); err != nil {
			return err
		}
	}
	return nil
}
