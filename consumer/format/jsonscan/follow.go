package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

const wordBytes, eachByte = 8, 0x0101010101010101

// These repeat a byte through a word, to test eight bytes at once. As constants, each use would cost an instruction and a register.
var (
	ones, twos, highBits      uint64 = eachByte, 2 * eachByte, 0x80 * eachByte
	pastControls, backslashes uint64 = 0x21 * eachByte, '\\' * eachByte
	zeroDigits, pastNine      uint64 = '0' * eachByte, (0x80 - 10) * eachByte
)

// word reads eight bytes that the caller knows to be there.
func word(data *byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[wordBytes]byte)(unsafe.Add(unsafe.Pointer(data), i))[:])
}

func byteAt(data *byte, i int) byte { return *(*byte)(unsafe.Add(unsafe.Pointer(data), i)) }

// notPlain has its lowest bit in a word's first quote, backslash or control character.
func notPlain(w uint64) uint64 {
	// Each subtraction borrows into the high bit of the bytes that it seeks.
	// Flipping bit 1 makes the quote the first character after the control characters.
	return ((w ^ twos - pastControls) | (w ^ backslashes - ones)) &^ w & highBits
}

// notDigits has its lowest bit in a word's first byte that is not a digit.
func notDigits(w uint64) uint64 {
	w ^= zeroDigits
	return (w + pastNine | w) & highBits
}

// lead is all that stands between one value and the next, other than objects: `{"id":` or `}, "payment": {"method": `.
type lead struct {
	text string
	// It is compared as its first word, the one at the offset last, and any between them.
	firstWord, lastWord uint64
	mask                uint64 // of the bytes in a word that are the lead's
	last                int
	needed              int // bytes that must be left for follow to take it
}

func newLead(text string) lead {
	padded := append([]byte(text), make([]byte, wordBytes)...)
	last := max(len(text)-wordBytes, 0)
	return lead{text, word(&padded[0], 0), word(&padded[0], last), 1<<(8*len(text)) - 1, last, len(text)}
}

// follow reads on from the end of m's value, for as long as the same members come as last time and have plain values.
// It stops at the end of the returned member's value or, with isUnread, at its start.
//
// This is the hot loop. It makes no calls, so that what it uses stays in registers. It may look at the bytes
// between the text's length and its capacity, but takes no value that reaches there.
//
//go:noinline
func (m *member) follow(r *record.Record, text []byte, i int) (_ *member, at int, isUnread bool) {
	const null, yes, no = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24, 't' | 'r'<<8 | 'u'<<16 | 'e'<<24, 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
	data, last := unsafe.SliceData(text), min(len(text), cap(text)-wordBytes)
	for {
		next := m.next
		if next == nil || next.needed >= last-i ||
			((word(data, i)^next.firstWord)|(word(data, i+next.last)^next.lastWord))&next.mask != 0 {
			return m, i, false
		}
		for at := wordBytes; at < next.last; at += wordBytes {
			if word(data, i+at) != word(unsafe.StringData(next.text), at) {
				return m, i, false
			}
		}
		m = next
		start := i + len(next.text)
		switch first := byteAt(data, start); {
		case first == '"':
			for i = start + 1; i <= last; i += wordBytes {
				if marks := notPlain(word(data, i)); marks != 0 {
					i += bits.TrailingZeros64(marks) >> 3
					break
				}
			}
			if i >= len(text) || byteAt(data, i) != '"' {
				return m, start, true
			}
			i++
		case first-'1' < 9 || first == '0' && byteAt(data, start+1)-'0' > 9:
			for i = start + 1; i <= last; i += wordBytes {
				if marks := notDigits(word(data, i)); marks != 0 {
					i += bits.TrailingZeros64(marks) >> 3
					break
				}
			}
			if i < last && byteAt(data, i) == '.' {
				if marks := notDigits(word(data, i+1)); byte(marks) == 0 && marks != 0 {
					i += 1 + bits.TrailingZeros64(marks)>>3
				}
			}
			if i >= len(text) || byteAt(data, i) != ',' && byteAt(data, i) != '}' {
				return m, start, true
			}
		case start+len("false") > len(text):
			return m, start, true
		case uint32(word(data, start)) == null || uint32(word(data, start)) == yes:
			i = start + len("null")
		case word(data, start)<<24 == no<<24:
			i = start + len("false")
		default:
			return m, start, true
		}
		switch {
		case len(m.targets) == 0:
		case len(m.targets) > 1:
			return m, start, true
		case byteAt(data, start) == '"':
			r.SetOne(m.targets[0], record.Text, text[start+1:i-1], Quoted)
		default:
			r.SetOne(m.targets[0], kindOf(byteAt(data, start)), text[start:i], 0)
		}
	}
}
