package state

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/accrue-stream/accrue/internal/pages"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// sorter reads a buffer in order of key. It leaves the buffer as it is, since look-ups still use it.
type sorter struct {
	order     []item
	radix     radixSorter
	condenser *table.Condenser
	isVoided  func(key []byte) bool
	events    []byte
	touched   byte // keeps the compiler from removing the loads in touch
}

// condensePastBytes keeps a busy key small: more events than this are condensed.
const condensePastBytes = 512

// stride is how many events are touched in a loop of their own before they are used, so that their cache misses overlap.
const stride = 128

const usualEventBytes = 40

// each calls add for every key, in order, with its joined events.
func (s *sorter) each(b *buffer, add func(key, events []byte) error) error {
	s.sort(b)
	var number [8]byte
	order, events := s.order, s.events
	sortedTo := 0 // ties before here are sorted by their whole keys
keys:
	for i := 0; i < len(order); {
		first, word := i, order[i].word
		var key []byte
		for events = events[:0]; i < len(order) && order[i].word == word; i++ {
			if i%stride == 0 {
				s.touch(b, order[i:min(i+stride, len(order))])
			}
			if isShort(order[i].at) {
				events = appendShort(events, order[i].at)
				continue
			}
			textKey, event := b.read(order[i].at)
			if b.textKeys && i > first && !bytes.Equal(textKey, key) {
				if first >= sortedTo {
					i, sortedTo = first, first+sortTies(b, order[first:])
					continue keys
				}
				break
			}
			key, events = textKey, append(events, event...)
		}
		if !b.textKeys {
			key = binary.BigEndian.AppendUint64(number[:0], word)
		}
		joined := events
		if len(events) > condensePastBytes && i > first+1 && (s.isVoided == nil || !s.isVoided(key)) {
			var err error
			if joined, err = s.condenser.Append(events[len(events):], events); err != nil {
				return err
			}
		}
		if err := add(key, joined); err != nil {
			return err
		}
	}
	s.events = events
	return nil
}

func (s *sorter) release() { s.order, s.radix = nil, radixSorter{} }

func (s *sorter) touch(b *buffer, ahead []item) {
	if len(b.log) == 0 {
		return
	}
	var touched byte
	last := uint64(len(b.log) - 1)
	for _, e := range ahead {
		// A short event lies past the log's end. Another of the usual size often ends on the next line of the cache.
		touched += b.log[min(e.at, last)] + b.log[min(e.at+usualEventBytes, last)]
	}
	s.touched = touched
}

func (s *sorter) sort(b *buffer) {
	n := len(b.entries)
	if cap(s.order) < n {
		s.order = pages.Large[item](n + n/4)
	}
	s.order = s.order[:n]
	if b.textKeys {
		copy(s.order, b.entries)
		s.sortText(b, s.order, 0)
	} else {
		s.radix.sortInto(s.order, b.entries)
	}
}

// longTies is the length from which a run of ties is sorted by its next eight bytes at once.
const longTies = 512

// sortText sorts keys that agree in their first bytes by the next eight in which they differ, and then each long
// run of ties in the same way. Short runs are mostly one key, and are left for each to sort if they are not.
func (s *sorter) sortText(b *buffer, order []item, agreed int) {
	agreed += sharedBytes(b, order, agreed)
	longest := 0
	for i := range order {
		key := b.keyFrom(order[i].at, agreed)
		order[i].word, longest = runs.Prefix(key), max(longest, len(key))
	}
	s.radix.sort(order)
	for start := 0; start < len(order) && longest > 8; {
		ties := firstTies(order[start:])
		if len(ties) >= longTies {
			s.sortText(b, ties, agreed+8)
		}
		start += len(ties)
	}
}

// sharedBytes counts the bytes after the first ones that all the keys have in common.
func sharedBytes(b *buffer, order []item, agreed int) int {
	var shared []byte
	for i, e := range order {
		key := b.keyFrom(e.at, agreed)
		if i == 0 {
			shared = key
		}
		for !bytes.HasPrefix(key, shared) {
			shared = shared[:len(shared)-1]
		}
		if len(shared) == 0 {
			break
		}
	}
	return len(shared)
}

// firstTies gives the entries at the start that have one word.
func firstTies(order []item) []item {
	end := 1
	for end < len(order) && order[end].word == order[0].word {
		end++
	}
	return order[:end]
}

// sortTies sorts the first ties by their whole keys, and counts them.
func sortTies(b *buffer, order []item) int {
	ties := firstTies(order)
	slices.SortFunc(ties, func(x, y item) int { return bytes.Compare(b.keyFrom(x.at, 0), b.keyFrom(y.at, 0)) })
	return len(ties)
}
