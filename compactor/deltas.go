package compactor

import (
	"context"
	"maps"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
)

// writeDelta stores the changed rows of the groups that were not rewritten.
func (f *flush) writeDelta(ctx context.Context) error {
	writer := f.Checkpoint.NewDeltaWriter()
	for _, group := range slices.Sorted(maps.Keys(f.changed)) {
		err := runs.Each(runs.ReadAll(f.changed[group], runs.Span{}), func(key, row []byte) error { return writer.Add(ctx, group, key, row) })
		if err != nil {
			return err
		}
	}
	files, err := writer.Finish(ctx)
	f.next.Deltas = slices.Clone(f.next.Deltas)
	if len(files) > 0 {
		f.next.Deltas = append(f.next.Deltas, checkpoint.Delta{First: f.next.Sequence, Last: f.next.Sequence, Files: files})
	}
	return err
}

// mergeAtOnce is how many deltas of one tier make one of the next. So n flushes leave under 8·log₈ n deltas,
// and a row is rewritten at most log₈ n times before it is folded.
const mergeAtOnce = 8

// compactDeltas keeps the deltas few, and frees the room of rows that no longer count.
func (f *flush) compactDeltas(ctx context.Context) error {
	groups := f.next.GroupsByID()
	oldestFold, liveBytes := f.next.Sequence, int64(0)
	for _, g := range groups {
		if g.DeltaRows > 0 {
			oldestFold, liveBytes = min(oldestFold, g.LastFold), liveBytes+g.DeltaBytes+checkpoint.GroupIDBytes*g.DeltaRows
		}
	}
	f.next.Deltas = slices.DeleteFunc(f.next.Deltas, func(d checkpoint.Delta) bool { return d.Last <= oldestFold })
	var storedBytes int64
	for _, d := range f.next.Deltas {
		for _, file := range d.Files {
			storedBytes += file.RowBytes
		}
	}
	if storedBytes > 2*liveBytes+groupStateBytesMax {
		return f.mergeFrom(ctx, 0, f.next.Deltas[0].Tier, groups)
	}
	for {
		deltas := f.next.Deltas
		first := len(deltas) - mergeAtOnce
		if first < 0 || deltas[first].Tier != deltas[len(deltas)-1].Tier {
			return f.purge(ctx, groups)
		}
		if err := f.mergeFrom(ctx, first, deltas[first].Tier+1, groups); err != nil {
			return err
		}
	}
}

// mergeFrom merges the deltas from an index on into one.
func (f *flush) mergeFrom(ctx context.Context, first, tier int, groups map[uint64]checkpoint.Located) error {
	old := f.next.Deltas[first:]
	files, err := f.Checkpoint.MergeDeltas(ctx, old, groups)
	merged := checkpoint.Delta{First: old[0].First, Last: old[len(old)-1].Last, Tier: tier, Files: files}
	f.next.Deltas = f.next.Deltas[:first]
	if len(files) > 0 {
		f.next.Deltas = append(f.next.Deltas, merged)
	}
	return err
}

// purge writes again the files that may hold rows which retention, a replacement or an erasure has removed, so that those do not linger.
func (f *flush) purge(ctx context.Context, groups map[uint64]checkpoint.Located) error {
	gone := slices.DeleteFunc(f.purged, func(id uint64) bool { g, exists := groups[id]; return exists && g.LastFold != f.next.Sequence })
	for i, d := range f.next.Deltas {
		var files []checkpoint.DeltaFile
		for _, file := range d.Files {
			kept := []checkpoint.DeltaFile{file}
			if d.Last < f.next.Sequence && file.Spans(gone) || f.tracedFiles[file.Name] {
				var err error
				if kept, err = f.Checkpoint.MergeDeltas(ctx, []checkpoint.Delta{{Last: d.Last, Files: kept}}, groups); err != nil {
					return err
				}
			}
			files = append(files, kept...)
		}
		f.next.Deltas[i].Files = files
	}
	f.next.Deltas = slices.DeleteFunc(f.next.Deltas, func(d checkpoint.Delta) bool { return len(d.Files) == 0 })
	return nil
}
