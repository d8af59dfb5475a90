// Package cache keeps what was read or worked out from files, which never change.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const cacheItemBytes = 256 // its name and bookkeeping

// Cache drops what was used least recently. It is safe for concurrent use.
type Cache struct {
	mu        sync.Mutex
	items     *simplelru.LRU[string, cacheItem]
	bytesLeft int
}

type cacheItem struct {
	value any
	bytes int
}

// New makes a Cache.
func New(bytesMax int) *Cache {
	c := &Cache{bytesLeft: bytesMax}
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ string, item cacheItem) { c.bytesLeft += item.bytes }) // only a size below 1 fails
	return c
}

// Get gives what is kept under a name, or nil.
func (c *Cache) Get(name string) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, _ := c.items.Get(name)
	return item.value
}

// Put keeps a value that takes about so many bytes.
func (c *Cache) Put(name string, value any, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(name)
	c.items.Add(name, cacheItem{value, bytes + cacheItemBytes})
	c.bytesLeft -= bytes + cacheItemBytes
	for c.bytesLeft < 0 {
		c.items.RemoveOldest()
	}
}
