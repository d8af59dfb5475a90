package engine

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/consumer/dimension"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/cache"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

const recentRowBytes = 8 << 20

// Host holds what the shards of one process share: the memory budget, the dimensions and the metrics.
type Host struct {
	table      *Table
	dimensions *dimension.Source
	metrics    *metrics
	budget     *state.Budget
	recentRows *cache.Cache
	lock       io.Closer // nil for one shard, whose state is in the state folder itself
	started    time.Time
	// turn is held by the shard that is flushing or rebuilding, either of which uses every core.
	turn      *semaphore.Weighted
	rejectLog rate.Sometimes
	// isSpare is set while a cluster has assigned this process no shard, which is no fault.
	isSpare atomic.Bool

	mu     sync.Mutex
	shards map[int]*Shard // those that are claimed
}

// NewHost checks the dimensions, locations and catalog. It changes nothing that another writer or a reader could notice.
func (t *Table) NewHost(ctx context.Context) (*Host, error) {
	dimensions, err := t.OpenDimensions()
	if err != nil {
		return nil, err
	}
	if err := t.checkOwners(ctx); err != nil {
		return nil, err
	}
	if err := t.probeStores(ctx); err != nil {
		return nil, err
	}
	// A metastore that is down does not stop the start: its table is checked again before anything is altered.
	if err := t.checkPublisher(ctx); errors.As(err, new(Refusal)) {
		return nil, err
	}
	h := &Host{
		table: t, dimensions: dimensions, metrics: newMetrics(), started: t.Options.Now(),
		turn: semaphore.NewWeighted(1), recentRows: cache.New(recentRowBytes),
		rejectLog: rate.Sometimes{First: 3, Interval: time.Minute}, shards: map[int]*Shard{},
	}
	if t.Table.IsSharded() {
		if h.lock, err = state.Lock(t.Options.StateFS, t.Settings.StateDir); err != nil {
			return nil, err
		}
	}
	h.budget = state.NewBudget()
	return h, nil
}

// Close releases the host. Close its shards first.
func (h *Host) Close() error {
	h.budget.Close()
	if h.lock == nil {
		return nil
	}
	return h.lock.Close()
}

// ShareMemory divides the memory budget among this many shards.
func (h *Host) ShareMemory(shards int) {
	h.budget.Share(shards)
	h.isSpare.Store(shards == 0)
}

// StateDir is a shard's state folder.
func (h *Host) StateDir(shard int) string {
	if !h.table.Table.IsSharded() {
		return h.table.Settings.StateDir
	}
	return filepath.Join(h.table.Settings.StateDir, "shard-"+strconv.Itoa(shard))
}

// Shard gives a shard that is claimed and not closed, or nil.
func (h *Host) Shard(number int) *Shard {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.shards[number]
}

// Postings reads a range of the index in some shards, each of which must be claimed.
func (h *Host) Postings(ctx context.Context, shards []int, wanted table.IndexRange) (newest [][]byte, err error) {
	for _, number := range shards {
		postings, err := h.Shard(number).Postings(ctx, wanted)
		if err != nil {
			return nil, err
		}
		newest = wanted.Newest(append(newest, postings...))
	}
	return newest, nil
}

func (h *Host) claimed() []*Shard {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.shards))
}

// Observe stamps, counts and logs the rejects of a batch from Kafka, and counts its other records. Call it before Apply.
func (h *Host) Observe(batch *intake.Batch) {
	h.table.StampRejects(batch)
	h.metrics.read(batch)
	if len(batch.Rejects) > 0 {
		// The reason may quote a value, which may be personal, so the log gets only the cause.
		h.rejectLog.Do(func() {
			h.table.Options.Log.Warn("records were rejected and kept; see `accrue rejects list`", "first", batch.Rejects[0].Place(), "cause", batch.Rejects[0].Cause)
		})
	}
}

// StampRejects gives the present time to the rejects that have none yet. rejects.keep counts from it.
func (t *Table) StampRejects(batch *intake.Batch) {
	for i := range batch.Rejects {
		if reject := &batch.Rejects[i]; reject.At.IsZero() {
			reject.At = t.Options.Now().UTC()
		}
	}
}

// inTurn runs work once no other shard of this process is flushing or rebuilding.
func (h *Host) inTurn(ctx context.Context, work func() error) error {
	if err := h.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer h.turn.Release(1)
	return work()
}
