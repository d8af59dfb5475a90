package compactor

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// An erased row moves to the area table.Erased, as its key alone. The flush that moves it also writes again every file
// of the checkpoint that has any version of it, so that the sweep which follows leaves none.

// erase handles a newly erased key. The changes topic gets a tombstone even if there was no row, as it may still hold
// one that retention has dropped.
func (w *worker) erase(ctx context.Context, key, was []byte, row *table.Merged) error {
	j := w.job
	j.erased = append(j.erased, bytes.Clone(key))
	err := j.edits.Erase(key, w.Now())
	if w.Table.ShardOf(key) == w.Checkpoint.Number {
		err = errors.Join(err, w.noteChange(key, row.State))
	}
	if was == nil {
		return errors.Join(err, w.keepInGroup(ctx, key, row, true, nil))
	}
	j.moves.result.Erased++
	return errors.Join(err, j.moves.add(&row.Place, key, row.State), w.remove(key, was))
}

// findTraces comes between the rounds. It notes the files of the deltas that have a version of an erased row, and has the second round
// fold the groups that the row has ever left: their bases, and their files in Iceberg, may still hold it.
func (f *flush) findTraces(ctx context.Context) error {
	if len(f.erased) == 0 {
		return nil
	}
	slices.SortFunc(f.erased, runs.Compare)
	f.next.LastErasure, f.tracedFiles = f.next.Sequence, map[string]bool{}
	for _, d := range f.head.Deltas {
		for i := range d.Files {
			groups, err := f.Checkpoint.GroupsWith(ctx, &d.Files[i], f.erased)
			if err != nil {
				return err
			}
			for _, id := range groups {
				f.tracedFiles[d.Files[i].Name] = true
				if g, exists := f.groups[id]; exists && d.Last > g.LastFold {
					f.tracedGroups[id] = true
				}
			}
		}
	}
	return nil
}

// mustFold reports whether a group may still hold a version of an erased row.
func (f *flush) mustFold(g checkpoint.Group) bool {
	return f.tracedGroups[g.ID] && g.LastFold != f.next.Sequence
}

func (f *flush) hasJustErased(key []byte) bool {
	_, found := slices.BinarySearchFunc(f.erased, key, runs.Compare)
	return found
}

// eraseFromOutbox removes the erased rows from unsent changes. Every file after a rewritten one gets a new name too,
// so that the sender repeats them all in order, and ends on each row's newest version.
func (f *flush) eraseFromOutbox(ctx context.Context) error {
	if len(f.erased) == 0 {
		return nil
	}
	waiting, isRewriting := f.next.Outbox, false
	f.next.Outbox = nil
	for _, file := range waiting {
		block, err := f.Checkpoint.ReadChanges(ctx, file)
		if err != nil {
			return err
		}
		left := file
		packer := runs.Packer{BlockBytes: len(block) + 1, Emit: func(_, kept []byte) error {
			var err error
			if isRewriting {
				err = f.Checkpoint.WriteChanges(ctx, &left, kept)
			}
			f.next.Outbox = append(f.next.Outbox, left)
			return err
		}}
		err = runs.Each(runs.UnpackBlock(block), func(key, state []byte) error {
			if f.hasJustErased(key) {
				left.Rows, isRewriting = left.Rows-1, true
				return nil
			}
			return packer.Add(key, state)
		})
		if err := errors.Join(err, packer.Flush()); err != nil {
			return err
		}
	}
	return nil
}

// scrubState has the state's files lose the erased rows, once the grace of any is over.
func (c *Compactor) scrubState(ctx context.Context) {
	if err := c.State.Scrub(ctx, c.Now().Add(-c.Grace)); err != nil {
		c.Log.Warn("cannot remove erased rows from the state folder's files; the next flush tries again", "cause", err)
	}
}
