package format1

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Cursor steps through a file's rows, holding one page of keys and one of states.
type Cursor struct {
	reader       *Reader
	spans        []span // not yet read
	buffers      *pageBuffers
	rows         int64  // left in the open pages
	keys, states []byte // left in the open pages
	key, state   []byte
	err          error
}

type pageBuffers struct{ keys, states pageBuffer }

var spareBuffers = sync.Pool{New: func() any { return new(pageBuffers) }}

// Next moves to the next row. It reports false at the end, or after an error.
func (c *Cursor) Next() bool {
	for c.rows <= 0 {
		if c.err != nil || len(c.spans) == 0 {
			c.release()
			return false
		}
		c.err = c.open(&c.spans[0])
		c.spans = c.spans[1:]
	}
	c.rows--
	var hasKey, hasState bool
	if c.reader.textKeys {
		c.key, c.keys, hasKey = cutBytes(c.keys)
	} else if len(c.keys) >= 8 {
		c.key, c.keys, hasKey = c.reader.appendIntegerKey(c.key[:0], c.keys), c.keys[8:], true
	}
	c.state, c.states, hasState = cutBytes(c.states)
	if !hasKey || !hasState {
		c.rows, c.err = 0, damaged("a page has fewer rows than its index says")
	}
	return c.err == nil
}

// Key is the row's key in its stored form. It is valid until Next.
func (c *Cursor) Key() []byte { return c.key }

// State is the row's merge state. It is valid until Next.
func (c *Cursor) State() []byte { return c.state }

// Err is the error, if any, that ended the pass.
func (c *Cursor) Err() error { return c.err }

// release ends the use of Key and State.
func (c *Cursor) release() {
	if c.buffers != nil {
		spareBuffers.Put(c.buffers)
		c.buffers, c.key, c.state = nil, nil, nil
	}
}

func (c *Cursor) open(s *span) (err error) {
	if c.buffers == nil {
		c.buffers = spareBuffers.Get().(*pageBuffers)
	}
	if c.keys, err = c.buffers.keys.read(c.reader.file, s.keys); err != nil {
		return err
	}
	if c.states, err = c.buffers.states.read(c.reader.file, s.states); err != nil {
		return err
	}
	c.rows = s.rows
	return nil
}

// cutBytes splits off a PLAIN byte array.
func cutBytes(plain []byte) (b, rest []byte, ok bool) {
	if len(plain) < 4 {
		return nil, nil, false
	}
	n, rest := binary.LittleEndian.Uint32(plain), plain[4:]
	if uint64(n) > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:n:n], rest[n:], true
}

// page says where a page of a required column is.
type page = format.PageLocation

func pagesOf(tail *tail, chunk *format.ColumnChunk) ([]page, error) {
	var index format.OffsetIndex
	if err := tail.decodeIndex(chunk.OffsetIndexOffset, chunk.OffsetIndexLength, &index); err != nil {
		return nil, err
	}
	for _, at := range index.PageLocations {
		if at.Offset < 0 || at.CompressedPageSize <= 0 || at.Offset > tail.indexOffset-int64(at.CompressedPageSize) {
			return nil, damaged("a page lies outside the file")
		}
	}
	return index.PageLocations, nil
}

type pageBuffer struct{ stored, plain []byte }

// read gives a page's PLAIN values, which last until the next read.
func (b *pageBuffer) read(file io.ReaderAt, p page) ([]byte, error) {
	b.stored = slices.Grow(b.stored[:0], int(p.CompressedPageSize))[:p.CompressedPageSize]
	if err := readAt(file, b.stored, p.Offset); err != nil {
		return nil, err
	}
	var header format.PageHeader
	in := compact.NewReaderFromBytes(b.stored)
	if err := thrift.NewDecoder(in).Decode(&header); err != nil {
		return nil, damaged("page at byte %d: %v", p.Offset, err)
	}
	body := b.stored[in.BytesRead():]
	if len(body) != int(header.CompressedPageSize) || crc32.ChecksumIEEE(body) != uint32(header.CRC) {
		return nil, damaged("the page at byte %d fails its checksum", p.Offset)
	}
	var err error
	if b.plain, err = s2.Decode(b.plain[:cap(b.plain)], body); err != nil {
		return nil, damaged("page at byte %d: %v", p.Offset, err)
	}
	return b.plain, nil
}
