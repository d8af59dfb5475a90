package files

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/anchore/go-lzo"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// plainPages gives the pages of one column chunk uncompressed, in the forms that the library decodes.
// The library lacks two codecs and cannot be given others, and takes a column's codec from its first row group.
type plainPages struct {
	*pageBuffers
	column     *parquet.Column
	codec      format.CompressionCodec
	valuesLeft int64
	fileSize   int64
	from       *bufio.Reader
	headers    *thrift.Decoder
	offset     int64     // the bytes that ReadAt has returned
	unread     [2][]byte // what is left of the current page's header and body
}

// pageBuffers are shared by a file's columns, since the library takes a page whole before it asks for another.
type pageBuffers struct{ stored, plain []byte }

func (p *plainPages) start(file io.ReaderAt, size int64, chunk *columnChunk) {
	section := io.NewSectionReader(file, chunk.start(), size-chunk.start())
	if p.from == nil {
		p.from = bufio.NewReaderSize(section, 32<<10)
	}
	p.from.Reset(section)
	p.headers = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(p.from))
	p.codec, p.valuesLeft, p.fileSize, p.offset, p.unread = chunk.Codec, chunk.Values, size, 0, [2][]byte{}
}

// ReadAt serves reads that come in order, and ends each at the end of a page or of its header.
func (p *plainPages) ReadAt(into []byte, offset int64) (int, error) {
	if offset != p.offset {
		return 0, errors.New("its dictionary is missing") // the library seeks back only for that
	}
	for len(p.unread[0]) == 0 {
		if len(p.unread[1]) > 0 {
			p.unread = [2][]byte{p.unread[1]}
		} else if err := p.nextPage(); err != nil {
			return 0, err
		}
	}
	n := copy(into, p.unread[0])
	p.unread[0], p.offset = p.unread[0][n:], p.offset+int64(n)
	return n, nil
}

func (p *plainPages) nextPage() error {
	if p.valuesLeft <= 0 {
		return io.EOF
	}
	header, err := p.readStored()
	if err != nil || header.Type == format.IndexPage {
		return err
	}
	codec, levels := p.codec, 0
	if header.Type == format.DataPageV2 {
		v2 := &header.DataPageHeaderV2.V
		p.valuesLeft -= int64(v2.NumValues)
		levels = int(v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength)
		if v2.NumNulls == v2.NumValues { // writers then store no values, not even an empty stream of their encoding or codec
			v2.Encoding, p.stored = format.Plain, p.stored[:levels]
		}
		if compressed, said := v2.IsCompressed.Get(); said && !compressed {
			codec = format.Uncompressed
		}
		v2.Statistics = format.Statistics{}
	}
	page := p.stored
	if codec != format.Uncompressed && len(page) > levels {
		p.plain = slices.Grow(p.plain[:0], int(header.UncompressedPageSize))[:header.UncompressedPageSize]
		copy(p.plain, page[:levels])
		if err := decompress(codec, p.plain[levels:], page[levels:]); err != nil {
			return fmt.Errorf("cannot decompress a page as %s: %w", codec, err)
		}
		page = p.plain
	}
	if header.Type == format.DataPage {
		v1 := &header.DataPageHeader.V
		p.valuesLeft -= int64(v1.NumValues)
		page, v1.Statistics = p.withLevelLengths(page, v1), format.Statistics{}
	}
	header.CRC, header.CompressedPageSize, header.UncompressedPageSize = 0, int32(len(page)), int32(len(page))
	p.unread[1] = page
	p.unread[0], err = thrift.Marshal(new(thrift.CompactProtocol), header)
	return err
}

// pageBytesMax is far past what any writer makes. It keeps a damaged size from taking all memory.
const pageBytesMax = 1 << 30

func (p *plainPages) readStored() (*format.PageHeader, error) {
	var header format.PageHeader
	if err := p.headers.Decode(&header); err != nil {
		return nil, fmt.Errorf("a page's header is damaged (%v)", err) //nolint:errorlint // its io.EOF must not pass for the column's end
	}
	size := int(header.CompressedPageSize)
	if size < 0 || int64(size) > p.fileSize || uint32(header.UncompressedPageSize) > pageBytesMax {
		return nil, fmt.Errorf("a page is damaged, or over %d MiB", pageBytesMax>>20)
	}
	p.stored = slices.Grow(p.stored[:0], size)[:size]
	if _, err := io.ReadFull(p.from, p.stored); err != nil {
		return nil, fmt.Errorf("a page is cut off (%v)", err) //nolint:errorlint // as above
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(p.stored) {
		return nil, errors.New("a page fails its checksum")
	}
	return &header, nil
}

// withLevelLengths puts their lengths before levels in the old BIT_PACKED encoding, which has none. The library expects them.
func (p *plainPages) withLevelLengths(page []byte, header *format.DataPageHeader) []byte {
	at := 0
	encodings := [...]format.Encoding{header.RepetitionLevelEncoding, header.DefinitionLevelEncoding}
	for i, highest := range [...]int{p.column.MaxRepetitionLevel(), p.column.MaxDefinitionLevel()} {
		if highest == 0 {
			continue
		}
		if encodings[i] == format.BitPacked {
			length := (int(header.NumValues)*bits.Len(uint(highest)) + 7) / 8
			page = slices.Concat(page[:at], binary.LittleEndian.AppendUint32(nil, uint32(length)), page[at:])
		}
		at += 4 + int(binary.LittleEndian.Uint32(page[at:]))
	}
	return page
}

var errPageSize = errors.New("its size is not the one that its header gives")

// decompress fills plain exactly.
func decompress(codec format.CompressionCodec, plain, stored []byte) error {
	switch codec {
	case format.LZO:
		return decompressBlocks(lzo.Decompress, plain, stored)
	case format.Lz4, format.Lz4Raw: // the library's own would seek ever more room for a damaged block
		if bytes.HasPrefix(stored, []byte("\x04\x22\x4d\x18")) { // early Arrow wrote LZ4's frame format
			_, err := io.ReadFull(lz4.NewReader(bytes.NewReader(stored)), plain)
			return err
		}
		return decompressBlocks(lz4.UncompressBlock, plain, stored)
	}
	decoded, err := parquet.LookupCompressionCodec(codec).Decode(plain, stored)
	if err == nil && len(decoded) != len(plain) {
		return errPageSize
	}
	if len(decoded) > 0 && err == nil && &decoded[0] != &plain[0] {
		copy(plain, decoded)
	}
	return err
}

// blockCodec decompresses one block, and gives its size.
type blockCodec func(stored, plain []byte) (int, error)

// decompressBlocks reads Hadoop's framing, or else one bare block. Writers have used one codec's name for both.
func decompressBlocks(block blockCodec, plain, stored []byte) error {
	if decompressHadoop(block, plain, stored) {
		return nil
	}
	n, err := block(stored, plain)
	if err == nil && n != len(plain) {
		return errPageSize
	}
	return err
}

// decompressHadoop reads frames. Each has its plain size, and then as many blocks as fill that, each after its stored size.
func decompressHadoop(block blockCodec, plain, stored []byte) bool {
	size := func() int {
		if len(stored) < 4 {
			return -1
		}
		n := binary.BigEndian.Uint32(stored)
		stored = stored[4:]
		return int(n)
	}
	for len(stored) > 0 {
		left := size()
		if left < 0 || left > len(plain) {
			return false
		}
		for left > 0 {
			length := size()
			if length < 0 || length > len(stored) {
				return false
			}
			n, err := block(stored[:length], plain[:left])
			if err != nil {
				return false
			}
			stored, plain, left = stored[length:], plain[n:], left-n
		}
	}
	return len(plain) == 0
}
