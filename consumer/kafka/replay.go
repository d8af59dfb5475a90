package kafka

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/intake"
)

// Range holds the records whose timestamps are at or after From and before To, in microseconds. Zero is no bound.
type Range struct{ From, To int64 }

// Replay reads the records in a range, up to the ends that the partitions have now. Progress counts offsets, and may be nil.
//
// Handlers get offsets only if the replay can stand in for Follow: nothing has been lost, and every partition starts no later
// than Follow would. Those offsets never go back before Follow's start, nor past an unread record that the range leaves out.
func (c *Client) Replay(ctx context.Context, sub Subscription, within Range, newHandler func() Handler, progress func(done, total int64)) error {
	var found *survey
	var starts, froms map[topicPartition]int64
	err := retry(ctx, c.outOfPatience, func() (err error) {
		found, starts, err = c.surveySaved(ctx, sub)
		if err != nil {
			return err
		}
		froms, err = c.offsetsAt(ctx, found, cmp.Or(within.From, config.StartEarliest))
		return err
	})
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	resumes, losses := resume(found, starts, sub.Saved)
	for _, loss := range losses {
		c.log.Warn("records were lost, so this replay leaves the table's offsets as they are", "loss", loss)
	}
	w := newWindow(within, progress)
	w.continues = len(losses) == 0
	r := c.readToEnds(found, sub.Topics, froms, newHandler)
	r.window = w
	var announced []intake.Offset
	for _, cursor := range r.cursors {
		w.continues = w.continues && cursor.next <= resumes[cursor.topicPartition].Next
		w.total += cursor.stop - cursor.next
		cursor.replay = replayed{resume: resumes[cursor.topicPartition], done: cursor.next}
		offset := cursor.offset()
		offset.MoveTo(cursor.replay.resume)
		announced = append(announced, offset)
	}
	if w.continues {
		if err := announceReplay(newHandler(), announced, r); err != nil {
			return err
		}
	}
	w.advance(0)
	return r.run(ctx)
}

// announceReplay flushes every partition's starting offset, and then the clock of those that have nothing to read.
func announceReplay(handler Handler, offsets []intake.Offset, r *read) error {
	if err := handler.Flush(offsets); err != nil {
		return err
	}
	var ended []intake.Offset
	for i, c := range r.cursors {
		if c.next >= c.stop {
			offset := offsets[i]
			offset.Through = r.stopsSeenAt.UnixMicro()
			ended = append(ended, offset)
		}
	}
	if len(ended) == 0 {
		return nil
	}
	return handler.Flush(ended)
}

// readToEnds prepares a read that stops at the ends that the survey found.
func (c *Client) readToEnds(found *survey, topics []string, froms map[topicPartition]int64, newHandler func() Handler) *read {
	r := &read{client: c, topics: topics, layout: found.layout, newHandler: newHandler, stopsSeenAt: found.takenAt}
	for _, p := range found.partitions {
		cursor := newCursor(p, found.topics[p.topic].id, froms[p], found.ends[p])
		cursor.stop, cursor.held, cursor.heldAt = found.ends[p], found.held[p], found.takenAt.UnixMicro()
		r.cursors = append(r.cursors, cursor)
	}
	return r
}

// window is a replay's view of what is read: it filters records, counts progress, and decides which offsets handlers get.
type window struct {
	fromMillis, toMillis int64
	continues            bool // the replay covers what Follow would read next

	mu          sync.Mutex
	done, total int64
	progress    func(done, total int64)
}

// replayed is how far a replay has got in one partition. resume is constant; the rest changes in the order of flushes.
type replayed struct {
	resume  intake.Offset // where Follow would start
	done    int64
	leftOut leftOut
}

// leftOut describes the records, at or after where Follow would start, that a replay did not take.
type leftOut struct {
	any          bool
	firstOffset  int64
	oldestMillis int64
}

func (l *leftOut) note(offset, timestampMillis int64) {
	if !l.any {
		*l = leftOut{true, offset, timestampMillis}
	}
	l.oldestMillis = min(l.oldestMillis, timestampMillis)
}

func newWindow(within Range, progress func(done, total int64)) *window {
	w := &window{fromMillis: math.MinInt64, toMillis: math.MaxInt64, progress: progress}
	if within.From != 0 {
		w.fromMillis = millisFrom(within.From)
	}
	if within.To != 0 {
		w.toMillis = millisFrom(within.To)
	}
	return w
}

func (w *window) admits(s *span, record *Record) bool {
	if record.TimestampMillis >= w.fromMillis && (record.TimestampMillis < w.toMillis || w.toMillis == math.MaxInt64) {
		return true
	}
	if record.Offset >= s.cursor.replay.resume.Next {
		s.leftOut.note(record.Offset, record.TimestampMillis)
	}
	return false
}

// complete counts a span, and appends the offset, if any, that its handler gets. It is called in the order of each partition.
func (w *window) complete(offsets []intake.Offset, s *span) []intake.Offset {
	state, offset := &s.cursor.replay, s.offset
	reached := min(offset.Next, s.cursor.stop)
	w.advance(reached - state.done)
	state.done = reached
	if !w.continues {
		return offsets
	}
	if s.leftOut.any {
		state.leftOut.note(s.leftOut.firstOffset, s.leftOut.oldestMillis)
	}
	if offset.Next <= state.resume.Next {
		offset.MoveTo(state.resume)
	}
	if left := state.leftOut; left.any {
		// The partition has been read only up to the records that are still to come.
		offset.MoveTo(intake.Offset{Next: left.firstOffset})
		offset.Through = min(offset.Through, max(min(left.oldestMillis, w.toMillis), 0)*1000)
	}
	return append(offsets, offset)
}

func (w *window) advance(offsets int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done += offsets
	if w.progress != nil {
		w.progress(w.done, w.total)
	}
}
