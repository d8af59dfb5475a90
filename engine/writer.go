package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer/dimension"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// writer is a table that this process has claimed.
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
	pauseLog    rate.Sometimes
	rejectLog   rate.Sometimes
}

// claim locks the state folder, takes the table over from any earlier writer, and finishes what that one left.
func (t *Table) claim(ctx context.Context) (*writer, error) {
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
	w := &writer{
		Table: t, started: t.options.Now(), log: t.options.Log, state: store, dimensions: dimensions, metrics: newMetrics(), flushed: make(chan struct{}, 1),
		pauseLog: rate.Sometimes{Interval: time.Minute}, rejectLog: rate.Sometimes{First: 3, Interval: time.Minute},
	}
	if err := w.start(ctx); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *writer) start(ctx context.Context) error {
	if err := w.warehouse.Claim(ctx, func(head *manifest.Manifest) error { return w.adopt(ctx, head) }); err != nil {
		return err
	}
	shape, err := json.Marshal(w.Shape)
	if err != nil {
		return err
	}
	if w.isNew {
		// A flush id that no state has seen makes any old state folder be emptied.
		first := w.warehouse.Head().Next()
		first.Shape, first.Flush, first.PriorFlush = shape, rand.Text(), ""
		if first.TableID == "" {
			first.TableID = strings.ToLower(rand.Text())
		}
		if err := w.warehouse.Commit(ctx, first); err != nil {
			return err
		}
	}
	w.compactor = compactor.New(compactor.Config{
		Table: w.Definition.Table, Shape: shape, Previous: w.previous, Warehouse: w.warehouse, State: w.state,
		Dimensions: w.dimensions.Current, KeepRejects: w.Settings.KeepRejects, Announce: w.Settings.ChangesTopic != "",
		Now: w.options.Now, GroupRowsMax: w.options.GroupRowsMax,
	})
	w.reports = w.newReports(w.compactor.Head, w.state.ScratchDir())
	started := time.Now()
	rebuilt, err := w.compactor.Recover(ctx)
	if err = w.unlessNotShown(err); rebuilt && err == nil {
		w.log.Info("rebuilt the state from the published files", "took", time.Since(started).Round(time.Millisecond))
	}
	if err == nil && w.change.Any {
		// The new shape is stored before any record is read with it, so the state never holds what the manifest cannot explain.
		w.log.Info("the definition has changed; bringing the table up to date")
		_, err = w.flush(ctx, compactor.Request{})
	}
	return w.unlessNotShown(err)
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
	if request.Replace == nil || err == nil {
		w.metrics.flushed(time.Since(started), result, err)
	}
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
