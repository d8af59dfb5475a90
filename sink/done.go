package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const (
	successMarker = "_SUCCESS"
	// shownFolder holds an empty file for each shard, named for the Through of its newest manifest that readers have been pointed at.
	shownFolder = "_accrue/shown"
)

// Through is a manifest's Through, unless that speaks of other topics.
func (w *Warehouse) Through(m *manifest.Manifest) int64 {
	if m.ThroughOf != w.TopicSet {
		return value.NoTime
	}
	return m.Through
}

// markedFolders gives the folders that get a partition's marker: its own and, if it has levels below the time, that one's.
func (w *Warehouse) markedFolders(partition string) []string {
	return []string{partition, path.Join(strings.Split(partition, "/")[:w.Table.TimePartition()+1]...)}
}

// doneFolders says of the marked folders of the head's partitions whether their period, and the delay after it, lie
// within what every shard has shown, with the head in place of this one's.
func (w *Warehouse) doneFolders(ctx context.Context) (done map[string]bool, err error) {
	head := w.Head()
	through := w.Through(head)
	if w.Table.IsSharded() {
		shown, err := w.shownByShard(ctx)
		if err != nil {
			return nil, err
		}
		shown[w.Shard] = through
		through = slices.Min(shown)
	}
	done = map[string]bool{}
	for _, p := range head.Partitions {
		if p.Area == table.Live && p.LastDay != 0 {
			for _, folder := range w.markedFolders(p.Folder) {
				done[folder] = w.Table.Zone.StartOfDay(p.LastDay+1)+w.Settings.SuccessAfter.Microseconds() <= through
			}
		}
	}
	return done, nil
}

// Unmark removes the markers that are no longer true, so that the folder of a partition which is gone can go too. It comes before Point.
func (w *Warehouse) Unmark(ctx context.Context) error {
	done, err := w.doneFolders(ctx)
	if err == nil && w.marked == nil && w.Table.TimePartition() >= 0 {
		err = w.suspectMarkers(ctx, done)
	}
	for folder := range w.marked {
		if isDone, isHeld := done[folder]; err != nil || isDone {
			continue
		} else if above, _ := w.Table.SplitShard(folder); !isHeld && above == folder && w.Table.IsSharded() {
			err = w.unmarkShared(ctx, folder)
		} else if err = w.main.Remove(ctx, path.Join(folder, successMarker)); err == nil {
			delete(w.marked, folder)
		}
	}
	return err
}

// suspectMarkers takes it that an earlier process has left a marker in every folder that should have none.
func (w *Warehouse) suspectMarkers(ctx context.Context, done map[string]bool) error {
	existing, err := w.ownFolders(ctx, table.Live)
	if err != nil {
		return err
	}
	w.marked = map[string]bool{}
	for _, partition := range existing {
		for _, folder := range w.markedFolders(partition) {
			if !done[folder] {
				w.marked[folder] = false
			}
		}
	}
	return nil
}

// unmarkShared leaves a period's marker for as long as any shard has a folder beside it.
func (w *Warehouse) unmarkShared(ctx context.Context, folder string) error {
	names, err := w.main.List(ctx, folder)
	if err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "=") }) {
		return err
	}
	if err = errors.Join(w.main.Remove(ctx, path.Join(folder, successMarker)), w.main.RemoveFolder(ctx, folder)); err == nil {
		delete(w.marked, folder)
	}
	return err
}

// MarkDone tells downstream jobs how complete the table is. It comes after Point, so that no signal is early.
func (w *Warehouse) MarkDone(ctx context.Context) error {
	done, err := w.doneFolders(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(done, func(_ string, isDone bool) bool { return !isDone || w.HoldsMarkers.Load() })
	var group errgroup.Group
	group.SetLimit(16)
	for folder := range done {
		if !w.marked[folder] {
			group.Go(func() error { return touch(ctx, w.main, path.Join(folder, successMarker)) })
		}
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("cannot mark a partition as done: %w", err)
	}
	if maps.Copy(w.marked, done); w.Through(w.Head()) == value.NoTime {
		return nil
	}
	prefix := strconv.Itoa(w.Shard) + "-"
	newest := fmt.Sprintf("%s%020d%s", prefix, w.Head().Through, w.shownSuffix())
	if err := touch(ctx, w.main, path.Join(shownFolder, newest)); err != nil {
		return err
	}
	names, err := w.main.List(ctx, shownFolder)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) && (name < newest || !strings.HasSuffix(name, w.shownSuffix())) {
			err = errors.Join(err, w.main.Remove(ctx, path.Join(shownFolder, name)))
		}
	}
	return err
}

func (w *Warehouse) shownSuffix() string { return fmt.Sprintf("-%08x", w.TopicSet) }

// touch makes an empty file, unless it exists. Looking first is much cheaper than a durable write.
func touch(ctx context.Context, store storage.Store, name string) error {
	if file, err := store.Open(ctx, name); err == nil {
		return file.Close()
	}
	if err := store.Create(ctx, name, nil); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// ShownThrough gives the time up to which all that Kafka held is visible to readers, or value.NoTime.
func (w *Warehouse) ShownThrough(ctx context.Context) (through int64, err error) {
	shown, err := w.shownByShard(ctx)
	return slices.Min(shown), err
}

func (w *Warehouse) shownByShard(ctx context.Context) ([]int64, error) {
	shown := make([]int64, max(w.Table.Shards, 1))
	names, err := w.main.List(ctx, shownFolder)
	for _, name := range names {
		var shard, through uint64
		if _, notOurs := fmt.Sscanf(name, "%d-%d"+w.shownSuffix(), &shard, &through); notOurs == nil && shard < uint64(len(shown)) {
			shown[shard] = max(shown[shard], int64(through))
		}
	}
	return shown, err
}
