// Package workload makes up a shop's order events, with the faults of a real pipeline: duplicates,
// re-sent and late events, and orders that never finish. The same options give the same bytes on
// any machine, and memory follows only the number of orders in flight.
package workload

import (
	"slices"
	"time"
)

// Options describe a stream.
type Options struct {
	Seed uint64
	// Orders is how many orders are created. Each has about 7.5 events.
	Orders int64
	// Orders are created in [Start, End) and not before 1970, so there are none if that is empty.
	// Their later events go on for some weeks past End.
	Start, End time.Time
	// TextKeys gives orders random UUIDs in place of ascending numbers.
	TextKeys bool
	// FirstOrder is the number of the first order; zero means 1.
	FirstOrder int64
	// Pace multiplies every delay: at 0.001 an order that takes three days is done in four minutes.
	// It is between 0 and 1, and anything else, like 0, means real life.
	Pace float64
}

// Event is one message. Key and Value are valid until the next call of Next.
type Event struct {
	// Topic is an index into Topics.
	Topic int
	// Key is nil on a topic without keys.
	Key, Value []byte
	// At is when the event is sent. It never goes back, and is never before the time inside Value.
	At time.Time
}

// Stream yields events in the order that they are sent. It is not safe for concurrent use.
type Stream struct {
	options  Options
	arrivals arrivals
	queue    queue
	event    Event
	// unread makes Next give the last event again.
	unread     bool
	key, value []byte
}

// New starts a stream.
func New(options Options) *Stream {
	if options.FirstOrder == 0 {
		options.FirstOrder = 1
	}
	if !(options.Pace > 0 && options.Pace <= 1) {
		options.Pace = 1
	}
	s := &Stream{options: options}
	if options.Orders > 0 && options.End.After(options.Start) && options.End.UnixMilli() > 0 {
		s.arrivals = newArrivals(options)
		s.scheduleOrder(0)
	}
	return s
}

// Next returns the next event, or false when there are no more.
func (s *Stream) Next() (Event, bool) {
	if s.unread {
		s.unread = false
		return s.event, true
	}
	for {
		step, ok := s.queue.pop()
		if !ok {
			return Event{}, false
		}
		if step.isCopy || s.happen(step) {
			s.encode(step)
			return s.event, true
		}
	}
}

// scheduleOrder queues the creation of the order with this index. Each creation queues the next.
func (s *Stream) scheduleOrder(index int64) {
	order := s.options.FirstOrder + index
	d := s.dice(order, forArrival)
	at := s.arrivals.time(index, &d)
	s.queue.push(step{at: at, happened: at, order: order, stage: create})
}

// happen queues what follows from an order reaching a stage, and reports whether its event is sent at once.
func (s *Stream) happen(reached step) (sendNow bool) {
	if next := reached.order - s.options.FirstOrder + 1; reached.stage == create && next < s.options.Orders {
		s.scheduleOrder(next)
	}
	d := s.dice(reached.order, forFate+uint64(reached.stage))
	if next := reached.stage + 1; next <= finish && !d.chance(stages[next].neverPer10k) {
		at := s.timeOf(next, reached.at, &d)
		s.queue.push(step{at: at, happened: at, order: reached.order, stage: next})
	}
	roll := d.below(10_000)
	i := slices.IndexFunc(faults, func(f fault) bool {
		roll -= f.per10k
		return roll < 0
	})
	if i < 0 {
		return true
	}
	f, again := faults[i], reached
	again.isCopy = true
	again.at += s.paced(d.within(f.delay))
	if f.restamped {
		again.happened = again.at
	}
	s.queue.push(again)
	return !f.heldBack
}

// timeOf returns when a stage is reached, given when the one before it was.
func (s *Stream) timeOf(next stage, previous int64, d *dice) int64 {
	delay := d.within(stages[next].delay)
	if d.chance(slowPer10k) {
		delay *= slowFactor
	}
	at := previous + s.paced(delay)
	if stages[next].byDay && s.options.Pace == 1 && (at+shanghai)%day < nightEnds {
		at += nightEnds
	}
	return at
}

func (s *Stream) paced(delay int64) int64 { return int64(float64(delay) * s.options.Pace) }
