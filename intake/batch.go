// Package intake holds what the consumer hands to the state: batches of events, with their rejects, counts and offsets.
package intake

import (
	"iter"

	"github.com/accrue-stream/accrue/table"
)

// Batch is what one worker made of some records. Its parts take effect together or not at all.
type Batch struct {
	Updates Updates
	Rejects []Reject
	Counts  Counts
	// Offsets says how far Kafka has been read once this batch is applied. It is empty for files.
	Offsets []Offset
	// NewestTime is the latest milestone time among the updates that is not past the wall clock.
	NewestTime int64
	// Lags has an entry for each event from a database's change, from which a wrong zone can be told.
	Lags []Lag

	weighed, rejectBytes int // how many rejects IsFull has seen, and their size
}

// Lag is how long after a milestone's time the change was made that gave it.
type Lag struct {
	Milestone int
	Micros    int64
}

// fullBytes is the size at which a batch should be applied, however few records it has.
const fullBytes = 1 << 20

// IsFull reports whether the batch should be applied before more is added. It may be called after every record.
func (b *Batch) IsFull() bool {
	for ; b.weighed < len(b.Rejects); b.weighed++ {
		b.rejectBytes += len(b.Rejects[b.weighed].Key) + len(b.Rejects[b.weighed].Record)
	}
	return len(b.Updates.data)+b.rejectBytes >= fullBytes
}

// Reset empties the batch. It keeps its memory, unless a rare large record has stretched that.
func (b *Batch) Reset() {
	if cap(b.Updates.data) > 4*fullBytes {
		b.Updates.data = nil
	}
	b.Updates.Truncate(0)
	clear(b.Rejects)
	*b = Batch{Updates: b.Updates, Rejects: b.Rejects[:0], Offsets: b.Offsets[:0], Lags: b.Lags[:0]}
}

// Updates is a list of encoded events, each with its row's stored key.
type Updates struct {
	data []byte
	ends []updateEnds
}

type updateEnds struct{ key, event uint32 }

// Add encodes an event. It keeps none of the caller's memory.
func (u *Updates) Add(t *table.Table, key []byte, event *table.Event) {
	u.data = append(u.data, key...)
	keyEnd := uint32(len(u.data))
	u.data = t.AppendEvent(u.data, event)
	u.ends = append(u.ends, updateEnds{keyEnd, uint32(len(u.data))})
}

// AddTime is Add for a numeric key and a milestone that is only a time.
func (u *Updates) AddTime(key int64, milestoneID int, at int64) {
	data := table.AppendNumericKey(u.data, key)
	u.data = table.AppendTime(data, milestoneID, at)
	u.ends = append(u.ends, updateEnds{uint32(len(data)), uint32(len(u.data))})
}

// AddEncoded adds what At gave.
func (u *Updates) AddEncoded(key, event []byte) {
	u.data = append(append(u.data, key...), event...)
	u.ends = append(u.ends, updateEnds{uint32(len(u.data) - len(event)), uint32(len(u.data))})
}

// Len is the number of updates.
func (u *Updates) Len() int { return len(u.ends) }

// Bytes is the size of the keys and events.
func (u *Updates) Bytes() int { return len(u.data) }

// At gives the key of update i, and its event in the form that Row.Fold reads.
func (u *Updates) At(i int) (key, event []byte) {
	ends := u.ends[i]
	return u.data[u.start(i):ends.key], u.data[ends.key:ends.event]
}

// All gives what At does, for each update in turn.
func (u *Updates) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, event []byte) bool) {
		data, start := u.data, uint32(0)
		for _, ends := range u.ends {
			if !yield(data[start:ends.key], data[ends.key:ends.event]) {
				return
			}
			start = ends.event
		}
	}
}

// Truncate keeps the first n updates.
func (u *Updates) Truncate(n int) {
	u.data, u.ends = u.data[:u.start(n)], u.ends[:n]
}

func (u *Updates) start(i int) uint32 {
	if i == 0 {
		return 0
	}
	return u.ends[i-1].event
}
