package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint/format1"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/table"
)

// In format 1 each group was one Parquet file, which held the merge state and which readers were given too.
// Those files serve as bases until the first flush has rewritten them.
const (
	format1RowFolder    = "data"
	format1OutboxFolder = "outbox"
)

// convertFormat1 fills in what format 1 spelled otherwise.
func (r *record) convertFormat1(body []byte) error {
	var old struct {
		Header     struct{ Flush string }
		Partitions []struct {
			LastGroup uint64 `json:"last_group"`
			Groups    []struct {
				Shard int
				File  string
				Bytes int64
				CRC32 uint32
			}
		}
	}
	if err := json.Unmarshal(body, &old); err != nil {
		return err
	}
	if r.Header != nil {
		r.Header.SetWriter(old.Header.Flush)
		for i := range r.Header.Outbox {
			r.Header.Outbox[i].IsFormat1 = true
		}
	}
	for i, p := range r.Partitions {
		p.Revision = old.Partitions[i].LastGroup // which its version folder is named for
		for j, g := range old.Partitions[i].Groups {
			p.Shard, p.Groups[j].Edition = g.Shard, g.File
			p.Groups[j].Base = File{Name: g.File, Bytes: g.Bytes, CRC32: g.CRC32, Format1Area: p.Area}
		}
	}
	return nil
}

// numberFormat1Groups gives the same IDs to the same manifest each time, as a state folder keeps them.
func (m *Manifest) numberFormat1Groups() {
	for _, id := range slices.Sorted(maps.Keys(m.Partitions)) {
		for _, g := range GroupsOf(m.Partitions[id]) {
			m.LastGroup++
			g.ID = m.LastGroup
		}
	}
}

func (r *Reader) format1Store(f *File) storage.Store {
	if f.Format1Area == table.Archived && r.Format1Archive != nil {
		return r.Format1Archive
	}
	return r.Store
}

// HasFormat1Archive reports whether a manifest's archived rows of format 1, if there are any, are at the archive's location.
func (r *Reader) HasFormat1Archive(ctx context.Context, m *Manifest) (bool, error) {
	for _, p := range m.Partitions {
		if m.IsFormat1 && p.Area == table.Archived && r.Format1Archive != nil {
			names, err := r.Format1Archive.List(ctx, InShard(p.Shard, format1RowFolder))
			return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, m.TableID[:tableIDChars]) }), err
		}
	}
	return true, nil
}

// sweepFormat1Archive removes what the upgrade has left at the archive's location, once that may hold an erased row.
// Until then it stays, as the upgrade may have been a trial on a copy of the table, whose original still needs it.
func (s *Shard) sweepFormat1Archive(ctx context.Context) error {
	if s.isFormat1ArchiveGone || s.Format1Archive == nil || s.Head().LastErasure == 0 {
		return nil
	}
	names, err := s.Format1Archive.List(ctx, InShard(s.Number, format1RowFolder))
	for _, name := range names {
		if s.IsOfTable(name) {
			err = errors.Join(err, s.Format1Archive.Remove(ctx, InShard(s.Number, format1RowFolder, name)))
		}
	}
	s.isFormat1ArchiveGone = err == nil
	return err
}

// readFormat1 gives the rows in a span.
func (r *Reader) readFormat1(ctx context.Context, shard int, f *File, span runs.Span) runs.Cursor {
	store, name := r.format1Store(f), InShard(shard, format1RowFolder, f.Name)
	c := &format1Cursor{span: span, path: store.Path(name)}
	c.file, c.err = store.Open(ctx, name)
	if c.err != nil {
		return c
	}
	if c.file.Size() != f.Bytes {
		c.err = fmt.Errorf("it has %d bytes, and was written with %d", c.file.Size(), f.Bytes)
		return c
	}
	var reader *format1.Reader
	reader, c.err = format1.Open(r.table, c.file, f.Bytes)
	if c.err == nil {
		c.rows = reader.RowsFrom(span.From)
	}
	return c
}

type format1Cursor struct {
	span runs.Span
	path string
	file storage.File
	rows *format1.Cursor
	row  []byte
	err  error
}

func (c *format1Cursor) Next() (key, row []byte, ok bool) {
	for c.rows != nil && c.rows.Next() {
		key = c.rows.Key()
		if runs.Compare(key, c.span.From) >= 0 {
			c.row = AppendRow(c.row[:0], c.rows.State(), false)
			return key, c.row, c.span.To == nil || runs.Compare(key, c.span.To) < 0
		}
	}
	return nil, nil, false
}

func (c *format1Cursor) Close() error {
	if c.rows != nil {
		c.err = c.rows.Err()
	}
	if c.file != nil {
		c.err = errors.Join(c.err, c.file.Close())
	}
	return unreadable(c.path, c.err)
}
