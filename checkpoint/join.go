package checkpoint

import (
	"slices"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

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
