package state

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheRadixSortIsAStableSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var sorter radixSorter
	for name, draw := range map[string]func() uint64{
		"random":       r.Uint64,
		"equal":        func() uint64 { return 7 },
		"dense":        func() uint64 { return 1<<63 - 500 + r.Uint64N(1000) },
		"skewed":       func() uint64 { return r.Uint64() >> r.IntN(65) },
		"extremes":     func() uint64 { return r.Uint64N(2)*math.MaxUint64 ^ r.Uint64N(3) },
		"far clusters": func() uint64 { return r.Uint64N(3)<<62 | r.Uint64N(3)<<31 | r.Uint64N(50) },
	} {
		for _, n := range []int{0, 1, 2, insertionMax, insertionMax + 1, 1<<digitBitsMax - 1, 1 << digitBitsMax, 10_000} {
			items := make([]item, n)
			for i := range items {
				items[i] = item{draw(), uint64(i)}
			}
			want, inPlace, into := slices.Clone(items), slices.Clone(items), make([]item, n)
			slices.SortStableFunc(want, func(a, b item) int { return cmp.Compare(a.word, b.word) })
			sorter.sortInto(into, items)
			if !slices.Equal(items, inPlace) {
				t.Errorf("%d %s words: sortInto changed its input", n, name)
			}
			sorter.sort(inPlace)
			if !slices.Equal(into, want) || !slices.Equal(inPlace, want) {
				t.Errorf("%d %s words are out of order", n, name)
			}
		}
	}
}
