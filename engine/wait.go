package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/internal/sleep"
)

// Wait returns once readers see all that Kafka held at an instant, or when ctx ends. complete is the time that they have reached.
// It asks only the warehouse, so it works from any machine, and it outlasts an outage of the store.
func (t *Table) Wait(ctx context.Context, instant int64) (complete int64, err error) {
	const pauseMax = 2 * time.Second
	for pause := 50 * time.Millisecond; ; pause = min(pause*5/4, pauseMax) {
		byShard, failed := t.Sink.CompleteByShard(ctx)
		complete = max(complete, slices.Min(byShard))
		if complete >= instant {
			return complete, nil
		}
		if ctx.Err() == nil {
			err = failed
		}
		if sleep.For(ctx, pause) != nil {
			return complete, cmp.Or(err, ctx.Err())
		}
	}
}

// NextPublication returns when the next publication is due. It is nil if none is waiting, or the store does not answer.
func (t *Table) NextPublication(ctx context.Context) *time.Time {
	if _, err := t.Checkpoint.Refresh(ctx); err != nil {
		return nil
	}
	published, err := t.Sink.Publication(ctx, t.Checkpoint.Heads())
	if err != nil || published.NextDue.IsZero() {
		return nil
	}
	return t.Table.LocalTime(published.NextDue.UnixMicro())
}
