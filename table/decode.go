package table

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/accrue-stream/accrue/table/value"
)

var (
	errDamagedRow = errors.New("a stored row is damaged, or belongs to another table")
	errNewerRow   = errors.New("a stored row has a kind of entry that this build does not know; upgrade accrue")
)

// Fold merges an encoded event or row, or several joined, into r.
func (r *Row) Fold(encoded []byte) error {
	if r.unpinned != nil {
		r.unpin()
	}
	if err := r.fold(encoded, allMilestones, true); err != nil || r.corrections == nil {
		return err
	}
	return r.pin()
}

const allMilestones = ^uint64(0)

// fold may pass over the milestones whose bits are not in wanted.
func (r *Row) fold(data encoding, wanted uint64, withValues bool) error {
	var rank Rank
	at := 0
	for at < len(data) {
		if r.timeByTag[data[at]] >= 0 {
			if next := r.foldTimes(data, at); next > at {
				at = next
				continue
			}
		}
		entryStart := at
		var tag uint64
		var time int64
		tag, at = data.uvarint(at)
		time, at = data.time(at, tag)
		r.noteTime(time)
		id, milestone := tag>>tagBits, -1
		if id < uint64(len(r.partlessByID)) {
			milestone = r.partlessByID[id]
		}
		switch bit := uint64(1) << (milestone & 63); {
		case id == 0:
			var err error
			if at, err = r.foldRowEntry(data, at, tag, time, wanted); err != nil {
				return err
			}
		case milestone < 0 || tag&tagDetailed != 0 && r.detailed&bit == 0:
			return errDamagedRow
		case tag&tagDetailed != 0:
			rank.Time = time
			start, end := data.sized(data.change(at, &rank))
			isFirst := r.known&bit == 0
			best := r.mergeFact(milestone, &rank)
			at = end
			if !withValues || r.skipsCells {
				continue
			}
			next, cells := r.foldCells(data, start, end, milestone, &rank, best)
			if next != end {
				return errDamagedRow
			}
			if f := &r.facts[milestone]; isFirst && cells == len(f.cells) && end != damaged {
				f.encoded = data[entryStart:end]
			}
		case wanted&bit == 0:
		default:
			r.mergeFact(milestone, &Rank{Time: time})
		}
	}
	if at == damaged {
		return errDamagedRow
	}
	if r.erased {
		r.erase()
	}
	if r.settles {
		return r.settle()
	}
	return nil
}

// timeEntryBytes is the size of an entry that Row.timeByTag knows.
const timeEntryBytes = 5

// foldTimes takes the usual entries in a loop of their own: times in seconds, with none to be compared with.
func (r *Row) foldTimes(data encoding, at int) (next int) {
	known, picked := r.known, r.picked
	for ; at <= len(data)-timeEntryBytes; at += timeEntryBytes {
		entry := (*[timeEntryBytes]byte)(data[at:])
		milestone := r.timeByTag[entry[0]]
		if milestone < 0 || known&(1<<(milestone&63)) != 0 {
			break
		}
		time := int64(binary.LittleEndian.Uint32(entry[1:])) * value.Second
		known, picked[milestone] = known|1<<(milestone&63), time
		r.noteTime(time)
	}
	r.known = known
	return at
}

func (r *Row) noteTime(time int64) {
	if time != value.NoTime {
		r.oldest, r.newest = min(r.oldest, time), max(r.newest, time)
	}
}

// foldCells keeps each value from the better of two events that have one.
// It counts the entry's cells, which are fewer than its milestone's if columns were added after it was written.
func (r *Row) foldCells(data encoding, at, end, milestone int, entryRank *Rank, entryIsBest bool) (next, cells int) {
	f := &r.facts[milestone]
	for ; cells < len(f.cells) && at < end; cells++ {
		var head uint64
		head, at = data.uvarint(at)
		if head == cellUnknown {
			continue
		}
		c, rank, best := &f.cells[cells], entryRank, entryIsBest
		if head&cellOwnRank != 0 {
			rank = &r.cellRank
			rank.Time, at = data.time(at, head)
			at = data.change(at, rank)
			best = *rank == f.rank
		}
		if !c.Known {
			at = data.value(at, &c.Value, head, &c.typ)
			if c.places {
				r.notePlacing(&c.Value, c.typ.Kind)
			}
		} else {
			var v value.Value
			at = data.value(at, &v, head, &c.typ)
			if c.places {
				r.notePlacing(&v, c.typ.Kind)
			}
			r.contested = r.contested || !v.Equal(&c.Value)
			if !r.beats(milestone, c, rank, &v) {
				continue
			}
			c.Value.SetTo(&v)
		}
		c.Known, c.ownRank = true, !best
		if !best {
			c.rank = *rank
		}
	}
	return at, cells
}

func (r *Row) notePlacing(v *value.Value, kind value.Kind) {
	switch {
	case !v.Valid:
	case kind == value.Date:
		r.oldest = min(r.oldest, v.Lo*value.Day)
	default:
		r.oldest = min(r.oldest, v.Lo)
	}
}

// foldRowEntry reads the rest of an entry with the ID 0.
func (r *Row) foldRowEntry(data encoding, at int, tag uint64, time int64, wanted uint64) (next int, _ error) {
	kind, at := data.uvarint(at)
	at, end := data.sized(at)
	switch {
	case end == damaged:
		return damaged, errDamagedRow
	case tag&tagDetailed != 0:
		return damaged, errNewerRow
	case kind == kindMerged:
		r.isCommitted, r.writtenAt = true, time
		at = r.foldLookups(data, at, end)
	case kind == kindPart:
		if !r.listPart(data[at:end], time, wanted) {
			return damaged, errDamagedRow
		}
		at = end
	case kind == kindErased:
		r.erased = true
	case kind == kindPin, kind == kindVoid, kind == kindUndo:
		c, ok := r.readCorrection(CorrectionKind(kind), time, data[at:end])
		if !ok {
			return damaged, errDamagedRow
		}
		r.corrections, at = append(r.corrections, c), end
	case kind == kindUnread:
		var marks unread
		marks.times, at = data.uvarint(at)
		marks.values, at = data.uvarint(at)
		r.unread = r.unread.with(marks)
	case kind == kindOld:
		passedOver, start := data.uvarint(at)
		if start > end {
			return damaged, errDamagedRow
		}
		r.passedOver, r.aside, at = int(min(passedOver, uint64(len(r.placers)))), data[start:end], end
		r.keptFrom = time / value.Day
	default:
		return damaged, errNewerRow
	}
	if at != end {
		return damaged, errDamagedRow
	}
	return end, nil
}

func (r *Row) foldLookups(data encoding, at, end int) (next int) {
	for i := 0; i < len(r.lookups) && at < end; i++ {
		column := r.lookups[i]
		head, start := data.uvarint(at)
		at = data.value(start, &r.found[column], head, &r.table.Columns[column].Type)
	}
	return at
}

// encoding is the bytes of a row. Each method takes an offset and returns the next, which keeps it in a register.
// After a fault they return zeros and the offset damaged, so that their callers check once.
type encoding []byte

const damaged = math.MaxInt

func (e encoding) uvarint(at int) (n uint64, next int) {
	for shift := uint(0); uint(at) < uint(len(e)) && shift < 64; shift, at = shift+7, at+1 {
		c := e[at]
		n |= uint64(c&0x7f) << shift
		if c < 0x80 {
			return n, at + 1
		}
	}
	return 0, damaged
}

func (e encoding) varint(at int) (_ int64, next int) {
	n, next := e.uvarint(at)
	return int64(n>>1) ^ -int64(n&1), next
}

// sized reads a size, and gives where that many bytes start and end.
func (e encoding) sized(at int) (start, end int) {
	size, start := e.uvarint(at)
	if start == damaged || size > uint64(len(e)-start) {
		return damaged, damaged
	}
	return start, start + int(size)
}

// timeMax is past the year 9999, and far from overflowing.
const timeMax = 1 << 58

func (e encoding) time(at int, tag uint64) (_ int64, next int) {
	if tag&tagWide == 0 && at <= len(e)-4 {
		return int64(binary.LittleEndian.Uint32(e[at:])) * value.Second, at + 4
	}
	if at <= len(e)-8 && binary.LittleEndian.Uint64(e[at:]) < timeMax {
		return int64(binary.LittleEndian.Uint64(e[at:])), at + 8
	}
	return value.NoTime, damaged
}

// change reads all of a rank but its time.
func (e encoding) change(at int, rank *Rank) (next int) {
	v := &rank.Version
	hasVersion, at := e.uvarint(at)
	v.Hi, v.Lo, v.Valid = 0, 0, hasVersion != 0
	if v.Valid {
		v.Hi, at = e.varint(at)
		v.Lo, at = e.varint(at)
	}
	stream, at := e.uvarint(at)
	offset, at := e.uvarint(at)
	part, at := e.uvarint(at)
	p := &rank.Position
	p.Stream, p.Offset, p.Part = bits.RotateLeft64(stream, -2), offset, bits.RotateLeft64(part, -32)
	return at
}

func (e encoding) value(at int, v *value.Value, head uint64, t *value.Type) (next int) {
	var hi, lo int64
	switch {
	case head&cellValue == 0:
		v.SetNull()
		return at
	case t.Kind == value.String:
		start, end := e.sized(at)
		v.SetText(nil)
		if end != damaged {
			v.Text = e[start:end]
		}
		return end
	case t.Precision > narrowDigitsMax:
		hi, at = e.varint(at)
		lo, at = e.varint(at)
	default:
		lo, at = e.varint(at)
		if t.Kind == value.Decimal {
			hi = lo >> 63
		}
	}
	v.Set(hi, lo, true)
	return at
}
