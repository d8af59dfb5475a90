package state

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// Changes holds what has been read and not yet flushed: two buffers, of which one fills while the other
// drains, and the generations that they drained into. When both are full, Apply waits.
type Changes struct {
	table       *table.Table
	bufferBytes func() int
	dir         string // for the generations
	// shared holds all of a backfill's generations. It is nil for Kafka's.
	shared *runs.Spool
	// reading keeps the generations open for the look-ups that are under way.
	reading sync.RWMutex

	mu          sync.Mutex
	drainEnded  *sync.Cond
	active      *buffer
	draining    *buffer
	spare       *buffer
	sorter      sorter
	generations []*generation
	tracker     tracker
	// drainErr is why the last try at draining failed. The buffer and its progress then wait for the next try.
	drainErr      error
	drainRuns     bool
	drainProgress Progress
}

func (s *Store) newChanges() *Changes {
	t := s.options.Table
	c := &Changes{
		table: t, bufferBytes: s.bufferBytes, dir: s.ScratchDir(),
		sorter: sorter{condenser: t.NewCondenser(), isVoided: s.options.IsVoided}, active: newBuffer(t, s.bufferBytes()), tracker: newTracker(Progress{}),
	}
	c.drainEnded = sync.NewCond(&c.mu)
	return c
}

// NewScratch holds the changes of one backfill apart from the table's, so that they are committed whole or not at all.
func (s *Store) NewScratch() *Changes {
	c := s.newChanges()
	c.shared = runs.NewSpool(s.ScratchDir(), s.options.Budget.part(spoolMemoryBytes))
	return c
}

// Finish gives a backfill's last cut, and frees the buffers for the flush that follows.
func (c *Changes) Finish() (*Cut, error) {
	cut, err := c.Cut()
	if err == nil {
		c.active, c.spare, c.sorter = nil, nil, sorter{}
	}
	return cut, err
}

// Resume goes on from what is committed. It comes before the first batch.
func (c *Changes) Resume(committed Progress) { c.tracker = newTracker(committed) }

// Apply takes in a batch's updates, rejects and offsets, all at once. After an error it has taken in nothing,
// and may be called again.
func (c *Changes) Apply(batch *intake.Batch) error {
	rejects := make([][]byte, len(batch.Rejects))
	for i := range batch.Rejects {
		var err error
		if rejects[i], err = json.Marshal(&batch.Rejects[i]); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.isFull() {
		if c.draining == nil {
			c.startDrain()
		} else if err := c.awaitDrain(); err != nil {
			return err
		}
	}
	c.active.add(&batch.Updates)
	for _, reject := range rejects {
		c.active.rejects = append(c.active.rejects, reject)
		c.active.rejectBytes += len(reject)
	}
	c.tracker.note(batch.Offsets)
	return nil
}

// isFull has a backfill's first buffers drain early, so that a small one sorts while it reads and not afterwards.
func (c *Changes) isFull() bool {
	limit := c.active.bytesMax
	if c.shared != nil && c.draining == nil {
		limit = min(limit, firstDrainBytes*(1+len(c.generations)*len(c.generations)))
	}
	return c.active.bytes() >= limit
}

// startDrain is called with the lock held and no buffer draining.
func (c *Changes) startDrain() {
	if size := c.bufferBytes(); c.spare == nil || c.spare.bytesMax != size {
		c.spare = newBuffer(c.table, size)
	}
	c.active, c.draining, c.spare, c.drainProgress = c.spare, c.active, nil, c.tracker.progress()
	c.tryDrain()
}

func (c *Changes) tryDrain() {
	full := c.draining
	c.drainRuns = true
	go func() {
		saved, err := c.save(full)
		c.mu.Lock()
		defer c.mu.Unlock()
		defer c.drainEnded.Broadcast()
		c.drainRuns, c.drainErr = false, err
		if err == nil {
			c.generations = append(c.generations, saved)
			full.reset()
			c.draining, c.spare = nil, full
		}
	}()
}

// awaitDrain waits for the buffer that is draining, and tries once more if it had failed. It is called with the lock held.
// Another may have started by the time that it returns.
func (c *Changes) awaitDrain() error {
	if !c.drainRuns {
		c.tryDrain()
	}
	c.drainEnded.Wait()
	return c.drainErr
}

// Cut drains the buffer, and gives all that was applied before. Applying goes on meanwhile.
func (c *Changes) Cut() (*Cut, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining != nil {
		if err := c.awaitDrain(); err != nil {
			return nil, err
		}
	}
	// If another drain has started meanwhile, it has the buffer that was active at the call, so that is the one to wait for.
	if c.draining == nil && !c.active.empty() {
		c.startDrain()
	}
	progress, count := c.tracker.progress(), len(c.generations)
	if c.draining != nil {
		progress, count = c.drainProgress, count+1
	}
	for len(c.generations) < count {
		if err := c.awaitDrain(); err != nil && len(c.generations) < count {
			return nil, err
		}
	}
	// After a catch-up the buffers are large, and the flush that follows needs the memory more.
	if count > 1 && c.draining == nil {
		c.spare = nil
		c.sorter.release()
		if c.active.empty() {
			c.active = newBuffer(c.table, c.bufferBytes())
		}
	}
	return &Cut{Progress: progress, generations: slices.Clone(c.generations[:count])}, nil
}

// Progress says how far Kafka has been read.
func (c *Changes) Progress() Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tracker.progress()
}

// Skip moves the offsets to where a replay, which has been committed, left them.
func (c *Changes) Skip(offsets []intake.Offset) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range offsets {
		c.tracker.offsets[partitionID{o.Topic, o.Partition}] = o
	}
}

// StartAt names every partition that is to be read, and where. Others are forgotten, such as those that a re-created topic no longer has.
func (c *Changes) StartAt(offsets []intake.Offset) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tracker = newTracker(Progress{Clock: c.tracker.now(), Complete: c.tracker.complete})
	c.tracker.note(offsets)
}

// Clock is the time up to which Kafka has been read.
func (c *Changes) Clock() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tracker.now()
}

// Of gives the joined changes of one key.
func (c *Changes) Of(key []byte) ([]byte, error) {
	c.reading.RLock()
	defer c.reading.RUnlock()
	c.mu.Lock()
	joined, generations := c.active.appendChanges(nil, key), c.generations
	if c.draining != nil {
		joined = c.draining.appendChanges(joined, key)
	}
	c.mu.Unlock()
	for _, g := range generations {
		cursor := g.changed.Read(runs.Span{From: key, To: append(slices.Clip(key), 0)})
		if _, events, ok := cursor.Next(); ok {
			joined = append(joined, events...)
		}
		if err := cursor.Close(); err != nil {
			return nil, err
		}
	}
	return joined, nil
}
