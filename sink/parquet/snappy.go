package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/s2"
)

// Snappy's format is a length and then elements: literal bytes, or a copy of earlier ones.
const (
	nearCopyTag, farCopyTag = 1, 2
	nearOffsetMax           = 1<<11 - 1 // a near copy takes two bytes, and a far one three
	farOffsetMax            = 1<<16 - 1
	copyBytesMin            = 4
	nearCopyBytesMax        = 11
	farCopyBytesMax         = 64

	int96Bytes = 12
)

// int96 is 8 bytes of nanoseconds and 4 of days, the lowest first.
type int96 [int96Bytes]byte

func (t *int96) nanos() uint64 { return binary.LittleEndian.Uint64(t[:]) }
func (t *int96) day() uint32   { return binary.LittleEndian.Uint32(t[8:]) }

// compressor makes Snappy blocks. Each is valid until the next call.
type compressor struct {
	block []byte
	// The number of the last time with the same hash of its day; of that and its highest byte
	// of nanoseconds (18 minutes); and of those and the next byte (4 seconds).
	sameDay     [1 << 8]uint16
	sameMinutes [1 << 10]uint32
	sameSeconds [1 << 13]uint32
	distances   []uint16
}

func (c *compressor) compress(page []byte) []byte {
	c.block = slices.Grow(c.block[:0], s2.MaxEncodedLen(len(page)))
	return s2.EncodeSnappy(c.block[:cap(c.block)], page)
}

// compressTimes is compress for a page that has INT96 values from start on. They are half of a typical file.
// Knowing where they lie, it looks only for earlier values that end alike, which is faster and finds cheaper copies.
func (c *compressor) compressTimes(page []byte, start int) []byte {
	times := unsafe.Slice((*int96)(unsafe.Pointer(unsafe.SliceData(page[start:]))), len(page[start:])/int96Bytes)
	c.block = slices.Grow(c.block[:0], s2.MaxEncodedLen(start)+2*len(page[start:])+32)
	out := c.block[:cap(c.block)]
	// The levels' block has a length of its own, which gives way to the page's.
	levels := s2.EncodeSnappy(out[binary.MaxVarintLen32:], page[:start])
	_, lengthBytes := binary.Uvarint(levels)
	n := binary.PutUvarint(out, uint64(len(page)))
	n += copy(out[n:], levels[lengthBytes:])

	return out[:n+putTimes(out[n:], times, c.findAlike(times))]
}

// findAlike gives, for each time, how many values before it lies one that probably ends alike, or zero.
func (c *compressor) findAlike(times []int96) []uint16 {
	clear(c.sameDay[:])
	clear(c.sameMinutes[:])
	clear(c.sameSeconds[:])
	c.distances = slices.Grow(c.distances[:0], len(times))[:len(times)]
	distances := c.distances[:len(times)]
	for i := range times {
		high := binary.LittleEndian.Uint64(times[i][4:])
		byDay := &c.sameDay[uint8(high>>32)]
		distance := uint32(uint16(i) - *byDay)
		*byDay = uint16(i)
		// A match of the minutes saves one byte more than one of the day, so it must be near to pay.
		if found := swapIn(&c.sameMinutes[high>>8*goldenRatio>>54], high>>8*goldenRatio, i); found <= nearOffsetMax/int96Bytes {
			distance = found
		}
		if found := swapIn(&c.sameSeconds[high*goldenRatio>>51], high*goldenRatio, i); found <= farOffsetMax/int96Bytes {
			distance = found
		}
		distances[i] = uint16(distance)
	}
	return distances
}

// swapIn puts a value's number in a slot, under more bits of its hash. It gives the distance to the value that was
// there, which is great if those bits differ.
func swapIn(slot *uint32, hash uint64, number int) (distance uint32) {
	entry := uint32(hash>>16)&^0xffff | uint32(uint16(number))
	distance, *slot = entry-*slot, entry
	return distance
}

// putTimes writes each time as the bytes in which it differs from its like and a copy of the rest, and returns their size.
func putTimes(out []byte, times []int96, distances []uint16) (n int) {
	// taken is 1 if the last copy took the first byte of this value, which is zero in whole seconds.
	for i, taken := 0, 0; i < len(times); i++ {
		distance := int(distances[i])
		own, like, room := &times[i], &times[i-distance], (*[2 * int96Bytes]byte)(out[n:n+2*int96Bytes])
		nanos := own.nanos() >> (8 * taken & 8)
		binary.LittleEndian.PutUint64(room[1:], nanos)
		if uint(distance-1) >= farOffsetMax/int96Bytes || own.day() != like.day() {
			room[0] = byte(int96Bytes-taken-1) << 2
			binary.LittleEndian.PutUint32(room[9-taken&1:], own.day())
			n, taken = n+1+int96Bytes-taken, 0
			continue
		}
		differing := (bits.Len64(nanos^like.nanos()>>(8*taken&8)) + 7) >> 3
		room[0] = byte(differing-1) << 2
		length, literal := int96Bytes-taken-differing, 1+differing
		if differing == 0 {
			// A whole value repeats, so the next ones may too.
			for literal = 0; length+int96Bytes < farCopyBytesMax && i+1 < len(times) && times[i+1] == times[i+1-distance]; i++ {
				length += int96Bytes
			}
		}
		taken = 0
		if i+1 < len(times) && times[i+1][0] == times[i+1-distance][0] {
			taken = 1
		}
		element, size := copyElement(distance*int96Bytes, length+taken)
		binary.LittleEndian.PutUint32(room[literal&15:], element)
		n += literal + size
	}
	return n
}

// copyElement gives a copy in its low bytes, and their number.
func copyElement(offset, length int) (element uint32, size int) {
	element, size = uint32(offset<<8|(length-1)<<2|farCopyTag), 3
	near := uint32(offset&0xff<<8 | offset>>8<<5 | (length-copyBytesMin)<<2 | nearCopyTag)
	if offset&^nearOffsetMax|(nearCopyBytesMax-length)>>8 == 0 {
		element, size = near, 2
	}
	return element, size
}
