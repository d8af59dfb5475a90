package report

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	cacheBytesMax  = 32 << 20
	cacheItemBytes = 256 // its name and bookkeeping
)

// cache keeps what was worked out from files, which never change, and drops what was used least recently.
type cache struct {
	mu        sync.Mutex
	items     *simplelru.LRU[string, cacheItem]
	bytesLeft int
}

type cacheItem struct {
	value any
	bytes int
}

func newCache(bytesMax int) *cache {
	c := &cache{bytesLeft: bytesMax}
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ string, item cacheItem) { c.bytesLeft += item.bytes }) // only a size below 1 fails
	return c
}

func (c *cache) get(name string) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, _ := c.items.Get(name)
	return item.value
}

func (c *cache) put(name string, value any, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(name)
	c.items.Add(name, cacheItem{value, bytes + cacheItemBytes})
	for c.bytesLeft -= bytes + cacheItemBytes; c.bytesLeft < 0; {
		c.items.RemoveOldest()
	}
}

// cached gives what was kept under a name, or else scans for it and keeps it.
func cached[T any](ctx context.Context, r *Reader, name string, read func() (result T, bytes int, err error)) (T, error) {
	result, found := r.cache.get(name).(T)
	if found {
		return result, nil
	}
	err := r.scan(ctx, func() (err error) {
		// Another request may have done the work while this one waited.
		if result, found = r.cache.get(name).(T); found {
			return nil
		}
		var bytes int
		if result, bytes, err = read(); err == nil {
			r.cache.put(name, result, bytes)
		}
		return err
	})
	return result, err
}
