package compactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// Request says what a flush takes in besides the changes from Kafka.
type Request struct {
	// Input is a backfill's changes.
	Input *state.Cut
	// Clock moves the table's clock on to at least here.
	Clock int64
	// Complete says that the table, which has no Kafka to ask, is complete up to this time.
	Complete int64
	Mode
	// IsHurried leaves it to the next flush to scrub erased rows from Pebble, as a user is waiting.
	IsHurried bool
	// Drafter, if set, is handed the groups that are mostly new rows. It is for a flush that will be published at once.
	Drafter sink.Drafter
}

// Mode says how a backfill's input is merged, where that is not as Kafka's records are.
type Mode struct {
	// RetriedRejects says that the input came from reading the stored rejects again, so it replaces them.
	RetriedRejects bool
	// DeletedRejects are the sorted places of stored rejects that are to go.
	DeletedRejects []string
	// Replace makes the input the whole truth about some partitions. Changes from Kafka then wait for the next flush.
	Replace *Replace
	// Copy says that the input is another table's rows, which are right as of the clock and stay as they are.
	Copy *Copy
	// Fill says whose past events the input has.
	Fill Fill
}

// Copy is what a table takes over from the one that it is copied from.
type Copy struct {
	Sequence uint64
	Complete int64
	Gaps     []checkpoint.Gap
	Edits    []string
}

// Result counts what a flush did to rows.
type Result struct {
	Added, Changed int64
	// Dropped counts the rows that retention removed with their time partition. Expired counts the others that it
	// removed or refused: those that an event reached too late, and those without a time partition.
	Expired, Dropped int64
	// Lost rows were in the partitions to replace and not in the input, and Ignored ones the other way round.
	// Shortened ones had a milestone that the input does not.
	Lost, Ignored, Shortened int64
	// Outranked counts the events that differ from a stored row, and lost to it.
	Outranked int64
	// Erased counts the rows that erasures removed.
	Erased int64
}

// Add adds another's counts.
func (r *Result) Add(other Result) {
	r.Added += other.Added
	r.Changed += other.Changed
	r.Expired += other.Expired
	r.Dropped += other.Dropped
	r.Shortened += other.Shortened
	r.Lost += other.Lost
	r.Ignored += other.Ignored
	r.Outranked += other.Outranked
	r.Erased += other.Erased
}

// flush is one flush under way.
type flush struct {
	*Compactor
	request Request
	moment  table.Moment
	// live is the part of cut that comes from Kafka.
	live, cut  *state.Cut
	uploads    *uploads
	spool      *runs.Spool
	previewing bool // no file is stored

	next *checkpoint.Manifest
	// changed has the rows for the delta, by group.
	changed map[uint64][]*runs.Run
	// purged are the groups that lost rows for good.
	purged []uint64
	// erased are the keys that the flush erases.
	erased [][]byte
	// The traced groups and files of deltas may hold old versions of the erased rows, and must be rewritten.
	tracedGroups map[uint64]bool
	tracedFiles  map[string]bool
	outbox       []*runs.Run
	// edits are what the state must learn once next is committed.
	edits  []*state.Edits
	update *state.Update
	result Result
}

// Flush commits the changes so far, and whatever the clock has made due. After an error it can be called again.
// Unless the error is checkpoint.ErrInDoubt or ErrStateBehind, the request's input is not in the table, and will not be.
func (c *Compactor) Flush(ctx context.Context, request Request) (result Result, err error) {
	if err = c.settle(ctx); err == nil {
		result, err = c.flush(ctx, request)
	}
	if errors.Is(err, checkpoint.ErrSuperseded) {
		return result, err
	}
	inUse := &state.Cut{}
	if c.unsettled != nil {
		inUse = c.unsettled.live
	} else if unswept := c.Checkpoint.Sweep(context.WithoutCancel(ctx)); unswept != nil && err == nil {
		c.Log.Warn("cannot remove files that the table no longer needs; the next flush tries again", "cause", unswept)
	}
	if err != nil {
		_ = c.State.Live.Merge(inUse) // without it, look-ups are only slower
	} else if !request.IsHurried {
		c.scrubState(ctx)
	}
	return result, err
}

func (c *Compactor) flush(ctx context.Context, request Request) (Result, error) {
	f := c.newFlush(request)
	// The uploads must end even if preparing has failed.
	if err := cmp.Or(f.prepare(ctx), f.uploads.wait()); err != nil {
		f.discard()
		// A writer that was superseded fails on files that its successor has removed.
		if superseded := c.Checkpoint.CheckWriter(ctx); errors.Is(superseded, checkpoint.ErrSuperseded) {
			return Result{}, superseded
		}
		return f.result, err
	}
	c.unsettled = f
	err := c.Checkpoint.Commit(ctx, f.next)
	if errors.Is(err, checkpoint.ErrInDoubt) {
		return f.result, err
	}
	if behind := c.finishFlush(); behind != nil {
		err = fmt.Errorf("%w: %w", ErrStateBehind, behind)
	}
	return f.result, err
}

func (c *Compactor) newFlush(request Request) *flush {
	return &flush{
		Compactor: c, request: request, uploads: newUploads(), spool: c.State.NewSpool(),
		next: c.head.Next(), changed: map[uint64][]*runs.Run{}, tracedGroups: map[uint64]bool{},
	}
}

// mergeChanges is a flush's first round. It gives the rows that left their partitions.
func (f *flush) mergeChanges(ctx context.Context) (moves *routes, err error) {
	if f.request.Replace != nil || f.request.Fill.KnownKeysOnly {
		f.live = &state.Cut{Progress: state.Progress{Offsets: f.head.Offsets}}
	} else if f.live, err = f.State.Live.Cut(); err != nil {
		return nil, err
	}
	f.cut = f.live
	if f.request.Input != nil {
		f.cut = f.live.Then(f.request.Input)
	}
	f.moment = f.Compactor.moment(max(f.cut.Clock, f.request.Clock))
	f.fillHeader()
	routes, err := f.route(ctx)
	if err != nil {
		return nil, err
	}
	return f.round(ctx, routes, false)
}

// fillHeader fills in all of the next manifest that does not depend on the rows.
func (f *flush) fillHeader() {
	next, complete := f.next, f.request.Complete
	if copied := f.request.Copy; copied != nil {
		next.Sequence, complete, next.Gaps, next.Edits = copied.Sequence, copied.Complete, copied.Gaps, copied.Edits
	}
	next.Sequence++
	next.SetWriter(f.Checkpoint.Writer())
	next.Complete, next.TopicSet = max(f.head.CompleteFor(f.TopicSet), f.cut.Complete, complete), f.TopicSet
	next.Clock, next.Offsets, next.Dimensions, next.Shape = f.moment.Clock, f.cut.Offsets, f.moment.Dimensions.Version(), f.Shape
	next.Edits = checkpoint.Union(next.Edits, f.Change.Edits)
	next.Gaps = WithGaps(next.Gaps, f.Change.Gaps)
	if r := f.request.Replace; r != nil && r.All {
		next.Edits, next.Gaps = nil, nil
	}
	next.Gaps, f.moment.Known, f.moment.KnownSince = f.request.Fill.apply(next.Gaps)
}

// prepare writes the new files and builds the next manifest. Nothing that it does is seen by anyone.
func (f *flush) prepare(ctx context.Context) error {
	moves, err := f.mergeChanges(ctx)
	if err == nil {
		err = f.findTraces(ctx)
	}
	if err != nil {
		return err
	}
	if _, err = f.round(ctx, moves, true); err != nil {
		return err
	}
	if err := errors.Join(f.moment.Dimensions.Err(), f.request.Replace.approve(f.result)); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{f.writeDelta, f.compactDeltas, f.writeRejects, f.writeOutbox} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	f.update, err = f.State.Prepare(stampOf(f.next, f.Table), f.edits)
	return err
}

func (f *flush) discard() {
	f.spool.Close()
	if f.update != nil {
		f.update.Discard()
	}
}
