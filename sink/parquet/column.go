package parquet

import (
	"bytes"
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/table/value"
)

// unixJulianDay is 1970-01-01 as INT96 counts days.
const unixJulianDay = 2_440_588

var allPresent = bytes.Repeat([]byte{1}, pageRowsMax)

// column is one column of the file being written.
type column struct {
	// The open page.
	source  int     // index in the table's columns
	narrow  bool    // a value is its Lo alone, and waits in numbers until the page ends
	numbers []int64 // encoding these a page at a time is faster than a value at a time
	present []byte  // a definition level for each row
	nulls   int
	values  []byte // PLAIN, of a column that is not narrow
	bounds  bounds

	encoding encoding
	optional bool
	width    int // of a decimal, in bytes
	schema   format.SchemaElement
	chunk    chunk
	file     fileStats
	// dictionary is nil unless the column suits one.
	dictionary *dictionary
}

// addNarrow adds a row's values to some narrow columns. It is apart so that its loop has no calls.
//
//go:noinline
func addNarrow(columns []*column, values []value.Value, row int) {
	for _, c := range columns {
		if v := &values[c.source]; v.Valid {
			c.numbers[row-c.nulls] = v.Lo
		} else {
			c.addNull(row)
		}
	}
}

func (c *column) addNull(row int) {
	c.present[row] = 0
	c.nulls++
}

// addWide adds text, or a decimal of more than 64 bits.
func (c *column) addWide(v *value.Value) {
	if c.encoding == asText {
		c.values = appendText(c.values, v.Text)
		return
	}
	c.values = binary.BigEndian.AppendUint64(appendLowBytes(c.values, v.Hi, c.width-8), uint64(v.Lo))
	c.bounds.addWideDecimal(c.values[len(c.values)-c.width:])
}

// appendValues appends the open page's values, says how they are encoded, and finds their bounds.
// indexes is scratch space, with an element for each value.
func (c *column) appendValues(page []byte, indexes []uint16, zone *value.Zone) ([]byte, format.Encoding) {
	d := c.dictionary
	if d != nil && d.values+len(indexes) == 0 {
		d.closed = true // an empty dictionary cannot serve a page of nulls, and readers expect none to follow a PLAIN page
	}
	open := d != nil && !d.closed
	if !c.narrow {
		if open && d.takeTexts(indexes, c.values, &c.bounds) {
			return appendIndexes(page, indexes, d.indexBits()), dictionaryEncoded
		}
		for rest := c.values; c.encoding == asText && len(rest) > 0; rest = rest[4+len(firstText(rest)):] {
			c.bounds.addText(firstText(rest))
		}
		return append(page, c.values...), format.Plain
	}
	numbers := c.numbers[:len(indexes)]
	if c.encoding == asInt96Local || c.encoding == asInt64Local {
		for i, instant := range numbers {
			numbers[i] = zone.Wall(instant)
		}
	}
	c.boundNumbers(numbers)
	if open && d.takeIntegers(indexes, numbers) {
		return appendIndexes(page, indexes, d.indexBits()), dictionaryEncoded
	}
	return c.appendNumbers(page, numbers), format.Plain
}

// appendNumbers appends a narrow column's values as PLAIN.
func (c *column) appendNumbers(plain []byte, numbers []int64) []byte {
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
		start := len(plain)
		plain = append(plain, make([]byte, (len(numbers)+7)/8)...)
		for i, n := range numbers {
			plain[start+i/8] |= byte(n) << (i % 8)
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
	return plain
}

func (c *column) boundNumbers(numbers []int64) {
	switch {
	case c.encoding == asDouble:
		for _, bits := range numbers {
			c.bounds.addDouble(bits)
		}
	case len(numbers) > 0 && c.schema.Type.V != format.Int96:
		least, greatest := numbers[0], numbers[0]
		for _, n := range numbers {
			least, greatest = min(least, n), max(greatest, n)
		}
		c.bounds.addInteger(least)
		c.bounds.addInteger(greatest)
	}
}

func (c *column) resetPage() {
	if c.nulls > 0 {
		copy(c.present, allPresent)
	}
	c.values, c.nulls = c.values[:0], 0
	c.bounds.reset()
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
