package record

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/accrue-stream/accrue/table/value"
)

// IsTime reports whether the field is an Instant, a Wall or a Day.
func (f *Field) IsTime() bool { return f.Kind == Instant || f.Kind == Wall || f.Kind == Day }

// Micros gives a time field in microseconds since 1970.
func (f *Field) Micros() int64 {
	if f.Kind != Day {
		return f.Number
	}
	const daysMax = 1 << 26 // far past any real day, and short of overflow
	return min(max(f.Number, -daysMax), daysMax) * value.Day
}

// AppendTyped spells a number or a time. An Instant is spelled on the wall clock of zone, or as RFC 3339 if that is nil.
func (f *Field) AppendTyped(dst []byte, zone *value.Zone) []byte {
	if f.Kind == Integer {
		return strconv.AppendInt(dst, f.Number, 10)
	}
	if f.Kind == Decimal {
		return appendDecimal(dst, f.Text, f.Number)
	}
	micros, layout := f.Micros(), time.DateTime+".999999"
	switch {
	case f.Kind == Day:
		layout = time.DateOnly
	case f.Kind == Instant && zone == nil:
		layout = time.RFC3339Nano
	case f.Kind == Instant:
		micros = zone.Wall(micros)
	}
	return time.UnixMicro(micros).UTC().AppendFormat(dst, layout)
}

// AppendTimeOfDay spells microseconds since midnight. MySQL's may be negative, or days long.
func AppendTimeOfDay(dst []byte, micros int64) []byte {
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	hours := micros / time.Hour.Microseconds()
	if hours < 10 {
		dst = append(dst, '0')
	}
	return time.UnixMicro(micros).UTC().AppendFormat(strconv.AppendInt(dst, hours, 10), ":04:05.999999")
}

const (
	decimalDigitsMax = 38
	// decimalBytesMax is room for some 900 digits. A longer number is spelled so that it fits no type.
	decimalBytesMax = 400
)

func appendDecimal(dst, unscaled []byte, scale int64) []byte {
	if hi, lo, ok := value.DecimalFromBytes(unscaled); ok && scale >= 0 && scale <= decimalDigitsMax {
		t := value.Type{Kind: value.Decimal, Precision: decimalDigitsMax, Scale: int(scale)}
		return value.Append(dst, t, &value.Value{Hi: hi, Lo: lo, Valid: true}, nil)
	}
	if len(unscaled) == 0 || len(unscaled) > decimalBytesMax {
		return fmt.Appendf(dst, "(a decimal of %d bytes)", len(unscaled))
	}
	return fmt.Appendf(dst, "%de%d", BigInt(unscaled), -scale)
}

// BigInt reads a big-endian two's complement number of any length.
func BigInt(stored []byte) *big.Int {
	n := new(big.Int).SetBytes(stored)
	if len(stored) > 0 && stored[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return n
}

// AppendUUID spells a UUID's bytes in the usual groups of hex digits.
func AppendUUID(dst, stored []byte) []byte {
	for i := range stored {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, stored[i:i+1])
	}
	return dst
}

// AppendFloat spells a float of 32 or 64 bits with the fewest digits that identify it. Above 2^53, where a double
// cannot hold every integer, it writes an exponent, so that it does not pass for an exact id.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	format := byte('f')
	if size := max(f, -f); size != 0 && size < 1e-6 || size > 1<<53 {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, bits)
}
