package engine

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table/value"
)

// lagPatience is how long a stopped table's status waits for Kafka.
const lagPatience = 2 * time.Second

// NewReports returns the reader of summaries and overdue rows. It calls head for the manifest to report on.
func (t *Table) NewReports(head func(context.Context) (*checkpoint.Manifest, error)) *report.Reader {
	return report.New(report.Config{
		Table: t.Table, Checkpoint: t.Checkpoint.Reader, Head: head,
		IsCatchingUp: func(m *checkpoint.Manifest) bool {
			return t.Settings.Kafka != nil && t.Options.Now().Sub(time.UnixMicro(m.Clock)) > farBehind+t.Settings.Sink.FlushEvery
		},
		Now: t.Options.Now, KeepRejects: t.Settings.KeepRejects, ScratchDir: state.ScratchDir(t.Settings.StateDir),
	})
}

// Published reads what readers see of every shard, given the manifests as last read.
func (t *Table) Published(ctx context.Context, withSizes bool) (p report.Published, err error) {
	heads := t.Checkpoint.Heads()
	if p.Publication, err = t.Sink.Publication(ctx, heads); err != nil {
		return p, err
	}
	if p.IsHeld, err = t.Sink.IsHeld(ctx); err != nil || !withSizes {
		return p, err
	}
	p.Sizes = map[sink.Place]sink.Size{}
	for shard := range heads {
		sizes, err := t.readingPublisher(shard).Sizes(ctx)
		if err != nil {
			p.SizesErr = err
			break
		}
		maps.Copy(p.Sizes, sizes)
	}
	return p, nil
}

// Published returns what readers see of the shard. Only the sizes may need a call to the store.
func (s *Shard) Published(ctx context.Context, withSizes bool) (p report.Published, err error) {
	p.Publication = s.publication()
	if withSizes {
		p.Sizes, err = s.publisher.Sizes(ctx)
	}
	return p, err
}

func (s *Shard) publication() sink.Publication {
	return *cmp.Or(s.follower.Publication(), &s.inherited)
}

// Status describes the table from its manifests. The lag is that of the last flush, if Kafka answers quickly.
func (t *Table) Status(ctx context.Context) (*report.Status, error) {
	head := t.Checkpoint.Head()
	published, err := t.Published(ctx, true)
	if err != nil {
		return nil, err
	}
	reports := t.NewReports(t.Checkpoint.Refresh)
	if reports.Table, err = t.storedTable(); err != nil {
		return nil, err
	}
	status := reports.Status(head, value.NoTime, published, true)
	if t.Settings.Kafka == nil {
		return status, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lagPatience)
	defer cancel()
	kafka, err := t.NewKafka(t.Table)
	if err == nil {
		defer kafka.Close()
		status.LagRecords = new(int64)
		*status.LagRecords, err = kafka.Lag(ctx, head.Offsets)
	}
	if err != nil {
		status.LagRecords, status.Problem = nil, cmp.Or(status.Problem, new("cannot ask Kafka for the lag: "+err.Error()))
	}
	return status, nil
}
