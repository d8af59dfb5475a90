package kafka

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/accrue-stream/accrue/intake"
)

const (
	queuedBytesMax = 16 << 20 // of responses that wait for the workers; more pauses fetching
	queuedJobsMax  = 1024
	// A job ends with the batch that takes it to either of these.
	jobRecords = 2048
	jobBytes   = 1 << 20
	// Within a batch that is larger still, a handler is flushed at either of these.
	flushRecordsMax = 4096
	flushBytesMax   = 1 << 20
)

// Handler takes the records of one worker. Several workers run at once, each with its own.
type Handler interface {
	// Record takes one record.
	Record(ctx context.Context, record *Record) error
	// Flush makes the records since the last Flush take effect, with the offsets that they complete.
	// For each partition, offsets come in order, and only when Flush has returned for all the records before them.
	Flush(offsets []intake.Offset) error
}

// span is a stretch of one partition. It has no batches if it only reports an offset.
type span struct {
	cursor  *cursor
	batches []batch
	from    int64         // records before this offset were not asked for
	offset  intake.Offset // how far the partition has been read after it
	leftOut leftOut
}

func (s *span) add(b batch, from int64) {
	if len(s.batches) == 0 {
		s.from = from
	}
	s.batches = append(s.batches, b)
}

// job is what one worker does at a time. Jobs are decoded in any order, and flushed in the order of each partition.
type job struct {
	spans    []span
	after    []<-chan struct{}
	done     chan struct{}
	response *response
}

// response is a buffer that jobs point into.
type response struct {
	body   *[]byte
	weight int64
	users  atomic.Int32
}

// workers is the queue between fetching and decoding.
type workers struct {
	jobs   chan *job
	queued *semaphore.Weighted
	window *window // nil unless replaying
}

// jobList divides one response into jobs.
type jobList struct {
	ctx            context.Context
	workers        *workers
	response       *response
	job            *job
	records, bytes int
}

// accept waits until the queue has room for a response.
func (w *workers) accept(ctx context.Context, body *[]byte) (*jobList, error) {
	held := &response{body: body, weight: min(int64(cap(*body)), queuedBytesMax)}
	held.users.Store(1)
	return &jobList{ctx: ctx, workers: w, response: held}, w.queued.Acquire(ctx, held.weight)
}

func (w *workers) release(r *response) {
	if r.users.Add(-1) == 0 {
		returnBuffer(r.body)
		w.queued.Release(r.weight)
	}
}

// fills counts a batch towards the current job, and reports whether the job is now full.
func (l *jobList) fills(b batch) bool {
	l.records += b.count()
	l.bytes += len(b)
	return l.records >= jobRecords || l.bytes >= jobBytes
}

// add puts a span, which ends where its cursor now is, in the current job.
func (l *jobList) add(s span) {
	if l.job == nil {
		l.job = &job{done: make(chan struct{}), response: l.response}
	}
	c := s.cursor
	if c.previousJob != nil {
		l.job.after = append(l.job.after, c.previousJob)
	}
	s.offset = c.offset()
	c.reported = s.offset
	l.job.spans = append(l.job.spans, s)
}

func (l *jobList) send() {
	if l.job == nil {
		return
	}
	for _, s := range l.job.spans {
		s.cursor.previousJob = l.job.done
	}
	l.response.users.Add(1)
	select {
	case l.workers.jobs <- l.job:
	case <-l.ctx.Done():
	}
	l.job, l.records, l.bytes = nil, 0, 0
}

func (l *jobList) close() {
	l.send()
	l.workers.release(l.response)
}

// worker decodes jobs for one handler.
type worker struct {
	*workers
	client         *Client
	handler        Handler
	decompressor   decompressor
	record         Record
	offsets        []intake.Offset
	records, bytes int // since the last flush
}

// work does jobs until the queue is closed.
func (w *worker) work(ctx context.Context) error {
	for j := range w.jobs {
		if err := w.do(ctx, j); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) do(ctx context.Context, j *job) error {
	for i := range j.spans {
		s := &j.spans[i]
		for _, b := range s.batches {
			if err := w.decode(ctx, s, b); err != nil {
				return err
			}
		}
	}
	// The queue is first in, first out, so other workers already have the jobs waited for.
	for _, earlier := range j.after {
		select {
		case <-earlier:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.offsets = w.offsets[:0]
	for i := range j.spans {
		if w.window == nil {
			w.offsets = append(w.offsets, j.spans[i].offset)
		} else {
			w.offsets = w.window.complete(w.offsets, &j.spans[i])
		}
	}
	if err := w.flush(ctx, w.offsets); err != nil {
		return err
	}
	close(j.done)
	w.release(j.response)
	return nil
}

func (w *worker) flush(ctx context.Context, offsets []intake.Offset) error {
	if ctx.Err() != nil || w.records == 0 && len(offsets) == 0 {
		return ctx.Err()
	}
	w.records, w.bytes = 0, 0
	return w.handler.Flush(offsets)
}

func (w *worker) decode(ctx context.Context, s *span, b batch) error {
	defer w.decompressor.release()
	data, err := w.decompressor.records(ctx, b)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return w.unreadable(s.cursor, b, err)
	}
	record := &w.record
	defer func() { record.Key, record.Value, record.headers = nil, nil, nil }() // or an idle worker would keep a large buffer alive
	record.Topic, record.Partition = s.cursor.topic, s.cursor.partition
	for i := range b.count() {
		var ok bool
		data, ok = b.cutRecord(data, record)
		if !ok {
			return w.unreadable(s.cursor, b, fmt.Errorf("%w: record %d of %d is malformed", errCorrupt, i+1, b.count()))
		}
		if record.Offset < s.from || w.window != nil && !w.window.admits(s, record) {
			continue
		}
		if w.records >= flushRecordsMax || w.bytes >= flushBytesMax {
			if err := w.flush(ctx, nil); err != nil {
				return err
			}
		}
		w.records++
		w.bytes += len(record.Key) + len(record.Value)
		if err := w.handler.Record(ctx, record); err != nil {
			return err
		}
	}
	if len(data) > 0 {
		return w.unreadable(s.cursor, b, fmt.Errorf("%w: it holds more than its %d records", errCorrupt, b.count()))
	}
	return nil
}

// unreadable ends the read at a batch that passed its CRC and still cannot be used, unless that loss is accepted.
func (w *worker) unreadable(c *cursor, b batch, cause error) error {
	found := fmt.Errorf("%s: at offset %d %w (it ends at offset %d)", c, b.baseOffset(), cause, b.nextOffset()-1)
	if b.baseOffset() >= c.skipsBefore {
		return unreadableError(found)
	}
	w.client.logLosses([]string{found.Error()})
	return nil
}
