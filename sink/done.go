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
	"github.com/accrue-stream/accrue/table"
)

const (
	successMarker = "_SUCCESS"
	// shownFolder holds an empty file named for the Through of the newest manifest that readers have been pointed at.
	shownFolder = shardFolder + "/shown"
)

// doneFolders gives the folders of the partitions whose period, and the delay after it, lie within the head's Through.
// Where the time partition has levels below it, its own folder is one too.
func (w *Warehouse) doneFolders() map[string]bool {
	head, done := w.Head(), map[string]bool{}
	timeLevel := slices.IndexFunc(w.Table.Partitions, func(p table.Partition) bool { return p.Grain != "" })
	for _, p := range head.Partitions {
		if p.Area == table.Live && p.LastDay != 0 && w.Table.Zone.StartOfDay(p.LastDay+1)+w.Settings.SuccessAfter.Microseconds() <= head.Through {
			done[p.Folder], done[path.Join(strings.Split(p.Folder, "/")[:timeLevel+1]...)] = true, true
		}
	}
	return done
}

// Unmark removes the markers of partitions that are gone, so that their folders can go too. It comes before Point.
func (w *Warehouse) Unmark(ctx context.Context) error {
	done := w.doneFolders()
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
	if w.marked = done; w.Head().Through == 0 {
		return nil
	}
	newest := fmt.Sprintf("%020d", w.Head().Through)
	if err := touch(ctx, w.main, path.Join(shownFolder, newest)); err != nil {
		return err
	}
	names, err := w.main.List(ctx, shownFolder)
	for _, name := range names {
		if name < newest {
			err = errors.Join(err, w.main.Remove(ctx, path.Join(shownFolder, name)))
		}
	}
	return err
}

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
		if at, notTime := strconv.ParseInt(name, 10, 64); notTime == nil {
			through = max(through, at)
		}
	}
	return through, err
}
