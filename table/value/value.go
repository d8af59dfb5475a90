// Package value reads, holds and prints the values of a table: exact numbers, text and times.
// Nothing here depends on the host's time zone, and reading a well-formed value allocates nothing.
package value

import "bytes"

// Kind is a column's type without its parameters.
type Kind uint8

// The kinds of value.
const (
	Bigint Kind = iota + 1
	Int
	Double
	Boolean
	String
	Decimal
	Timestamp
	Date
)

// Type is a column's type. Precision and Scale are zero for all but Decimal.
type Type struct {
	Kind             Kind
	Precision, Scale int
}

// Value is one value, whose Type is known from its column. The zero Value is null.
type Value struct {
	// Lo is an integer, a double's bits, 0 or 1, an instant in microseconds since 1970,
	// a day number since 1970, or the low half of an unscaled decimal.
	Lo int64
	// Hi is the high half of an unscaled decimal, in two's complement, and zero for other kinds.
	Hi int64
	// Text is a string. It borrows the memory that it was read from.
	Text  []byte
	Valid bool
}

// Equal reports whether two values of one type are the same.
func (v *Value) Equal(other *Value) bool {
	return v.Valid == other.Valid && v.Lo == other.Lo && v.Hi == other.Hi && bytes.Equal(v.Text, other.Text)
}

// Instants and wall-clock times are counted in microseconds.
const (
	Second int64 = 1_000_000
	Day          = 86_400 * Second
	// NoTime stands for a missing time. Every real one is on 1970-01-02 UTC or later.
	NoTime int64 = 0
)

// The setters write field by field. Assigning a whole Value that was just built stalls the processor.

// Set makes v a value that is not text, or null if it is not valid.
func (v *Value) Set(hi, lo int64, valid bool) { v.Lo, v.Hi, v.Text, v.Valid = lo, hi, nil, valid }

// SetNull makes v null.
func (v *Value) SetNull() { v.Set(0, 0, false) }

// SetText makes v a string.
func (v *Value) SetText(text []byte) { v.Lo, v.Hi, v.Text, v.Valid = 0, 0, text, true }

// SetTo makes v the same as from.
func (v *Value) SetTo(from *Value) {
	v.Lo, v.Hi, v.Text, v.Valid = from.Lo, from.Hi, from.Text, from.Valid
}
