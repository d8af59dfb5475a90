package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/sleep"
)

const (
	// markEvery is how often a router sends its marks, and so the most that routing adds to the clock's delay.
	markEvery     = 500 * time.Millisecond
	claimPauseMax = 30 * time.Second
)

// session is an instance's part in one plan.
type session struct {
	instance *Instance
	plan     *plan
	// me is this instance's index in the plan's Members, or -1 if it stands by.
	me     int
	shards []int
	// waiting says why some of those shards are not taking messages, or is nil.
	waiting atomic.Pointer[error]
}

// run works until ctx ends, or there is cause to join again.
func (s *session) run(ctx context.Context) error {
	work, ctx := errgroup.WithContext(ctx)
	if s.me >= 0 {
		work.Go(func() error { return s.route(ctx) })
	}
	work.Go(func() error { return s.own(ctx, work) })
	return work.Wait()
}

func (s *session) route(ctx context.Context) error {
	producer, err := kafka.NewProducer(s.instance.table.Settings.Kafka)
	if err != nil {
		return err
	}
	defer producer.Close()
	work, ctx := errgroup.WithContext(ctx)
	r := newRouter(ctx, s.instance.table.Table, s.plan, s.instance.conn.producing(producer))
	share := func(topic string, number int32) bool {
		return s.plan.routerOf(r.starts[partition{topic, number}]) == s.me
	}
	work.Go(func() error {
		return s.instance.sources.FollowShare(ctx, s.plan.Starts, share, s.plan.AcceptsLoss, func(batch *intake.Batch) error {
			s.instance.owner.host.Observe(batch)
			return inInternalTopic(r.route(batch))
		})
	})
	work.Go(func() (err error) {
		for err == nil && sleep.For(ctx, markEvery) == nil {
			err = r.sendMarks(ctx)
		}
		return inInternalTopic(err)
	})
	return work.Wait()
}

// inInternalTopic drops an error's type on purpose, so that it never counts as lasting: joining again creates the topic anew, and rewinds.
func inInternalTopic(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in the internal topic: %s", err.Error())
}

// own feeds this instance's shards: those that it has already at once, and the others once they are claimed. It ends if one is lost.
// A claim that fails is tried again while the rest go on, since its next owner would most likely fail too.
func (s *session) own(ctx context.Context, work *errgroup.Group) error {
	o := s.instance.owner
	staying := slices.DeleteFunc(slices.Clone(s.shards), func(number int) bool { return !o.isRunning(number) })
	coming := without(s.shards, staying)
	if err := s.receive(ctx, work, staying); err != nil {
		return err
	}
	o.release(without(o.open(), staying)...)
	o.removeState(without(o.kept(len(s.plan.Owners)), s.shards))
	if s.me >= 0 {
		o.host.ShareMemory(len(s.shards))
	}
	for pause := time.Second; ; pause = min(2*pause, claimPauseMax) {
		claimed, failure := o.claim(ctx, coming)
		if isLasting(failure) || ctx.Err() != nil {
			return failure
		}
		if err := s.receive(ctx, work, claimed); err != nil {
			return err
		}
		var retry <-chan time.Time
		coming = without(coming, claimed)
		if failure != nil {
			s.instance.table.Options.Log.Error("cannot take a shard over; nothing is lost, and the others go on", "cause", failure, "retry_in", pause)
			retry = time.After(pause)
		} else if s.me >= 0 {
			s.instance.table.Options.Log.Info("consuming", "table", s.instance.table.Shape.Name, "instances", len(s.plan.Members), "shards", s.shards, "claimed", without(s.shards, staying))
		}
		s.waiting.Store(&failure)
		select {
		case lost := <-o.lost:
			return fmt.Errorf("shard %d: %w", lost.shard, lost.cause)
		case <-ctx.Done():
			return nil
		case <-retry:
		}
	}
}

func without(all, some []int) []int {
	return slices.DeleteFunc(slices.Clone(all), func(number int) bool { return slices.Contains(some, number) })
}

// receive starts to read some shards' partitions of the internal topic.
func (s *session) receive(ctx context.Context, work *errgroup.Group, shards []int) (err error) {
	t, conn, inboxes := s.instance.table, s.instance.conn, map[int32]*inbox{}
	for _, number := range shards {
		shard := s.instance.owner.held[number].shard
		loads := newServedLoads(shard, number, t.Checkpoint.Reader, len(s.plan.Members))
		inboxes[int32(number)], err = newInbox(shard, s.plan, loads)
		if err != nil {
			s.instance.owner.release(number) // its state may be stale, so claim it afresh in the next session
			return err
		}
		// Commit the skipped offsets at once, or the next plan would find the same loss. Shard.Run retries a failed flush.
		if s.plan.Lost && engine.IsLost(shard.Flush()) {
			return kafka.ErrRebalancing
		}
	}
	if inboxes[0] != nil {
		gaps := inboxes[0].shard.Head().Gaps
		work.Go(func() error {
			backfill.FillGaps(ctx, t, gaps, func(request backfill.Request) (backfill.Summary, error) {
				group := conn.groupOf(inboxes[0].shard.Head().TableID)
				return (&remoteBackfill{table: t}).run(ctx, conn, group, s.plan, request, func(backfill.Progress) {})
			})
			return nil
		})
	}
	share := func(_ string, number int32) bool { return inboxes[number] != nil }
	subscription := kafka.Subscription{Topics: []string{conn.topic}, Saved: s.plan.Ends, Start: config.StartEarliest, Share: share}
	if len(shards) > 0 {
		work.Go(func() error {
			err := conn.client.Follow(ctx, subscription, func() kafka.Handler { return &receiver{ctx: ctx, inboxes: inboxes} })
			for _, in := range inboxes {
				in.loads.close()
			}
			return inInternalTopic(err)
		})
	}
	return nil
}
