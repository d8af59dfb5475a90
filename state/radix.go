package state

import "math/bits"

// item is something to sort: a number that orders it, and where the rest of it is.
type item struct{ word, at uint64 }

// radixSorter sorts items by their words, and keeps the order of ties. It spreads them over buckets by their highest
// bits first, so that only one pass is over more memory than the processor's cache.
type radixSorter struct{ scratch []item }

const (
	digitBitsMax = 11
	// insertionMax is the length up to which comparing is quicker than counting.
	insertionMax = 32
)

func (r *radixSorter) sort(items []item) {
	if len(items) > insertionMax {
		r.scratch = append(r.scratch[:0], items...)
		r.sortInto(items, r.scratch)
		return
	}
	for i := 1; i < len(items); i++ {
		next, at := items[i], i
		for ; at > 0 && items[at-1].word > next.word; at-- {
			items[at] = items[at-1]
		}
		items[at] = next
	}
}

// sortInto only reads from, which may be the scratch space: it is done with it before it sorts a bucket.
func (r *radixSorter) sortInto(to, from []item) {
	least, greatest := ^uint64(0), uint64(0)
	for i := range from {
		least, greatest = min(least, from[i].word), max(greatest, from[i].word)
	}
	if least >= greatest {
		copy(to, from)
		return
	}
	const digits = 1 << digitBitsMax
	shift := max(bits.Len64(greatest-least)-min(bits.Len(uint(len(from))), digitBitsMax), 0) & 63
	var next [digits]uint32
	for i := range from {
		next[(from[i].word-least)>>shift%digits]++
	}
	ends, total := next[:(greatest-least)>>shift+1], uint32(0)
	for digit, count := range ends {
		next[digit], total = total, total+count
	}
	for _, it := range from {
		digit := (it.word - least) >> shift % digits
		to[next[digit]] = it
		next[digit]++
	}
	if shift == 0 {
		return
	}
	start := uint32(0)
	for _, end := range ends {
		if end > start+1 {
			r.sort(to[start:end])
		}
		start = end
	}
}
