package state

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// index finds a key's entries in a buffer. It is built only as far as look-ups make it pay, so a catch-up
// that nobody watches never touches it.
type index struct {
	seed maphash.Seed
	// buckets hold one more than the number of their newest entry.
	buckets []uint32
	// earlier has, for each entry that is indexed, one more than the number of the entry before it in its bucket.
	earlier []uint32
	scanned int // entries that look-ups have gone through since it was last extended
}

// scansPerInsert is about how many entries can be scanned in the time that one is indexed.
const scansPerInsert = 16

func newIndex() index { return index{seed: maphash.MakeSeed()} }

func (x *index) reset() {
	if len(x.earlier) > 0 {
		clear(x.buckets)
	}
	x.earlier, x.scanned = x.earlier[:0], 0
}

func (x *index) hash(key []byte) uint64 { return maphash.Bytes(x.seed, key) }

func (x *index) bucket(word uint64) *uint32 {
	return &x.buckets[maphash.Comparable(x.seed, word)&uint64(len(x.buckets)-1)]
}

func (b *buffer) extendIndex() {
	x := &b.index
	if x.buckets == nil {
		x.buckets = make([]uint32, 1<<bits.Len(uint(b.bytesMax/entryBytes/4)))
	}
	for _, e := range b.entries[len(x.earlier):] {
		newest := x.bucket(e.word)
		x.earlier = append(x.earlier, *newest)
		*newest = uint32(len(x.earlier))
	}
	x.scanned = 0
}

// appendChanges appends a key's events, which together encode their merge.
func (b *buffer) appendChanges(dst, key []byte) []byte {
	x, word := &b.index, b.word(key)
	if x.scanned > scansPerInsert*(len(b.entries)-len(x.earlier)) {
		b.extendIndex()
	}
	take := func(e *item) {
		if isShort(e.at) {
			dst = appendShort(dst, e.at)
		} else if textKey, event := b.read(e.at); !b.textKeys || bytes.Equal(textKey, key) {
			dst = append(dst, event...)
		}
	}
	rest := b.entries[len(x.earlier):]
	x.scanned += len(rest)
	for i := range rest {
		if rest[i].word == word {
			take(&rest[i])
		}
	}
	if len(x.earlier) > 0 {
		for number := *x.bucket(word); number > 0; number = x.earlier[number-1] {
			if e := &b.entries[number-1]; e.word == word {
				take(e)
			}
		}
	}
	return dst
}
