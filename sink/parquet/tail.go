package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// After its pages, a file ends with
//
//	page indexes | seal | footer | footer's length | magic
//
// The seal is a CRC-32C of the file's name and of every other byte. Readers go by offsets, and never see it.
const (
	magic     = "PAR1"
	sealBytes = 4
	endBytes  = 4 + len(magic)
)

// ErrDamaged is wrapped by every error of Check.
var ErrDamaged = errors.New("the Parquet file is damaged, or accrue did not write it under this name")

// checksum is a seal in the making.
type checksum uint32

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksumOfName(name string) checksum { return checksum(0).add([]byte(name)) }

func (c checksum) add(b []byte) checksum { return checksum(crc32.Update(uint32(c), castagnoli, b)) }

// Check returns nil if content is, byte for byte, a file that a Writer wrote under that name.
// It notices accidents; anyone who can write the file can also seal it.
func Check(name string, content []byte) error {
	end := len(content) - endBytes
	if end < len(magic)+sealBytes || !bytes.HasSuffix(content, []byte(magic)) {
		return fmt.Errorf("%w: it does not end as Parquet does", ErrDamaged)
	}
	seal := int64(end-sealBytes) - int64(binary.LittleEndian.Uint32(content[end:]))
	if seal < int64(len(magic)) {
		return fmt.Errorf("%w: its %d bytes are too few for its footer", ErrDamaged, len(content))
	}
	sum := checksumOfName(name).add(content[:seal]).add(content[seal+sealBytes:])
	if uint32(sum) != binary.LittleEndian.Uint32(content[seal:]) {
		return fmt.Errorf("%w: it fails its checksum", ErrDamaged)
	}
	return nil
}

// encodeTail gives the end of a file whose pages stop at offset with the checksum sum, and points the footer at the indexes.
func encodeTail(footer *format.FileMetaData, indexes []pageIndex, offset int64, sum checksum) ([]byte, error) {
	var (
		buffer  bytes.Buffer
		encoder = thrift.NewEncoder(compact.NewWriter(&buffer))
		err     error
	)
	put := func(v any) (at int64, length int32) {
		start := buffer.Len()
		err = errors.Join(err, encoder.Encode(v))
		return offset + int64(start), int32(buffer.Len() - start)
	}
	// Readers expect each kind of index to lie together.
	columns := len(footer.ColumnOrders)
	for i := range indexes {
		if !indexes[i].unbounded {
			c := &footer.RowGroups[i/columns].Columns[i%columns]
			c.ColumnIndexOffset, c.ColumnIndexLength = put(&indexes[i].ranges)
		}
	}
	for i := range indexes {
		c := &footer.RowGroups[i/columns].Columns[i%columns]
		c.OffsetIndexOffset, c.OffsetIndexLength = put(&indexes[i].offsets)
	}
	seal := buffer.Len()
	buffer.Write(make([]byte, sealBytes))
	_, footerBytes := put(footer)

	tail := append(binary.LittleEndian.AppendUint32(buffer.Bytes(), uint32(footerBytes)), magic...)
	binary.LittleEndian.PutUint32(tail[seal:], uint32(sum.add(tail[:seal]).add(tail[seal+sealBytes:])))
	return tail, err
}
