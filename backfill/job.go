package backfill

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
)

// job takes one backfill through its steps, in every shard.
type job struct {
	table   *engine.Table
	request Request
	input   input
	loads   []engine.Load
	// loadRequest goes to every shard with each step. The reading adds to it.
	loadRequest engine.LoadRequest
}

func newJob(t *engine.Table, request Request, in input, loads []engine.Load) *job {
	j := &job{table: t, request: request, input: in, loads: loads}
	j.loadRequest.Now, j.loadRequest.RetriedRejects, j.loadRequest.IsReplay = request.Now, request.Rejects, request.isReplay()
	if request.Replace != nil {
		j.loadRequest.Replace = &request.Replace.Replace
	}
	return j
}

func (j *job) run(ctx context.Context, progress func(Progress)) (summary Summary, err error) {
	for _, l := range j.loads {
		defer l.Close()
	}
	switch {
	case j.request.Repair != nil:
		return j.repair(ctx)
	case j.request.Flush:
		return summary, j.flush(ctx)
	}
	if err := j.read(ctx, &summary, progress); err != nil {
		return summary, err
	}
	progress(Progress{Publishing: true})
	if r := j.request.Replace; r != nil {
		if summary.Outcome, err = j.inEachShard(ctx, engine.Load.Preview); err != nil {
			return summary, err
		}
		summary.HeldBack = r.DryRun || r.Loses(summary.Result) || uint64(summary.Counts.Rejected) > r.RejectsMax
		if summary.HeldBack {
			return summary, nil
		}
	}
	if summary.Outcome, err = j.commit(ctx); err != nil || summary.HeldBack {
		return summary, err
	}
	summary.Notice = j.table.EditsNotice(summary.Edits)
	return summary, j.publish(ctx)
}

// flush previews an empty input, which flushes a running shard, and claims no other.
func (j *job) flush(ctx context.Context) error {
	j.loadRequest.IsRepair = true
	if _, err := j.begin(ctx); err != nil {
		return err
	}
	_, err := j.inEachShard(ctx, engine.Load.Preview)
	return err
}

// holdsSuccess reports whether _SUCCESS markers are held back until every shard has published, as partitions are incomplete meanwhile.
// Retries, replays for gaps and repairs leave no partition waiting for a user's input, and must not release another backfill's hold.
func (j *job) holdsSuccess() bool {
	return len(j.loads) > 1 && !j.request.Rejects && j.request.Gaps == nil && j.request.Repair == nil
}

// publish publishes every shard. With several it does so twice, as a shard can write _SUCCESS only once all have published.
func (j *job) publish(ctx context.Context) error {
	round := func() error { return each(j.loads, func(_ int, l engine.Load) error { return l.Publish(ctx) }) }
	err := round()
	if j.holdsSuccess() {
		if err == nil {
			err = j.table.Sink.Release(ctx)
		}
		if err != nil {
			return fmt.Errorf("%w\nNo partition gets _SUCCESS until this command has been run again", err)
		}
	}
	if err != nil || len(j.loads) == 1 {
		return err
	}
	return round()
}

func (j *job) read(ctx context.Context, summary *Summary, progress func(Progress)) error {
	t := j.table
	start, err := j.begin(ctx)
	if err == nil {
		err = checkNow(t, j.request.Now, start.Clock)
	}
	if err != nil {
		return err
	}
	read, apply := &tally{summary: summary}, j.applier()
	err = j.input.read(ctx, start, func(batch *intake.Batch) error {
		t.StampRejects(batch)
		read.add(batch)
		return apply(batch)
	}, progress)
	// Ask only after the reading, as Kafka's retention may have removed more records meanwhile.
	if err == nil && start.HasGaps && j.input.fill != nil {
		j.loadRequest.Fill, err = j.input.fill(ctx)
	}
	j.loadRequest.Present, j.loadRequest.Newest = t.Options.Now().UnixMicro(), read.newest
	return err
}

// applier gives the function that hands a batch to the shards.
func (j *job) applier() func(*intake.Batch) error {
	if len(j.loads) == 1 {
		return j.loads[0].Apply
	}
	return intake.Spread(j.table.Table, func(shard int, part *intake.Batch) error { return j.loads[shard].Apply(part) })
}

// begin starts with the first shard alone, so that two backfills cannot each hold a shard that the other waits for.
func (j *job) begin(ctx context.Context) (engine.LoadStart, error) {
	all, err := j.loads[0].Begin(ctx, j.loadRequest)
	if err != nil {
		return all, err
	}
	rest := make([]engine.LoadStart, len(j.loads)-1)
	err = each(j.loads[1:], func(i int, l engine.Load) (err error) {
		rest[i], err = l.Begin(ctx, j.loadRequest)
		return err
	})
	for _, start := range rest {
		// A shard with no saved offsets, beside others that have some, gets them from `accrue run`. A replay must not set them.
		all.Following = all.Following || (len(all.Offsets) == 0) != (len(start.Offsets) == 0)
		all.Clock, all.Run, all.HasGaps = max(all.Clock, start.Clock), max(all.Run, start.Run), all.HasGaps || start.HasGaps
		all.Offsets = intake.LeastOffsets([][]intake.Offset{all.Offsets, start.Offsets})
	}
	return all, err
}

// commit commits every shard. After a failure _SUCCESS stays held back, until a later backfill succeeds.
func (j *job) commit(ctx context.Context) (engine.Outcome, error) {
	if len(j.loads) == 1 {
		return j.loads[0].Commit(ctx, j.loadRequest)
	}
	holds := j.holdsSuccess()
	if holds {
		if err := j.table.Sink.Hold(ctx); err != nil {
			return engine.Outcome{}, err
		}
	}
	outcome, err := j.inEachShard(ctx, engine.Load.Commit)
	if outcome.HeldBack {
		outcome.HeldBack, err = false, errors.Join(err, compactor.ErrLoses)
	}
	switch {
	case err != nil && holds:
		err = fmt.Errorf("%w\nSome shards may have committed their part, and others not. Run the command again; until then no partition gets _SUCCESS", err)
	case err != nil:
		err = fmt.Errorf("%w\nSome shards may have committed their part, and others not. Run the command again", err)
	}
	return outcome, err
}

// inEachShard runs a step in every shard. Shard 0 goes last: it stores the rejects, and may drop retried ones only
// once the other shards have committed their rows.
func (j *job) inEachShard(ctx context.Context, step func(engine.Load, context.Context, engine.LoadRequest) (engine.Outcome, error)) (all engine.Outcome, err error) {
	rest := make([]engine.Outcome, len(j.loads)-1)
	err = each(j.loads[1:], func(i int, l engine.Load) (err error) {
		rest[i], err = step(l, ctx, j.loadRequest)
		return err
	})
	if err == nil {
		all, err = step(j.loads[0], ctx, j.loadRequest)
	}
	for _, outcome := range rest {
		all.Include(outcome)
	}
	return all, err
}

// each calls call for all loads at once. It waits for every call, and returns the first error.
func each(loads []engine.Load, call func(int, engine.Load) error) error {
	var calls errgroup.Group
	for i, l := range loads {
		calls.Go(func() error { return call(i, l) })
	}
	return calls.Wait()
}
