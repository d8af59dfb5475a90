package value

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// Append prints a value's canonical text, which Reader.Parse reads back. Timestamps are
// wall-clock times in z, which other types don't use. Null prints nothing.
func Append(dst []byte, t Type, v *Value, z *Zone) []byte {
	if !v.Valid {
		return dst
	}
	switch t.Kind {
	case String:
		return append(dst, v.Text...)
	case Boolean:
		return strconv.AppendBool(dst, v.Lo != 0)
	case Double:
		return appendDouble(dst, math.Float64frombits(uint64(v.Lo)))
	case Decimal:
		return appendDecimal(dst, v, t.Scale)
	case Timestamp:
		return appendTimestamp(dst, z.Wall(v.Lo))
	case Date:
		return appendDate(dst, v.Lo)
	default:
		return strconv.AppendInt(dst, v.Lo, 10)
	}
}

// appendDouble uses an exponent only where JSON encoders do.
func appendDouble(dst []byte, f float64) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

func appendDecimal(dst []byte, v *Value, scale int) []byte {
	u := uint128{uint64(v.Hi), uint64(v.Lo)}
	if v.Hi < 0 {
		dst, u = append(dst, '-'), u.negated()
	}
	if u.hi == 0 {
		dst = appendPadded(dst, u.lo, scale+1)
	} else {
		high, low := u.divide(powersOfTen[wordDigits].lo)
		dst = appendPadded(appendPadded(dst, high.lo, scale+1-wordDigits), low, wordDigits)
	}
	if scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

func appendDate(dst []byte, day int64) []byte {
	year, month, dayOfMonth := Civil(day)
	dst = appendPadded(dst, uint64(year), 4)
	return appendPair(appendPair(dst, '-', int64(month)), '-', int64(dayOfMonth))
}

func appendTimestamp(dst []byte, wall int64) []byte {
	day, clock := splitDay(wall)
	dst = appendPair(appendDate(dst, day), ' ', clock/hour)
	dst = appendPair(appendPair(dst, ':', clock/minute%60), ':', clock/Second%60)
	if clock%Second == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), uint64(clock%Second), 6), "0")
}

func appendPair(dst []byte, separator byte, n int64) []byte {
	return append(dst, separator, '0'+byte(n)/10, '0'+byte(n)%10)
}

// appendPadded prints n with zeros in front, up to width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for ; width > 1 && (uint128{lo: n}).fits(width-1); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}
