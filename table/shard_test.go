package table

import "testing"

// Stored rows stay in their shards, so the hash must never change. These are XXH64's published values for "a" and "abc".
func TestShardsAreThoseOfXXH64(t *testing.T) {
	for key, hash := range map[string]uint64{"a": 0xd24ec4f1a98c6e5b, "abc": 0x44bc2cf5ad770999} {
		for _, shards := range []int{1, 2, 12, 1000} {
			if got := (&Table{Shards: shards}).ShardOf([]byte(key)); uint64(got) != hash%uint64(shards) {
				t.Errorf("%q is in shard %d of %d", key, got, shards)
			}
		}
	}
}
