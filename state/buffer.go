package state

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// buffer gathers events by key, in memory that holds no pointers. An event is appended to a log and linked
// to its key's last one, so that taking it in touches one slot and decodes nothing.
type buffer struct {
	slots   []slot // open addressing; a power of two
	keys    int
	log     []byte
	rejects [][]byte // as JSON
	// rejectBytes counts against the buffer's size, so that a flood of bad records is bounded too.
	rejectBytes int

	textKeys   bool
	seed       maphash.Seed
	multiplier uint64
	row        *table.Row
	words      []uint64
	touched    uint32
	joined     []byte
}

type slot struct {
	word uint64 // a numeric key itself, or a text key's hash
	head uint32 // where the newest link starts in the log; zero in a free slot
	key  uint32 // where a text key starts in the log
}

// A link is the previous link's place (4 bytes), the chain's length (1 byte), and a length and an event.
const linkHeadBytes = 5

// chainMax bounds what a look-up of a busy key reads: a longer chain is folded into one link.
const chainMax = 32

// slotBytes is what a key costs in slots, with the free ones beside it.
const slotBytes = 32

func newBuffer(t *table.Table) *buffer {
	return &buffer{
		slots: make([]slot, 1<<10), log: make([]byte, 1), row: t.NewRow(),
		textKeys: t.Columns[t.Key].Type.Kind == value.String, seed: maphash.MakeSeed(), multiplier: rand.Uint64() | 1,
	}
}

func (b *buffer) reset() {
	clear(b.slots)
	b.keys, b.log, b.rejects, b.rejectBytes = 0, b.log[:1], nil, 0
}

func (b *buffer) bytes() int { return len(b.log) + b.keys*slotBytes + b.rejectBytes }

func (b *buffer) empty() bool { return b.keys == 0 && len(b.rejects) == 0 }

func (b *buffer) word(key []byte) uint64 {
	if b.textKeys {
		return maphash.Bytes(b.seed, key)
	}
	return binary.BigEndian.Uint64(key)
}

func (b *buffer) home(word uint64) int {
	hi, lo := bits.Mul64(word, b.multiplier)
	return int((hi ^ lo) * 0x9e3779b97f4a7c15 >> (64 - bits.TrailingZeros(uint(len(b.slots)))))
}

// find gives the key's slot, or the free one where it belongs.
func (b *buffer) find(word uint64, key []byte) *slot {
	for i := b.home(word); ; i = (i + 1) & (len(b.slots) - 1) {
		s := &b.slots[i]
		if s.head == 0 || s.word == word && (!b.textKeys || bytes.Equal(b.sized(s.key), key)) {
			return s
		}
	}
}

// sized gives the bytes that follow their length at a place in the log.
func (b *buffer) sized(at uint32) []byte {
	size, n := binary.Uvarint(b.log[at:])
	return b.log[int(at)+n:][:size]
}

func (b *buffer) add(updates *table.Updates) error {
	for (b.keys+updates.Len())*8 > len(b.slots)*5 {
		b.grow()
	}
	const stride = 256
	for start := 0; start < updates.Len(); start += stride {
		b.words = b.words[:0]
		for i := start; i < min(start+stride, updates.Len()); i++ {
			key, _ := updates.At(i)
			b.words = append(b.words, b.word(key))
		}
		// Reading the slots in a loop of their own lets their cache misses overlap.
		var touched uint32
		for _, word := range b.words {
			touched += b.slots[b.home(word)].head
		}
		b.touched = touched
		for i, word := range b.words {
			key, event := updates.At(start + i)
			if err := b.link(b.find(word, key), word, key, event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *buffer) link(s *slot, word uint64, key, event []byte) error {
	previous, length := s.head, byte(1)
	if previous == 0 {
		b.keys++
		s.word = word
		if b.textKeys {
			s.key = uint32(len(b.log))
			b.log = append(binary.AppendUvarint(b.log, uint64(len(key))), key...)
		}
	} else if length = b.log[previous+4] + 1; length > chainMax {
		b.joined = append(b.appendEvents(b.joined[:0], previous), event...)
		b.row.Reset()
		if err := b.row.Fold(b.joined); err != nil {
			return err
		}
		previous, length, event = 0, 1, b.row.Append(b.joined[len(b.joined):])
	}
	s.head = uint32(len(b.log))
	log := append(binary.LittleEndian.AppendUint32(b.log, previous), length)
	b.log = append(binary.AppendUvarint(log, uint64(len(event))), event...)
	return nil
}

func (b *buffer) grow() {
	old := b.slots
	b.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s.head != 0 {
			i := b.home(s.word)
			for b.slots[i].head != 0 {
				i = (i + 1) & (len(b.slots) - 1)
			}
			b.slots[i] = s
		}
	}
}

// appendEvents appends the events of a chain, which together encode their merge.
func (b *buffer) appendEvents(dst []byte, head uint32) []byte {
	for ; head != 0; head = binary.LittleEndian.Uint32(b.log[head:]) {
		dst = append(dst, b.sized(head+linkHeadBytes)...)
	}
	return dst
}

func (b *buffer) appendChanges(dst, key []byte) []byte {
	return b.appendEvents(dst, b.find(b.word(key), key).head)
}
