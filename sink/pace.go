package sink

import "time"

// What `publish_every: auto` lets a table write for readers.
const (
	// timePerByte is a little slower than the promised 1 MB a second, as a publication's size and length vary.
	timePerByte = 1050 * time.Nanosecond
	burst       = 128_000_000 * timePerByte
	waitMax     = time.Hour
)

// pace says when a shard may publish next. Each shard has an equal share of the table's allowance.
type pace struct {
	every  time.Duration // zero for auto
	shards int64
	// paidAt is when the allowance will have made up for all that has been written.
	paidAt time.Time
	// last is when something was last written, and waitingSince when a change first had to wait.
	last, waitingSince time.Time
}

func newPace(every time.Duration, shards int, now time.Time) pace {
	return pace{every: every, shards: int64(max(shards, 1)), paidAt: now}
}

func (p *pace) timeFor(bytes int64) time.Duration {
	return time.Duration(bytes*p.shards) * timePerByte
}

// due gives the first moment at which a publication of some size may be made.
func (p *pace) due(bytes int64, now time.Time) time.Time {
	switch {
	case bytes == 0:
		return now
	case p.every > 0:
		return p.last.Add(p.every)
	case p.waitingSince.IsZero():
		p.waitingSince = now
	}
	due := p.paidAt.Add(p.timeFor(bytes) - burst)
	if latest := p.waitingSince.Add(waitMax); due.After(latest) {
		return latest
	}
	return due
}

// charge takes a publication, which began at now, out of the allowance. Idle time earns at most the burst,
// or what this publication needs if that is more.
func (p *pace) charge(bytes int64, now time.Time) {
	p.waitingSince = time.Time{}
	if bytes == 0 {
		return
	}
	if oldest := now.Add(-max(0, p.timeFor(bytes)-burst)); p.paidAt.Before(oldest) {
		p.paidAt = oldest
	}
	p.paidAt, p.last = p.paidAt.Add(p.timeFor(bytes)), now
	// A debt from one huge backfill must not slow the days after it.
	if latest := now.Add(waitMax + burst); p.paidAt.After(latest) {
		p.paidAt = latest
	}
}
