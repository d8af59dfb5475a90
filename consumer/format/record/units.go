package record

import "math"

// Unit is the length of one tick of a timestamp, in nanoseconds.
type Unit int64

// The units.
const (
	Nanos   Unit = 1
	Micros  Unit = 1e3
	Millis  Unit = 1e6
	Seconds Unit = 1e9
)

// Micros converts a count of ticks. A result that does not fit is the nearest that does, so it stays out of
// the range of real times.
func (u Unit) Micros(ticks int64) int64 {
	const safe = math.MaxInt64 / 1_000_000
	switch u {
	case Nanos:
		return ticks / 1000
	case Micros:
		return ticks
	case Millis:
		return min(max(ticks, -safe*1000), safe*1000) * 1000
	}
	return min(max(ticks, -safe), safe) * 1_000_000
}
