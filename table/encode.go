package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/accrue-stream/accrue/table/value"
)

// A row is stored as a list of entries, and an event as a list of one. Joining two lists gives their merge,
// so changes pile up without being decoded. docs/stored-formats.md gives the layout.

// publishedTag opens the entry that only a published row has. Every other tag is a milestone's ID and a detail bit.
const publishedTag = 0

// rowVersion follows publishedTag.
const rowVersion = 1

// The first byte of a cell.
const (
	cellUnknown = 0
	cellNull    = 1
	cellValue   = 2
	cellOwnRank = 4 // a bit: the cell's rank follows, as it is not its milestone's
)

// detailed reports whether anything but the time can depend on which event won.
// Other milestones store no version or position, so a repeated event changes no byte.
func (m *Milestone) detailed() bool { return len(m.Columns) > 0 || m.Pick == LastWritten }

func (t *Table) appendEvent(dst []byte, event *Event) []byte {
	m := &t.Milestones[event.Milestone]
	dst = appendHead(dst, m, &event.Rank)
	for i := range event.Cells {
		dst = appendCell(dst, t.Columns[m.Columns[i]].Type, &event.Cells[i], nil)
	}
	return dst
}

// Append appends the row's shortest encoding. Rows with the same content have the same bytes.
func (r *Row) Append(dst []byte) []byte {
	t := r.table
	if r.published {
		dst = appendTime(append(dst, publishedTag, rowVersion), r.writtenAt)
		dst = binary.AppendUvarint(dst, uint64(len(r.lookups)))
		for _, column := range r.lookups {
			dst = appendCell(dst, t.Columns[column].Type, &Cell{Value: r.found[column], Known: true}, nil)
		}
	}
	for i := range r.facts {
		f, m := &r.facts[i], &t.Milestones[i]
		if !f.known {
			continue
		}
		dst = appendHead(dst, m, &f.rank)
		for j := range f.cells {
			cell := &f.cells[j]
			ownRank := &cell.rank
			if cell.rank == f.rank {
				ownRank = nil
			}
			dst = appendCell(dst, t.Columns[m.Columns[j]].Type, &cell.Cell, ownRank)
		}
	}
	return dst
}

func appendHead(dst []byte, m *Milestone, rank *Rank) []byte {
	if !m.detailed() {
		return appendTime(binary.AppendUvarint(dst, uint64(m.ID)<<1), rank.Time)
	}
	dst = appendRank(binary.AppendUvarint(dst, uint64(m.ID)<<1|1), rank)
	return binary.AppendUvarint(dst, uint64(len(m.Columns)))
}

func appendRank(dst []byte, rank *Rank) []byte {
	dst = appendTime(dst, rank.Time)
	if v := &rank.Version; v.Valid {
		dst = binary.AppendVarint(binary.AppendVarint(append(dst, 1), v.Hi), v.Lo)
	} else {
		dst = append(dst, 0)
	}
	// The rotations bring the bits that are usually set to the low end.
	dst = binary.AppendUvarint(dst, bits.RotateLeft64(rank.Position.Stream, 2))
	dst = binary.AppendUvarint(dst, rank.Position.Offset)
	return binary.AppendUvarint(dst, bits.RotateLeft64(rank.Position.Part, 32))
}

func appendTime(dst []byte, at int64) []byte {
	if at%value.Second == 0 {
		return binary.AppendUvarint(dst, uint64(at/value.Second)<<1)
	}
	return binary.AppendUvarint(dst, uint64(at)<<1|1)
}

func appendCell(dst []byte, t value.Type, cell *Cell, ownRank *Rank) []byte {
	if !cell.Known {
		return append(dst, cellUnknown)
	}
	v, head := &cell.Value, byte(cellNull)
	if v.Valid {
		head = cellValue
	}
	if ownRank != nil {
		dst = appendRank(append(dst, head|cellOwnRank), ownRank)
	} else {
		dst = append(dst, head)
	}
	switch {
	case !v.Valid:
		return dst
	case t.Kind == value.String:
		return append(binary.AppendUvarint(dst, uint64(len(v.Text))), v.Text...)
	case t.Precision > narrowDigitsMax:
		dst = binary.AppendVarint(dst, v.Hi)
	}
	return binary.AppendVarint(dst, v.Lo)
}

// narrowDigitsMax is the most digits of a decimal that its low half holds alone.
const narrowDigitsMax = 18
