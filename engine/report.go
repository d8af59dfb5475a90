package engine

import (
	"context"
	"time"

	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// lagPatience is how long a stopped table's status waits for Kafka.
const lagPatience = 2 * time.Second

func (t *Table) newReports(head func() *manifest.Manifest, scratchDir string) *report.Reader {
	return report.New(report.Config{Warehouse: t.warehouse, Head: head, Now: t.options.Now, KeepRejects: t.Settings.KeepRejects, ScratchDir: scratchDir})
}

// Status describes the table from its manifest. The lag is that of the last flush, if Kafka answers quickly.
func (t *Table) Status(ctx context.Context) *table.Status {
	status := t.newReports(t.warehouse.Head, "").Status(value.NoTime, true)
	if t.Settings.Kafka == nil {
		return status
	}
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	kafka, err := newKafka(t.Definition, t.options)
	if err == nil {
		defer kafka.Close()
		status.LagRecords = new(int64)
		*status.LagRecords, err = kafka.Lag(ctx, t.warehouse.Head().Offsets)
	}
	if err != nil {
		status.LagRecords, status.Problem = nil, new("cannot ask Kafka for the lag: "+err.Error())
	}
	return status
}

// Status asks the process for the table's status, with every partition.
func (r Running) Status(ctx context.Context) (*table.Status, error) {
	answer, err := r.call(ctx, call{Status: true}, func(Progress) {})
	return answer.Status, err
}

// Fetch gives what is stored of a row, as of the last record read.
func (r *Runner) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.writer == nil {
		return table.Stored{}, table.ErrNotServing
	}
	return r.writer.compactor.Fetch(ctx, key)
}

// serving gives the writer for a report, which needs nothing that closing the writer takes away.
func (r *Runner) serving() (*writer, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.writer == nil {
		return nil, table.ErrNotServing
	}
	return r.writer, nil
}

// Status gives lag, freshness and totals.
func (r *Runner) Status(withPartitions bool) (*table.Status, error) {
	w, err := r.serving()
	if err != nil {
		return nil, err
	}
	return r.statusOf(w, withPartitions), nil
}

func (r *Runner) statusOf(w *writer, withPartitions bool) *table.Status {
	progress := w.state.Live.Progress()
	status := w.reports.Status(progress.Clock, withPartitions)
	status.Running = true
	if err := r.Ready(); err != nil {
		status.Problem = new(err.Error())
	}
	// While Kafka is out of reach, the ends that were last seen would show no lag.
	if _, err := r.serving(); err == nil && r.kafka.Healthy() == nil {
		status.LagRecords = new(progress.Lag())
	}
	return status
}

// Summary adds up a range of partitions, as of the last flush.
func (r *Runner) Summary(ctx context.Context, q table.SummaryQuery) (*table.Summary, error) {
	w, err := r.serving()
	if err != nil {
		return nil, err
	}
	return w.reports.Summary(ctx, q)
}

// Overdue gives a page of the overdue rows, as of the last flush.
func (r *Runner) Overdue(ctx context.Context, q table.PageQuery) (*table.OverduePage, error) {
	w, err := r.serving()
	if err != nil {
		return nil, err
	}
	return w.reports.Overdue(ctx, q)
}

// EachOverdue calls each with every overdue row, as of the last flush.
func (r *Runner) EachOverdue(ctx context.Context, each func(table.OverdueRow) error) error {
	w, err := r.serving()
	if err != nil {
		return err
	}
	return w.reports.EachOverdue(ctx, each)
}

// Rejects gives a page of the rejected records, as of the last flush.
func (r *Runner) Rejects(ctx context.Context, q table.PageQuery) (*table.RejectPage, error) {
	w, err := r.serving()
	if err != nil {
		return nil, err
	}
	return w.reports.Rejects(ctx, q)
}
