package engine

import (
	"log/slog"
	"time"
)

const retryAfterMax = 30 * time.Second

// backOff paces the retries of a background task, and logs its failures and its recovery.
type backOff struct {
	log                   *slog.Logger
	onFailure, onRecovery string
	// pause is how long to wait before the next try. It is zero while the task works.
	pause time.Duration
}

// record notes how a try ended. The pause doubles with each failure, and is never shorter than the failed try took.
func (b *backOff) record(err error, took time.Duration) {
	switch {
	case err != nil:
		b.pause = max(took, min(max(2*b.pause, time.Second), retryAfterMax))
		b.log.Error(b.onFailure, "cause", err, "retry_in", b.pause)
	case b.pause > 0:
		b.pause = 0
		b.log.Info(b.onRecovery)
	}
}
