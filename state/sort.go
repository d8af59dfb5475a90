package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/accrue-stream/accrue/internal/runs"
)

// sorter reads a buffer in order of key. It leaves the buffer as it is, since look-ups still use it.
type sorter struct {
	order, spare []slot
	key, events  []byte
}

// each calls add for every key, in order, with its joined events.
func (s *sorter) each(b *buffer, add func(key, events []byte) error) error {
	s.order = slices.Grow(s.order[:0], b.keys)
	for _, slot := range b.slots {
		if slot.head != 0 {
			s.order = append(s.order, slot)
		}
	}
	if b.textKeys {
		s.sortText(b)
	} else {
		s.sortWords()
	}
	for _, slot := range s.order {
		s.key = binary.BigEndian.AppendUint64(s.key[:0], slot.word)
		key := s.key
		if b.textKeys {
			key = b.sized(slot.key)
		}
		s.events = b.appendEvents(s.events[:0], slot.head)
		if err := add(key, s.events); err != nil {
			return err
		}
	}
	return nil
}

// sortText sorts by the eight bytes after the prefix that all keys share, and then settles the ties.
func (s *sorter) sortText(b *buffer) {
	if len(s.order) == 0 {
		return
	}
	shared := b.sized(s.order[0].key)
	for i := 1; i < len(s.order) && len(shared) > 0; i++ {
		for key := b.sized(s.order[i].key); !bytes.HasPrefix(key, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	for i := range s.order {
		s.order[i].word = runs.Prefix(b.sized(s.order[i].key)[len(shared):])
	}
	s.sortWords()
	for start, end := 0, 0; start < len(s.order); start = end {
		for end < len(s.order) && s.order[end].word == s.order[start].word {
			end++
		}
		slices.SortFunc(s.order[start:end], func(x, y slot) int { return bytes.Compare(b.sized(x.key), b.sized(y.key)) })
	}
}

// sortWords is a radix sort that skips the bits in which no keys differ.
func (s *sorter) sortWords() {
	const digitBits, digits = 11, 1 << 11
	if len(s.order) < digits {
		slices.SortFunc(s.order, func(x, y slot) int { return cmp.Compare(x.word, y.word) })
		return
	}
	var differing uint64
	for _, slot := range s.order {
		differing |= slot.word ^ s.order[0].word
	}
	s.spare = slices.Grow(s.spare[:0], len(s.order))[:len(s.order)]
	for differing != 0 {
		shift := bits.TrailingZeros64(differing)
		differing &^= (digits - 1) << shift
		var next [digits]uint32
		for _, slot := range s.order {
			next[slot.word>>shift%digits]++
		}
		var total uint32
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, slot := range s.order {
			digit := slot.word >> shift % digits
			s.spare[next[digit]] = slot
			next[digit]++
		}
		s.order, s.spare = s.spare, s.order
	}
}
