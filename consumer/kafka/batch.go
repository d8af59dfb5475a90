package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
)

// batch is a whole record batch of message format 2, as it lies in the log.
type batch []byte

// Where the fields of a batch's header start.
const (
	atLength          = 8
	atLeaderEpoch     = 12 // the length counts from here
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21 // the CRC covers from here
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atCount           = 57
	atRecords         = 61
)

// The bits of a batch's attributes.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

const batchMagic = 2

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errCorrupt   = errors.New("the record batch is corrupt")
	errOldFormat = errors.New("the records are in a message format from before Kafka 0.11, which accrue does not read")
)

// cutBatch checks the first batch in data. It gives nil for one that is cut short, as the last of a response may be.
func cutBatch(data []byte) (batch, error) {
	if len(data) <= atMagic {
		return nil, nil
	}
	size := atLeaderEpoch + int64(int32(binary.BigEndian.Uint32(data[atLength:])))
	switch magic := data[atMagic]; {
	case magic < batchMagic:
		return nil, errOldFormat
	case magic > batchMagic || size < atRecords:
		return nil, fmt.Errorf("%w: its header gives format %d and %d bytes", errCorrupt, magic, size)
	case size > int64(len(data)):
		return nil, nil
	}
	b := batch(data[:size])
	if crc32.Checksum(b[atAttributes:], castagnoli) != binary.BigEndian.Uint32(b[atCRC:]) {
		return nil, fmt.Errorf("%w: it fails its CRC", errCorrupt)
	}
	if b.baseOffset() < 0 || b.nextOffset() <= b.baseOffset() || b.count() < 0 {
		return nil, fmt.Errorf("%w: its offsets make no sense", errCorrupt)
	}
	// The CRC leaves out the base offset, and a wrong one would make records be passed over as already read.
	if rest := data[size:]; len(rest) > atMagic && rest[atMagic] == batchMagic && batch(rest).baseOffset() < b.nextOffset() {
		return nil, fmt.Errorf("%w: its offsets overlap those of the next one", errCorrupt)
	}
	return b, nil
}

func (b batch) int32At(at int) int64 { return int64(int32(binary.BigEndian.Uint32(b[at:]))) }
func (b batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b batch) has(bit byte) bool    { return b[atAttributes+1]&bit != 0 }
func (b batch) codec() byte          { return b[atAttributes+1] & codecBits }
func (b batch) baseOffset() int64    { return b.int64At(0) }
func (b batch) producerID() int64    { return b.int64At(atProducerID) }
func (b batch) count() int           { return int(b.int32At(atCount)) }

// nextOffset holds even when compaction has removed the batch's last records, or all of them.
func (b batch) nextOffset() int64 { return b.baseOffset() + b.int32At(atLastOffsetDelta) + 1 }

// firstTimestamp is the first record's, in milliseconds. Compaction may put a later time in the base timestamp's place.
func (b batch) firstTimestamp() int64 {
	if b.has(logAppendTimeBit) {
		return b.int64At(atMaxTimestamp)
	}
	return min(b.int64At(atBaseTimestamp), b.int64At(atMaxTimestamp))
}

// isAbortMarker reports whether the batch ends its producer's transaction by aborting it.
func (b batch) isAbortMarker() bool {
	var marker Record
	if !b.has(controlBit) || b.count() == 0 {
		return false
	}
	_, ok := b.cutRecord(b[atRecords:], &marker)
	return ok && len(marker.Key) >= 4 && binary.BigEndian.Uint16(marker.Key[2:]) == 0
}

// Record is a committed record. Its bytes are valid only during the call that it is passed to.
type Record struct {
	Topic           string
	Partition       int32
	Offset          int64
	TimestampMillis int64  // -1 if it has none
	Key, Value      []byte // nil when null
	headers         []byte // as they lie in the log, with their count
}

// Header gives the value of the last header of a name, or nil.
func (r *Record) Header(name string) (value []byte) {
	count, at := varint(r.headers, 0)
	for ; count > 0 && at < len(r.headers); count-- {
		length, start := varint(r.headers, at)
		key, end := field(r.headers, start, length)
		length, start = varint(r.headers, end)
		var content []byte
		content, at = field(r.headers, start, length)
		if string(key) == name {
			value = content
		}
	}
	return value
}

// cutRecord reads the first of the batch's decompressed records in data.
func (b batch) cutRecord(data []byte, record *Record) (rest []byte, ok bool) {
	length, at := varint(data, 0)
	if length <= 0 || length > int64(len(data)-at) {
		return nil, false
	}
	body, rest := data[:at+int(length)], data[at+int(length):]
	timestampDelta, at := varint(body, at+1) // after the unused attributes
	offsetDelta, at := varint(body, at)
	length, at = varint(body, at)
	record.Key, at = field(body, at, length)
	length, at = varint(body, at)
	record.Value, at = field(body, at, length)
	header := batch((*[atRecords]byte)(b)[:]) // of a known length, which spares each read its check
	if at == malformed || uint64(offsetDelta) > uint64(header.int32At(atLastOffsetDelta)) {
		return nil, false
	}
	record.headers = body[at:]
	record.Offset = header.baseOffset() + offsetDelta
	record.TimestampMillis = header.int64At(atBaseTimestamp) + timestampDelta
	if header.has(logAppendTimeBit) {
		record.TimestampMillis = header.int64At(atMaxTimestamp)
	}
	return rest, true
}

// malformed is the offset that varint and field give from the first fault on, so that their callers check once.
const malformed = math.MaxInt

// varint reads a signed number at an offset, and gives the next offset.
func varint(data []byte, at int) (n int64, next int) {
	// Nearly all have up to four bytes, and are read without a branch on how many.
	if at <= len(data)-4 {
		word := binary.LittleEndian.Uint32(data[at : at+4 : at+4])
		if ends := ^word & 0x80808080; ends != 0 {
			word &= ends ^ (ends - 1)
			word = word&0x7f | word>>1&(0x7f<<7) | word>>2&(0x7f<<14) | word>>3&(0x7f<<21)
			return int64(word>>1) ^ -int64(word&1), at + 1 + bits.TrailingZeros32(ends)>>3
		}
	}
	n, size := binary.Varint(data[min(at, len(data)):])
	if size <= 0 {
		return 0, malformed
	}
	return n, at + size
}

// field gives the bytes of a length at an offset, and the next offset. A negative length is null.
func field(data []byte, at int, length int64) (_ []byte, next int) {
	switch {
	case length < 0:
		return nil, at
	case length > int64(len(data)-at):
		return nil, malformed
	}
	return data[at : at+int(length)], at + int(length)
}
