package workload

import "math/bits"

// dice is a SplitMix64 generator. One is started afresh from the seed, an order and a purpose
// whenever it is needed, so that nothing has to be remembered about an order.
type dice uint64

// The purposes. A stage is added to the last two.
const (
	forArrival uint64 = iota
	forKey
	forOrder
	forFate
	forDetails = forFate + uint64(finish) + 1
)

func (s *Stream) dice(order int64, purpose uint64) dice {
	return dice(mix(mix(mix(s.options.Seed)+purpose) + uint64(order)))
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d *dice) roll() uint64 {
	*d += 0x9e3779b97f4a7c15
	return mix(uint64(*d))
}

// below returns a number in [0, n), or 0 if n is 0.
func (d *dice) below(n int64) int64 {
	scaled, _ := bits.Mul64(d.roll(), uint64(n))
	return int64(scaled)
}

// skewed is below with small numbers the likeliest, as best sellers and big cities are.
func (d *dice) skewed(n int64) int64 { return d.below(d.below(n) + 1) }

func (d *dice) within(s span) int64 { return s.least + d.below(s.most-s.least) }

func (d *dice) chance(per10k int64) bool { return d.below(10_000) < per10k }

func (d *dice) oneOf(choices ...string) string { return choices[d.skewed(int64(len(choices)))] }
