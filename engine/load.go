package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table/value"
)

// Load is one shard's part in a backfill, which it commits whole or not at all.
type Load interface {
	// Begin waits for any earlier backfill to end, and returns where the shard stands.
	Begin(context.Context, LoadRequest) (LoadStart, error)
	// Rows returns the keys' current rows, in the same order. It does not claim the shard.
	Rows(ctx context.Context, keys [][]byte) ([]Row, error)
	// Apply adds a batch to the input. It may be called concurrently.
	Apply(*intake.Batch) error
	// Preview flushes what a running table has consumed, and counts what the input would change.
	// It does not claim the shard, and so displaces no writer.
	Preview(context.Context, LoadRequest) (Outcome, error)
	// Commit claims the shard if need be, and flushes the input.
	Commit(context.Context, LoadRequest) (Outcome, error)
	// Publish gives readers the result. Call it once every shard has committed.
	Publish(context.Context) error
	Close()
}

// LoadRequest is what a shard is told of a backfill.
type LoadRequest struct {
	compactor.Mode
	// Now is the clock to commit at, or value.NoTime for the default.
	Now int64
	// Present is the wall clock, and Newest the latest milestone time in the input, once all of it has been read.
	Present, Newest int64
	// IsRepair says that the input has no events, and so tells nothing of the clock.
	IsRepair bool
	// IsReplay says that the input is the topics, up to where they end once every shard has begun.
	IsReplay bool
}

// LoadStart is what a backfill must know of a shard before it reads.
type LoadStart struct {
	Clock int64
	// Run is higher than that of any earlier backfill, so that its files' events win ties with theirs.
	Run uint64
	// Offsets are where Kafka is to be read next. Following says that it is being read.
	Offsets   []intake.Offset
	Following bool
	// Rejects are the stored ones. During `rejects retry` no flush changes them.
	Rejects []checkpoint.RejectFile
	// HasGaps says that the rows lack some milestone's past events.
	HasGaps bool
}

// Outcome is what a backfill did, and what the table holds afterwards.
type Outcome struct {
	compactor.Result
	Rows, Pending, Archived int64
	Clock                   int64
	// Edits are the changes of sources that the older rows do not reflect.
	Edits []string
	// HeldBack says that nothing was committed: it was a dry run, or a replacement that would lose too much.
	HeldBack bool
}

// OutcomeOf returns a manifest's totals as an Outcome.
func OutcomeOf(head *checkpoint.Manifest) Outcome {
	totals := head.Totals()
	return Outcome{Rows: totals.Rows, Pending: totals.Pending, Archived: totals.Archived, Clock: head.Clock, Edits: head.Edits}
}

// Include adds another shard's outcome.
func (o *Outcome) Include(other Outcome) {
	o.Add(other.Result)
	o.Rows, o.Pending, o.Archived = o.Rows+other.Rows, o.Pending+other.Pending, o.Archived+other.Archived
	o.Clock, o.HeldBack, o.Edits = min(o.Clock, other.Clock), o.HeldBack || other.HeldBack, checkpoint.Union(o.Edits, other.Edits)
}

// load is the Load of a shard in this process.
type load struct {
	shard *Shard
	// scratch collects the input, from Begin on. cut is the same input once it is complete.
	scratch *state.Changes
	cut     *state.Cut
	// holdsFlushing says that the load has kept shard.flushing locked since Begin.
	holdsFlushing bool
}

// NewLoad returns the shard's part in a new backfill.
func (s *Shard) NewLoad() Load { return &load{shard: s} }

// NewLoads makes a Load for each shard.
func NewLoads(shards ...*Shard) []Load {
	loads := make([]Load, len(shards))
	for i, s := range shards {
		loads[i] = s.NewLoad()
	}
	return loads
}

func (l *load) Begin(ctx context.Context, request LoadRequest) (start LoadStart, err error) {
	s := l.shard
	if err := s.loading.Acquire(ctx, 1); err != nil {
		return start, err
	}
	l.scratch = s.state.NewScratch()
	s.flushing.Lock()
	l.holdsFlushing = s.mustPauseFlushes(request)
	if l.holdsFlushing {
		err = s.takeOver(ctx)
		if err == nil {
			err = s.flushConsumed(ctx)
		}
	} else {
		defer s.flushing.Unlock()
	}
	head := s.Head()
	start = LoadStart{
		Clock: head.Clock, Run: head.Sequence + 1, Offsets: head.Offsets, Following: s.feed != nil, Rejects: head.Rejects,
		HasGaps: len(head.Gaps) > 0 || s.feed == nil && len(s.fitted.change.Unread) > 0,
	}
	if s.compactor != nil {
		start.Run, start.Offsets = s.compactor.NextSequence(), s.Progress().Offsets
	}
	return start, err
}

// mustPauseFlushes reports whether no other flush may commit between a backfill's start and its own commit.
func (s *Shard) mustPauseFlushes(request LoadRequest) bool {
	// A retry replaces all stored rejects, so none may be added after it has read them. Shard 0 stores them all.
	isRetry := request.RetriedRejects && s.checkpoint.Number == 0
	// Records that arrive from now on are not in the replay. If they were committed first, the replacement would remove them.
	replacesLiveRows := request.IsReplay && request.Replace != nil && s.feed != nil
	return isRetry || replacesLiveRows
}

func (l *load) Apply(batch *intake.Batch) error {
	l.shard.host.metrics.read(batch)
	return l.scratch.Apply(batch)
}

func (l *load) Close() {
	l.releaseFlushing()
	if l.scratch != nil {
		l.scratch.Close()
		l.shard.loading.Release(1)
	}
}

func (l *load) releaseFlushing() {
	if l.holdsFlushing {
		l.holdsFlushing = false
		l.shard.flushing.Unlock()
	}
}

func (l *load) Preview(ctx context.Context, request LoadRequest) (Outcome, error) {
	s := l.shard
	return l.flush(func() (result compactor.Result, err error) {
		if !l.holdsFlushing {
			err = s.flushConsumed(ctx)
		}
		if err == nil && s.compactor == nil {
			err = s.recoverState(ctx)
		}
		if err != nil {
			return result, err
		}
		err = s.host.inTurn(ctx, func() (err error) {
			result, err = s.compactor.Preview(ctx, l.request(request))
			return err
		})
		return result, err
	})
}

func (l *load) Commit(ctx context.Context, request LoadRequest) (Outcome, error) {
	s := l.shard
	defer l.releaseFlushing()
	outcome, err := l.flush(func() (result compactor.Result, err error) {
		err = s.takeOver(ctx)
		// Flush Kafka's records first, so that the summary counts only the backfill's rows, and so that events
		// which a replacement removes do not come back from the buffer. A repair needs neither, and saves the flush.
		if err == nil && !l.holdsFlushing && !request.IsRepair {
			err = s.flushConsumed(ctx)
		}
		if err != nil {
			return result, err
		}
		result, err = s.flush(ctx, l.request(request))
		switch {
		case errors.Is(err, checkpoint.ErrInDoubt):
			err = fmt.Errorf("%w\nThe backfill may be in the table, whole, or not at all. Once the store answers, run it again", err)
		case errors.Is(err, compactor.ErrStateBehind):
			err = fmt.Errorf("%w\n%s", err, committedAdvice)
		}
		return result, err
	})
	if errors.Is(err, compactor.ErrLoses) {
		outcome.HeldBack, err = true, nil
	}
	if err == nil && !outcome.HeldBack {
		l.cut = nil // which frees its memory for publishing
		l.scratch.Close()
	}
	return outcome, err
}

const committedAdvice = "The data is committed and safe. Once the cause is fixed, run this backfill again, or `accrue run`, to publish it"

func (l *load) Publish(ctx context.Context) error {
	s := l.shard
	s.flushing.Lock()
	err := s.takeOver(ctx)
	s.flushing.Unlock()
	if err == nil {
		_, err = s.publish(ctx, true)
	}
	if errors.As(err, new(sink.NotPublishedError)) {
		wake(s.toPublish) // which tries again
		return fmt.Errorf("%w\n%s", err, committedAdvice)
	}
	return err
}

// flush completes the input, and calls run while no other flush can.
func (l *load) flush(run func() (compactor.Result, error)) (outcome Outcome, err error) {
	if l.cut == nil {
		if l.cut, err = l.scratch.Finish(); err != nil {
			return outcome, err
		}
	}
	if !l.holdsFlushing {
		l.shard.flushing.Lock()
		defer l.shard.flushing.Unlock()
	}
	result, err := run()
	outcome = OutcomeOf(l.shard.Head())
	outcome.Result = result
	return outcome, err
}

// request builds the flush's request, and chooses its clock. Without Kafka a backfill brings all that there is, so the
// clock moves to the present. With Kafka more events are to come, so the clock stays, as it does for a retry or a repair.
func (l *load) request(r LoadRequest) compactor.Request {
	s := l.shard
	request := compactor.Request{Input: l.cut, Clock: r.Now, Mode: r.Mode, Drafter: s.drafter(), IsHurried: r.IsRepair && s.feed != nil}
	bringsEverything := s.table.Settings.Kafka == nil && !r.RetriedRejects && !r.IsRepair
	switch {
	case r.Now != value.NoTime: // the user chose it
	case bringsEverything:
		request.Clock = r.Present
	case max(s.Head().Clock, s.state.Live.Clock(), l.cut.Clock) == value.NoTime: // the table has no clock yet
		request.Clock = min(r.Newest, r.Present)
	}
	if bringsEverything {
		request.Complete = request.Clock
	}
	return request
}
