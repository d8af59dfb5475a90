package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// Progress is how far Kafka has been read.
type Progress struct {
	Offsets []intake.Offset
	// Clock is the time up to which every partition has been read, or value.NoTime.
	Clock int64
	// Complete is a wall-clock time: all that Kafka held then has been read. Unlike Clock, it trusts no record's timestamp.
	Complete int64
}

// Lag is the number of offsets still to read, as far as is known.
func (p Progress) Lag() (lag int64) {
	for _, o := range p.Offsets {
		lag += max(0, o.End-o.Next)
	}
	return lag
}

type partitionID struct {
	topic     string
	partition int32
}

// tracker keeps the newest offset of each partition.
type tracker struct {
	offsets map[partitionID]intake.Offset
	// reading holds the partitions that this process reads. One that it only inherited must not stop the clock.
	reading         map[partitionID]*reading
	clock, complete int64
	stale           bool // offsets were noted since those two were worked out
}

type reading struct {
	through, complete int64
	// goal is the partition's end as seen at goalAt. Reaching it makes the partition complete as of then.
	goal, goalAt int64
}

func newTracker(from Progress) tracker {
	t := tracker{offsets: map[partitionID]intake.Offset{}, reading: map[partitionID]*reading{}, clock: from.Clock, complete: from.Complete}
	for _, o := range from.Offsets {
		t.offsets[partitionID{o.Topic, o.Partition}] = o
	}
	return t
}

func (t *tracker) note(offsets []intake.Offset) {
	for _, o := range offsets {
		id := partitionID{o.Topic, o.Partition}
		r := t.reading[id]
		if r == nil {
			r = &reading{}
			t.reading[id] = r
		}
		t.offsets[id], r.through = o, o.Through
		if o.Next >= r.goal {
			r.complete, r.goal, r.goalAt = max(r.complete, r.goalAt), o.Held, o.HeldAt
		}
		if o.Next >= o.Held {
			r.complete = max(r.complete, o.HeldAt)
		}
	}
	t.stale = t.stale || len(offsets) > 0
}

// now gives the clock, which never goes back.
func (t *tracker) now() int64 {
	if t.stale {
		through, complete := table.Never, table.Never
		for _, r := range t.reading {
			through, complete = min(through, r.through), min(complete, r.complete)
		}
		t.clock, t.complete, t.stale = max(t.clock, through), max(t.complete, complete), false
	}
	return t.clock
}

func (t *tracker) progress() Progress {
	clock := t.now()
	return Progress{Clock: clock, Complete: t.complete, Offsets: slices.SortedFunc(maps.Values(t.offsets), func(a, b intake.Offset) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})}
}

// Then gives the progress after later has followed p.
func (p Progress) Then(later Progress) Progress {
	t := newTracker(Progress{Offsets: slices.Concat(p.Offsets, later.Offsets), Clock: max(p.Clock, later.Clock), Complete: max(p.Complete, later.Complete)})
	return t.progress()
}
