// Package standalone runs a table in one process. Runner is for a table with Kafka and no shards, and FilesRunner for one
// without Kafka. Package cluster runs the tables that have both.
package standalone

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// Runner keeps a table of one shard current from Kafka. Ready, Fetch and the reports may be called at any time.
type Runner struct {
	*report.Reader
	table   *engine.Table
	kafka   *consumer.Kafka
	metrics prometheus.Registerer
	serving atomic.Pointer[engine.Shard]
}

// New makes a Runner. acceptLoss lets it go on from what Kafka still holds, where offsets are gone.
func New(t *engine.Table, metrics prometheus.Registerer, acceptLoss bool) (*Runner, error) {
	kafka, err := t.NewKafka(t.Table)
	if err != nil {
		return nil, err
	}
	if acceptLoss {
		kafka.AcceptLoss()
	}
	r := &Runner{table: t, kafka: kafka, metrics: metrics}
	r.Reader = t.NewReports(func(context.Context) (*checkpoint.Manifest, error) {
		if s := r.serving.Load(); s != nil {
			return s.Head(), nil
		}
		return nil, timeline.ErrNotServing
	})
	return r, nil
}

// Run consumes and flushes until ctx ends or it cannot go on. Either way it publishes what it has read.
func (r *Runner) Run(ctx context.Context) (err error) {
	defer r.kafka.Close()
	if err := r.table.CheckLoss(ctx, r.table.Options.Now().UnixMicro()); err != nil {
		return unlessStopped(ctx, err)
	}
	if _, err := r.kafka.Check(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	host, err := r.table.NewHost(ctx)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	s, err := host.Claim(ctx, 0, r.kafka)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() {
		r.serving.Store(nil)
		err = errors.Join(err, s.Close())
	}()
	r.metrics.MustRegister(host.Collectors()...)
	saved := s.Progress().Offsets
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		return r.kafka.Follow(running, saved, len(saved) == 0, r.applier(running, host, s, len(saved) == 0))
	})
	group.Go(func() error { return s.Run(running) })
	group.Go(func() error { control.Serve(running, r.table, controlled{r, s}); return nil })
	group.Go(func() error {
		backfill.FillGaps(running, r.table, s.Head().Gaps, func(request backfill.Request) (backfill.Summary, error) {
			return backfill.Into(running, r.table, request, engine.NewLoads(s), func(backfill.Progress) {})
		})
		return nil
	})
	return s.Stop(ctx, group.Wait())
}

// unlessStopped drops the failure of a start that was told to stop.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// applier returns the function that takes Kafka's batches. The first one has only the offsets at which each partition starts.
func (r *Runner) applier(ctx context.Context, host *engine.Host, s *engine.Shard, isNew bool) consumer.Apply {
	var first sync.Once
	return func(batch *intake.Batch) (err error) {
		first.Do(func() { err = r.startServing(s, batch.Offsets, isNew) })
		if err != nil {
			return err
		}
		host.Observe(batch)
		return s.Apply(ctx, batch)
	}
}

func (r *Runner) startServing(s *engine.Shard, starts []intake.Offset, isNew bool) error {
	s.StartAt(starts)
	if isNew {
		// Commit the start at once: after a crash, `start: latest` would mean later offsets.
		if err := s.Flush(); err != nil {
			return err
		}
		_, _ = s.Publish(true) // Shard.Run reports a failure, and tries again
	}
	r.serving.Store(s)
	r.table.Options.Log.Info("consuming", "table", r.table.Shape.Name, "partitions", len(starts), "location", r.table.Settings.Sink.Location)
	return nil
}

// Ready is nil while the table is consuming and publishing, and otherwise says why it is not.
func (r *Runner) Ready() error { return r.serving.Load().Ready() }

// Fetch gives what is stored of a row, as of the last record read.
func (r *Runner) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	return r.serving.Load().Fetch(ctx, key)
}

// Postings reads the index, as of the last flush.
func (r *Runner) Postings(ctx context.Context, wanted table.IndexRange) ([][]byte, error) {
	return r.serving.Load().Postings(ctx, wanted)
}

// Status gives lag, freshness and totals.
func (r *Runner) Status(ctx context.Context, withPartitions bool) (*report.Status, error) {
	s := r.serving.Load()
	if s == nil {
		return nil, timeline.ErrNotServing
	}
	return r.statusOf(ctx, s, withPartitions), nil
}

func (r *Runner) statusOf(ctx context.Context, s *engine.Shard, withPartitions bool) *report.Status {
	progress := s.Progress()
	published, err := s.Published(ctx, withPartitions)
	status := r.Reader.Status(s.Head(), progress.Clock, published, withPartitions)
	status.Running = true
	if err := cmp.Or(r.Ready(), err); err != nil {
		status.Problem = new(err.Error())
	}
	// While Kafka is out of reach, the ends that were last seen would show no lag.
	if r.serving.Load() != nil && r.kafka.Healthy() == nil {
		status.LagRecords = new(progress.Lag())
	}
	return status
}

// controlled is a Runner as commands reach it. It answers as soon as the shard is claimed, without waiting for Kafka.
type controlled struct {
	runner *Runner
	*engine.Shard
}

func (c controlled) Status(ctx context.Context, withPartitions bool) (*report.Status, error) {
	return c.runner.statusOf(ctx, c.Shard, withPartitions), nil
}

func (c controlled) NewLoads() []engine.Load { return engine.NewLoads(c.Shard) }
