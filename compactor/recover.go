package compactor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// Recover makes the state reflect the head, from the checkpoint if need be. rebuilt says that the state was of no use.
func (c *Compactor) Recover(ctx context.Context) (rebuilt bool, err error) {
	head, stamp := c.head, c.State.Stamp()
	reflects := checkpoint.Flush{Writer: stamp.Writer, Sequence: stamp.Sequence}
	switch {
	case !head.Follows(reflects) || head.LastRemoval > reflects.Sequence || stamp.Indexes != c.Table.IndexSignature():
		rebuilt, err = len(head.Partitions) > 0, c.reindex(ctx, 0, c.State.Rebuild)
	case reflects != head.Flush():
		err = c.reindex(ctx, reflects.Sequence, c.catchUp)
	}
	c.State.Live.Resume(state.Progress{Offsets: head.Offsets, Clock: head.Clock})
	return rebuilt, err
}

func (c *Compactor) catchUp(stamp state.Stamp, edits []*state.Edits) error {
	update, err := c.State.Prepare(stamp, edits)
	if err != nil {
		return err
	}
	defer update.Discard()
	return update.Install()
}

// reindex reads back the entries of the rows that were stored after a flush. With since at zero, that is all of them.
func (c *Compactor) reindex(ctx context.Context, since uint64, install func(state.Stamp, []*state.Edits) error) error {
	spool := c.State.NewSpool()
	defer spool.Close()
	groups := slices.DeleteFunc(checkpoint.GroupsOf(c.head.Sorted()...), func(g checkpoint.Located) bool { return since > 0 && g.LastChange <= since })
	// A stored shape has no indexes. The flush that applies the new definition indexes every row.
	t := cmp.Or(c.Change.Previous, c.Table)
	var mu sync.Mutex
	var all []*state.Edits
	err := inParallel(ctx, groups, func() func(context.Context, checkpoint.Located) error {
		merger := t.NewMerger(table.Moment{Clock: c.head.Clock, Since: c.head.Clock})
		return func(ctx context.Context, g checkpoint.Located) error {
			edits := state.NewEdits(spool, t)
			mu.Lock()
			all = append(all, edits)
			mu.Unlock()
			// A state that catches up may still have the erased rows. One that is rebuilt keeps none of its files.
			erases := since > 0 && g.Partition.Area == table.Erased
			return errors.Join(indexLayers(c.Checkpoint.Layers(ctx, c.head, g, since), g.ID, erases, merger, edits), edits.Seal())
		}
	})
	if err != nil {
		return err
	}
	return install(stampOf(c.head, t), all)
}

func indexLayers(layers []checkpoint.Layer, group uint64, erases bool, merger *table.Merger, edits *state.Edits) error {
	rows := checkpoint.Stack(layers)
	return runs.Each(rows, func(key, stored []byte) error {
		rowState, settled := checkpoint.SplitRow(stored)
		if rowState == nil {
			return nil // it has moved, and its new group has it
		}
		if erases {
			if err := edits.Erase(key, time.Time{}); err != nil {
				return err
			}
		}
		entry := state.Entry{Group: group, Deadline: table.Never}
		var missing []byte
		if !settled || edits.HasIndexes() {
			row, err := merger.Merge(key, rowState, nil)
			if err != nil {
				return err
			}
			entry, missing = entryOf(group, row), row.Missing
			if err := edits.Index(key, row); err != nil {
				return err
			}
		}
		entry.WrittenIn = layers[rows.Layer()].Last
		return edits.Set(key, &entry, nil, missing)
	})
}
