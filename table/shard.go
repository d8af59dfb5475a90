package table

import (
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// ShardLevel names the last partition of a table with several shards.
const ShardLevel = "shard"

// IsSharded reports whether the rows are divided among several writers.
func (t *Table) IsSharded() bool { return t.Shards > 1 }

// SetShards divides the table. It comes once, after the other partitions are set.
func (t *Table) SetShards(n int) {
	t.Shards = max(n, 1)
	if t.IsSharded() {
		t.Partitions = append(t.Partitions, Partition{Name: ShardLevel, IsShard: true})
	}
}

// ShardOf gives the shard of a stored key. It is part of the stored format.
func (t *Table) ShardOf(key []byte) int {
	if !t.IsSharded() {
		return 0
	}
	return int(xxhash.Sum64(key) % uint64(t.Shards))
}

// SplitShard gives a partition's folder without its last level, and the shard that it belongs to.
// A folder that names no shard is the first one's, so that someone answers for it.
func (t *Table) SplitShard(folder string) (above string, shard int) {
	above, number, found := strings.Cut("/"+folder, "/"+ShardLevel+"=")
	if shard, err := strconv.Atoi(number); t.IsSharded() && found && err == nil && shard >= 0 && shard < t.Shards {
		return strings.TrimPrefix(above, "/"), shard
	}
	return folder, 0
}
