// Package runs packs entries that are sorted by key into blocks, keeps them on disk, and merges them.
// Packing is what lets millions of small changes pass through a file at a few nanoseconds each.
package runs

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Cursor gives entries in ascending order of key. Each is valid until the next call.
type Cursor interface {
	Next() (key, value []byte, ok bool)
	// Close gives the error that ended the entries early, if any.
	Close() error
}

// Span is the keys from From up to but not including To. A nil end is open.
type Span struct{ From, To []byte }

// Packer cuts sorted entries into blocks.
type Packer struct {
	BlockBytes int
	// Emit takes a block and its last key, and keeps neither.
	Emit                     func(lastKey, block []byte) error
	block                    []byte
	lastKeyStart, lastKeyEnd int
}

// Add appends an entry, whose key is above all earlier ones.
func (p *Packer) Add(key, value []byte) error {
	b := binary.AppendUvarint(binary.AppendUvarint(p.block, uint64(len(key))), uint64(len(value)))
	p.lastKeyStart, p.lastKeyEnd = len(b), len(b)+len(key)
	if len(key) == 8 { // as a number is; this spares a call
		b = binary.LittleEndian.AppendUint64(b, binary.LittleEndian.Uint64(key))
	} else {
		b = append(b, key...)
	}
	p.block = append(b, value...)
	if len(p.block) < p.BlockBytes {
		return nil
	}
	return p.Flush()
}

// Flush emits the block that is being filled.
func (p *Packer) Flush() error {
	block := p.block
	if len(block) == 0 {
		return nil
	}
	p.block = block[:0]
	return p.Emit(block[p.lastKeyStart:p.lastKeyEnd], block)
}

// Blocks gives a run's blocks in order, then nil. Each is valid until the next call.
type Blocks interface {
	Next() ([]byte, error)
	Close() error
}

// Unpack gives the entries of some blocks that lie in a span.
func Unpack(blocks Blocks, span Span) Cursor { return &unpacker{blocks: blocks, span: span} }

// UnpackBlock gives the entries of one block.
func UnpackBlock(block []byte) Cursor { return Unpack(&runBlocks{tail: block}, Span{}) }

type unpacker struct {
	blocks Blocks
	span   Span
	rest   []byte
	err    error
}

var errDamagedBlock = errors.New("a block of sorted changes is damaged")

func (u *unpacker) Next() (key, value []byte, ok bool) {
	for {
		if len(u.rest) == 0 {
			u.rest, u.err = u.blocks.Next()
			if len(u.rest) == 0 {
				return nil, nil, false
			}
		}
		keySize, valueSize, start := cutSizes(u.rest)
		entry := u.rest[start:]
		if left := uint64(len(entry)); start == 0 || keySize > left || valueSize > left-keySize {
			u.err = errDamagedBlock
			return nil, nil, false
		}
		key, value, u.rest = entry[:keySize], entry[keySize:keySize+valueSize], entry[keySize+valueSize:]
		if u.span.From != nil {
			if bytes.Compare(key, u.span.From) < 0 {
				continue
			}
			u.span.From = nil
		}
		return key, value, u.span.To == nil || Compare(key, u.span.To) < 0
	}
}

// cutSizes reads the two sizes that start an entry, and gives how many bytes they take, or zero.
func cutSizes(entry []byte) (key, value uint64, end int) {
	if len(entry) > 2 && entry[0] < 0x80 && entry[1]&entry[2] < 0x80 {
		if entry[1] < 0x80 {
			return uint64(entry[0]), uint64(entry[1]), 2
		}
		return uint64(entry[0]), uint64(entry[1]&0x7f) | uint64(entry[2])<<7, 3
	}
	key, n := binary.Uvarint(entry)
	value, m := binary.Uvarint(entry[max(n, 0):])
	if n <= 0 || m <= 0 {
		return 0, 0, 0
	}
	return key, value, n + m
}

func (u *unpacker) Close() error { return errors.Join(u.err, u.blocks.Close()) }

// Prefix gives a number that sorts as the key's first eight bytes do.
func Prefix(key []byte) uint64 {
	if len(key) >= 8 {
		return binary.BigEndian.Uint64(key)
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:])
}

// Compare orders keys as bytes.Compare does, and faster when they differ early.
func Compare(a, b []byte) int {
	if len(a) >= 8 && len(b) >= 8 {
		switch x, y := binary.BigEndian.Uint64(a), binary.BigEndian.Uint64(b); {
		case x < y:
			return -1
		case x > y:
			return 1
		case len(a) == 8 && len(b) == 8:
			return 0
		}
	}
	return bytes.Compare(a, b)
}
