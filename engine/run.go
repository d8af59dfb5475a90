package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/definition"
)

// Runner keeps a table current from Kafka. Ready, Fetch and the reports may be called at any time.
type Runner struct {
	table   *Table
	kafka   *consumer.Kafka
	metrics prometheus.Registerer

	// mu keeps the writer open for the look-ups that are under way.
	mu        sync.RWMutex
	writer    *writer
	flushErr  atomic.Pointer[error]
	reportLog rate.Sometimes
}

// NewRunner makes a Runner. acceptLoss lets it go on from what Kafka still holds, where offsets are gone.
func (t *Table) NewRunner(metrics prometheus.Registerer, acceptLoss bool) (*Runner, error) {
	kafka, err := newKafka(t.Definition, t.options)
	if err != nil {
		return nil, err
	}
	if acceptLoss {
		kafka.AcceptLoss()
	}
	return &Runner{table: t, kafka: kafka, metrics: metrics, reportLog: rate.Sometimes{Interval: time.Hour}}, nil
}

func newKafka(d *definition.Definition, options Options) (*consumer.Kafka, error) {
	if d.Settings.Kafka == nil {
		return nil, Refuse("the definition names no brokers; add `kafka: {brokers: [localhost:9092]}`, or give `accrue backfill` files to read")
	}
	plan, err := format.NewPlan(d.Table, d.Settings.Registry)
	if err != nil {
		return nil, Refusal{err}
	}
	kafka, err := consumer.NewKafka(d.Table, d.Settings.Kafka, plan, options.Log)
	if err != nil {
		return nil, Refusal{err}
	}
	return kafka, nil
}

// Run consumes and flushes until ctx ends or it cannot go on. Either way it publishes what it has read.
func (r *Runner) Run(ctx context.Context) (err error) {
	defer r.kafka.Close()
	w, err := r.start(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer func() {
		r.setWriter(nil)
		err = errors.Join(err, w.close())
	}()
	saved := w.state.Live.Progress().Offsets
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		return r.kafka.Follow(running, saved, len(saved) == 0, r.applier(running, w, len(saved) == 0))
	})
	group.Go(func() error { return r.keepFlushing(running, w) })
	group.Go(func() error { w.keepSendingChanges(running); return nil })
	group.Go(func() error { return r.serveControl(running, w) })
	if err = group.Wait(); errors.Is(err, manifest.ErrSuperseded) || errors.Is(err, state.ErrDamaged) {
		return err
	}
	if last := r.flush(ctx, w); last != nil && !errors.Is(err, last) {
		return errors.Join(err, last)
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastChangesTimeout)
	defer cancel()
	w.sendLastChanges(stopping)
	return err
}

func (r *Runner) start(ctx context.Context) (*writer, error) {
	if _, err := r.kafka.Check(ctx); err != nil {
		return nil, err
	}
	w, err := r.table.claim(ctx)
	if err != nil {
		return nil, err
	}
	w.following = true
	r.metrics.MustRegister(w.collectors()...)
	return w, nil
}

// applier gives Follow's apply. Its first batch says where each partition starts, and the table is ready after that.
func (r *Runner) applier(ctx context.Context, w *writer, isNew bool) consumer.Apply {
	var first sync.Once
	return func(batch *table.Batch) error {
		err := w.applyPatiently(ctx, batch)
		first.Do(func() {
			w.state.Live.ForgetUnread()
			// A new table's start is stored at once: after a crash, `latest` would mean somewhere else.
			if err == nil && isNew {
				err = w.unlessNotShown(r.flush(ctx, w))
			}
			if err == nil {
				r.setWriter(w)
				w.log.Info("consuming", "table", w.Definition.Table.Name, "partitions", len(batch.Offsets), "location", w.Settings.Sink.Location)
			}
		})
		return err
	}
}

// applyPatiently pauses consuming for as long as the state folder cannot be written. Look-ups go on.
func (w *writer) applyPatiently(ctx context.Context, batch *table.Batch) error {
	for {
		err := w.apply(w.state.Live, batch)
		if err == nil {
			return nil
		}
		w.pauseLog.Do(func() {
			w.log.Error("consuming is paused until the state folder can be written; nothing is lost", "cause", err)
		})
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Second):
		}
	}
}

// flush runs to its end even if ctx ends, as a stop would only have to do it again.
func (r *Runner) flush(ctx context.Context, w *writer) error {
	ctx = context.WithoutCancel(ctx)
	w.flushing.Lock()
	_, err := w.flush(ctx, compactor.Request{})
	w.flushing.Unlock()
	if r.flushErr.Store(&err); err == nil {
		r.reportOffsets(ctx, w)
	}
	return err
}

func (r *Runner) setWriter(w *writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writer = w
}

// Ready is nil while the table is consuming and publishing, and otherwise says why it is not.
func (r *Runner) Ready() error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.writer == nil {
		return table.ErrNotServing
	}
	if failed := r.flushErr.Load(); failed != nil && *failed != nil {
		return *failed
	}
	return r.kafka.Healthy()
}
