package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Masks that repeat a byte through a word, to test eight bytes at once.
const (
	wordBytes = 8
	eachByte  = 0x0101010101010101
	highBits  = 0x80 * eachByte
)

// word reads eight bytes that the caller knows to be there.
func word(data []byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[wordBytes]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), i))[:])
}

// skipPlain stops at a quote, a backslash or a control character, or else within a word of the end.
func skipPlain(data []byte, i int) int {
	for ; i+wordBytes <= len(data); i += wordBytes {
		// Each subtraction borrows into the high bit of the bytes that it seeks.
		// Flipping bit 1 makes the quote the first character after the control characters.
		w := word(data, i)
		if w = ((w ^ 2*eachByte - 0x21*eachByte) | (w ^ '\\'*eachByte - eachByte)) &^ w & highBits; w != 0 {
			return i + bits.TrailingZeros64(w)>>3
		}
	}
	return i
}

// skipWordsOfDigits stops at anything but a digit, or else within a word of the end.
func skipWordsOfDigits(data []byte, i int) int {
	for ; i+wordBytes <= len(data); i += wordBytes {
		w := word(data, i) ^ '0'*eachByte
		if w = (w + (0x80-10)*eachByte | w) & highBits; w != 0 {
			return i + bits.TrailingZeros64(w)>>3
		}
	}
	return i
}

// lead is all that stands between one member's value and the next: `{"id":` or `, "name": `.
// It is compared as three words, which overlap if it is short and leave gaps if it is long.
type lead struct {
	text   string
	words  [3]uint64
	mask   uint64 // of the bytes in a word that are the lead's
	middle int    // the offset of the second word
	last   int    // and of the third
	needed int    // bytes of data, to hold the words and the start of a value
}

func newLead(text string) lead {
	padded := append([]byte(text), make([]byte, wordBytes)...)
	last := max(len(text)-wordBytes, 0)
	return lead{
		text: text, middle: last / 2, last: last, needed: max(len(text)+1, wordBytes),
		words: [3]uint64{word(padded, 0), word(padded, last/2), word(padded, last)},
		mask:  1<<(8*len(text)) - 1,
	}
}
