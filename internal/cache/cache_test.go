package cache

import "testing"

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := New(2 * (1000 + cacheItemBytes))
	c.Put("a", 1, 1000)
	c.Put("a", 1, 1000)
	c.Put("b", 2, 1000)
	c.Get("a")
	c.Put("c", 3, 1000)
	if c.Get("a") != 1 || c.Get("b") != nil || c.Get("c") != 3 {
		t.Errorf("it holds %v", c.items.Keys())
	}
	c.Put("huge", 4, 1<<20)
	if c.Get("huge") != nil || c.bytesLeft < 0 {
		t.Error("it holds more than its bound")
	}
}
