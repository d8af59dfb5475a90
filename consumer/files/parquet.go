package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

const (
	parquetChunkRows = 4096
	// parquetBlockRows is how many values of each column are decoded at once; they stay in cache.
	parquetBlockRows = 128
)

// parquetFile cuts a Parquet file into runs of rows that lie within one page of every column.
// Pages are read and decompressed by the cutter, and turned into text by the workers.
type parquetFile struct {
	*openFile
	names    []string
	columns  []parquetColumn
	groups   []parquet.RowGroup // not yet started
	rowsLeft int64              // in the current group
	row      int64
	rows     int64
}

type parquetColumn struct {
	index int
	print printer // nil for text

	pages parquet.Pages
	page  parquet.Page
	taken int64 // rows of page
}

// columnRun is one column of a chunk.
type columnRun struct {
	page   parquet.Page
	reader parquet.ValueReader
	values []parquet.Value
}

// recoverDamage turns the library's panics on damaged files into errors.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet data is damaged (%v)", cause)
	}
}

func (f *openFile) openParquet(from io.ReaderAt, size int64) (_ cutter, err error) {
	defer recoverDamage(&err)
	file, err := parquet.OpenFile(from, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
	if err != nil {
		return nil, fmt.Errorf("cannot read it as Parquet (%w); it may be cut off or still being written", err)
	}
	p := &parquetFile{openFile: f, groups: file.RowGroups()}
	for _, group := range p.groups {
		p.rows += group.NumRows()
	}
	if err := p.addColumns(file.Root(), newPrinters(file, f.Zone)); err != nil || p.rows == 0 {
		return nil, err
	}
	if len(p.columns) == 0 {
		return nil, errors.New("it has only lists and maps, which are not read")
	}
	f.closers = append(f.closers, p)
	return p, nil
}

func (p *parquetFile) addColumns(group *parquet.Column, printers printers) error {
	for _, column := range group.Columns() {
		name := strings.Join(column.Path(), ".")
		switch {
		case isCollection(column):
			within := func(field string) bool {
				return SameName(field, name) || strings.HasPrefix(strings.ToLower(field), strings.ToLower(name)+".")
			}
			if slices.ContainsFunc(p.Fields, within) {
				return fmt.Errorf("the column %s is a list or map, which is not read; export the value that you need as a column of its own", name)
			}
		case column.Leaf():
			print, err := printers.of(column)
			if err != nil {
				return fmt.Errorf("column %s: %w", name, err)
			}
			p.names, p.columns = append(p.names, name), append(p.columns, parquetColumn{index: column.Index(), print: print})
		default:
			if err := p.addColumns(column, printers); err != nil {
				return err
			}
		}
	}
	return nil
}

func isCollection(column *parquet.Column) bool {
	children := column.Columns()
	return column.Repeated() || len(children) == 1 && children[0].Repeated()
}

func (p *parquetFile) cut(c *Chunk) (last bool, err error) {
	defer recoverDamage(&err)
	for p.rowsLeft == 0 {
		if err := p.Close(); err != nil {
			return false, err
		}
		chunks := p.groups[0].ColumnChunks()
		for i := range p.columns {
			p.columns[i].pages = chunks[p.columns[i].index].Pages()
		}
		p.rowsLeft, p.groups = p.groups[0].NumRows(), p.groups[1:]
	}
	rows := min(p.rowsLeft, parquetChunkRows)
	for i := range p.columns {
		left, err := p.columns[i].rowsInPage()
		if err != nil {
			return false, fmt.Errorf("row %d of column %s cannot be read (%w); the file is damaged", p.row+1, p.names[i], err)
		}
		rows = min(rows, left)
	}
	c.columns = slices.Grow(c.columns[:0], len(p.columns))[:len(p.columns)]
	for i := range p.columns {
		column, run := &p.columns[i], &c.columns[i]
		parquet.Release(run.page)
		run.page = column.page.Slice(column.taken, column.taken+rows)
		column.taken += rows
	}
	c.Header, c.parser, c.firstLine = p.names, p, p.row+1
	p.row, p.rowsLeft = p.row+rows, p.rowsLeft-rows
	p.consumed.Store(int64(float64(p.Size) * float64(p.row) / float64(p.rows)))
	return p.row == p.rows, nil
}

func (c *parquetColumn) rowsInPage() (rows int64, err error) {
	for c.page == nil || c.taken == c.page.NumRows() {
		parquet.Release(c.page)
		c.page, c.taken = nil, 0
		page, err := c.pages.ReadPage()
		if err != nil {
			return 0, err
		}
		c.page = page
	}
	return c.page.NumRows() - c.taken, nil
}

// Close lets go of the current row group. Chunks hold their own references to its pages.
func (p *parquetFile) Close() (err error) {
	for i := range p.columns {
		if column := &p.columns[i]; column.pages != nil {
			parquet.Release(column.page)
			err = errors.Join(err, column.pages.Close())
			column.pages, column.page = nil, nil
		}
	}
	return err
}

func (p *parquetFile) parse(c *Chunk, visit func(*Record) error) error {
	record := &c.record
	c.splitter.cells = slices.Grow(c.splitter.cells[:0], len(c.columns))
	record.Cells, record.Line = c.splitter.cells[:len(c.columns)], c.firstLine
	for i := range c.columns {
		c.columns[i].reader = c.columns[i].page.Values()
	}
	for left := int(c.columns[0].page.NumRows()); left > 0; left -= parquetBlockRows {
		rows := min(left, parquetBlockRows)
		for i := range c.columns {
			if err := c.columns[i].decode(rows); err != nil {
				return fmt.Errorf("%s: row %d of column %s: %w", p.Path, record.Line, p.names[i], err)
			}
		}
		for row := range rows {
			p.printRow(c, row)
			if err := visit(record); err != nil {
				return err
			}
			record.Line++
		}
	}
	return nil
}

func (r *columnRun) decode(rows int) (err error) {
	defer recoverDamage(&err)
	r.values = slices.Grow(r.values[:0], rows)[:rows]
	for done := 0; done < rows; {
		n, err := r.reader.ReadValues(r.values[done:])
		if done += n; done < rows && (n == 0 || err != nil) {
			return fmt.Errorf("the Parquet data is damaged (%w)", cmp.Or(err, io.ErrNoProgress))
		}
	}
	return nil
}

func (p *parquetFile) printRow(c *Chunk, row int) {
	text, cells := c.text[:0], c.record.Cells
	for i := range cells {
		switch v, print := &c.columns[i].values[row], p.columns[i].print; {
		case v.IsNull():
			cells[i] = nil
		case print != nil:
			start := len(text)
			text = print(text, v)
			cells[i] = text[start:]
		default:
			if cells[i] = v.ByteArray(); cells[i] == nil {
				cells[i] = []byte{}
			}
		}
	}
	c.text = text
}
