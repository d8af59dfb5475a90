package state

import (
	"encoding/binary"
	"slices"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/pages"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// buffer gathers events in memory that holds no pointers. Taking one in is an append or two: nothing is decoded or
// searched. Sorting brings a key's events together when the buffer drains, and an index does when look-ups need it.
type buffer struct {
	// An entry's word is a numeric key, or a text key's hash. Its at is an offset in the log or, as most events are
	// only a time, a short event itself with its length in the top byte. Those are sorted without a visit to the log.
	entries []item
	log     []byte // each other event, after its key if that is text; each after its length
	rejects [][]byte
	// rejectBytes counts against the buffer's size, so that a flood of bad records is bounded too.
	rejectBytes int

	bytesMax int
	textKeys bool
	index    index
}

const (
	entryBytes    = 16
	shortBytesMax = 7
	shortBits     = 8 * shortBytesMax
)

// smallEntries is the size up to which a buffer grows in steps. One that passes it is likely to fill.
const smallEntries = 1 << 14

func newBuffer(t *table.Table, bytesMax int) *buffer {
	return &buffer{bytesMax: bytesMax, textKeys: t.Columns[t.Key].Type.Kind == value.String, index: newIndex()}
}

func (b *buffer) reset() {
	b.entries, b.log, b.rejects, b.rejectBytes = b.entries[:0], b.log[:0], nil, 0
	b.index.reset()
}

func (b *buffer) bytes() int { return len(b.log) + len(b.entries)*entryBytes + b.rejectBytes }

func (b *buffer) empty() bool { return len(b.entries) == 0 && len(b.rejects) == 0 }

func (b *buffer) word(key []byte) uint64 {
	if b.textKeys {
		return b.index.hash(key)
	}
	return runs.Prefix(key)
}

func (b *buffer) add(updates *intake.Updates) {
	if most := b.bytesMax / entryBytes; len(b.entries) > smallEntries && cap(b.entries) < most {
		b.entries = append(pages.Large[item](most)[:0], b.entries...)
		b.log = append(pages.Large[byte](b.bytesMax)[:0], b.log...)
	}
	if b.textKeys {
		for key, event := range updates.All() {
			b.entries = append(b.entries, item{b.index.hash(key), uint64(len(b.log))})
			b.log = appendSized(appendSized(b.log, key), event)
		}
		return
	}
	next := len(b.entries)
	b.entries = slices.Grow(b.entries, updates.Len())[:next+updates.Len()]
	entries := b.entries
	for key, event := range updates.All() {
		at := uint64(len(b.log))
		if uint(len(event)-1) < shortBytesMax && cap(event) >= 8 { // 1 to 7 bytes, which one load can read
			at = binary.LittleEndian.Uint64(event[:8])%(1<<shortBits) | uint64(len(event))<<shortBits
		} else {
			b.log = appendSized(b.log, event)
		}
		entries[next] = item{binary.BigEndian.Uint64(key), at}
		next++
	}
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// cutSized undoes appendSized.
func cutSized(data []byte) (sized, rest []byte) {
	size, n := uint64(data[0]), 1
	if size >= 0x80 {
		size, n = binary.Uvarint(data)
	}
	return data[n : n+int(size)], data[n+int(size):]
}

// appendShort appends the event that an entry holds itself.
func appendShort(dst []byte, at uint64) []byte {
	return binary.LittleEndian.AppendUint64(dst, at)[:len(dst)+int(at>>shortBits)]
}

func isShort(at uint64) bool { return at>>shortBits != 0 }

// read gives an event from the log, and its key if that is text.
func (b *buffer) read(at uint64) (textKey, event []byte) {
	rest := b.log[at:]
	if b.textKeys {
		textKey, rest = cutSized(rest)
	}
	event, _ = cutSized(rest)
	return textKey, event
}

// keyFrom gives an entry's text key without its first bytes.
func (b *buffer) keyFrom(at uint64, skipped int) []byte {
	key, _ := cutSized(b.log[at:])
	return key[min(skipped, len(key)):]
}
