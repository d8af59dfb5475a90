package dimension

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/table/value"
)

// index finds rows by key. It is two runs of bytes, which the garbage collector skips and a file can hold.
//
// A row is its length (4 bytes), a hash of the fields that are not kept (4 bytes), and then its key and each
// field as a counted string; null is the empty string. A slot of the hash table has the top half of the key's hash
// in its high 32 bits, and the row's offset plus one in its low 32. For networks the slots are ranges instead.
type index struct {
	rows, slots store
	rowCount    int
	networks    bool
}

const (
	rowHeaderBytes = 8
	slotBytes      = 8
	// rowsBytesMax bounds what is kept of one snapshot.
	rowsBytesMax = 1 << 30
)

// store is bytes in memory, or else in a file.
type store struct {
	data []byte
	file io.ReaderAt
	size int
}

// at gives bytes that never change. If they cannot be read, it sets failure and gives zeros.
func (s *store) at(offset, length int, failure *error) []byte {
	if s.file == nil {
		return s.data[offset : offset+length]
	}
	return s.readFile(offset, length, failure)
}

func (s *store) readFile(offset, length int, failure *error) []byte {
	data := make([]byte, length)
	if _, err := s.file.ReadAt(data, int64(offset)); err != nil {
		clear(data)
		*failure = err
	}
	return data
}

func (s *store) length() int { return max(len(s.data), s.size) }

func newIndex() *index { return &index{slots: store{data: make([]byte, slotBytes)}} }

func (x *index) memoryBytes() int { return cap(x.rows.data) + cap(x.slots.data) }

// moveToDisk gives an equal index in a temporary file, which goes when the index is collected.
func (x *index) moveToDisk() (*index, error) {
	rows, slots := x.rows.data, x.slots.data
	file, _, err := files.Spool(io.MultiReader(bytes.NewReader(rows), bytes.NewReader(slots)))
	moved := *x
	moved.rows = store{file: file, size: len(rows)}
	moved.slots = store{file: io.NewSectionReader(file, int64(len(rows)), int64(len(slots))), size: len(slots)}
	return &moved, err
}

// find gives a key's fields, or nil.
func (x *index) find(key []byte) (fields []byte, err error) {
	var row []byte
	if x.networks {
		row = x.findAddress(key, &err)
	} else {
		row, _ = x.probe(key, xxhash.Sum64(key), &err)
	}
	if row == nil || err != nil {
		return nil, err
	}
	_, fields = cutCounted(row[rowHeaderBytes:])
	return fields, nil
}

// probe gives a key's row, or else the offset of the free slot where it belongs.
func (x *index) probe(key []byte, hash uint64, failure *error) (row []byte, free int) {
	mask := x.slots.length() - 1
	for at := int(hash>>32) * slotBytes & mask; ; at = (at + slotBytes) & mask {
		slot := binary.LittleEndian.Uint64(x.slots.at(at, slotBytes, failure))
		if slot == 0 {
			return nil, at
		}
		if slot>>32 == hash>>32 {
			if row := x.row(uint32(slot)-1, failure); *failure != nil || bytes.Equal(keyOf(row), key) {
				return row, 0
			}
		}
	}
}

func (x *index) row(offset uint32, failure *error) []byte {
	return x.rows.at(int(offset), int(binary.LittleEndian.Uint32(x.rows.at(int(offset), 4, failure))), failure)
}

// eachRow works on an index in memory.
func (x *index) eachRow(yield func(offset uint32, row []byte) bool) {
	for offset := uint32(0); int(offset) < len(x.rows.data); {
		row := x.row(offset, nil)
		if !yield(offset, row) {
			return
		}
		offset += uint32(len(row))
	}
}

// add copies a row in, unless its key has one already, which it then gives.
func (x *index) add(row []byte) (existing []byte) {
	if 4*(x.rowCount+1) > 3*len(x.slots.data)/slotBytes {
		x.grow()
	}
	var never error
	hash := xxhash.Sum64(keyOf(row))
	existing, free := x.probe(keyOf(row), hash, &never)
	if existing == nil {
		binary.LittleEndian.PutUint64(x.slots.data[free:], hash>>32<<32|uint64(len(x.rows.data)+1))
		x.rows.data = append(x.rows.data, row...)
		x.rowCount++
	}
	return existing
}

func (x *index) grow() {
	old, slots := x.slots.data, make([]byte, 2*len(x.slots.data))
	mask := len(slots) - 1
	for ; len(old) > 0; old = old[slotBytes:] {
		if slot := binary.LittleEndian.Uint64(old); slot != 0 {
			at := int(slot>>32) * slotBytes & mask
			for binary.LittleEndian.Uint64(slots[at:]) != 0 {
				at = (at + slotBytes) & mask
			}
			binary.LittleEndian.PutUint64(slots[at:], slot)
		}
	}
	x.slots.data = slots
}

// differenceFrom keeps the rows that would not give the same fields in other.
func (x *index) differenceFrom(other *index) *index {
	difference := newIndex()
	for _, row := range x.eachRow {
		key, fields := cutCounted(row[rowHeaderBytes:])
		if others, _ := other.find(key); !bytes.Equal(fields, others) {
			difference.add(row)
		}
	}
	return difference
}

// startRow begins a row, to which appendField adds and which finishRow completes.
func startRow(dst, key []byte) []byte {
	return appendCounted(append(dst[:0], make([]byte, rowHeaderBytes)...), key)
}

func finishRow(row []byte, unkeptHash uint32) {
	binary.LittleEndian.PutUint32(row, uint32(len(row)))
	binary.LittleEndian.PutUint32(row[4:], unkeptHash)
}

func keyOf(row []byte) []byte {
	key, _ := cutCounted(row[rowHeaderBytes:])
	return key
}

func appendField(row []byte, kind value.Kind, v *value.Value) []byte {
	if kind == value.String || !v.Valid {
		return appendCounted(row, v.Text)
	}
	var number [2 * binary.MaxVarintLen64]byte
	return appendCounted(row, binary.AppendVarint(binary.AppendVarint(number[:0], v.Lo), v.Hi))
}

// readField decodes one of a row's fields into v, which must be null.
func readField(v *value.Value, fields []byte, field int, kind value.Kind) {
	text, rest := cutCounted(fields)
	for range field {
		text, rest = cutCounted(rest)
	}
	v.Valid = len(text) > 0
	if v.Valid && kind == value.String {
		v.Text = text
	} else if v.Valid {
		var n int
		v.Lo, n = binary.Varint(text)
		v.Hi, _ = binary.Varint(text[n:])
	}
}

func appendCounted(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func cutCounted(data []byte) (text, rest []byte) {
	length, start := uint64(data[0]), 1
	if length >= 0x80 {
		length, start = binary.Uvarint(data)
	}
	end := start + int(length)
	return data[start:end:end], data[end:]
}
