package rowfile

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/table/value"
)

// unixJulianDay is 1970-01-01 as INT96 counts days.
const unixJulianDay = 2_440_588

// column is one column of the file being written.
type column struct {
	// The open page.
	source  int     // index in the table's columns
	narrow  bool    // a value is its Lo alone, and waits in numbers until the page ends
	numbers []int64 // encoding these a page at a time is faster than a value at a time
	present []byte  // a definition level for each row
	nulls   int
	values  []byte // PLAIN
	bounds  bounds

	encoding encoding
	optional bool
	width    int // of a decimal, in bytes
	schema   format.SchemaElement
	chunk    chunk
}

// addWide adds text, or a decimal of more than 64 bits.
func (c *column) addWide(v *value.Value) {
	if c.encoding == asText {
		c.values = appendBytes(c.values, v.Text)
		c.bounds.addText(v.Text)
		return
	}
	c.values = binary.BigEndian.AppendUint64(appendLowBytes(c.values, v.Hi, c.width-8), uint64(v.Lo))
	c.bounds.addWideDecimal(c.values[len(c.values)-c.width:])
}

// encodeNumbers gives a narrow column's page its values and bounds.
func (c *column) encodeNumbers(rows int, zone *value.Zone) {
	numbers, plain := c.numbers[:rows-c.nulls], c.values
	if c.encoding == asInt96Local || c.encoding == asInt64Local {
		for i, instant := range numbers {
			numbers[i] = zone.Wall(instant)
		}
	}
	switch c.encoding {
	case asInt64, asInt64Local, asDouble:
		for _, n := range numbers {
			plain = binary.LittleEndian.AppendUint64(plain, uint64(n))
		}
	case asInt32:
		for _, n := range numbers {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(n))
		}
	case asBit:
		plain = append(plain, make([]byte, (len(numbers)+7)/8)...)
		for i, n := range numbers {
			plain[i/8] |= byte(n) << (i % 8)
		}
	case asDecimal:
		for _, n := range numbers {
			plain = appendLowBytes(plain, n, c.width)
		}
	case asInt96Instant, asInt96Local:
		for _, n := range numbers {
			plain = appendInt96(plain, n)
		}
	}
	c.values = plain

	switch {
	case c.encoding == asDouble:
		for _, bits := range numbers {
			c.bounds.addDouble(bits)
		}
	case len(numbers) > 0 && c.schema.Type.V != format.Int96:
		c.bounds.addInteger(slices.Min(numbers))
		c.bounds.addInteger(slices.Max(numbers))
	}
}

func (c *column) resetPage() {
	if c.nulls > 0 {
		copy(c.present, allPresent)
	}
	c.values, c.nulls = c.values[:0], 0
	c.bounds.reset()
}

func appendBytes(dst, b []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(b))), b...)
}

// appendLowBytes appends the low bytes of a number, the highest first.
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
