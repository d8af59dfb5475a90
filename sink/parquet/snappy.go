package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"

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

type int96 [int96Bytes]byte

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
	times := page[start:]
	c.block = slices.Grow(c.block[:0], s2.MaxEncodedLen(start)+2*len(times)+32)
	out := c.block[:cap(c.block)]
	// The levels' block has a length of its own, which gives way to the page's.
	levels := s2.EncodeSnappy(out[binary.MaxVarintLen32:], page[:start])
	_, lengthBytes := binary.Uvarint(levels)
	n := binary.PutUvarint(out, uint64(len(page)))
	n += copy(out[n:], levels[lengthBytes:])

	return out[:n+putTimes(out[n:], times, c.findAlike(times))]
}

// findAlike gives, for each time, how many values before it lies one that probably ends alike, or zero.
func (c *compressor) findAlike(times []byte) []uint16 {
	clear(c.sameDay[:])
	clear(c.sameMinutes[:])
	clear(c.sameSeconds[:])
	c.distances = slices.Grow(c.distances[:0], len(times)/int96Bytes)[:len(times)/int96Bytes]
	distances := c.distances
	for i := range distances {
		// An INT96 is 8 bytes of nanoseconds and 4 of days, the lowest first. high is all but the first 4.
		high := binary.LittleEndian.Uint64((*int96)(times[i*int96Bytes:])[4:])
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
func putTimes(out, times []byte, distances []uint16) (n int) {
	// taken is 1 if the last copy took the first byte of this value, which is zero in whole seconds.
	for i, taken := 0, 0; i < len(distances); i++ {
		at, offset := i*int96Bytes, int(distances[i])*int96Bytes
		own, like := (*int96)(times[at:]), (*int96)(times[at-offset:])
		room := (*[2 * int96Bytes]byte)(out[n:])
		if uint(offset-1) >= farOffsetMax || [4]byte(own[8:]) != [4]byte(like[8:]) {
			room[0] = byte(int96Bytes-taken-1) << 2
			n, taken = n+1+copy(room[1:], own[taken:]), 0
			continue
		}
		nanos := binary.LittleEndian.Uint64(own[:])
		from := max(taken, (bits.Len64(nanos^binary.LittleEndian.Uint64(like[:]))+7)>>3)
		end, literal := at+int96Bytes, 0
		if from > taken {
			room[0] = byte(from-taken-1) << 2
			binary.LittleEndian.PutUint64(room[1:], nanos>>(8*taken&8))
			literal = 1 + from - taken
		} else {
			// A whole value repeats, so the next ones may too.
			for end+int96Bytes-at < farCopyBytesMax && end < len(times) && int96(times[end:]) == int96(times[end-offset:]) {
				i, end = i+1, end+int96Bytes
			}
		}
		taken = 0
		if end < len(times) && times[end] == times[end-offset] {
			taken = 1
		}
		element, size := copyElement(offset, end+taken-at-from)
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
