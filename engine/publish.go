package engine

import (
	"context"
	"time"

	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/sink"
)

// Publish gives readers the last flush. Unless atOnce is set, sink.publish_every may put that off, and due then says until when.
// Only Abandon interrupts it.
func (s *Shard) Publish(atOnce bool) (due time.Time, err error) {
	return s.publish(s.life, atOnce)
}

func (s *Shard) publish(ctx context.Context, atOnce bool) (due time.Time, err error) {
	due, err = s.follower.Follow(ctx, atOnce)
	if ctx.Err() == nil {
		s.publishErr.Store(&err)
		s.host.metrics.published(err)
	}
	return due, err
}

// keepPublishing publishes after each flush, without ever delaying one. A failure is retried.
func (s *Shard) keepPublishing(ctx context.Context) error {
	retry := backOff{log: s.log, onFailure: "readers see an earlier state; nothing is lost, and flushing goes on", onRecovery: "publishing works again"}
	for ctx.Err() == nil {
		began := time.Now()
		due, err := s.Publish(s.isUrgent.Swap(false))
		if s.life.Err() != nil {
			return nil
		}
		if IsLost(err) {
			return err
		}
		retry.record(err, time.Since(began))
		if err != nil {
			_ = sleep.For(ctx, retry.pause) // the loop checks ctx
			continue
		}
		var isDue <-chan time.Time
		if !due.IsZero() {
			isDue = time.After(due.Sub(s.table.Options.Now()))
		}
		select {
		case <-ctx.Done():
		case <-s.toPublish:
		case <-isDue:
		}
	}
	return nil
}

// drafter returns the publisher if it can prepare readers' files during a flush, and otherwise nil.
func (s *Shard) drafter() sink.Drafter {
	drafter, _ := s.publisher.(sink.Drafter)
	return drafter
}

// wake tells a goroutine that there is work, unless it has been told already.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
