package table

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// A row is stored as a list of entries, and an event as a list of one. Joining two lists gives their merge,
// so changes pile up without being decoded. docs/stored-formats.md gives the layout.

// An entry opens with a tag: a milestone's ID above these bits. The ID 0 opens an entry of another kind.
const (
	tagWide     = 1 << iota // the time is eight bytes of microseconds, not four of seconds
	tagDetailed             // the rest of the rank follows, and the cells
	tagBits     = iota
)

// The kinds of entry with the ID 0. The kind follows the time, and then come a size and that many bytes.
const (
	kindMerged = 1 // written_at, and what look-ups found
	kindUnread = 2 // what the row cannot know
	kindOld    = 3 // events that were past drop_after when they came
	kindPart   = 4 // an event of one part of a milestone, or the merge of several
	kindErased = 5 // the key is erased
	kindPin    = 6 // this and the next two are corrections
	kindVoid   = 7
	kindUndo   = 8
)

// The first byte of a cell.
const (
	cellUnknown = 0
	cellNull    = 2
	cellValue   = 4
	cellOwnRank = 8 // a bit: the cell's rank follows, as it is not its milestone's. tagWide then applies
)

// detailed reports whether anything but the time can depend on which event won.
// Other milestones store no version or position, so a repeated event changes no byte.
func (m *Milestone) detailed() bool { return len(m.Columns) > 0 || m.Pick == LastWritten }

// IsOnlyTime reports whether a milestone's events store nothing but their time.
func (m *Milestone) IsOnlyTime() bool { return !m.detailed() && !m.HasParts && !m.Erases }

// AppendTime is AppendEvent for such a milestone.
func AppendTime(dst []byte, milestoneID int, at int64) []byte {
	return appendTagged(dst, uint64(milestoneID)<<tagBits, at)
}

// AppendEvent appends an event in the form that Row.Fold reads.
func (t *Table) AppendEvent(dst []byte, event *Event) []byte {
	m := &t.Milestones[event.Milestone]
	if m.Erases {
		return AppendErasure(dst)
	}
	dst, start, hasCells := appendFactHead(dst, m, event.Part, &event.Rank)
	if !hasCells {
		return dst
	}
	for i := range event.Cells {
		dst = appendCell(dst, &t.Columns[m.Columns[i]].Type, &event.Cells[i].Value, event.Cells[i].Known, nil)
	}
	return closeCells(dst, start)
}

// appendFactHead opens the entry of a milestone, or of one of its parts. With hasCells, those and closeCells are to follow.
func appendFactHead(dst []byte, m *Milestone, partID []byte, rank *Rank) (_ []byte, start int, hasCells bool) {
	switch {
	case m.HasParts:
		dst, start = appendPartHead(dst, m, partID, rank.Time)
		if m.detailed() {
			dst = appendChange(dst, rank)
		}
		return dst, start, true
	case m.detailed():
		dst = appendDetailedHead(dst, m, rank)
		return dst, len(dst), true
	}
	return AppendTime(dst, m.ID, rank.Time), 0, false
}

// Append appends the row's shortest encoding. Rows with the same content have the same bytes.
func (r *Row) Append(dst []byte) []byte {
	t := r.table
	if r.erased {
		return AppendErasure(dst)
	}
	if r.isCommitted {
		dst = appendRowHead(dst, kindMerged, r.writtenAt)
		start := len(dst)
		for _, column := range r.lookups {
			dst = appendCell(dst, &t.Columns[column].Type, &r.found[column], true, nil)
		}
		dst = closeCells(dst, start)
	}
	if r.unread != (unread{}) {
		dst = r.unread.append(dst)
	}
	if r.passedOver > 0 || len(r.aside) > 0 || r.keptFrom > 0 {
		dst = appendRowHead(dst, kindOld, r.keptFrom*value.Day)
		start := len(dst)
		dst = closeCells(append(binary.AppendUvarint(dst, uint64(r.passedOver)), r.aside...), start)
	}
	if r.corrections == nil {
		return r.appendFacts(dst, allMilestones)
	}
	for i := range r.corrections {
		dst = t.AppendCorrection(dst, &r.corrections[i])
	}
	return append(dst, r.unpinned...)
}

// appendFacts appends the entries of a set of milestones.
func (r *Row) appendFacts(dst []byte, milestones uint64) []byte {
	t := r.table
	for known := r.known & milestones; known != 0; known &= known - 1 {
		i := bits.TrailingZeros64(known)
		f, m := &r.facts[i], &t.Milestones[i]
		switch {
		case (r.detailed|r.parted)&(1<<(i&63)) == 0:
			dst = AppendTime(dst, m.ID, r.picked[i])
		case m.HasParts:
			dst = appendParts(dst, m, r.parts[i])
		case f.encoded != nil:
			dst = append(dst, f.encoded...)
		default:
			dst = appendDetailedHead(dst, m, &f.rank)
			dst = closeCells(f.appendCells(dst), len(dst))
		}
	}
	return dst
}

func (f *fact) appendCells(dst []byte) []byte {
	for i := range f.cells {
		cell := &f.cells[i]
		var ownRank *Rank
		if cell.ownRank {
			ownRank = &cell.rank
		}
		dst = appendCell(dst, &cell.typ, &cell.Value, cell.Known, ownRank)
	}
	return dst
}

func appendParts(dst []byte, m *Milestone, parts []part) []byte {
	for i := range parts {
		head, start := appendPartHead(dst, m, parts[i].id, parts[i].time)
		dst = closeCells(append(head, parts[i].body...), start)
	}
	return dst
}

// appendPartHead also gives the start of the payload, for closeCells.
func appendPartHead(dst []byte, m *Milestone, id []byte, at int64) (_ []byte, start int) {
	dst = appendRowHead(dst, kindPart, at)
	return append(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(m.ID)), uint64(len(id))), id...), len(dst)
}

func appendTagged(dst []byte, tag uint64, at int64) []byte {
	if seconds := uint32(uint64(at) / uint64(value.Second)); int64(seconds)*value.Second == at {
		if tag < 0x80 {
			return append(dst, byte(tag), byte(seconds), byte(seconds>>8), byte(seconds>>16), byte(seconds>>24))
		}
		return binary.LittleEndian.AppendUint32(binary.AppendUvarint(dst, tag), seconds)
	}
	return binary.LittleEndian.AppendUint64(binary.AppendUvarint(dst, tag|tagWide), uint64(at))
}

// appendRowHead opens an entry with the ID 0. It ends with a byte for closeCells to fill in.
func appendRowHead(dst []byte, kind byte, at int64) []byte {
	return append(appendTagged(dst, 0, at), kind, 0)
}

// appendDetailedHead ends with a byte for closeCells to fill in.
func appendDetailedHead(dst []byte, m *Milestone, rank *Rank) []byte {
	return append(appendChange(appendTagged(dst, uint64(m.ID)<<tagBits|tagDetailed, rank.Time), rank), 0)
}

// closeCells puts the size of the cells that begin at start into the byte before them, and makes room if it needs more.
func closeCells(dst []byte, start int) []byte {
	size := len(dst) - start
	if size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	var sized [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, sized[:binary.PutUvarint(sized[:], uint64(size))]...)
}

func appendChange(dst []byte, rank *Rank) []byte {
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

func appendCell(dst []byte, t *value.Type, v *value.Value, known bool, ownRank *Rank) []byte {
	if !known {
		return append(dst, cellUnknown)
	}
	head := uint64(cellNull)
	if v.Valid {
		head = cellValue
	}
	if ownRank != nil {
		dst = appendChange(appendTagged(dst, head|cellOwnRank, ownRank.Time), ownRank)
	} else {
		dst = append(dst, byte(head))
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
