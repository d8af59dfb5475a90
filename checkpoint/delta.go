package checkpoint

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/accrue-stream/accrue/internal/runs"
)

// deltaFileBytes is where a delta goes on in a new file, at the next group.
const deltaFileBytes = 16 << 20

// DeltaWriter stores the files of one delta.
type DeltaWriter struct {
	shard   *Shard
	file    FileWriter
	filling DeltaFile
	files   []DeltaFile
	key     []byte
}

// NewDeltaWriter makes a DeltaWriter.
func (s *Shard) NewDeltaWriter() *DeltaWriter { return &DeltaWriter{shard: s} }

// Add appends a row in its stored form. Groups must ascend, and so must the keys within each.
func (w *DeltaWriter) Add(ctx context.Context, group uint64, key, row []byte) error {
	if group != w.filling.LastGroup && w.file.rowBytes >= deltaFileBytes {
		if err := w.store(ctx); err != nil {
			return err
		}
	}
	if w.file.rowBytes == 0 {
		w.filling.FirstGroup = group
	}
	w.filling.LastGroup = group
	w.key = append(binary.BigEndian.AppendUint64(w.key[:0], group), key...)
	w.file.Add(w.key, row)
	return nil
}

func (w *DeltaWriter) store(ctx context.Context) (err error) {
	if w.file.rowBytes == 0 {
		return nil
	}
	var content []byte
	content, w.filling.File = w.file.Finish()
	w.filling.RowBytes = w.file.rowBytes
	w.filling.Name = w.shard.NewName()
	err = w.shard.WriteRows(ctx, w.filling.Name, content)
	w.files = append(w.files, w.filling)
	w.file.Reset(content)
	return err
}

// Finish gives the files, of which there are none without rows.
func (w *DeltaWriter) Finish(ctx context.Context) ([]DeltaFile, error) {
	err := w.store(ctx)
	return w.files, err
}

// MergeDeltas stores the newest version of each row in some neighbouring deltas, oldest first.
// It leaves out the rows of groups that are gone, or have been folded since.
func (s *Shard) MergeDeltas(ctx context.Context, deltas []Delta, groups map[uint64]Located) ([]DeltaFile, error) {
	cursors := make([]runs.Cursor, len(deltas))
	for i, d := range deltas {
		cursors[i] = &liveRows{ctx: ctx, shard: s, files: d.Files, last: d.Last, groups: groups}
	}
	writer := s.NewDeltaWriter()
	err := runs.Each(runs.NewStack(cursors), func(key, row []byte) error {
		return writer.Add(ctx, binary.BigEndian.Uint64(key), key[GroupIDBytes:], row)
	})
	if err != nil {
		return nil, err
	}
	return writer.Finish(ctx)
}

// liveRows reads a delta's files one after another, and passes over the rows that no longer count.
type liveRows struct {
	ctx    context.Context // Next is given none
	shard  *Shard
	files  []DeltaFile
	last   uint64
	groups map[uint64]Located
	open   runs.Cursor
	group  uint64
	counts bool
	err    error
}

func (c *liveRows) Next() (key, row []byte, ok bool) {
	for c.err == nil && (c.open != nil || len(c.files) > 0) {
		if c.open == nil {
			c.open, c.files = c.shard.readFile(c.ctx, c.shard.Number, &c.files[0].File, runs.Span{}), c.files[1:]
		}
		if key, row, ok = c.open.Next(); !ok {
			c.open, c.err = nil, c.open.Close()
			continue
		}
		if id := binary.BigEndian.Uint64(key); id != c.group {
			g, exists := c.groups[id]
			c.group, c.counts = id, exists && c.last > g.LastFold
		}
		if c.counts {
			return key, row, true
		}
	}
	return nil, nil, false
}

func (c *liveRows) Close() error {
	if c.open != nil {
		return c.open.Close()
	}
	return c.err
}

// Spans reports whether a file may hold rows of any of some groups.
func (f *DeltaFile) Spans(groups []uint64) bool {
	return slices.ContainsFunc(groups, func(id uint64) bool { return f.FirstGroup <= id && id <= f.LastGroup })
}
