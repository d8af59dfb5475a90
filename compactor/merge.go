package compactor

import (
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// mergeRow merges one key. entry is nil unless the row is stored and something has arrived for it.
func (w *worker) mergeRow(ctx context.Context, key, was, changes []byte, entry *state.Entry) error {
	p := w.job.Partition
	replacing := !w.secondRound && w.request.Replace != nil
	isReplaced, inRange := replacing && len(changes) > 0, replacing && w.request.Replace.covers(p.Area, p.FirstDay, p.LastDay)
	if inRange && !isReplaced {
		return w.lose(key, was)
	}
	row, err := w.merged(key, was, changes, isReplaced)
	if err != nil {
		return fmt.Errorf("a row of partition %q: %w", p.Folder, err)
	}
	w.job.moves.result.Outranked += int64(row.Outranked)
	switch {
	case row.Area == table.Erased && row.Changed:
		return w.erase(ctx, key, was, row)
	case row.Area == table.Expired && isReplaced && !w.Table.IsExpired(p.LastDay, w.moment.Clock):
		return w.lose(key, was)
	case row.Area == table.Expired:
		return w.expire(key, was, len(changes) == 0 && row.LastDay != 0)
	}
	w.count(row, was == nil, inRange)
	return w.place(ctx, key, was, row, entry)
}

func (w *worker) merged(key, was, changes []byte, isReplaced bool) (*table.Merged, error) {
	switch {
	case isReplaced:
		return w.merger.Replace(key, was, changes)
	case w.arrivalsAreRows && was == nil:
		return w.merger.Merge(key, changes, nil)
	}
	return w.merger.Merge(key, was, changes)
}

// count notes what became of a row that stays in the table. inRange says that its partition is being replaced.
func (w *worker) count(row *table.Merged, isNew, inRange bool) {
	switch result := &w.job.moves.result; {
	case row.Area == table.Erased:
	case inRange && row.Area == table.Pending && w.job.Partition.Area != table.Pending:
		result.Lost++
	case isNew && !w.secondRound:
		result.Added++
	case row.Shortened:
		result.Changed, result.Shortened = result.Changed+1, result.Shortened+1
	case row.IsVisibleChange:
		result.Changed++
	}
}

// place tells the changes topic of a row, and keeps it in the group or sends it to its new partition.
func (w *worker) place(ctx context.Context, key, was []byte, row *table.Merged, entry *state.Entry) (err error) {
	if row.IsVisibleChange && row.Area.IsPublished() {
		err = w.noteChange(key, row.State)
	} else if row.IsVisibleChange {
		err = w.noteLeaving(key)
	}
	if err != nil {
		return err
	}
	if p := w.job.Partition; row.Area != p.Area || string(row.Folder) != p.Folder {
		return errors.Join(w.job.moves.add(&row.Place, key, row.State), w.remove(key, was))
	}
	return w.keepInGroup(ctx, key, row, was == nil, entry)
}

// lose forgets a row that a replacement's input does not give.
func (w *worker) lose(key, was []byte) error {
	w.job.moves.result.Lost++
	return errors.Join(w.noteLeaving(key), w.forget(key, was))
}

// expire forgets a row that is past retention.
func (w *worker) expire(key, was []byte, withItsPartition bool) error {
	if withItsPartition {
		w.job.moves.result.Dropped++
	} else {
		w.job.moves.result.Expired++
	}
	return w.forget(key, was)
}

// noteLeaving tells the changes topic that a row which readers had is gone.
func (w *worker) noteLeaving(key []byte) error {
	if !w.job.Partition.Area.IsPublished() {
		return nil
	}
	return w.noteChange(key, nil)
}

// forget takes a row out of the table.
func (w *worker) forget(key, was []byte) error {
	w.job.forgot = true
	w.noteVoided(key, false)
	return errors.Join(w.job.edits.Forget(key, len(w.Table.Dimensions) > 0), w.remove(key, was))
}

// remove takes a row out of the group.
func (w *worker) remove(key, was []byte) error {
	if was == nil {
		return nil
	}
	w.differs, w.isVisible = true, true
	if w.job.folds {
		return nil
	}
	return w.job.changed.Add(key, nil)
}

// keepInGroup leaves a row in the group. It is stored anew, and the state is told, only if its state or its entry has changed.
func (w *worker) keepInGroup(ctx context.Context, key []byte, row *table.Merged, isNew bool, old *state.Entry) error {
	j := w.job
	// Only the first round splits: that gives rows new entries, and a flush may give a key only one.
	isFirst := !w.secondRound
	if j.folds && isFirst {
		if err := w.splitIfFull(ctx, row); err != nil {
			return err
		}
	}
	w.group.Note(w.Table, key, row)
	w.row = checkpoint.AppendRow(w.row[:0], row.State, isFinal(row))
	hasChanged := isNew || row.Changed || row.Finished != row.WasFinished
	isConverted := isFirst && w.moment.Previous != nil
	isSplitOff := w.group.ID != j.ID
	isEntryStale := old != nil && (old.Deadline != row.Deadline || old.IsMissing != (len(row.Missing) > 0))
	differs := hasChanged || isConverted || isSplitOff || isEntryStale
	w.differs, w.isVisible = w.differs || differs, w.isVisible || isNew || row.IsVisibleChange
	entry := entryOf(w.group.ID, row)
	if j.folds {
		w.addToBase(key, row)
	} else if differs {
		entry.WrittenIn = w.next.Sequence
		if err := j.changed.Add(key, w.row); err != nil {
			return err
		}
	}
	if !differs {
		return nil
	}
	w.noteVoided(key, row.Row.HasVoids())
	if err := j.edits.Set(key, &entry, old, row.Missing); err != nil {
		return err
	}
	return j.edits.Index(key, row)
}

func (w *worker) noteVoided(key []byte, isVoided bool) {
	if isVoided != w.next.IsVoided(key) {
		w.job.voided[string(key)] = isVoided
	}
}

// isFinal reports whether only an event can still change a row.
func isFinal(row *table.Merged) bool {
	return row.Finished && row.Deadline == table.Never && len(row.Missing) == 0
}

// entryOf ages a finished row out: only its place is kept.
func entryOf(group uint64, row *table.Merged) state.Entry {
	entry := state.Entry{Group: group, Deadline: row.Deadline}
	if !row.Finished {
		entry.Open = row.State
	}
	return entry
}
