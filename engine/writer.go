package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer/dimension"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

const rejectBytesToWarn = 1 << 30

// writer is a table whose state folder this process holds.
type writer struct {
	*Table
	log        *slog.Logger
	state      *state.Store
	compactor  *compactor.Compactor
	dimensions *dimension.Source
	metrics    *metrics
	reports    *report.Reader
	started    time.Time
	// following says that this process consumes Kafka, which then alone moves the offsets.
	following bool

	flushing    sync.Mutex
	backfilling sync.Mutex
	filesRead   uint64        // guarded by backfilling
	flushed     chan struct{} // wakes the sender of changes
	roomLog     rate.Sometimes
	pauseLog    rate.Sometimes
	rejectLog   rate.Sometimes
}

// newWriter locks the state folder. It changes nothing that another writer or a reader could notice.
func (t *Table) newWriter(ctx context.Context) (*writer, error) {
	dimensions, err := t.openDimensions()
	if err != nil {
		return nil, err
	}
	if err := t.probeStores(ctx); err != nil {
		return nil, err
	}
	// A metastore that is down does not stop the start: its table is checked again before anything is altered.
	if err := t.checkCatalog(ctx); errors.As(err, new(Refusal)) {
		return nil, err
	}
	store, err := state.Open(state.Options{
		Table: t.Table, Dir: t.Settings.StateDir, Log: t.options.Log, FS: t.options.StateFS, BufferBytes: t.options.BufferBytes,
	})
	if err != nil {
		return nil, err
	}
	return &writer{
		Table: t, started: t.options.Now(), log: t.options.Log, state: store, dimensions: dimensions, metrics: newMetrics(), flushed: make(chan struct{}, 1),
		roomLog: rate.Sometimes{Interval: time.Hour}, pauseLog: rate.Sometimes{Interval: time.Minute}, rejectLog: rate.Sometimes{First: 3, Interval: time.Minute},
	}, nil
}

func (w *writer) close() error {
	if w.compactor != nil {
		w.compactor.Close()
	}
	return w.state.Close()
}

// flush is called with w.flushing held, once anything runs beside it.
func (w *writer) flush(ctx context.Context, request compactor.Request) (compactor.Result, error) {
	if err := w.dimensions.Refresh(); err != nil {
		w.log.Warn("a dimension cannot be read, so its last good version stays in use", "cause", err)
	}
	started := time.Now()
	result, err := w.compactor.Flush(ctx, request)
	select {
	case w.flushed <- struct{}{}:
	default:
	}
	if kept := w.compactor.Head().Totals().RejectBytes; kept > rejectBytesToWarn {
		w.roomLog.Do(func() {
			w.log.Warn("rejected records are taking much room; mend the cause and run `accrue rejects retry`, or shorten rejects.keep", "bytes", kept)
		})
	}
	w.metrics.flushed(time.Since(started), result, err)
	return result, err
}

// flushWaiting publishes what has been read from Kafka, by this process or an earlier one.
func (w *writer) flushWaiting(ctx context.Context) (err error) {
	if w.following || w.state.Live.Unflushed() {
		_, err = w.flush(ctx, compactor.Request{})
	}
	return w.unlessNotShown(err)
}

// apply is the one way in for every batch.
func (w *writer) apply(changes *state.Changes, batch *table.Batch) error {
	for i := range batch.Rejects {
		if reject := &batch.Rejects[i]; reject.At.IsZero() {
			reject.At = w.options.Now().UTC()
		}
	}
	if err := changes.Apply(batch); err != nil {
		return err
	}
	w.metrics.read(batch)
	if w.following && len(batch.Rejects) > 0 {
		// The reason may quote a value, which may be personal, so the log gets only the cause.
		w.rejectLog.Do(func() {
			w.log.Warn("records were rejected and kept; see `accrue rejects list`", "first", batch.Rejects[0].Place(), "cause", batch.Rejects[0].Cause)
		})
	}
	return nil
}
