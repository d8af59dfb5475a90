package standalone

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
	"github.com/accrue-stream/accrue/timeline"
)

// FilesRunner serves a table that has no Kafka, with all of its shards. Only backfills bring it records, and move its clock.
// It still flushes on schedule, to follow changed dimensions and remove old files. Its methods may be called at any time.
type FilesRunner struct {
	*report.Reader
	table   *engine.Table
	metrics prometheus.Registerer
	// serving is set once every shard is claimed.
	serving atomic.Pointer[engine.Host]
	shards  []int
}

// NewFilesRunner returns a FilesRunner, which claims nothing until Run.
func NewFilesRunner(t *engine.Table, metrics prometheus.Registerer) *FilesRunner {
	r := &FilesRunner{Reader: t.NewReports(t.Checkpoint.Refresh), table: t, metrics: metrics}
	for number := range t.Checkpoint.Heads() {
		r.shards = append(r.shards, number)
	}
	return r
}

// noFeed brings no records, and so never fails.
type noFeed struct{}

func (noFeed) Healthy() error                                       { return nil }
func (noFeed) ReportOffsets(context.Context, []intake.Offset) error { return nil }

// Run holds the table until ctx ends or it cannot go on.
func (r *FilesRunner) Run(ctx context.Context) (err error) {
	t := r.table
	if err := r.checkNotFromKafka(); err != nil {
		return err
	}
	if err := t.CheckLoss(ctx, value.NoTime); err != nil {
		return unlessStopped(ctx, err)
	}
	host, err := t.NewHost(ctx)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	host.ShareMemory(len(r.shards))
	shards := make([]*engine.Shard, len(r.shards))
	for number := range shards {
		if shards[number], err = host.Claim(ctx, number, noFeed{}); err != nil {
			return unlessStopped(ctx, err)
		}
		defer func() { err = errors.Join(err, shards[number].Close()) }()
	}
	r.metrics.MustRegister(host.Collectors()...)
	r.serving.Store(host)
	defer r.serving.Store(nil)
	t.Options.Log.Info("the definition has no kafka section, so only `accrue backfill` brings records and moves the clock",
		"table", t.Shape.Name, "location", t.Settings.Sink.Location)

	group, running := errgroup.WithContext(ctx)
	for _, s := range shards {
		group.Go(func() error { return s.Run(running) })
	}
	group.Go(func() error { control.Serve(running, t, controlledFiles{r, shards}); return nil })
	err = group.Wait()
	for _, s := range shards {
		err = s.Stop(ctx, err)
	}
	return err
}

// checkNotFromKafka keeps a definition that has lost its kafka section from displacing the process that reads the topics.
func (r *FilesRunner) checkNotFromKafka() error {
	for _, head := range r.table.Checkpoint.Heads() {
		for _, topic := range r.table.Table.Topics {
			wasRead := slices.ContainsFunc(head.Offsets, func(o intake.Offset) bool { return o.Topic == topic.Name })
			if wasRead && !topic.FilesOnly {
				return engine.Refuse("this table reads %s from Kafka, but the definition has no kafka section; put it back or, "+
					"to stop reading Kafka and displace any process that does, set `files_only: true` for each topic under `topics`", topic.Name)
			}
		}
	}
	return nil
}

// shard returns nil while the table starts or stops. A nil shard answers with timeline.ErrNotServing.
func (r *FilesRunner) shard(number int) *engine.Shard {
	if host := r.serving.Load(); host != nil {
		return host.Shard(number)
	}
	return nil
}

// Ready is nil while every shard is flushing and publishing, and otherwise says why one is not.
func (r *FilesRunner) Ready() error {
	for _, number := range r.shards {
		if err := r.shard(number).Ready(); err != nil {
			return err
		}
	}
	return nil
}

// Fetch gives what is stored of a row.
func (r *FilesRunner) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	return r.shard(r.table.Table.ShardOf(key)).Fetch(ctx, key)
}

// Postings reads the index of every shard.
func (r *FilesRunner) Postings(ctx context.Context, wanted table.IndexRange) ([][]byte, error) {
	host := r.serving.Load()
	if host == nil {
		return nil, timeline.ErrNotServing
	}
	return host.Postings(ctx, r.shards, wanted)
}

// Status gives freshness and totals.
func (r *FilesRunner) Status(ctx context.Context, withPartitions bool) (*report.Status, error) {
	if r.serving.Load() == nil {
		return nil, timeline.ErrNotServing
	}
	head, err := r.Head(ctx)
	if err != nil {
		return nil, err
	}
	published, err := r.table.Published(ctx, withPartitions)
	if err != nil {
		return nil, err
	}
	status := r.Reader.Status(head, value.NoTime, published, withPartitions)
	status.Running, status.FilesOnly, status.LagRecords = true, true, new(int64)
	if err := r.Ready(); err != nil {
		status.Problem = new(err.Error())
	}
	return status, nil
}

// controlledFiles is a FilesRunner as commands reach it through the control socket.
type controlledFiles struct {
	*FilesRunner
	claimed []*engine.Shard
}

func (c controlledFiles) NewLoads() []engine.Load { return engine.NewLoads(c.claimed...) }
