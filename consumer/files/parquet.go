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

// parquetFile cuts a Parquet file into runs of rows that lie within one page of every plain column.
// The cutter decompresses pages and prints lists and maps; the workers print the plain columns.
type parquetFile struct {
	*openFile
	names       []string
	plain       []*parquetColumn
	collections []collection
	leaves      []*parquetColumn // of both kinds
	partial     bool             // some plain column is not wanted

	from     io.ReaderAt
	size     int64
	decoders []parquet.ColumnChunk // by leaf
	buffers  pageBuffers

	groups   []rowGroup // not yet started
	rowsLeft int64      // in the current group
	row      int64
	rows     int64
}

type parquetColumn struct {
	index  int // among the file's leaves
	cell   int
	wanted bool
	print  printer // nil for text

	stored plainPages
	pages  parquet.Pages
	page   parquet.Page
	taken  int64 // rows of page
}

type collection struct {
	*node
	cell int
}

// columnRun is one plain column of a chunk.
type columnRun struct {
	*parquetColumn
	slice  parquet.Page
	reader parquet.ValueReader // nil while the column is left out
	values []parquet.Value
}

// recoverDamage turns a library's panics on damaged files into errors.
func recoverDamage(what string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the %s is damaged (%v)", what, cause)
	}
}

const parquetData = "Parquet data"

func (f *openFile) openParquet(from io.ReaderAt, size int64) (_ cutter, err error) {
	defer recoverDamage(parquetData, &err)
	var decoders *parquet.File
	footer, err := readFooter(from, size)
	if err == nil {
		decoders, err = footer.decoders()
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read it as Parquet (%w); it may be cut off or still being written", err)
	case footer.Encryption.Value != nil:
		return nil, errors.New("this Parquet file is encrypted; export it without encryption")
	}
	p := &parquetFile{openFile: f, from: from, size: size, groups: footer.RowGroups, decoders: decoders.RowGroups()[0].ColumnChunks()}
	for _, group := range p.groups {
		if group.Rows < 0 {
			return nil, errors.New("the Parquet data is damaged (a count of rows is negative)")
		}
		p.rows += group.Rows
	}
	if err := p.addColumns(decoders.Root(), newPrinters(footer, f.Zone)); err != nil || p.rows == 0 || p.leaves == nil {
		return nil, err
	}
	f.closers = append(f.closers, p)
	return p, nil
}

// addColumns makes a column of each field of a group, unless the group is a list or a map, or is wanted whole.
func (p *parquetFile) addColumns(group *parquet.Column, printers printers) error {
	for _, column := range group.Columns() {
		name, cell := strings.Join(column.Path(), "."), len(p.names)
		whole, within := p.find(name)
		if (whole || within) && strings.HasPrefix(column.Type().String(), "VARIANT") {
			return fmt.Errorf("column %s is a VARIANT, which accrue does not read; export it as JSON text", name)
		}
		asJSON := isCollection(column) || whole && !column.Leaf()
		if !column.Leaf() && !asJSON {
			if err := p.addColumns(column, printers); err != nil {
				return err
			}
			continue
		}
		n, err := newNode(column, printers)
		if err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
		p.names = append(p.names, name)
		for _, l := range n.leaves {
			l.stored.pageBuffers, l.typed = &p.buffers, !isCollection(column)
			p.leaves = append(p.leaves, &l.parquetColumn)
		}
		if asJSON {
			p.collections = append(p.collections, collection{n, cell})
			continue
		}
		plain := &n.leaves[0].parquetColumn
		plain.cell, plain.wanted = cell, p.wants(name)
		p.plain, p.partial = append(p.plain, plain), p.partial || !plain.wanted
	}
	return nil
}

func (p *parquetFile) cut(c *Chunk) (last bool, err error) {
	defer recoverDamage(parquetData, &err)
	for p.rowsLeft == 0 {
		if err := p.Close(); err != nil {
			return false, err
		}
		for _, column := range p.leaves {
			column.stored.start(p.from, p.size, &p.groups[0].Columns[column.index].Chunk)
			column.pages = p.decoders[column.index].(*parquet.FileColumnChunk).PagesFrom(&column.stored)
		}
		p.rowsLeft, p.groups = p.groups[0].Rows, p.groups[1:]
	}
	rows := min(p.rowsLeft, parquetChunkRows)
	for _, column := range p.plain {
		left, err := column.rowsInPage()
		if err != nil {
			return false, p.unreadable(p.row+1, column.cell, err)
		}
		rows = min(rows, left)
	}
	if rows, err = p.printCollections(c, rows); err != nil {
		return false, err
	}
	c.columns = slices.Grow(c.columns[:0], len(p.plain))[:len(p.plain)]
	for i, column := range p.plain {
		run := &c.columns[i]
		parquet.Release(run.slice)
		run.parquetColumn, run.slice = column, column.page.Slice(column.taken, column.taken+rows)
		column.taken += rows
	}
	c.Header, c.Partial, c.parser, c.firstLine, c.rows = p.names, p.partial, p, p.row+1, int(rows)
	p.row, p.rowsLeft = p.row+rows, p.rowsLeft-rows
	p.consumed.Store(int64(float64(p.Size) * float64(p.row) / float64(p.rows)))
	return p.row == p.rows, nil
}

func (p *parquetFile) unreadable(row int64, cell int, cause error) error {
	return fmt.Errorf("row %d of column %s cannot be read: %w", row, p.names[cell], cause)
}

// printCollections puts the lists and maps of some rows into the chunk, and gives how many rows fitted.
func (p *parquetFile) printCollections(c *Chunk, rows int64) (_ int64, err error) {
	c.text, c.spans = c.text[:0], c.spans[:0]
	for row := int64(0); row < rows && p.collections != nil; row++ {
		if len(c.text) >= chunkBytes {
			return row, nil
		}
		for _, column := range p.collections {
			start := len(c.text)
			if c.text, err = column.appendJSON(c.text); err != nil {
				return 0, p.unreadable(p.row+row+1, column.cell, err)
			}
			c.spans = append(c.spans, span{start: start, end: len(c.text)})
		}
	}
	return rows, nil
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
	for _, column := range p.leaves {
		if column.pages != nil {
			parquet.Release(column.page)
			err = errors.Join(err, column.pages.Close())
			column.pages, column.page = nil, nil
		}
	}
	return err
}

func (p *parquetFile) parse(c *Chunk, visit func(*Record) error) error {
	r := &c.record
	c.splitter.cells = slices.Grow(c.splitter.cells[:0], len(p.names))
	r.Cells, r.Line = c.splitter.cells[:len(p.names)], c.firstLine
	clear(r.Cells)
	for row := range c.rows {
		if row%parquetBlockRows == 0 {
			for i := range c.columns {
				if err := c.columns[i].decode(c, row); err != nil {
					return fmt.Errorf("%s: %w", p.Path, p.unreadable(r.Line, c.columns[i].cell, err))
				}
			}
		}
		p.fillCells(c, row)
		if err := visit(r); err != nil {
			return err
		}
		r.Line++
	}
	return nil
}

// decode reads the block of values that starts at a row of the chunk.
func (r *columnRun) decode(c *Chunk, row int) (err error) {
	defer recoverDamage(parquetData, &err)
	if c.Partial && !r.wanted {
		r.reader = nil
		return nil
	}
	if row == 0 {
		r.reader = r.slice.Values()
	}
	rows := min(c.rows-row, parquetBlockRows)
	r.values = slices.Grow(r.values[:0], rows)[:rows]
	for done := 0; done < rows; {
		n, err := r.reader.ReadValues(r.values[done:])
		done += n
		if done < rows && (n == 0 || err != nil) {
			return cmp.Or(err, io.ErrNoProgress)
		}
	}
	return nil
}

func (p *parquetFile) fillCells(c *Chunk, row int) {
	text, cells := c.printed[:0], c.record.Cells
	for i := range c.columns {
		run := &c.columns[i]
		if run.reader == nil {
			continue
		}
		switch v := &run.values[row%parquetBlockRows]; {
		case v.IsNull():
			cells[run.cell] = nil
		case run.print != nil:
			start := len(text)
			text = run.print(text, v)
			cells[run.cell] = text[start:]
		default:
			cells[run.cell] = v.ByteArray()
			if cells[run.cell] == nil {
				cells[run.cell] = []byte{}
			}
		}
	}
	c.printed = text
	for i, column := range p.collections {
		s := &c.spans[row*len(p.collections)+i]
		cells[column.cell] = c.text[s.start:s.end]
		if string(cells[column.cell]) == "null" {
			cells[column.cell] = nil
		}
	}
}
