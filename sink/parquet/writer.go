package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// All columns end their pages at the same rows.
const (
	pageRowsMax   = 8192
	pageCellsMax  = 256 << 10 // a wide table has shorter pages
	pageBytesMax  = 1 << 20   // of text, over all columns; the row that passes it is the page's last
	groupRowsMax  = 64 << 10
	groupBytesMax = 16 << 20
	rowBytesMax   = 1 << 30 // Parquet counts a page's bytes in 31 bits
)

var errNoFile = errors.New("no Parquet file is open: call Reset first")

// Writer writes one file after another, keeping its buffers. It is not safe for concurrent use.
type Writer struct {
	table        *table.Table
	columns      []column
	narrow, wide []*column
	key          int // index in columns, or -1 if the key is hidden
	fullPageRows int
	texts        []int // indexes in the table's columns of the text that is written
	encoder      *pageEncoder

	out     *bufio.Writer
	offset  int64
	sum     checksum
	footer  format.FileMetaData
	indexes []pageIndex // of each chunk written, in the footer's order
	err     error

	groupRows           int // in finished pages
	pageRows, pageBytes int
	thisKey, lastKey    []byte
}

// NewWriter makes a writer for a table's files. Reset starts each.
func NewWriter(t *table.Table, layout config.Timestamps) *Writer { return NewWriterOf(t, layout, nil) }

// Field is how a table format knows a column. No value of a required one may be null.
type Field struct {
	ID       int
	Required bool
}

// NewWriterOf is NewWriter with a Field for each visible column. By default a column's ID is its place in the table.
func NewWriterOf(t *table.Table, layout config.Timestamps, fields []Field) *Writer {
	w := &Writer{table: t, out: bufio.NewWriterSize(nil, 64<<10), err: errNoFile}
	w.columns = columnsOf(t, layout)
	for i, f := range fields {
		w.columns[i].schema.FieldID = int32(f.ID)
		if f.Required {
			w.columns[i].optional = false
			w.columns[i].schema.RepetitionType.Set(format.Required)
		}
	}
	w.key = slices.IndexFunc(w.columns, func(c column) bool { return c.source == t.Key })
	w.fullPageRows = min(pageRowsMax, max(256, pageCellsMax/len(w.columns)))
	w.encoder = newPageEncoder(t.Zone, w.fullPageRows)
	w.footer = footerOf(t, layout, w.columns)
	for i := range w.columns {
		c := &w.columns[i]
		c.present = slices.Clone(allPresent[:w.fullPageRows])
		if i != w.key && c.suitsDictionary() {
			c.dictionary = newDictionary(w.fullPageRows)
		}
		if c.narrow {
			// A row writes the same index of each, so they start on different lines of the cache.
			c.numbers = make([]int64, w.fullPageRows+512)[i*8%512:]
			w.narrow = append(w.narrow, c)
			continue
		}
		w.wide = append(w.wide, c)
		if c.encoding == asText {
			w.texts = append(w.texts, c.source)
		}
	}
	return w
}

// Reset starts a new file, abandoning any unfinished one. Check must be given the same name.
func (w *Writer) Reset(out io.Writer, name string) {
	w.out.Reset(out)
	w.sum = checksumOfName(name)
	w.offset, w.groupRows, w.pageRows, w.pageBytes, w.err = 0, 0, 0, 0, nil
	w.footer.NumRows, w.footer.RowGroups, w.indexes = 0, w.footer.RowGroups[:0], w.indexes[:0]
	for i := range w.columns {
		w.columns[i].resetPage()
		w.columns[i].resetChunk()
		w.columns[i].file.reset()
	}
	w.write([]byte(magic))
}

// Append adds a row, whose key must be above the last one's. Values go by their index in the table's columns,
// and timestamps are instants. It keeps none of the caller's memory. After an error the file cannot be finished.
func (w *Writer) Append(values []value.Value) error {
	if w.err == nil {
		w.err = w.admit(values)
	}
	if w.err != nil {
		return w.err
	}
	addNarrow(w.narrow, values, w.pageRows)
	for _, c := range w.wide {
		if v := &values[c.source]; v.Valid {
			c.addWide(v)
		} else {
			c.addNull(w.pageRows)
		}
	}
	w.footer.NumRows++
	w.pageRows++
	if w.pageRows == w.fullPageRows || w.pageBytes >= pageBytesMax {
		if chunkBytes := w.finishPages(); w.groupRows >= groupRowsMax || chunkBytes >= groupBytesMax {
			w.writeGroup()
		}
	}
	return w.err
}

// admit checks the order that the footer declares, and counts the row's bytes.
func (w *Writer) admit(values []value.Value) error {
	key, size := &values[w.table.Key], 0
	for _, i := range w.texts {
		size += len(values[i].Text)
	}
	w.pageBytes += size
	w.lastKey, w.thisKey = w.thisKey, w.table.AppendKey(w.lastKey[:0], key)
	switch row := w.footer.NumRows + 1; {
	case !key.Valid || len(w.thisKey) > table.KeyBytesMax:
		return fmt.Errorf("row %d of a Parquet file needs a key of at most %d bytes", row, table.KeyBytesMax)
	case row > 1 && bytes.Compare(w.thisKey, w.lastKey) <= 0:
		return fmt.Errorf("row %d of a Parquet file is out of order: keys must ascend", row)
	case size > rowBytesMax:
		return fmt.Errorf("row %d of a Parquet file has %d bytes, and the most is %d", row, size, rowBytesMax)
	}
	return nil
}

// Close finishes the file. It does not close the io.Writer.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	if w.pageRows > 0 {
		w.finishPages()
	}
	if w.groupRows > 0 {
		w.writeGroup()
	}
	tail, err := encodeTail(&w.footer, w.indexes, w.offset, w.sum)
	w.fail(err)
	w.write(tail)
	w.fail(w.out.Flush())
	err, w.err = w.err, errNoFile
	return err
}

// finishPages ends every column's page, and gives the size of the open row group.
func (w *Writer) finishPages() (chunkBytes int) {
	for i := range w.columns {
		c := &w.columns[i]
		w.fail(w.encoder.finishPage(c, w.groupRows, w.pageRows))
		chunkBytes += len(c.chunk.pages)
	}
	w.groupRows += w.pageRows
	w.pageRows, w.pageBytes = 0, 0
	return chunkBytes
}

func (w *Writer) writeGroup() {
	group := format.RowGroup{
		Columns:    make([]format.ColumnChunk, 0, len(w.columns)),
		NumRows:    int64(w.groupRows),
		FileOffset: w.offset,
		Ordinal:    int16(len(w.footer.RowGroups)),
	}
	if w.key >= 0 {
		group.SortingColumns = []format.SortingColumn{{ColumnIdx: int32(w.key)}}
		w.columns[w.key].chunk.ranges.BoundaryOrder = format.Ascending
	}
	for i := range w.columns {
		c, start := &w.columns[i], w.offset
		w.fail(w.encoder.finishDictionary(c))
		w.write(c.chunk.dictionaryPage)
		w.write(c.chunk.pages)
		described, index := c.finishChunk(start, w.groupRows)
		group.Columns, w.indexes = append(group.Columns, described), append(w.indexes, index)
		group.TotalByteSize += described.MetaData.TotalUncompressedSize
	}
	group.TotalCompressedSize = w.offset - group.FileOffset
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.groupRows = 0
}

func (w *Writer) write(b []byte) {
	if w.err == nil {
		n, err := w.out.Write(b)
		w.offset, w.sum = w.offset+int64(n), w.sum.add(b)
		w.fail(err)
	}
}

// fail keeps the first error.
func (w *Writer) fail(err error) {
	if w.err == nil && err != nil {
		w.err = fmt.Errorf("writing Parquet: %w", err)
	}
}
