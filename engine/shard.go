package engine

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

const rejectBytesToWarn = 1 << 30

// Shard is the part of a table that has one writer. This process holds its state folder. A table without shards has one.
type Shard struct {
	table      *Table
	host       *Host
	log        *slog.Logger
	checkpoint *checkpoint.Shard
	fitted     fitting
	state      *state.Store
	compactor  *compactor.Compactor
	publisher  sink.Publisher
	follower   *sink.Follower
	// inherited is what the previous writer had published. It stands until this one publishes.
	inherited sink.Publication
	// feed is set once Host.Claim has returned. From then on only the feed moves the offsets, never a backfill.
	feed Feed

	// closing is read-locked by look-ups, so that Close waits for them.
	closing sync.RWMutex
	closed  bool
	// flushing is held during a flush, and throughout a backfill that no flush may overtake.
	flushing sync.Mutex
	// The last result of each background task, for Ready.
	flushErr, publishErr, sendErr atomic.Pointer[error]
	// isUrgent makes the next publication ignore sink.publish_every.
	isUrgent atomic.Bool
	// lastFlushTook is in nanoseconds, without the wait for the host's turn.
	lastFlushTook atomic.Int64
	// life is the context of flushes and publications. Only Abandon ends it, so that a stop lets them finish.
	life    context.Context
	abandon context.CancelFunc
	// Each flush wakes the publisher and the sender of changes.
	toPublish, toSend chan struct{}
	// loading admits one backfill at a time.
	loading *semaphore.Weighted

	// These keep repeated warnings from flooding the log.
	roomLog, pauseLog, reportLog rate.Sometimes
}

// Feed is the consumer that brings a shard its records.
type Feed interface {
	// Healthy returns nil, or the reason why no records are coming.
	Healthy() error
	// ReportOffsets commits offsets to the consumer group, where lag tools read them.
	ReportOffsets(context.Context, []intake.Offset) error
}

// Open locks a shard's state folder. It changes nothing that another writer or a reader could notice.
func (h *Host) Open(ctx context.Context, number int) (_ *Shard, err error) {
	t := h.table
	s := &Shard{
		table: t, host: h, log: t.Options.Log,
		toPublish: make(chan struct{}, 1), toSend: make(chan struct{}, 1), loading: semaphore.NewWeighted(1),
		roomLog: rate.Sometimes{Interval: time.Hour}, pauseLog: rate.Sometimes{Interval: time.Minute}, reportLog: rate.Sometimes{Interval: time.Hour},
	}
	if s.checkpoint, err = t.Checkpoint.OpenShard(ctx, number); err != nil {
		return nil, err
	}
	if s.fitted, err = t.fit(s.checkpoint.Head()); err != nil {
		return nil, err
	}
	if s.inherited, err = t.Sink.PublicationOf(ctx, number, s.checkpoint.Head()); err != nil {
		return nil, err
	}
	s.publisher = t.newPublisher(s.checkpoint, h.StateDir(number))
	s.follower = sink.NewFollower(t.Sink, s.checkpoint, s.publisher)
	s.life, s.abandon = context.WithCancel(context.WithoutCancel(ctx))
	if t.Table.IsSharded() {
		s.log = s.log.With("shard", number)
	}
	s.state, err = state.Open(state.Options{
		Table: t.Table, Dir: h.StateDir(number), Log: s.log, Budget: h.budget, FS: t.Options.StateFS, BufferBytes: t.Options.BufferBytes,
		IsVoided: func(key []byte) bool { return s.checkpoint.Head().IsVoided(key) },
	})
	return s, err
}

// Head returns the manifest that the state reflects or, before the state is recovered, the newest that was read.
func (s *Shard) Head() *checkpoint.Manifest {
	if s.compactor == nil {
		return s.checkpoint.Head()
	}
	return s.compactor.Head()
}

// Abandon cuts short any flush or publication, as a crash would. Only Close may follow.
func (s *Shard) Abandon() { s.abandon() }

// Close releases the state folder without a flush. Only look-ups may still be running.
func (s *Shard) Close() error {
	s.host.mu.Lock()
	delete(s.host.shards, s.checkpoint.Number)
	s.host.mu.Unlock()
	s.closing.Lock()
	defer s.closing.Unlock()
	s.closed = true
	if s.compactor != nil {
		s.compactor.Close()
	}
	return s.state.Close()
}

// whileOpen calls read, and keeps the shard open meanwhile. For a nil or closed shard it returns timeline.ErrNotServing.
func (s *Shard) whileOpen(read func() error) error {
	if s == nil {
		return timeline.ErrNotServing
	}
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.closed {
		return timeline.ErrNotServing
	}
	return read()
}

// Fetch gives what is stored of a row, as of the last record read.
func (s *Shard) Fetch(ctx context.Context, key []byte) (stored table.Stored, err error) {
	err = s.whileOpen(func() (err error) { stored, err = s.compactor.Fetch(ctx, key); return err })
	return stored, err
}

// Postings reads the shard's index, as of the last flush.
func (s *Shard) Postings(_ context.Context, wanted table.IndexRange) (postings [][]byte, err error) {
	err = s.whileOpen(func() (err error) { postings, err = s.state.Postings(wanted); return err })
	return postings, err
}

// Progress says how far Kafka has been read.
func (s *Shard) Progress() state.Progress { return s.state.Live.Progress() }

// StartAt lists every Kafka partition that will be read, with its first offset. Call it before Apply.
func (s *Shard) StartAt(offsets []intake.Offset) { s.state.Live.StartAt(offsets) }

// Apply buffers a batch from Kafka. While the state folder cannot be written it keeps trying, and look-ups go on.
func (s *Shard) Apply(ctx context.Context, batch *intake.Batch) error {
	for {
		err := s.state.Live.Apply(batch)
		if err == nil {
			return nil
		}
		s.pauseLog.Do(func() {
			s.log.Error("consuming is paused until the state folder can be written; nothing is lost", "cause", err)
		})
		if err := sleep.For(ctx, 5*time.Second); err != nil {
			return err
		}
	}
}

// flush runs one flush, and wakes the publisher and the sender of changes. Hold s.flushing if anything else may flush.
func (s *Shard) flush(ctx context.Context, request compactor.Request) (result compactor.Result, err error) {
	h := s.host
	err = h.inTurn(ctx, func() (err error) {
		if err := h.dimensions.Refresh(); err != nil {
			s.log.Warn("a dimension cannot be read, so its last good version stays in use", "cause", err)
		}
		started := time.Now()
		result, err = s.compactor.Flush(ctx, request)
		s.lastFlushTook.Store(int64(time.Since(started)))
		if s.life.Err() == nil {
			h.metrics.flushed(time.Since(started), result, err)
		}
		return err
	})
	wake(s.toPublish)
	wake(s.toSend)
	if kept := s.Head().Totals().RejectBytes; kept > rejectBytesToWarn {
		s.roomLog.Do(func() {
			s.log.Warn("rejected records are taking much room; fix the cause and run `accrue rejects retry`, or shorten rejects.keep", "bytes", kept)
		})
	}
	return result, err
}

// flushConsumed commits what the feed has brought. Without a feed it does nothing.
func (s *Shard) flushConsumed(ctx context.Context) (err error) {
	if s.feed != nil {
		_, err = s.flush(ctx, compactor.Request{})
	}
	return err
}
