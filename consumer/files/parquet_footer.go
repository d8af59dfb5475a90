package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// footer is what reading needs of a Parquet file's metadata. The library's own type requires fields that the format does not.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup             `thrift:"4"`
	Metadata  []struct {
		Key   string `thrift:"1"`
		Value string `thrift:"2"`
	} `thrift:"5"`
	CreatedBy  string                     `thrift:"6"`
	Encryption format.EncryptionAlgorithm `thrift:"8,optional"`
}

type rowGroup struct {
	Columns []struct {
		Chunk columnChunk `thrift:"3"`
	} `thrift:"1"`
	Rows int64 `thrift:"3,required"`
}

type columnChunk struct {
	Codec            format.CompressionCodec `thrift:"4"`
	Values           int64                   `thrift:"5"`
	DataOffset       int64                   `thrift:"9"`
	DictionaryOffset int64                   `thrift:"11"`
}

// start allows for writers that give 0 for a dictionary that is not there, or for data pages that are not.
func (c *columnChunk) start() int64 {
	if c.DictionaryOffset > 0 && (c.DictionaryOffset < c.DataOffset || c.DataOffset == 0) {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

func readFooter(from io.ReaderAt, size int64) (*footer, error) {
	var tail [8]byte
	if _, err := io.ReadFull(io.NewSectionReader(from, max(size-8, 0), 8), tail[:]); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if string(tail[4:]) != parquetMagic || length > size-8 {
		return nil, errors.New("it has no footer")
	}
	encoded := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(from, size-8-length, length), encoded); err != nil {
		return nil, err
	}
	var f footer
	return &f, thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(encoded)).Decode(&f)
}

func (f *footer) lookUp(key string) string {
	for _, entry := range f.Metadata {
		if entry.Key == key {
			return entry.Value
		}
	}
	return ""
}

func (f *footer) leaves() (leaves []format.SchemaElement) {
	for i, element := range f.Schema {
		if i > 0 && element.Type.Valid && element.NumChildren.V == 0 {
			leaves = append(leaves, element)
		}
	}
	return leaves
}

// decoders opens a made-up file with this schema and one empty row group. It is the only way to get the library's
// column decoders, which then read their pages from a plainPages.
func (f *footer) decoders() (*parquet.File, error) {
	var group format.RowGroup
	for _, leaf := range f.leaves() {
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{Type: leaf.Type.V, TotalCompressedSize: math.MaxInt64}})
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{Schema: f.Schema, RowGroups: []format.RowGroup{group}})
	if err != nil {
		return nil, err
	}
	file := append([]byte(parquetMagic), encoded...)
	file = append(binary.LittleEndian.AppendUint32(file, uint32(len(encoded))), parquetMagic...)
	return parquet.OpenFile(bytes.NewReader(file), int64(len(file)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}
