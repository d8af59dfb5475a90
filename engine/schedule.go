package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/timeline"
)

// A flush waits at least this many times as long as the last one took, so that flushing never crowds out reading.
const (
	restFactor       = 1
	restFactorBehind = 9
)

const (
	// farBehind is how old the clock must be, with records waiting, to count as catching up.
	farBehind = time.Minute
	// pollEvery is how soon the end of a catch-up is noticed.
	pollEvery     = 50 * time.Millisecond
	reportTimeout = 3 * time.Second
)

// Run flushes, publishes and sends the changes, until ctx ends or the shard cannot go on.
func (s *Shard) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group.Go(func() error { s.keepSendingChanges(ctx); return nil })
	group.Go(func() error { return s.keepPublishing(ctx) })
	group.Go(func() error { defer cancel(); return s.keepFlushing(ctx) })
	return group.Wait()
}

// Stop follows Run. It flushes and publishes what has been read, unless failure, which ended the reading, lost the shard.
// It returns failure, joined with any error of its own.
func (s *Shard) Stop(ctx context.Context, failure error) error {
	if IsLost(failure) {
		return failure
	}
	last := s.flushFor(s.drafter())
	if !IsLost(last) {
		_, unpublished := s.Publish(true)
		last = cmp.Or(last, unpublished)
	}
	if last != nil && !errors.Is(failure, last) {
		return errors.Join(failure, last)
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastChangesTimeout)
	defer cancel()
	s.SendLastChanges(stopping)
	return failure
}

// IsLost reports whether an error means that a shard can do no more until it is claimed again.
func IsLost(err error) bool {
	return errors.Is(err, checkpoint.ErrSuperseded) || errors.Is(err, state.ErrDamaged)
}

// Flush commits what has been read. Only Abandon interrupts it: after any other stop it would have to be done again.
func (s *Shard) Flush() error { return s.flushFor(nil) }

// flushFor is Flush with a drafter, which prepares readers' files on the way. Pass one only if a publication follows at once.
func (s *Shard) flushFor(drafter sink.Drafter) error {
	ctx := s.life
	s.flushing.Lock()
	_, err := s.flush(ctx, compactor.Request{Drafter: drafter})
	s.flushing.Unlock()
	s.flushErr.Store(&err)
	if err == nil && s.checkpoint.Number == 0 && s.feed != nil {
		s.reportOffsets(ctx)
	}
	return err
}

// Ready is nil while the shard is consuming, publishing and sending its changes, and otherwise says why it is not.
func (s *Shard) Ready() error {
	if s == nil {
		return timeline.ErrNotServing
	}
	for _, failed := range []*error{s.flushErr.Load(), s.publishErr.Load(), s.sendErr.Load()} {
		if failed != nil && *failed != nil {
			return *failed
		}
	}
	return s.feed.Healthy()
}

// keepFlushing flushes on schedule. A failed flush is retried while consuming goes on.
func (s *Shard) keepFlushing(ctx context.Context) error {
	plan := schedule{
		shard: s, started: s.table.Options.Now(), lastEnded: time.Now(), isCatchingUp: s.table.Settings.Kafka != nil,
		retry: backOff{log: s.log, onFailure: "a flush failed; nothing is lost, and consuming goes on", onRecovery: "flushing works again"},
	}
	for ctx.Err() == nil {
		wait, hasCaughtUp := plan.next()
		if wait > 0 {
			_ = sleep.For(ctx, wait) // the loop checks ctx
			continue
		}
		began, flush := time.Now(), s.Flush
		if hasCaughtUp {
			flush = s.flushAndPublishSoon
		}
		err := flush()
		if s.life.Err() != nil {
			return nil
		}
		if IsLost(err) {
			return err
		}
		plan.record(err, time.Since(began))
	}
	return nil
}

// flushAndPublishSoon flushes, and tells the publisher not to wait for sink.publish_every.
func (s *Shard) flushAndPublishSoon() error {
	err := s.flushFor(s.drafter())
	s.isUrgent.Store(true)
	wake(s.toPublish)
	return err
}

// schedule decides when a shard flushes: every flush_every, less often while it catches up, and as soon as it has caught up.
type schedule struct {
	shard              *Shard
	started, lastEnded time.Time
	lastTook           time.Duration
	isCatchingUp       bool
	retry              backOff
}

// next returns how long to sleep before asking again. If that is not positive, a flush is due.
func (p *schedule) next() (wait time.Duration, hasCaughtUp bool) {
	s := p.shard
	every, progress := s.table.Settings.Sink.FlushEvery, s.Progress()
	clock := time.UnixMicro(progress.Clock)
	isBehind := progress.Lag() > 0 && s.table.Options.Now().Sub(clock) > farBehind
	p.isCatchingUp = p.isCatchingUp || isBehind
	var rest time.Duration
	switch {
	case p.retry.pause > 0:
		rest = p.retry.pause
	case isBehind:
		rest = max(every, p.lastTook*restFactorBehind)
	case p.isCatchingUp && !clock.Before(p.started):
		p.isCatchingUp = false
		return 0, true
	default:
		rest = max(every-p.lastTook, p.lastTook*restFactor)
	}
	askEvery := time.Second
	if p.isCatchingUp && s.feed.Healthy() == nil {
		askEvery = pollEvery
	}
	return min(rest-time.Since(p.lastEnded), askEvery), false
}

// record notes how a flush ended.
func (p *schedule) record(err error, took time.Duration) {
	// The shards of a process take turns, so each rests as if it had done the flushes of all.
	ofAllShards := time.Duration(p.shard.lastFlushTook.Load()) * time.Duration(len(p.shard.host.claimed()))
	p.lastEnded, p.lastTook = time.Now(), max(took, ofAllShards)
	p.retry.record(err, p.lastTook)
}

// reportOffsets commits the flushed offsets to the consumer group. Only lag tools read them, so a failure is just logged.
func (s *Shard) reportOffsets(ctx context.Context) {
	if s.feed.Healthy() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	if err := s.feed.ReportOffsets(ctx, s.compactor.Head().Offsets); err != nil {
		s.reportLog.Do(func() {
			s.log.Warn("cannot report offsets to the consumer group; only lag tools miss them", "cause", err)
		})
	}
}
