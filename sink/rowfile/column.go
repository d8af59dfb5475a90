package rowfile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/table/value"
)

// unixJulianDay is 1970-01-01 as INT96 counts days.
const unixJulianDay = 2_440_588

// column is one column of the file being written.
type column struct {
	// The open page.
	encoding encoding
	optional bool
	source   int    // index in the table's columns
	width    int    // of a decimal, in bytes
	values   []byte // PLAIN
	present  []byte // a definition level for each row, if optional
	nulls    int
	bounds   bounds

	schema format.SchemaElement
	codec  format.CompressionCodec
	chunk  chunk
}

// add puts a value in the open page, as its row'th.
func (c *column) add(v *value.Value, row int, zone *value.Zone) {
	if !v.Valid {
		c.present[row] = 0
		c.nulls++
		return
	}
	switch c.encoding {
	case asInt64:
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v.Lo))
		c.bounds.addInteger(v.Lo)
	case asInt32:
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(v.Lo))
		c.bounds.addInteger(v.Lo)
	case asDouble:
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v.Lo))
		c.bounds.addDouble(v.Lo)
	case asBit:
		bit := (row - c.nulls) % 8
		if bit == 0 {
			c.values = append(c.values, 0)
		}
		c.values[len(c.values)-1] |= byte(v.Lo) << bit
		c.bounds.addInteger(v.Lo)
	case asText:
		c.values = appendBytes(c.values, v.Text)
		c.bounds.addText(v.Text)
	case asDecimal:
		c.values = appendDecimal(c.values, v.Hi, v.Lo, c.width)
		if c.width <= 8 {
			c.bounds.addInteger(v.Lo)
		} else {
			c.bounds.addWideDecimal(c.values[len(c.values)-c.width:])
		}
	case asInt96Instant:
		c.values = appendInt96(c.values, v.Lo)
	case asInt96Local:
		c.values = appendInt96(c.values, zone.Wall(v.Lo))
	case asInt64Local:
		wall := zone.Wall(v.Lo)
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(wall))
		c.bounds.addInteger(wall)
	}
}

func (c *column) resetPage() {
	if c.nulls > 0 {
		c.present = append(c.present[:0], allPresent...)
	}
	c.values, c.nulls = c.values[:0], 0
	c.bounds.reset()
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(b))), b...)
}

// appendDecimal appends the low width bytes of a 128-bit number, the highest first.
func appendDecimal(dst []byte, hi, lo int64, width int) []byte {
	if width > 8 {
		dst = appendLowBytes(dst, hi, width-8)
		width = 8
	}
	return appendLowBytes(dst, lo, width)
}

func appendLowBytes(dst []byte, n int64, width int) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)<<((64-8*width)&63))[:len(dst)+width]
}

// appendInt96 appends the nanosecond of the day, then the Julian day.
func appendInt96(dst []byte, micros int64) []byte {
	const day = uint64(value.Day)
	julian := uint64(micros + unixJulianDay*value.Day)
	dst = binary.LittleEndian.AppendUint64(dst, julian%day*1000)
	return binary.LittleEndian.AppendUint32(dst, uint32(julian/day))
}
