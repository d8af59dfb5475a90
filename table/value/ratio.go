package value

import (
	"math"
	"math/bits"
)

// Ratio returns numerator/denominator as a number of type t, or null if it doesn't fit.
// Integers truncate toward zero and decimals round half away from zero. The denominator is positive.
func Ratio(t Type, numerator, denominator int64) Value {
	switch t.Kind {
	case Double:
		return double(float64(numerator) / float64(denominator))
	case Decimal:
		return decimalRatio(t, numerator, uint64(denominator))
	}
	quotient := numerator / denominator
	if t.Kind == Int && quotient != int64(int32(quotient)) {
		return Value{}
	}
	return Value{Lo: quotient, Valid: true}
}

func double(f float64) Value { return Value{Lo: int64(math.Float64bits(f)), Valid: true} }

func decimalRatio(t Type, numerator int64, denominator uint64) Value {
	dividend, places := uint64(max(numerator, -numerator)), t.Scale
	if dividend < 1<<32 && places <= 9 {
		// The usual duration: scaled first, it takes one division.
		dividend, places = dividend*powersOfTen[places].lo, 0
	}
	quotient, remainder := uint128{lo: dividend / denominator}, dividend%denominator
	if !quotient.fits(t.Precision - places) {
		return Value{}
	}
	for ; places > 0; places -= wordDigits {
		power := powersOfTen[min(places, wordDigits)].lo
		hi, lo := bits.Mul64(remainder, power)
		lo, remainder = bits.Div64(hi, lo, denominator)
		quotient = quotient.mulAdd(power, lo)
	}
	if 2*remainder >= denominator {
		quotient = quotient.mulAdd(1, 1)
	}
	if !quotient.fits(t.Precision) {
		return Value{}
	}
	return quotient.decimal(numerator < 0)
}
