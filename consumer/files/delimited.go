package files

import (
	"bytes"
	"fmt"
	"slices"
)

// delimited is CSV, TSV or Hive's text.
type delimited struct {
	dialect
	names []string
	// named counts the columns up to the last that has a name. A row needs that many cells.
	named int
}

func (d *delimited) whole(c *Chunk, ahead lookahead) int {
	if ahead == atEnd {
		return len(c.text)
	}
	if end := d.lastSureEnd(c.text); end > 0 {
		return end
	}
	text, at := c.text[:wholeLines(c.text)], 0
	for at < len(text) {
		end, quotes := c.splitter.split(&d.dialect, text, at)
		if quotes == quoteUnclosed && (at > 0 || ahead == moreToCome) {
			break
		}
		at = end + 1
	}
	return at
}

func (d *delimited) parse(c *Chunk, visit func(*Record) error) error {
	record, line := &c.record, c.firstLine
	for at := 0; at < len(c.text); line++ {
		end, quotes := c.splitter.split(&d.dialect, c.text, at)
		record.Line, record.Text = line, trimCR(c.text[at:end], 0)
		at = end + 1
		if d.quoted {
			line += int64(bytes.Count(record.Text, newline))
		}
		cells := c.splitter.cells
		if quotes == quotesClosed && (allBlank(cells) || d.isHeader(cells)) {
			continue
		}
		if record.Cells, record.Fault = nil, d.fault(cells, quotes); record.Fault == "" {
			for len(cells) < len(d.names) {
				cells = append(cells, nil)
			}
			c.splitter.cells, record.Cells = cells, cells[:len(d.names)]
			markNulls(record.Cells)
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

func (d *delimited) fault(cells [][]byte, quotes quoting) string {
	switch {
	case quotes != quotesClosed:
		return fmt.Sprintf(`cell %d opens a quote that is not closed at the cell's end; write a quote inside quotes as ""`,
			len(cells)+int(quoteMisplaced-quotes))
	case len(cells) < d.named:
		return fmt.Sprintf("the row has %d of the header's %d cells, separated by %q", len(cells), d.named, d.separator)
	case len(cells) > len(d.names) && !allBlank(cells[len(d.names):]):
		return fmt.Sprintf("the row has %d cells and the header %d; a value may hold %q without quotes", len(cells), len(d.names), d.separator)
	}
	return ""
}

// isHeader spots the header where pages or files were joined.
func (d *delimited) isHeader(cells [][]byte) bool {
	if len(cells) < d.named {
		return false
	}
	for i, name := range slices.Backward(d.names[:d.named]) {
		cell := cells[i]
		if i == 0 && bytes.HasPrefix(cell, byteOrderMark) {
			cell = bytes.Trim(cell[len(byteOrderMark):], `"`)
		}
		if !bytes.EqualFold(bytes.TrimSpace(cell), []byte(name)) {
			return false
		}
	}
	return true
}

func allBlank(cells [][]byte) bool {
	for _, cell := range cells {
		if len(trimBlank(cell)) > 0 {
			return false
		}
	}
	return true
}

func markNulls(cells [][]byte) {
	for i, cell := range cells {
		if len(cell) == 0 || string(cell) == `\N` || string(cell) == "NULL" {
			cells[i] = nil
		}
	}
}
