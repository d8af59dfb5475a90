package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// The codecs.
const (
	codecNone = iota
	codecGzip
	codecSnappy
	codecLZ4
	codecZstd
)

const (
	decompressedBytesMax = 128 << 20
	scratchBytesKept     = 8 << 20 // a rare large batch must not hold its memory for good
)

var errTooLarge = fmt.Errorf("the record batch is more than %d MiB once decompressed, the most that accrue takes", decompressedBytesMax>>20)

// decompressor keeps one worker's codecs and buffer between batches.
type decompressor struct {
	scratch []byte
	source  bytes.Reader
	gzip    gzip.Reader
	lz4     *lz4.Reader
	zstd    *zstd.Decoder
}

// records gives the batch's records, which are valid until the next call.
func (d *decompressor) records(b batch) (records []byte, err error) {
	compressed := b[atRecords:]
	d.source.Reset(compressed)
	switch b.codec() {
	case codecNone:
		return compressed, nil
	case codecGzip:
		if err = d.gzip.Reset(&d.source); err == nil {
			records, err = d.readAll(&d.gzip)
		}
	case codecSnappy:
		records, err = d.unsnappy(compressed)
	case codecLZ4:
		if d.lz4 == nil {
			d.lz4 = lz4.NewReader(nil)
		}
		d.lz4.Reset(&d.source)
		records, err = d.readAll(d.lz4)
	case codecZstd:
		records, err = d.unzstd(compressed)
	default:
		err = fmt.Errorf("codec %d is unknown", b.codec())
	}
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	if cap(records) <= scratchBytesKept {
		d.scratch = records
	}
	return records, err
}

func (d *decompressor) readAll(r io.Reader) ([]byte, error) {
	buffer := bytes.NewBuffer(d.scratch[:0])
	if _, err := buffer.ReadFrom(io.LimitReader(r, decompressedBytesMax+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > decompressedBytesMax {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}

// unsnappy reads both a bare block, as librdkafka writes, and the Java client's xerial frames.
func (d *decompressor) unsnappy(compressed []byte) ([]byte, error) {
	for buffer := d.scratch; ; buffer = make([]byte, min(max(4*cap(buffer), 256<<10), decompressedBytesMax)) {
		records, err := xerial.DecodeCapped(buffer, compressed)
		if !errors.Is(err, xerial.ErrDstTooSmall) {
			return records, err
		}
		if cap(buffer) >= decompressedBytesMax {
			return nil, errTooLarge
		}
	}
}

func (d *decompressor) unzstd(compressed []byte) (records []byte, err error) {
	if d.zstd == nil {
		if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(decompressedBytesMax)); err != nil {
			return nil, err
		}
	}
	records, err = d.zstd.DecodeAll(compressed, d.scratch[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errTooLarge
	}
	return records, err
}
