package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/accrue-stream/accrue/table/value"
)

var errDamagedRow = errors.New("a stored row is damaged, or belongs to another table")

// Fold merges an encoded event or row, or several joined, into r.
func (r *Row) Fold(encoded []byte) error { return r.fold(encoded, allMilestones, true) }

const allMilestones = ^uint64(0)

// fold may pass over the milestones whose bits are not in wanted.
func (r *Row) fold(encoded []byte, wanted uint64, withValues bool) error {
	d := decoder{data: encoded}
	var rank, timeOnly Rank
	for d.at < len(d.data) {
		tag := d.uvarint()
		at, id := d.time(tag), tag>>tagBits
		switch {
		case id == 0:
			if version := d.uvarint(); version != rowVersion && !d.damaged {
				return fmt.Errorf("a stored row has format version %d, and this build reads version %d; upgrade accrue", version, rowVersion)
			}
			r.published, r.writtenAt = true, at
			r.foldLookups(&d)
		case id >= uint64(len(r.byID)) || r.byID[id] < 0 || tag&tagDetailed != 0 && !r.facts[r.byID[id]].detailed:
			return errDamagedRow
		case tag&tagDetailed == 0 && wanted>>r.byID[id]&1 == 0:
		case tag&tagDetailed == 0:
			timeOnly.Time = at
			r.mergeFact(r.byID[id], &timeOnly)
		default:
			d.rank(&rank, at)
			best, end := r.mergeFact(r.byID[id], &rank), d.end()
			if withValues {
				r.foldCells(&d, end, r.byID[id], &rank, best)
			}
			d.at = max(d.at, end)
		}
	}
	if d.damaged {
		return errDamagedRow
	}
	return nil
}

// foldCells keeps each value from the better of two events that have one.
// An entry has fewer cells than its milestone if columns were added after it was written.
func (r *Row) foldCells(d *decoder, end, milestone int, entryRank *Rank, entryIsBest bool) {
	f := &r.facts[milestone]
	for i := 0; i < len(f.cells) && d.at < end; i++ {
		c, head := &f.cells[i], d.uvarint()
		if head == cellUnknown {
			continue
		}
		rank, best := entryRank, entryIsBest
		if head&cellOwnRank != 0 {
			rank = &r.cellRank
			d.rank(rank, d.time(head))
			best = *rank == f.rank
		}
		if !c.Known {
			d.value(&c.Value, head, &c.typ)
			r.changed = true
		} else {
			var v value.Value
			if d.value(&v, head, &c.typ); !r.beats(milestone, c, rank, &v) {
				continue
			}
			r.changed = r.changed || !v.Equal(&c.Value)
			c.Value.SetTo(&v)
		}
		if c.Known, c.ownRank = true, !best; !best {
			c.rank = *rank
		}
	}
	d.expect(end)
}

func (r *Row) foldLookups(d *decoder) {
	end := d.end()
	for i := 0; i < len(r.lookups) && d.at < end; i++ {
		column := r.lookups[i]
		d.value(&r.found[column], d.uvarint(), &r.table.Columns[column].Type)
	}
	d.expect(end)
}

// decoder gives zeros from the first fault on, so that its callers check once.
type decoder struct {
	data    []byte
	at      int
	damaged bool
}

func (d *decoder) fail() { d.damaged, d.at = true, len(d.data) }

func (d *decoder) uvarint() (n uint64) {
	for shift, i := uint(0), d.at; i < len(d.data) && shift < 64; shift, i = shift+7, i+1 {
		c := d.data[i]
		if n |= uint64(c&0x7f) << shift; c < 0x80 {
			d.at = i + 1
			return n
		}
	}
	d.fail()
	return 0
}

func (d *decoder) varint() int64 {
	n := d.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// end reads a size, and gives where that many bytes end.
func (d *decoder) end() int {
	size := d.uvarint()
	if size > uint64(len(d.data)-d.at) {
		d.fail()
		return d.at
	}
	return d.at + int(size)
}

func (d *decoder) expect(end int) {
	if d.at != end {
		d.fail()
	}
}

// timeMax is past the year 9999, and far from overflowing.
const timeMax = 1 << 58

func (d *decoder) time(tag uint64) int64 {
	switch rest := d.data[d.at:]; {
	case tag&tagWide == 0 && len(rest) >= 4:
		d.at += 4
		return int64(binary.LittleEndian.Uint32(rest)) * value.Second
	case len(rest) >= 8 && binary.LittleEndian.Uint64(rest) < timeMax:
		d.at += 8
		return int64(binary.LittleEndian.Uint64(rest))
	}
	d.fail()
	return value.NoTime
}

func (d *decoder) rank(rank *Rank, at int64) {
	rank.Time, rank.Version = at, Version{}
	if d.uvarint() != 0 {
		rank.Version = Version{Hi: d.varint(), Lo: d.varint(), Valid: true}
	}
	p := &rank.Position
	p.Stream, p.Offset, p.Part = bits.RotateLeft64(d.uvarint(), -2), d.uvarint(), bits.RotateLeft64(d.uvarint(), -32)
}

func (d *decoder) value(v *value.Value, head uint64, t *value.Type) {
	switch {
	case head&cellValue == 0:
		v.SetNull()
	case t.Kind == value.String:
		end := d.end()
		v.SetText(d.data[d.at:end])
		d.at = end
	case t.Precision > narrowDigitsMax:
		v.Set(d.varint(), d.varint(), true)
	default:
		if v.Set(0, d.varint(), true); t.Kind == value.Decimal {
			v.Hi = v.Lo >> 63
		}
	}
}
