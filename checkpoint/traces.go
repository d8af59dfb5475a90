package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// GroupsWith gives the groups under which a file of a delta has any of some sorted keys: as a row, or as one that has left.
// It reads only the blocks that could have one.
func (s *Shard) GroupsWith(ctx context.Context, f *DeltaFile, keys [][]byte) (groups []uint64, err error) {
	blocks := s.blocksOf(ctx, s.Number, &f.File)
	all, after := blocks.left, deltaKey(f.FirstGroup, nil)
	blocks.left = nil
	for _, b := range all {
		next, _ := slices.BinarySearchFunc(keys, after[GroupIDBytes:], runs.Compare)
		spansGroups := !bytes.Equal(after[:GroupIDBytes], b.lastKey[:GroupIDBytes])
		if spansGroups || next < len(keys) && bytes.Compare(keys[next], b.lastKey[GroupIDBytes:]) <= 0 {
			blocks.left = append(blocks.left, b)
		}
		after = b.lastKey
	}
	err = runs.Each(runs.Unpack(blocks, runs.Span{}), func(key, _ []byte) error {
		if _, found := slices.BinarySearchFunc(keys, key[GroupIDBytes:], runs.Compare); found {
			groups = append(groups, binary.BigEndian.Uint64(key))
		}
		return nil
	})
	return slices.Compact(groups), err
}

// forgetHistory removes the records from before the last snapshot, once for each flush that erases. Their folders' names and
// sums may tell of an erased row.
func (l *Log) forgetHistory(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if erased := l.Head().LastErasure; erased > l.forgotten && l.clean(ctx, l.last.PriorSnapshot, l.last.Snapshot) {
		l.forgotten = erased
	}
}

// HasErased reports whether the shard has any erased key.
func (m *Manifest) HasErased() bool {
	for _, p := range m.Partitions {
		if p.Area == table.Erased {
			return true
		}
	}
	return false
}
