package rowfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var (
	compact    = &thrift.CompactProtocol{}
	levels     = &rle.Encoding{BitWidth: 1}
	allPresent = bytes.Repeat([]byte{1}, pageRowsMax)
)

// pageHeader is format.PageHeader without its statistics, which that type cannot leave out.
type pageHeader struct {
	Type              format.PageType `thrift:"1,required"`
	UncompressedBytes int32           `thrift:"2,required"`
	StoredBytes       int32           `thrift:"3,required"`
	CRC               int32           `thrift:"4,required"`
	Data              struct {
		Rows             int32           `thrift:"1,required"`
		Values           format.Encoding `thrift:"2,required"`
		DefinitionLevels format.Encoding `thrift:"3,required"`
		RepetitionLevels format.Encoding `thrift:"4,required"`
	} `thrift:"5,required"`
}

// chunk is a column's finished pages in the open row group.
type chunk struct {
	pages             []byte
	uncompressedBytes int64
	nulls             int64
	bounds            bounds
	pageIndex
}

// pageIndex says where a chunk's pages are and what they hold.
type pageIndex struct {
	offsets format.OffsetIndex
	ranges  format.ColumnIndex
	// unbounded means that some page has values but no bounds. Readers would skip it, so ranges is left out.
	unbounded bool
}

func (k *chunk) reset() {
	*k = chunk{pages: k.pages[:0], bounds: k.bounds}
	k.bounds.reset()
}

// pageEncoder holds the buffers that the columns share.
type pageEncoder struct {
	levels, plain, compressed []byte
	header                    pageHeader
	headerBytes               bytes.Buffer
	thrift                    *thrift.Encoder
}

func newPageEncoder() *pageEncoder {
	e := &pageEncoder{}
	e.header.Data.DefinitionLevels, e.header.Data.RepetitionLevels = format.RLE, format.RLE
	e.thrift = thrift.NewEncoder(compact.NewWriter(&e.headerBytes))
	return e
}

// finishPage moves a column's open page to its chunk. firstRow counts from the start of the row group.
func (e *pageEncoder) finishPage(c *column, firstRow, rows int) (err error) {
	plain := c.values
	if c.optional {
		if e.levels, err = levels.EncodeLevels(e.levels, c.present[:rows]); err != nil {
			return err
		}
		e.plain = append(binary.LittleEndian.AppendUint32(e.plain[:0], uint32(len(e.levels))), e.levels...)
		e.plain = append(e.plain, c.values...)
		plain = e.plain
	}
	e.compressed = slices.Grow(e.compressed[:0], s2.MaxEncodedLen(len(plain)))
	stored := s2.EncodeSnappy(e.compressed[:cap(e.compressed)], plain)
	e.header.UncompressedBytes, e.header.StoredBytes = int32(len(plain)), int32(len(stored))
	e.header.CRC, e.header.Data.Rows = int32(crc32.ChecksumIEEE(stored)), int32(rows)
	e.headerBytes.Reset()
	if err := e.thrift.Encode(&e.header); err != nil {
		return err
	}
	header := e.headerBytes.Bytes()

	k := &c.chunk
	k.offsets.PageLocations = append(k.offsets.PageLocations, format.PageLocation{
		Offset: int64(len(k.pages)), CompressedPageSize: int32(len(header) + len(stored)), FirstRowIndex: int64(firstRow),
	})
	k.pages = append(append(k.pages, header...), stored...)
	k.uncompressedBytes += int64(len(header) + len(plain))
	c.indexPage(rows)
	c.resetPage()
	return nil
}

func (c *column) indexPage(rows int) {
	k := &c.chunk
	k.nulls += int64(c.nulls)
	k.bounds.merge(&c.bounds)
	least, greatest := c.encodeBounds(&c.bounds)
	k.unbounded = k.unbounded || least == nil && c.nulls < rows
	r := &k.ranges
	r.NullPages, r.NullCounts = append(r.NullPages, c.nulls == rows), append(r.NullCounts, int64(c.nulls))
	r.MinValues, r.MaxValues = append(r.MinValues, least), append(r.MaxValues, greatest)
}

// finishChunk describes the column's chunk as lying at offset in the file, and starts the next.
func (c *column) finishChunk(offset int64, rows int) (format.ColumnChunk, pageIndex) {
	k := &c.chunk
	described := format.ColumnChunk{FileOffset: offset, MetaData: format.ColumnMetaData{
		Type:                  c.schema.Type.V,
		Encoding:              []format.Encoding{format.Plain, format.RLE},
		PathInSchema:          []string{c.schema.Name},
		Codec:                 format.Snappy,
		NumValues:             int64(rows),
		TotalUncompressedSize: k.uncompressedBytes,
		TotalCompressedSize:   int64(len(k.pages)),
		DataPageOffset:        offset,
		Statistics:            c.statistics(),
	}}
	index := k.pageIndex
	for i := range index.offsets.PageLocations {
		index.offsets.PageLocations[i].Offset += offset
	}
	k.reset()
	return described, index
}
