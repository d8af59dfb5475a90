package compactor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// Request says what a flush takes in besides the changes from Kafka.
type Request struct {
	// Input is a backfill's changes.
	Input *state.Cut
	// Clock moves the table's clock on to at least here.
	Clock int64
	// Through says that the table, which has no Kafka to ask, is complete up to this time.
	Through int64
	// RetriedRejects says that Input came from reading the stored rejects again, so it replaces them.
	RetriedRejects bool
	// Replace makes Input the whole truth about some partitions. Changes from Kafka then wait for the next flush.
	Replace *Replace
	// Copy says that Input holds another table's published rows, which are right as of Clock and stay as they are.
	Copy *Copy
	// BeforeShow, if set, is called between the commit and pointing readers.
	BeforeShow func()
}

// Copy is what a table takes over from the one that it is copied from.
type Copy struct {
	Sequence uint64
	Through  int64
}

// Result counts what a flush did to rows.
type Result struct {
	// Expired rows were past retention when an event reached them, or had no time partition. Dropped ones went with theirs.
	Added, Changed, Expired, Dropped int64
	// Lost rows were in the partitions to replace and not in the input, and Ignored ones the other way round.
	// Shortened ones had a milestone that the input does not.
	Lost, Ignored, Shortened int64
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
}

// flush is one flush under way.
type flush struct {
	*Compactor
	request Request
	id      string
	moment  table.Moment
	// live is the part of cut that comes from the state.
	live, cut *state.Cut
	uploads   *uploads
	spool     *runs.Spool
	next      *manifest.Manifest
	// entries are what the state must learn once next is committed.
	entries    []*runs.Run
	announced  []*runs.Run // the rows for the changes topic
	forgot     bool
	update     *state.Update
	committed  bool
	previewing bool // no file is stored
	result     Result
}

// reconcileEvery is how many flushes pass between comparisons of every folder with the manifest.
const reconcileEvery = 16

// Flush publishes the changes so far, and whatever the clock has made due. After an error it can be called again.
func (c *Compactor) Flush(ctx context.Context, request Request) (Result, error) {
	if err := c.finish(ctx); err != nil {
		return Result{}, err
	}
	if cut := c.failedCut; cut != nil {
		if _, err := c.flush(ctx, Request{}, cut); err != nil && !errors.As(err, new(sink.NotShownError)) {
			return Result{}, err
		}
	}
	return c.flush(ctx, request, nil)
}

// flush takes a cut of the live changes, unless it is given one.
func (c *Compactor) flush(ctx context.Context, request Request, live *state.Cut) (Result, error) {
	c.failedCut = nil
	f := c.newFlush(request, live)
	if err := cmp.Or(f.prepare(ctx), f.uploads.wait()); err != nil {
		if f.discard(); request.Input == nil {
			c.failedCut = f.live
		}
		// A writer that was superseded fails on files that its successor has removed.
		if superseded := c.Warehouse.CheckWriter(ctx); errors.Is(superseded, manifest.ErrSuperseded) {
			return Result{}, superseded
		}
		_ = c.Warehouse.Sweep(context.WithoutCancel(ctx)) // the next flush sweeps again
		return f.result, err
	}
	c.unfinished = f
	if c.flushes++; c.flushes%reconcileEvery == 0 {
		c.shown = nil
	}
	if err := c.finish(ctx); err != nil {
		return f.result, err
	}
	if request.BeforeShow != nil {
		request.BeforeShow()
	}
	return f.result, c.Show(ctx)
}

func (c *Compactor) newFlush(request Request, live *state.Cut) *flush {
	return &flush{Compactor: c, live: live, request: request, id: rand.Text(), uploads: newUploads(), spool: c.State.NewSpool(), next: c.head.Next()}
}

// mergeChanges is a flush's first round. It gives the rows that left their partitions.
func (f *flush) mergeChanges(ctx context.Context) (moves *routes, err error) {
	if f.request.Replace != nil {
		f.live = &state.Cut{Progress: state.Progress{Offsets: f.head.Offsets}}
	} else if f.live == nil {
		if f.live, err = f.State.Live.Cut(); err != nil {
			return nil, err
		}
	}
	if f.cut = f.live; f.request.Input != nil {
		f.cut = f.live.Then(f.request.Input)
	}
	if copied := f.request.Copy; copied != nil {
		f.next.Sequence, f.request.Through = copied.Sequence, copied.Through
	}
	f.next.Sequence++
	f.moment = f.Compactor.moment(max(f.cut.Clock, f.request.Clock))
	routes, err := f.route(ctx)
	if err != nil {
		return nil, err
	}
	return f.rewrite(ctx, routes, false)
}

// prepare writes the new files and builds the next manifest. Nothing that it does is seen by anyone.
func (f *flush) prepare(ctx context.Context) error {
	moves, err := f.mergeChanges(ctx)
	if err == nil && len(moves.targets) > 0 {
		err = f.uploads.wait() // the second round may read what the first wrote
	}
	if err != nil {
		return err
	}
	if _, err = f.rewrite(ctx, moves, true); err != nil {
		return err
	}
	if err := errors.Join(f.moment.Dimensions.Err(), f.request.Replace.approve(f.result)); err != nil {
		return err
	}
	if err := f.writeRejects(ctx); err != nil {
		return err
	}
	if err := f.writeOutbox(ctx); err != nil {
		return err
	}
	next := f.next
	next.Through, next.ThroughOf = max(f.Warehouse.Through(f.head), f.cut.Complete, f.request.Through), f.Warehouse.TopicSet
	next.Clock, next.Offsets, next.Dimensions, next.Shape = f.moment.Clock, f.cut.Offsets, f.moment.Dimensions.Version(), f.Shape
	next.Flush, next.PriorFlush, next.Forgot = f.id, f.head.Flush, f.forgot
	f.update, err = f.State.Prepare(f.id, f.entries)
	return err
}

func (f *flush) writeRejects(ctx context.Context) error {
	var kept []manifest.RejectFile
	if !f.request.RetriedRejects {
		oldest := f.Now().Add(-f.KeepRejects)
		kept = slices.DeleteFunc(slices.Clone(f.head.Rejects), func(file manifest.RejectFile) bool { return file.Newest.Before(oldest) })
	}
	writer := f.Warehouse.NewRejectWriter(kept)
	err := f.cut.Rejects(func(reject []byte) error { return writer.Add(ctx, reject) })
	if err == nil {
		f.next.Rejects, err = writer.Finish(ctx)
	}
	return err
}

// finish commits, and then ages out. A crash in between costs some reading at the next start, never a row.
func (c *Compactor) finish(ctx context.Context) (err error) {
	f := c.unfinished
	if f == nil {
		return nil
	}
	if !f.committed {
		if err := c.Warehouse.Commit(ctx, f.next); err != nil {
			return err
		}
		f.committed = true
	}
	if f.update == nil {
		if f.update, err = c.State.Prepare(f.id, f.entries); err != nil {
			return err
		}
	}
	c.mu.Lock()
	if err = f.update.Install(f.live); err == nil {
		c.head, c.Previous = f.next, nil
	}
	c.mu.Unlock()
	if err != nil {
		f.update.Discard()
		f.update = nil
		return err
	}
	if f.request.Input != nil {
		c.State.Live.Skip(f.request.Input.Offsets)
	}
	f.discard()
	c.unfinished = nil
	return nil
}

// Show points readers at the head, and then removes the files that they were pointed away from.
func (c *Compactor) Show(ctx context.Context) error {
	shown := c.shown
	c.shown = nil
	if err := c.Warehouse.Unmark(ctx); err != nil {
		return sink.NotShownError{Cause: err}
	}
	if err := c.Warehouse.Point(ctx, shown, c.State.ScratchDir()); errors.As(err, new(sink.NotShownError)) {
		_ = c.Warehouse.Sweep(ctx) // or a long outage of the metastore would fill the store; the next flush sweeps again
		return err
	} else if err != nil {
		return err
	}
	c.shown = c.head
	c.shownClock.Store(c.head.Clock)
	if err := c.Warehouse.MarkDone(ctx); err != nil {
		return sink.NotShownError{Cause: err}
	}
	if err := c.Warehouse.Sweep(ctx); err != nil {
		c.Log.Warn("cannot remove files that the table no longer needs; the next flush tries again", "cause", err)
	}
	return nil
}

func (f *flush) discard() {
	f.spool.Close()
	if f.update != nil {
		f.update.Discard()
	}
}
