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
func (r *Row) Fold(encoded []byte) error {
	d := decoder{data: encoded}
	var rank Rank
	for d.at < len(d.data) {
		tag := d.uvarint()
		if tag == publishedTag {
			if version := d.uvarint(); version != rowVersion {
				return fmt.Errorf("a stored row has format version %d, and this build reads version %d; upgrade accrue", version, rowVersion)
			}
			r.foldPublished(&d)
			continue
		}
		if tag>>1 >= uint64(len(r.byID)) || r.byID[tag>>1] < 0 {
			return errDamagedRow
		}
		milestone := r.byID[tag>>1]
		if tag&1 == 0 {
			rank = Rank{Time: d.time()}
			r.mergeFact(milestone, &rank)
			continue
		}
		d.rank(&rank)
		r.mergeFact(milestone, &rank)
		r.foldCells(&d, milestone, &rank)
	}
	if d.damaged {
		return errDamagedRow
	}
	return nil
}

// foldCells reads fewer cells than the milestone has if columns were added after the entry was written.
func (r *Row) foldCells(d *decoder, milestone int, rank *Rank) {
	columns := r.table.Milestones[milestone].Columns
	var own Rank
	var v value.Value
	for i, column := range columns[:d.count(len(columns))] {
		head := d.uvarint()
		if head == cellUnknown {
			continue
		}
		cellRank := rank
		if head&cellOwnRank != 0 {
			d.rank(&own)
			cellRank = &own
		}
		d.value(&v, head, r.table.Columns[column].Type)
		r.mergeCell(milestone, i, cellRank, &v)
	}
}

func (r *Row) foldPublished(d *decoder) {
	r.published, r.writtenAt = true, d.time()
	for _, column := range r.lookups[:d.count(len(r.lookups))] {
		d.value(&r.found[column], d.uvarint(), r.table.Columns[column].Type)
	}
}

// decoder gives zeros from the first fault on, so that its callers check once.
type decoder struct {
	data    []byte
	at      int
	damaged bool
}

func (d *decoder) fail() { d.damaged, d.at = true, len(d.data) }

func (d *decoder) uvarint() uint64 {
	if d.at < len(d.data) && d.data[d.at] < 0x80 {
		d.at++
		return uint64(d.data[d.at-1])
	}
	n, size := binary.Uvarint(d.data[d.at:])
	if size <= 0 {
		d.fail()
		return 0
	}
	d.at += size
	return n
}

func (d *decoder) varint() int64 {
	n := d.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (d *decoder) count(most int) int {
	n := d.uvarint()
	if n > uint64(most) {
		d.fail()
		return 0
	}
	return int(n)
}

func (d *decoder) time() int64 {
	n := d.uvarint()
	if n&1 == 0 {
		return int64(n>>1) * value.Second
	}
	return int64(n >> 1)
}

func (d *decoder) rank(rank *Rank) {
	rank.Time, rank.Version = d.time(), Version{}
	if d.uvarint() != 0 {
		rank.Version = Version{Hi: d.varint(), Lo: d.varint(), Valid: true}
	}
	rank.Position = Position{Stream: bits.RotateLeft64(d.uvarint(), -2), Offset: d.uvarint(), Part: bits.RotateLeft64(d.uvarint(), -32)}
}

func (d *decoder) value(v *value.Value, head uint64, t value.Type) {
	*v = value.Value{Valid: head&cellValue != 0}
	switch {
	case !v.Valid:
	case t.Kind == value.String:
		if size := d.uvarint(); size <= uint64(len(d.data)-d.at) {
			v.Text = d.data[d.at : d.at+int(size)]
			d.at += int(size)
		} else {
			d.fail()
		}
	case t.Precision > narrowDigitsMax:
		v.Hi, v.Lo = d.varint(), d.varint()
	case t.Kind == value.Decimal:
		v.Lo = d.varint()
		v.Hi = v.Lo >> 63
	default:
		v.Lo = d.varint()
	}
}
