package engine

import (
	"context"
	"errors"
	"time"

	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
)

// A flush waits at least this many times as long as the last one took, so that rewriting never crowds out reading.
const (
	restFactor       = 1
	restFactorBehind = 9
)

const (
	// farBehind is how old the clock must be, with records waiting, to count as catching up.
	farBehind = time.Minute
	// pollEvery is how soon the end of a catch-up is noticed.
	pollEvery     = 50 * time.Millisecond
	retryAfterMax = 30 * time.Second
	reportTimeout = 3 * time.Second
)

// keepFlushing flushes every flush_every, and as soon as a catch-up ends. A failed flush is tried again while consuming goes on.
func (r *Runner) keepFlushing(ctx context.Context, w *writer) error {
	every := w.Settings.Sink.FlushEvery
	started, last, took, retryAfter := w.options.Now(), time.Now(), time.Duration(0), time.Duration(0)
	for catchingUp := true; ; {
		progress := w.state.Live.Progress()
		clock := time.UnixMicro(progress.Clock)
		wait := max(every-took, took*restFactor)
		behind := progress.Lag() > 0 && w.options.Now().Sub(clock) > farBehind
		switch catchingUp = catchingUp || behind; {
		case retryAfter > 0:
			wait = retryAfter
		case behind:
			wait = max(every, took*restFactorBehind)
		case catchingUp && !clock.Before(started):
			wait, catchingUp = 0, false
		}
		if wait -= time.Since(last); wait > 0 {
			if catchingUp && r.kafka.Healthy() == nil {
				wait = min(wait, pollEvery)
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(min(wait, time.Second)):
				continue
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		began := time.Now()
		err := r.flush(ctx, w)
		switch last, took = time.Now(), time.Since(began); {
		case errors.Is(err, manifest.ErrSuperseded), errors.Is(err, state.ErrDamaged):
			return err
		case err != nil:
			retryAfter = max(took, min(max(2*retryAfter, time.Second), retryAfterMax))
			w.log.Error("a flush failed; nothing is lost, and consuming goes on", "cause", err, "retry_in", retryAfter)
		case retryAfter > 0:
			retryAfter = 0
			w.log.Info("flushing works again")
		}
	}
}

// reportOffsets is for lag tools alone, so a failure is worth only a line in the log.
func (r *Runner) reportOffsets(ctx context.Context, w *writer) {
	if r.kafka.Healthy() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	if err := r.kafka.ReportOffsets(ctx, w.compactor.Head().Offsets); err != nil {
		r.reportLog.Do(func() {
			w.log.Warn("cannot report offsets to the consumer group; only lag tools miss them", "cause", err)
		})
	}
}
