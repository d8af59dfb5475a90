package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/accrue-stream/accrue/table"
)

// Progress is how far Kafka has been read.
type Progress struct {
	Offsets []table.Offset `json:"offsets"`
	// Clock is the time up to which every partition has been read, or value.NoTime.
	Clock int64 `json:"clock"`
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
	offsets map[partitionID]table.Offset
	// reading holds the partitions that this process reads. One that it only inherited must not stop the clock.
	reading map[partitionID]int64
	clock   int64
}

func newTracker(from Progress) tracker {
	t := tracker{offsets: map[partitionID]table.Offset{}, reading: map[partitionID]int64{}, clock: from.Clock}
	for _, o := range from.Offsets {
		t.offsets[partitionID{o.Topic, o.Partition}] = o
	}
	return t
}

func (t *tracker) note(offsets []table.Offset) {
	for _, o := range offsets {
		id := partitionID{o.Topic, o.Partition}
		t.offsets[id], t.reading[id] = o, o.Through
	}
}

// now gives the clock, which never goes back.
func (t *tracker) now() int64 {
	if len(t.reading) > 0 {
		through := table.Never
		for _, at := range t.reading {
			through = min(through, at)
		}
		t.clock = max(t.clock, through)
	}
	return t.clock
}

func (t *tracker) progress() Progress {
	return Progress{Clock: t.now(), Offsets: slices.SortedFunc(maps.Values(t.offsets), func(a, b table.Offset) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})}
}

// Then gives the progress after later has followed p.
func (p Progress) Then(later Progress) Progress {
	return new(newTracker(Progress{Offsets: slices.Concat(p.Offsets, later.Offsets), Clock: max(p.Clock, later.Clock)})).progress()
}
