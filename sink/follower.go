package sink

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
)

// Follower has a Publisher follow one shard's commits, at a bounded pace. It is safe for concurrent use, also beside a flush.
type Follower struct {
	target    *Target
	shard     *checkpoint.Shard
	publisher Publisher

	mu   sync.Mutex
	pace pace
	// tried is the last manifest that Publish was given, and failure what came of that.
	tried   *checkpoint.Manifest
	failure error

	publication atomic.Pointer[Publication]
}

// NewFollower makes a Follower for a checkpoint that is, or will be, claimed.
func NewFollower(t *Target, shard *checkpoint.Shard, publisher Publisher) *Follower {
	return &Follower{target: t, shard: shard, publisher: publisher, pace: newPace(t.Settings.PublishEvery, t.Table.Shards, t.Now())}
}

// Publication is what this process has published, or nil.
func (f *Follower) Publication() *Publication { return f.publication.Load() }

// Follow publishes the head if its time has come, or if atOnce is set. Otherwise it gives that time.
// It fails with checkpoint.ErrSuperseded or a NotPublishedError.
func (f *Follower) Follow(ctx context.Context, atOnce bool) (due time.Time, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	head, release := f.shard.Pin()
	defer release()
	if head.IsFormat1 {
		return due, nil // readers have its files already
	}
	if !atOnce && f.tried != nil && !f.endsAPeriod(head) {
		var waits bool
		if due, waits, err = f.wait(ctx, head); waits {
			return due, cmp.Or(f.failure, f.explain(ctx, err))
		}
	}
	f.tried, f.failure = head, f.explain(ctx, f.publish(ctx, head))
	return time.Time{}, f.failure
}

// wait reports whether the head must wait for the pace, and until when. Damaged files are published again at once.
func (f *Follower) wait(ctx context.Context, head *checkpoint.Manifest) (due time.Time, waits bool, err error) {
	now := f.target.Now()
	if due = f.pace.due(f.publisher.Cost(head), now); !due.After(now) {
		return due, false, nil
	}
	intact, err := f.publisher.Maintain(ctx)
	if err != nil || !intact {
		return due, err != nil, err
	}
	// The estimate moves a little with every flush, which is not worth a write.
	if last := f.Publication(); last != nil && due.Sub(last.NextDue).Abs() > due.Sub(now)/10 {
		next := *last
		next.NextDue = due
		err = f.record(ctx, next)
	}
	return due, true, err
}

// endsAPeriod reports whether a period's _SUCCESS has fallen due since the last try. Other shards may wait for this one,
// even if it has no rows of that period.
func (f *Follower) endsAPeriod(head *checkpoint.Manifest) bool {
	t := f.target
	level := t.Table.TimePartition()
	if level < 0 {
		return false
	}
	period := func(m *checkpoint.Manifest) int64 {
		first, _ := t.Table.Partitions[level].Grain.Period(t.Table.Zone.Day(m.CompleteFor(t.TopicSet) - t.Settings.SuccessAfter.Microseconds()))
		return first
	}
	return period(head) != period(f.tried)
}

// publish writes the done signals only after readers have the files, so that no signal is early.
func (f *Follower) publish(ctx context.Context, head *checkpoint.Manifest) error {
	began := f.target.Now()
	written, err := f.publisher.Publish(ctx, head)
	f.pace.charge(written, began)
	if err != nil {
		return err
	}
	if err := f.record(ctx, Publication{Sequence: head.Sequence, Clock: head.Clock, ColumnsRevision: f.target.Table.ColumnsRevision}); err != nil {
		return err
	}
	return f.target.signalComplete(ctx, f.shard.Number, head.CompleteFor(f.target.TopicSet))
}

func (f *Follower) record(ctx context.Context, p Publication) error {
	if last := f.Publication(); last != nil && *last == p {
		return nil
	}
	content, err := json.Marshal(p)
	if err == nil {
		err = f.target.Main.Replace(ctx, checkpoint.InShard(f.shard.Number, publicationFile), content)
	}
	if err == nil {
		f.publication.Store(&p)
	}
	return err
}

func (f *Follower) explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, checkpoint.ErrSuperseded) {
		return err
	}
	// A writer that was superseded fails on files that its successor has removed.
	if superseded := f.shard.CheckWriter(ctx); errors.Is(superseded, checkpoint.ErrSuperseded) {
		return superseded
	}
	return NotPublishedError{err}
}
