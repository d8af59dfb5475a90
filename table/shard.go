package table

import (
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// ShardLevel names the last partition of a table with several shards.
const ShardLevel = "shard"

// IsSharded reports whether the rows are divided among several writers.
func (t *Table) IsSharded() bool { return t.Shards > 1 }

// SetShards divides the table. It comes once, after the other partitions are set.
func (t *Table) SetShards(n int) {
	if t.Shards = max(n, 1); t.IsSharded() {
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

// Spread gives a function that divides a batch among the shards, and may be called concurrently.
// Each shard gets its keys' updates and all the offsets. The first gets the rejects.
func (t *Table) Spread(apply func(shard int, part *Batch) error) func(*Batch) error {
	pool := sync.Pool{New: func() any { return new(make([]Batch, t.Shards)) }}
	return func(batch *Batch) error {
		held := pool.Get().(*[]Batch)
		defer pool.Put(held)
		parts := *held
		for i := range parts {
			parts[i].Updates.Truncate(0)
			parts[i].Offsets = batch.Offsets
		}
		parts[0].Rejects = batch.Rejects
		for i := range batch.Updates.Len() {
			key, event := batch.Updates.At(i)
			parts[t.ShardOf(key)].Updates.AddEncoded(key, event)
		}
		for shard := range parts {
			if part := &parts[shard]; part.Updates.Len()+len(part.Rejects)+len(part.Offsets) > 0 {
				if err := apply(shard, part); err != nil {
					return err
				}
			}
		}
		return nil
	}
}
