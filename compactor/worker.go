package compactor

import (
	"context"
	"errors"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// worker does jobs, one at a time. It merges each arrival with its stored row, in order of key.
type worker struct {
	*flush
	// arrivalsAreRows says that arrivals are whole rows, which have moved or are copied, and not events.
	arrivalsAreRows, secondRound bool
	merger                       *table.Merger
	// stored derives a row as the head counted it.
	stored *table.Scanner
	base   checkpoint.FileWriter
	draft  sink.Draft // nil unless the base has one
	entry  state.Entry
	row    []byte

	job *job
	// group is the one being built. differs says that a row of it has changed, and isVisible that readers would see that.
	group              checkpoint.Group
	differs, isVisible bool
	// edition becomes the group's if isVisible.
	edition string
}

func (f *flush) newWorker(secondRound bool) *worker {
	w, moment := &worker{flush: f, secondRound: secondRound, arrivalsAreRows: secondRound || f.request.Copy != nil}, f.moment
	if w.arrivalsAreRows {
		moment = table.Moment{Clock: moment.Clock, Since: moment.Clock, Dimensions: moment.Dimensions}
	}
	w.merger, w.stored = f.Table.NewMerger(moment), f.Table.NewScanner(moment.Since)
	return w
}

func (w *worker) run(ctx context.Context, j *job) (err error) {
	w.job, w.differs, w.isVisible = j, false, false
	j.edits, j.changed, j.outbox, j.moves = state.NewEdits(w.spool, w.Table), w.spool.NewRun(), w.spool.NewRun(), w.newRoutes()
	j.voided = map[string]bool{}
	if j.folds {
		err = w.fold(ctx)
	} else {
		err = w.mergeIntoDelta(ctx)
	}
	return errors.Join(err, j.edits.Seal(), j.outbox.Seal())
}

// mergeIntoDelta merges only the rows that have arrived. An open one comes with its state, and one that has aged out is read from its place.
func (w *worker) mergeIntoDelta(ctx context.Context) error {
	j := w.job
	w.group, w.edition = *j.Group, w.newName()
	w.group.Stats = j.Clone()
	err := runs.Each(runs.ReadAll(j.arrivals, runs.Span{}), func(key, arrival []byte) (err error) {
		entry, changes := cutArrival(arrival, &w.entry)
		var was []byte
		if entry != nil {
			was = entry.Open
			if len(was) == 0 {
				was, err = w.readAgedOut(ctx, w.head, j.Located, key, entry.WrittenIn)
			}
			if err == nil {
				err = w.uncount(key, was)
			}
		}
		if err != nil {
			return err
		}
		return w.mergeRow(ctx, key, was, changes, entry)
	})
	w.group.DeltaRows, w.group.DeltaBytes = w.group.DeltaRows+int64(j.changed.Entries), w.group.DeltaBytes+int64(j.changed.Bytes)
	w.finishGroup()
	return errors.Join(err, j.changed.Seal())
}

func (w *worker) uncount(key, was []byte) error {
	row, err := w.stored.Read(key, was)
	if err == nil {
		w.group.Remove(w.Table, row)
		w.group.StateBytes -= int64(len(was))
	}
	return err
}

// finishGroup adds the group that has been made to the job's, unless it has no rows.
func (w *worker) finishGroup() {
	j, g := w.job, w.group
	if w.differs {
		g.LastChange = w.next.Sequence
	}
	if w.isVisible {
		g.Edition = w.edition
	}
	j.isVisible = j.isVisible || w.isVisible
	if g.Rows > 0 {
		j.made = append(j.made, g)
	}
}
