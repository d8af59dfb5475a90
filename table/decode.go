package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/accrue-stream/accrue/table/value"
)

var errDamagedRow = errors.New("a stored row is damaged, or belongs to another table")

// Fold merges an encoded event or row, or several joined, into r.
func (r *Row) Fold(encoded []byte) error { return r.fold(encoded, allMilestones, true) }

const allMilestones = ^uint64(0)

// fold may pass over the milestones whose bits are not in wanted.
func (r *Row) fold(data encoding, wanted uint64, withValues bool) error {
	var rank Rank
	at := 0
	for at < len(data) {
		var tag uint64
		var time int64
		tag, at = data.uvarint(at)
		time, at = data.time(at, tag)
		id, milestone := tag>>tagBits, -1
		if id < uint64(len(r.byID)) {
			milestone = r.byID[id]
		}
		switch bit := uint64(1) << (milestone & 63); {
		case id == 0:
			var version uint64
			if version, at = data.uvarint(at); version != rowVersion && at != damaged {
				return fmt.Errorf("a stored row has format version %d, and this build reads version %d; upgrade accrue", version, rowVersion)
			}
			r.published, r.writtenAt = true, time
			at = r.foldLookups(data, at)
		case milestone < 0 || tag&tagDetailed != 0 && r.detailed&bit == 0:
			return errDamagedRow
		case tag&tagDetailed != 0:
			rank.Time = time
			start, end := data.sized(data.change(at, &rank))
			best := r.mergeFact(milestone, &rank)
			if at = end; withValues && r.foldCells(data, start, end, milestone, &rank, best) != end {
				return errDamagedRow
			}
		case wanted&bit == 0:
		case (r.known|r.detailed)&bit == 0: // the usual entry: a time, with nothing to compare it with
			r.known, r.times[milestone], r.changed = r.known|bit, time, true
		default:
			r.mergeFact(milestone, &Rank{Time: time})
		}
	}
	if at == damaged {
		return errDamagedRow
	}
	return nil
}

// foldCells keeps each value from the better of two events that have one.
// An entry has fewer cells than its milestone if columns were added after it was written.
func (r *Row) foldCells(data encoding, at, end, milestone int, entryRank *Rank, entryIsBest bool) (next int) {
	f := &r.facts[milestone]
	for i := 0; i < len(f.cells) && at < end; i++ {
		var head uint64
		if head, at = data.uvarint(at); head == cellUnknown {
			continue
		}
		c, rank, best := &f.cells[i], entryRank, entryIsBest
		if head&cellOwnRank != 0 {
			rank = &r.cellRank
			rank.Time, at = data.time(at, head)
			at = data.change(at, rank)
			best = *rank == f.rank
		}
		if !c.Known {
			at = data.value(at, &c.Value, head, &c.typ)
			r.changed = true
		} else {
			var v value.Value
			if at = data.value(at, &v, head, &c.typ); !r.beats(milestone, c, rank, &v) {
				continue
			}
			r.changed = r.changed || !v.Equal(&c.Value)
			c.Value.SetTo(&v)
		}
		if c.Known, c.ownRank = true, !best; !best {
			c.rank = *rank
		}
	}
	return at
}

func (r *Row) foldLookups(data encoding, at int) (next int) {
	at, end := data.sized(at)
	for i := 0; i < len(r.lookups) && at < end; i++ {
		column := r.lookups[i]
		head, start := data.uvarint(at)
		at = data.value(start, &r.found[column], head, &r.table.Columns[column].Type)
	}
	if at != end {
		return damaged
	}
	return at
}

// encoding is the bytes of a row. Each method reads at an offset and gives the next, which so stays in a register.
// From the first fault on they give zeros and the offset damaged, so that their callers check once.
type encoding []byte

const damaged = math.MaxInt

func (e encoding) uvarint(at int) (n uint64, next int) {
	for shift := uint(0); uint(at) < uint(len(e)) && shift < 64; shift, at = shift+7, at+1 {
		c := e[at]
		if n |= uint64(c&0x7f) << shift; c < 0x80 {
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
	if v.Hi, v.Lo, v.Valid = 0, 0, hasVersion != 0; v.Valid {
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
		if v.SetText(nil); end != damaged {
			v.Text = e[start:end]
		}
		return end
	case t.Precision > narrowDigitsMax:
		hi, at = e.varint(at)
		lo, at = e.varint(at)
	default:
		if lo, at = e.varint(at); t.Kind == value.Decimal {
			hi = lo >> 63
		}
	}
	v.Set(hi, lo, true)
	return at
}
