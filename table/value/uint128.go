package value

import "math/bits"

// uint128 is the magnitude of an unscaled decimal.
type uint128 struct{ hi, lo uint64 }

// wordDigits is how many decimal digits always fit in 64 bits.
const wordDigits = 19

var powersOfTen = func() (powers [precisionMax + 1]uint128) {
	powers[0].lo = 1
	for i := range precisionMax {
		powers[i+1] = powers[i].mulAdd(10, 0)
	}
	return powers
}()

// mulAdd returns u*factor + term, which the caller knows to fit.
func (u uint128) mulAdd(factor, term uint64) uint128 {
	hi, lo := bits.Mul64(u.lo, factor)
	lo, carry := bits.Add64(lo, term, 0)
	return uint128{u.hi*factor + hi + carry, lo}
}

func (u uint128) divide(divisor uint64) (quotient uint128, remainder uint64) {
	quotient.hi = u.hi / divisor
	quotient.lo, remainder = bits.Div64(u.hi%divisor, u.lo, divisor)
	return quotient, remainder
}

// fits reports whether u has at most the given number of digits.
func (u uint128) fits(digits int) bool {
	limit := powersOfTen[digits]
	return u.hi < limit.hi || u.hi == limit.hi && u.lo < limit.lo
}

func (u uint128) negated() uint128 {
	lo, borrow := bits.Sub64(0, u.lo, 0)
	return uint128{-u.hi - borrow, lo}
}

// signed returns the halves of a Value.
func (u uint128) signed(negative bool) (hi, lo int64) {
	if negative {
		u = u.negated()
	}
	return int64(u.hi), int64(u.lo)
}

// DecimalFromBytes reads an unscaled decimal as Debezium, Avro and Parquet store it.
// It fails if there are no bytes or the number needs more than 128 bits.
func DecimalFromBytes(bigEndianTwosComplement []byte) (hi, lo int64, ok bool) {
	if len(bigEndianTwosComplement) == 0 {
		return 0, 0, false
	}
	sign := int64(int8(bigEndianTwosComplement[0])) >> 63
	hi, lo = sign, sign
	for _, b := range bigEndianTwosComplement {
		if hi>>55 != sign {
			return 0, 0, false
		}
		hi, lo = hi<<8|int64(uint64(lo)>>56), lo<<8|int64(b)
	}
	return hi, lo, true
}
