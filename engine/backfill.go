package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/definition"
	"github.com/accrue-stream/accrue/table/value"
)

// Backfill says what to merge into a table: files, or the stored rejects, or else a replay of the topics.
type Backfill struct {
	Files   []consumer.Input
	Rejects bool
	Replay  consumer.ReplayRange
	// Now is the clock to publish at, or value.NoTime for the default.
	Now     int64
	Replace *Replace
}

// Progress says how much input has been read, in bytes of files or offsets of Kafka.
type Progress struct {
	Done, Total int64
	Publishing  bool
}

// Summary says how a backfill went.
type Summary struct {
	Counts table.Counts
	compactor.Result
	// Rows, Pending and Archived are the table's, afterwards.
	Rows, Pending, Archived int64
	Clock                   int64
	// FirstRejects holds a few, without their records.
	FirstRejects []table.Reject
	// Held says that a replacement was worked out and not made.
	Held bool
}

const firstRejectsMax = 5

// input is a backfill's records, checked as far as can be without the table being claimed.
type input struct {
	read  func(ctx context.Context, w *writer, apply consumer.Apply, progress func(Progress)) error
	close func()
}

// Backfill reads the input, and only then claims the table and publishes all of it.
func (t *Table) Backfill(ctx context.Context, request Backfill, progress func(Progress)) (summary Summary, err error) {
	if err := t.checkNow(request.Now, t.warehouse.Head().Clock); err != nil {
		return summary, err
	}
	in, err := openInput(ctx, t.Definition, t.options, request)
	if err != nil {
		return summary, err
	}
	defer in.close()
	w, err := t.newWriter(ctx)
	if err != nil {
		return summary, err
	}
	if summary, err = w.backfill(ctx, request, in, progress); err == nil && !summary.Held {
		w.sendLastChanges(ctx)
	}
	return summary, errors.Join(err, w.close())
}

func (t *Table) checkNow(now, clock int64) error {
	show := func(instant int64) string {
		return t.Table.LocalTime(instant).Format("2006-01-02 15:04:05.999999Z07:00")
	}
	switch {
	case now == value.NoTime:
	case now < clock:
		return Refuse("--now %s is before the table's clock, %s, which never goes back; give a later time or leave it out", show(now), show(clock))
	case now > t.options.Now().UnixMicro():
		return Refuse("--now %s is in the future; give an earlier time or leave it out", show(now))
	}
	return nil
}

func openInput(ctx context.Context, d *definition.Definition, options Options, request Backfill) (input, error) {
	if len(request.Files) == 0 && !request.Rejects {
		return openReplay(ctx, d, options, request)
	}
	plan, err := format.NewPlan(d.Table, d.Settings.Registry)
	if err != nil {
		return input{}, Refusal{err}
	}
	if request.Rejects {
		return input{close: func() {}, read: func(ctx context.Context, w *writer, apply consumer.Apply, _ func(Progress)) error {
			return w.retryRejects(ctx, d.Table, plan, apply)
		}}, nil
	}
	files, err := consumer.ListFiles(d.Table, request.Files)
	if err != nil {
		return input{}, err
	}
	if files.Len() == 0 {
		options.Log.Warn("the paths hold no files; names that start with _ or . are passed over")
	}
	return input{close: func() {}, read: func(ctx context.Context, w *writer, apply consumer.Apply, progress func(Progress)) error {
		// Epochs rise, so the files of a later run outrank these.
		const filesPerEpochBits = 24
		first, read := w.warehouse.EpochToCome()<<filesPerEpochBits+w.filesRead, Progress{Total: files.Bytes()}
		if w.filesRead += uint64(files.Len()); w.filesRead > 1<<filesPerEpochBits {
			return Refuse("one process reads at most %d files; load them in parts, with a restart between", 1<<filesPerEpochBits)
		}
		return files.Read(ctx, plan, first, apply, func(bytes int64) { read.Done += bytes; progress(read) })
	}}, nil
}

func openReplay(ctx context.Context, d *definition.Definition, options Options, request Backfill) (input, error) {
	kafka, err := newKafka(d, options)
	if err != nil {
		return input{}, err
	}
	if _, err := kafka.Check(ctx); err != nil {
		kafka.Close()
		return input{}, err
	}
	return input{close: kafka.Close, read: func(ctx context.Context, w *writer, apply consumer.Apply, progress func(Progress)) error {
		saved := w.savedOffsets()
		return kafka.Replay(ctx, request.Replay, saved, len(saved) == 0, func(batch *table.Batch) error {
			// A replacement leaves records out, so it does not count as having read them.
			if w.following || request.Replace != nil {
				batch.Offsets = batch.Offsets[:0]
			}
			return apply(batch)
		}, func(done, total int64) { progress(Progress{Done: done, Total: total}) })
	}}, nil
}

func (w *writer) backfill(ctx context.Context, request Backfill, in input, progress func(Progress)) (summary Summary, err error) {
	w.backfilling.Lock()
	defer w.backfilling.Unlock()
	if request.Rejects {
		// The rejects that are read must be the ones that are replaced.
		w.flushing.Lock()
		defer w.flushing.Unlock()
	}
	scratch := w.state.NewScratch()
	defer scratch.Close()
	read := &loaded{tally: tally{summary: &summary}}
	err = in.read(ctx, w, func(batch *table.Batch) error { read.add(batch); return w.apply(scratch.Changes, batch) }, progress)
	if err != nil {
		return summary, err
	}
	progress(Progress{Publishing: true})
	if read.cut, err = scratch.Finish(); err != nil {
		return summary, err
	}
	if !request.Rejects {
		w.flushing.Lock()
		defer w.flushing.Unlock()
	}
	if request.Replace != nil {
		summary.Result, summary.Held, err = w.replace(ctx, request, read)
	} else {
		summary.Result, err = w.publish(ctx, request, read)
	}
	if w.compactor == nil {
		return summary, err
	}
	head := w.compactor.Head()
	totals := head.Totals()
	summary.Rows, summary.Pending, summary.Archived, summary.Clock = totals.Rows, totals.Pending, totals.Archived, head.Clock
	return summary, explainNotShown(err)
}

// loaded is an input that has been read.
type loaded struct {
	tally
	cut *state.Cut
}

func (w *writer) savedOffsets() []table.Offset {
	if w.compactor == nil {
		return w.warehouse.Head().Offsets
	}
	return w.state.Live.Progress().Offsets
}

func (w *writer) publish(ctx context.Context, request Backfill, in *loaded) (compactor.Result, error) {
	err := w.takeOver(ctx)
	if err == nil && w.following && !request.Rejects {
		err = w.flushWaiting(ctx) // so that the summary counts the backfill's rows, and not Kafka's
	}
	if err != nil {
		return compactor.Result{}, err
	}
	return w.flush(ctx, w.flushRequest(request, in))
}

// flushRequest chooses the clock. With Kafka, whose events are still to come, that is not the present; nor does a retry move it.
func (w *writer) flushRequest(request Backfill, in *loaded) compactor.Request {
	flush, now := compactor.Request{Input: in.cut, Clock: request.Now, RetriedRejects: request.Rejects}, w.options.Now().UnixMicro()
	switch {
	case request.Now != value.NoTime:
	case w.Settings.Kafka == nil && !request.Rejects:
		flush.Clock = now
	case max(w.compactor.Head().Clock, w.state.Live.Clock(), in.cut.Clock) == value.NoTime:
		flush.Clock = min(in.newest, now)
	}
	if w.Settings.Kafka == nil && !request.Rejects {
		flush.Through = flush.Clock
	}
	return flush
}

// tally adds up batches from several workers.
type tally struct {
	mu      sync.Mutex
	summary *Summary
	newest  int64
}

func (t *tally) add(batch *table.Batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.summary.Counts.Add(&batch.Counts)
	t.newest = max(t.newest, batch.NewestTime)
	for _, reject := range batch.Rejects[:min(len(batch.Rejects), firstRejectsMax-len(t.summary.FirstRejects))] {
		reject.Record = nil
		t.summary.FirstRejects = append(t.summary.FirstRejects, reject)
	}
}
