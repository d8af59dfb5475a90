package state

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

const (
	bufferBytes      = 24 << 20
	firstDrainBytes  = 4 << 20
	spoolMemoryBytes = 72 << 20
	// memtableBytes is how much upserting gathers before Pebble writes. More would write less, and take longer to catch up on after a kill.
	memtableBytes = 24 << 20
	cacheBytes    = 64 << 20
)

// Budget is a process's memory for state, which its stores share.
type Budget struct {
	cache  *pebble.Cache
	stores atomic.Int64
}

// NewBudget makes a Budget for one store.
func NewBudget() *Budget { return &Budget{cache: pebble.NewCache(cacheBytes)} }

// Share says how many stores there are to be. A buffer takes its new size when it has next drained.
func (b *Budget) Share(stores int) { b.stores.Store(int64(stores)) }

func (b *Budget) part(bytes int) int { return bytes / int(max(b.stores.Load(), 1)) }

// Close comes after the stores have closed.
func (b *Budget) Close() { b.cache.Unref() }
