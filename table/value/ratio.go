package value

import (
	"math"
	"math/bits"
)

// SetRatio makes v numerator/denominator as a number of type t, or null if it doesn't fit.
// Integers truncate toward zero and decimals round half away from zero. The denominator is positive.
func (v *Value) SetRatio(t Type, numerator, denominator int64) {
	v.Set(ratio(t, numerator, denominator))
}

func ratio(t Type, numerator, denominator int64) (hi, lo int64, ok bool) {
	switch t.Kind {
	case Double:
		return 0, int64(math.Float64bits(float64(numerator) / float64(denominator))), true
	case Decimal:
		return decimalRatio(t, numerator, uint64(denominator))
	}
	quotient := numerator / denominator
	if t.Kind == Int && quotient != int64(int32(quotient)) {
		return 0, 0, false
	}
	return 0, quotient, true
}

func decimalRatio(t Type, numerator int64, denominator uint64) (hi, lo int64, ok bool) {
	dividend, places := uint64(max(numerator, -numerator)), t.Scale
	if dividend < 1<<32 && places <= 9 {
		// The usual duration: scaled first, it takes one division.
		dividend, places = dividend*powersOfTen[places].lo, 0
	}
	quotient, remainder := uint128{lo: dividend / denominator}, dividend%denominator
	if !quotient.fits(t.Precision - places) {
		return 0, 0, false
	}
	for ; places > 0; places -= wordDigits {
		power := powersOfTen[min(places, wordDigits)].lo
		high, low := bits.Mul64(remainder, power)
		low, remainder = bits.Div64(high, low, denominator)
		quotient = quotient.mulAdd(power, low)
	}
	if 2*remainder >= denominator {
		quotient = quotient.mulAdd(1, 1)
	}
	if !quotient.fits(t.Precision) {
		return 0, 0, false
	}
	hi, lo = quotient.signed(numerator < 0)
	return hi, lo, true
}
