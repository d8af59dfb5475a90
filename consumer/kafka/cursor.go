package kafka

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table/value"
)

// noStop is the stop offset of a cursor that reads for ever.
const noStop = math.MaxInt64

// cursor is a read's position in one partition.
type cursor struct {
	topicPartition
	id     topicID
	idText string
	stop   int64 // the offset to read up to
	// An unreadable batch before the offset skipsBefore is skipped as an accepted loss. A later one ends the read.
	skipsBefore int64

	// The fetch that the cursor is lent to owns these.
	next, end    int64
	epoch        int64 // as in intake.Offset
	checkedEpoch int64 // the epoch of the last leader that was checked for truncation
	through      int64 // as in intake.Offset
	held, heldAt int64 // as in intake.Offset: the high watermark, and a time no later than its reading
	lastStamp    int64 // the timestamp of the last batch with records, in milliseconds
	servedAt     time.Time
	mayLose      bool // if next is out of range, go on from the earliest offset there is
	hasFetched   bool
	pastDamage   int64 // where to resume if the batch at next is skipped, or zero if that is unknown
	reported     intake.Offset
	previousJob  <-chan struct{} // closed once the last job with a span of this partition is done

	replay replayed // the workers own this

	// The read's loop owns these.
	lent         bool
	failure      error
	failures     int
	damage       damage
	failingSince time.Time
	retryAt      time.Time
}

func newCursor(p topicPartition, id topicID, next, end int64) *cursor {
	return &cursor{topicPartition: p, id: id, idText: id.String(), next: next, end: end, stop: noStop}
}

func (c *cursor) offset() intake.Offset {
	return intake.Offset{
		Topic: c.topic, TopicID: c.idText, Partition: c.partition, Next: c.next, Epoch: c.epoch, End: max(c.end, c.next),
		Through: c.through, Held: c.held, HeldAt: c.heldAt,
	}
}

// scan moves the cursor over the whole batches in a fetched partition, and passes on those that hold committed records.
// When keep is called, c.next is already past the batch, and from is the first offset in it that has not been read.
func (c *cursor) scan(fetched *kmsg.FetchResponseTopicPartition, keep func(b batch, from int64)) error {
	c.end = fetched.LastStableOffset
	if c.end < 0 {
		c.end = fetched.HighWatermark
	}
	aborts := fetched.AbortedTransactions
	slices.SortFunc(aborts, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{}
	for data := fetched.RecordBatches; c.next < c.stop; {
		b, err := cutBatch(data)
		if b == nil || b.baseOffset() >= c.end {
			c.pastDamage = pastDamage(data, c.next, c.end)
			return err
		}
		data = data[len(b):]
		if b.baseOffset() >= c.stop { // compaction has removed the last offsets before the stop
			c.next, c.epoch = c.stop, 0
			break
		}
		for ; len(aborts) > 0 && aborts[0].FirstOffset < b.nextOffset(); aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		from := c.next
		if b.nextOffset() > from {
			c.next, c.epoch = b.nextOffset(), b.int32At(atLeaderEpoch)+1
		}
		switch {
		case b.isAbortMarker():
			delete(aborting, b.producerID())
		case b.has(controlBit), b.has(transactionalBit) && aborting[b.producerID()], b.count() == 0, c.next == from:
		default:
			keep(b, from)
		}
	}
	return nil
}

// advanceClock moves c.through up to the oldest timestamp among some batches and the batch before them.
// So it takes two batches to move the clock, and one record with a wrong timestamp cannot.
func (c *cursor) advanceClock(batches []batch, now time.Time) {
	oldest, seen := c.lastStamp, 1
	if oldest <= value.NoTime {
		oldest, seen = math.MaxInt64, 0
	}
	for _, b := range batches {
		if stamp := b.firstTimestamp(); stamp > value.NoTime {
			oldest, c.lastStamp = min(oldest, stamp), stamp
			seen++
		}
	}
	if seen >= 2 && oldest <= now.UnixMilli() {
		c.through = max(c.through, oldest*1000)
	}
}
