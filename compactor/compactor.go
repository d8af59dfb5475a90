// Package compactor commits changes to the checkpoint. A flush merges them with the rows that they touch, stores those
// rows with the offsets that they cover, and only then lets the state forget them. Its cost follows the change:
// most flushes write one small delta, deltas merge by tiers, and a group is rewritten once half of it has changed.
package compactor

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/cache"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// A group is rewritten whole, in memory, and is one file for readers. These bound both.
const (
	defaultGroupRowsMax = 128 << 10
	groupStateBytesMax  = 16 << 20
)

// Config is what a Compactor works with. Only Recover and Preview work on a checkpoint that is not claimed.
type Config struct {
	Table *table.Table
	// Shape goes into each manifest, and Change with the first.
	Shape  json.RawMessage
	Change Change

	Log        *slog.Logger
	Checkpoint *checkpoint.Shard
	State      *state.Store
	// RecentRows keeps the aged-out rows that look-ups have read. Shards may share it.
	RecentRows *cache.Cache
	Dimensions func() table.Dimensions
	Now        func() time.Time

	// TopicSet stands for the Kafka topics that are read.
	TopicSet      uint32
	KeepRejects   time.Duration
	PartitionsMax int
	// Grace is how long the state's files may keep an erased row, so that one compaction serves many erasures.
	Grace time.Duration
	// HasOutbox keeps each flush's changed rows, until SendChanges has passed them on.
	HasOutbox    bool
	GroupRowsMax int // zero: the default
}

// Change is how the definition differs from the head's.
type Change struct {
	// Previous is the table that the head's rows were merged with, if they must be derived again.
	Previous *table.Table
	Gaps     []checkpoint.Gap
	Edits    []string
}

// Compactor flushes one shard. Flush is for one goroutine at a time; Head and Fetch may be called beside it.
type Compactor struct {
	Config
	// unsettled is a flush whose commit is in doubt, or that the state has yet to take in. It is dealt with before any other.
	unsettled *flush
	sent      sync.Map // the outbox files that the changes topic has

	// mu makes the head and the state's entries change together for a look-up.
	mu     sync.RWMutex
	head   *checkpoint.Manifest
	groups map[uint64]checkpoint.Located
}

// New makes a Compactor. Recover comes next.
func New(config Config) *Compactor {
	config.GroupRowsMax = cmp.Or(config.GroupRowsMax, defaultGroupRowsMax)
	head := config.Checkpoint.Head()
	return &Compactor{Config: config, head: head, groups: head.GroupsByID()}
}

// Head is the manifest that the state reflects.
func (c *Compactor) Head() *checkpoint.Manifest {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.head
}

// NextSequence is above that of every flush that is or may be committed. It is not for calling beside Flush.
func (c *Compactor) NextSequence() uint64 {
	if c.unsettled != nil {
		return c.unsettled.next.Sequence + 1
	}
	return c.head.Sequence + 1
}

// Close frees what a failed flush still holds.
func (c *Compactor) Close() {
	if c.unsettled != nil {
		c.unsettled.discard()
	}
}

func (c *Compactor) moment(clock int64) table.Moment {
	dimensions := c.Dimensions()
	return table.Moment{
		Clock: max(clock, c.head.Clock), Since: c.head.Clock, Previous: c.Change.Previous,
		Dimensions: dimensions, NewDimensions: dimensions.Version() != c.head.Dimensions,
	}
}

func stampOf(m *checkpoint.Manifest, t *table.Table) state.Stamp {
	return state.Stamp{Writer: m.Flush().Writer, Sequence: m.Sequence, Clock: m.Clock, Indexes: t.IndexSignature()}
}

// writersMax bounds the memory of a flush on a machine with many cores.
const writersMax = 8

// inParallel has a goroutine for each core take items in turn. newWorker gives each its own function.
func inParallel[T any](ctx context.Context, items []T, newWorker func() func(context.Context, T) error) error {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(len(items), cores.Count(), writersMax) {
		group.Go(func() error {
			work := newWorker()
			for i := taken.Add(1); i <= int64(len(items)); i = taken.Add(1) {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := work(ctx, items[i-1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
