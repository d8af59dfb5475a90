package format1

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// After its pages, a file ends with
//
//	page indexes | seal | footer | footer's length | magic
//
// Parquet has no checksum for indexes and footer, so the seal holds the indexes' length and a CRC-32 of both.
// Other readers go by offsets, and never see it.
const (
	magic     = "PAR1"
	sealBytes = 8
	endBytes  = 4 + 4
)

var compact = &thrift.CompactProtocol{}

// ErrDamaged is wrapped by every error that comes from a file's content, and not from reading it.
var ErrDamaged = errors.New("the Parquet file is damaged, or accrue did not write it")

func damaged(why string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(why, args...))
}

func sealOf(indexes, footer []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(indexes), crc32.IEEETable, footer)
}

// tail is the checked end of a file.
type tail struct {
	footer      format.FileMetaData
	indexes     []byte
	indexOffset int64 // where the pages stop
}

// readTail decodes nothing before the seal has matched, since Thrift allocates whatever a damaged length asks for.
func readTail(r io.ReaderAt, size int64) (*tail, error) {
	t := &tail{indexOffset: size}
	before := func(n int64) ([]byte, error) {
		t.indexOffset -= n
		if t.indexOffset < int64(len(magic)) {
			return nil, damaged("its %d bytes are too few for its footer", size)
		}
		b := make([]byte, n)
		return b, readAt(r, b, t.indexOffset)
	}
	end, err := before(endBytes)
	if err != nil {
		return nil, err
	}
	if string(end[4:]) != magic {
		return nil, damaged("it does not end in %s", magic)
	}
	sealed, err := before(sealBytes + int64(binary.LittleEndian.Uint32(end)))
	if err != nil {
		return nil, err
	}
	if t.indexes, err = before(int64(binary.LittleEndian.Uint32(sealed))); err != nil {
		return nil, err
	}
	if sealOf(t.indexes, sealed[sealBytes:]) != binary.LittleEndian.Uint32(sealed[4:]) {
		return nil, damaged("the footer fails its checksum")
	}
	if err := thrift.Unmarshal(compact, sealed[sealBytes:], &t.footer); err != nil {
		return nil, damaged("footer: %v", err)
	}
	return t, nil
}

func (t *tail) decodeIndex(offset int64, length int32, index any) error {
	start := offset - t.indexOffset
	if start < 0 || length < 0 || start > int64(len(t.indexes))-int64(length) {
		return damaged("a page index is missing")
	}
	if err := thrift.Unmarshal(compact, t.indexes[start:][:length], index); err != nil {
		return damaged("page index at byte %d: %v", offset, err)
	}
	return nil
}

func readAt(r io.ReaderAt, b []byte, offset int64) error {
	if len(b) == 0 {
		return nil
	}
	n, err := r.ReadAt(b, offset)
	switch {
	case n == len(b): // a full read may come with io.EOF
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends before byte %d", offset+int64(len(b)))
	}
	return fmt.Errorf("reading Parquet at byte %d: %w", offset, err)
}
