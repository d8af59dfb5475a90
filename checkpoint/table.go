package checkpoint

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// callsMax bounds the calls to the store that are under way at once.
const callsMax = 16

// Table reads the manifests of all of a table's shards, which others write. It is safe for concurrent use.
type Table struct {
	*Reader

	mu     sync.Mutex
	logs   []*Log
	heads  []*Manifest
	joined *Manifest
}

// OpenTable reads each shard's newest manifest.
func (r *Reader) OpenTable(ctx context.Context) (*Table, error) {
	t := &Table{Reader: r, logs: make([]*Log, max(r.table.Shards, 1))}
	_, err := t.Refresh(ctx)
	return t, err
}

// Refresh reads the manifests that have been committed since, and gives them as one.
func (t *Table) Refresh(ctx context.Context) (*Manifest, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var loads errgroup.Group
	loads.SetLimit(callsMax)
	for shard, log := range t.logs {
		loads.Go(func() error {
			if log != nil {
				return log.Refresh(ctx)
			}
			log, err := Load(ctx, t.Store, InShard(shard, manifestFolder))
			if err == nil {
				t.logs[shard] = log
			}
			return err
		})
	}
	if err := loads.Wait(); err != nil {
		return t.joined, err
	}
	heads := make([]*Manifest, len(t.logs))
	for i, log := range t.logs {
		heads[i] = log.Head()
	}
	if !slices.Equal(heads, t.heads) {
		t.heads, t.joined = heads, Join(heads)
	}
	return t.joined, nil
}

// Shard gives a shard that shares its manifests with the Table. It is not for claiming.
func (t *Table) Shard(number int) *Shard {
	return &Shard{Log: t.logs[number], Reader: t.Reader, Number: number}
}

// Heads gives each shard's manifest, as last read.
func (t *Table) Heads() []*Manifest {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.heads
}

// Head gives the manifests as one, as last read.
func (t *Table) Head() *Manifest {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.joined
}

// Join gives the manifests of some shards as one, for reading. Its clock and offsets are those that all have reached.
func Join(shards []*Manifest) *Manifest {
	if len(shards) == 1 {
		return shards[0]
	}
	joined := &Manifest{Header: Header{Clock: table.Never}, Partitions: map[uint64]*Partition{}, deltasByShard: map[int][]Delta{}}
	var offsets [][]intake.Offset
	for _, m := range shards {
		joined.TableID, joined.Clock, joined.Sequence = max(joined.TableID, m.TableID), min(joined.Clock, m.Clock), max(joined.Sequence, m.Sequence)
		joined.Rejects, offsets = append(joined.Rejects, m.Rejects...), append(offsets, m.Offsets)
		joined.LastErasure += m.LastErasure // no flush's number, but it changes whenever a shard erases
		joined.Gaps, joined.Edits = Union(joined.Gaps, m.Gaps), Union(joined.Edits, m.Edits)
		for _, p := range m.Partitions {
			own := *p
			joined.LastPartition++
			own.ID, own.Clock = joined.LastPartition, m.Clock
			joined.Partitions[own.ID], joined.deltasByShard[p.Shard] = &own, m.Deltas
		}
	}
	joined.Offsets = intake.LeastOffsets(offsets)
	return joined
}

func (m *Manifest) deltasOf(shard int) []Delta {
	if m.deltasByShard != nil {
		return m.deltasByShard[shard]
	}
	return m.Deltas
}

// Union gives a list with those items of another that it lacks.
func Union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
