package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	// shownFolder holds an empty file named for the Through of the newest manifest that readers have been pointed at.
	shownFolder = shardFolder + "/shown"
)

// Through is a manifest's Through, unless that speaks of other topics.
func (w *Warehouse) Through(m *manifest.Manifest) int64 {
	if m.ThroughOf != w.TopicSet {
		return value.NoTime
	}
	return m.Through
}

func (w *Warehouse) timeLevel() int {
	return slices.IndexFunc(w.Table.Partitions, func(p table.Partition) bool { return p.Grain != "" })
}

// markedFolders gives the folders that get a partition's marker: its own and, if it has levels below the time, that one's.
func (w *Warehouse) markedFolders(partition string) []string {
	return []string{partition, path.Join(strings.Split(partition, "/")[:w.timeLevel()+1]...)}
}

// doneFolders gives the folders of the partitions whose period, and the delay after it, lie within the head's Through.
func (w *Warehouse) doneFolders() map[string]bool {
	head, done := w.Head(), map[string]bool{}
	for _, p := range head.Partitions {
		if p.Area == table.Live && p.LastDay != 0 && w.Table.Zone.StartOfDay(p.LastDay+1)+w.Settings.SuccessAfter.Microseconds() <= w.Through(head) {
			for _, folder := range w.markedFolders(p.Folder) {
				done[folder] = true
			}
		}
	}
	return done
}

// Unmark removes the markers that are no longer true, so that the folder of a partition which is gone can go too. It comes before Point.
func (w *Warehouse) Unmark(ctx context.Context) error {
	done := w.doneFolders()
	if w.marked == nil && w.timeLevel() >= 0 {
		// An earlier process may have left a marker in any folder.
		existing, err := w.tree(table.Live).Partitions(ctx, "", len(w.Table.Partitions))
		if err != nil {
			return err
		}
		w.marked = map[string]bool{}
		for _, partition := range existing {
			for _, folder := range w.markedFolders(partition) {
				if !done[folder] {
					w.marked[folder] = true
				}
			}
		}
	}
	for folder := range w.marked {
		if !done[folder] {
			if err := w.main.Remove(ctx, path.Join(folder, successMarker)); err != nil {
				return err
			}
			delete(w.marked, folder)
		}
	}
	return nil
}

// MarkDone tells downstream jobs how complete the table is. It comes after Point, so that no signal is early.
func (w *Warehouse) MarkDone(ctx context.Context) error {
	done := w.doneFolders()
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
	if w.marked = done; w.Through(w.Head()) == value.NoTime {
		return nil
	}
	newest := fmt.Sprintf("%020d%s", w.Head().Through, w.shownSuffix())
	if err := touch(ctx, w.main, path.Join(shownFolder, newest)); err != nil {
		return err
	}
	names, err := w.main.List(ctx, shownFolder)
	for _, name := range names {
		if name < newest || !strings.HasSuffix(name, w.shownSuffix()) {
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
	names, err := w.main.List(ctx, shownFolder)
	for _, name := range names {
		if at, notTime := strconv.ParseInt(strings.TrimSuffix(name, w.shownSuffix()), 10, 64); notTime == nil {
			through = max(through, at)
		}
	}
	return through, err
}
