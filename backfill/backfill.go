// Package backfill merges a bounded input into a table: files, a replay of the topics, the stored rejects, or another table.
// It reads all of the input before it claims anything, and each shard then commits its part whole or not at all.
package backfill

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table/value"
)

// Request says what to do. At most one of Files, Rejects, Repair and Flush is set. With none, it replays the topics.
type Request struct {
	Files []consumer.Input
	// Rejects retries the stored rejects.
	Rejects bool
	Repair  *Repair
	// Flush merges nothing. It makes a running table commit what it has read, so that its indexes list every row.
	Flush bool

	Replay consumer.ReplayRange
	// Gaps limits a replay to the milestones whose past events the table lacks.
	Gaps []checkpoint.Gap
	// Now is the clock to commit at, or value.NoTime for the default.
	Now     int64
	Replace *Replace
}

func (r *Request) readsRecords() bool { return r.Repair == nil && !r.Flush }

func (r *Request) isReplay() bool { return r.readsRecords() && len(r.Files) == 0 && !r.Rejects }

// Progress says how much input has been read, in bytes of files or offsets of Kafka.
type Progress struct {
	Done, Total int64
	Publishing  bool
}

// Summary says how a backfill went.
type Summary struct {
	Counts intake.Counts
	engine.Outcome
	// FirstRejects holds a few, without their records.
	FirstRejects []intake.Reject
	// Notice is what the user should know about the rows that were stored before.
	Notice string
	// Repaired is set for a repair.
	Repaired *Repaired
}

const firstRejectsMax = 5

// Run does a backfill in this process, for a table that is not running.
func Run(ctx context.Context, t *engine.Table, request Request, progress func(Progress)) (summary Summary, err error) {
	if !request.readsRecords() {
		if err := t.CheckExists(); err != nil {
			return summary, err
		}
	}
	if request.Flush {
		return summary, nil // a stopped table has nothing to flush
	}
	if err := checkClock(ctx, t, request); err != nil {
		return summary, err
	}
	in, err := openInput(ctx, t, request)
	if err != nil {
		return summary, err
	}
	defer in.close()
	err = withShards(ctx, t, func(shards []*engine.Shard) (err error) {
		summary, err = newJob(t, request, in, engine.NewLoads(shards...)).run(ctx, progress)
		if err == nil && !summary.HeldBack {
			for _, s := range shards {
				s.SendLastChanges(ctx)
			}
		}
		return err
	})
	return summary, err
}

// checkClock refuses an impossible --now, and a changed definition that would drop rows or values at the backfill's clock.
func checkClock(ctx context.Context, t *engine.Table, request Request) error {
	err := checkNow(t, request.Now, t.Checkpoint.Head().Clock)
	if err != nil || request.Replace != nil && request.Replace.DryRun {
		return err
	}
	clock := request.Now
	// A replay brings the clock up to the present, and so do files where there is no Kafka to wait for.
	if clock == value.NoTime && !request.Rejects && request.Repair == nil && (t.Settings.Kafka == nil || len(request.Files) == 0) {
		clock = t.Options.Now().UnixMicro()
	}
	err = t.CheckLoss(ctx, clock)
	if request.Repair != nil && errors.As(err, new(engine.Refusal)) {
		return fmt.Errorf("%w, to `accrue run` or `accrue backfill`", err) // a repair has no such flag
	}
	return err
}

func checkNow(t *engine.Table, now, clock int64) error {
	show := func(instant int64) string {
		return t.Table.LocalTime(instant).Format("2006-01-02 15:04:05.999999Z07:00")
	}
	switch {
	case now == value.NoTime:
	case now < clock:
		return engine.Refuse("--now %s is before the table's clock, %s, which never goes back; give a later time or leave it out", show(now), show(clock))
	case now > t.Options.Now().UnixMicro():
		return engine.Refuse("--now %s is in the future; give an earlier time or leave it out", show(now))
	}
	return nil
}

// withShards opens every shard in this process, without claiming any.
func withShards(ctx context.Context, t *engine.Table, work func([]*engine.Shard) error) (err error) {
	host, err := t.NewHost(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	shards := make([]*engine.Shard, len(t.Checkpoint.Heads()))
	host.ShareMemory(len(shards))
	for i := range shards {
		if shards[i], err = host.Open(ctx, i); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, shards[i].Close()) }()
	}
	return work(shards)
}

// Into is Run for a running table. It takes a load for each shard, and closes those that it begins.
func Into(ctx context.Context, t *engine.Table, request Request, loads []engine.Load, progress func(Progress)) (Summary, error) {
	in, err := openInput(ctx, t, request)
	if err != nil {
		return Summary{}, err
	}
	defer in.close()
	return newJob(t, request, in, loads).run(ctx, progress)
}

// tally adds up batches from several workers.
type tally struct {
	mu      sync.Mutex
	summary *Summary
	newest  int64
}

func (t *tally) add(batch *intake.Batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.summary.Counts.Add(&batch.Counts)
	t.newest = max(t.newest, batch.NewestTime)
	for _, reject := range batch.Rejects[:min(len(batch.Rejects), firstRejectsMax-len(t.summary.FirstRejects))] {
		reject.Record = nil
		t.summary.FirstRejects = append(t.summary.FirstRejects, reject)
	}
}
