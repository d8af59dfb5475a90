package compactor

import (
	"context"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// fold merges a group's base, its deltas and what has arrived into a new base.
func (w *worker) fold(ctx context.Context) error {
	j := w.job
	layers := w.Checkpoint.Layers(ctx, w.head, j.Located, 0)
	if earlier := w.changed[j.ID]; earlier != nil {
		layers = append(layers, checkpoint.Layer{Cursor: runs.ReadAll(earlier, runs.Span{})})
	}
	w.startBase(j.ID)
	// Readers' files have the stored definition's columns, and in format 1 the merge state too.
	w.isVisible = !w.secondRound && w.convertsAll()
	w.differs = w.isVisible
	err := runs.Join(checkpoint.Stack(layers), runs.ReadAll(j.arrivals, runs.Span{}), func(key, stored, arrival []byte) error {
		was, _ := checkpoint.SplitRow(stored)
		if arrival != nil {
			entry, changes := cutArrival(arrival, &w.entry)
			return w.mergeRow(ctx, key, was, changes, entry)
		} else if was != nil {
			return w.mergeRow(ctx, key, was, nil, nil)
		}
		return nil
	})
	if err != nil {
		w.discardBase(ctx)
		return err
	}
	if !w.differs && !w.mustFold(*j.Group) && j.DeltaRows < (j.Rows+1)/2 {
		w.discardBase(ctx)
		j.made = []checkpoint.Group{*j.Group}
		return nil
	}
	j.changed = nil
	return w.storeBase(ctx)
}

func (w *worker) startBase(id uint64) {
	w.group = checkpoint.Group{ID: id, LastFold: w.next.Sequence, LastChange: w.next.Sequence, Edition: w.job.Edition}
	j, bytes := w.job, min(w.job.size().bytes, groupStateBytesMax)
	w.base.Reset(w.uploads.buffer(int(bytes)))
	w.edition, w.draft = w.newName(), nil
	if drafter := w.request.Drafter; drafter != nil && !w.previewing && j.added.rows > j.Rows {
		w.draft = drafter.NewDraft(j.Partition.Area, w.edition, bytes)
	}
}

func (f *flush) newName() string {
	if f.previewing {
		return ""
	}
	return f.Checkpoint.NewName()
}

// addToBase appends the row whose stored form is in w.row.
func (w *worker) addToBase(key []byte, row *table.Merged) {
	w.base.Add(key, w.row)
	if w.draft != nil {
		w.draft.Append(row.Values)
	}
}

func (w *worker) discardBase(ctx context.Context) {
	content, _ := w.base.Finish()
	w.uploads.release(content, nil)
	if w.draft != nil {
		w.draft.Finish(ctx, false)
	}
}

// splitIfFull goes on in a new group once the rows have outgrown one.
func (w *worker) splitIfFull(ctx context.Context, row *table.Merged) error {
	if w.group.Rows == 0 || w.fits(size{w.group.Rows + 1, w.group.StateBytes + int64(len(row.State))}) {
		return nil
	}
	w.differs, w.isVisible = true, true
	err := w.storeBase(ctx)
	w.startBase(w.newGroupID())
	return err
}

func (w *worker) storeBase(ctx context.Context) error {
	if w.group.Rows == 0 || w.previewing {
		w.discardBase(ctx)
		w.finishGroup()
		return nil
	}
	content, file := w.base.Finish()
	file.Name = w.newName()
	w.group.Base = file
	w.finishGroup()
	// The upload outlasts this round, and so its context.
	ctx = context.WithoutCancel(ctx)
	draft, isVisible := w.draft, w.isVisible
	return w.uploads.start(content, func() error {
		err := w.Checkpoint.WriteRows(ctx, file.Name, content)
		if draft != nil {
			draft.Finish(ctx, isVisible && err == nil)
		}
		return err
	})
}
