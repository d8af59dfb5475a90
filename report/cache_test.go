package report

import "testing"

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := newCache(2 * (1000 + cacheItemBytes))
	c.put("a", 1, 1000)
	c.put("a", 1, 1000)
	c.put("b", 2, 1000)
	c.get("a")
	if c.put("c", 3, 1000); c.get("a") != 1 || c.get("b") != nil || c.get("c") != 3 {
		t.Errorf("it holds %v", c.items.Keys())
	}
	if c.put("huge", 4, 1<<20); c.get("huge") != nil || c.bytesLeft < 0 {
		t.Error("it holds more than its bound")
	}
}
