package files

import (
	"bytes"
	"fmt"
)

// delimited is CSV, TSV or Hive's text.
type delimited struct {
	dialect
	columns
	// trustsQuotes says that the definition has named the way of quoting, so a cell may hold lines that look like rows.
	trustsQuotes bool
	// headerless says that the names are from the definition.
	headerless bool
	// endsInNulls says that a row may be short, as Hive's are in files from before a column was added.
	endsInNulls bool
}

func (d *delimited) recordsEnd(c *Chunk, ahead lookahead) int {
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
		record.Line, record.Text, record.Cells, record.Fault = line, trimCR(c.text[at:end], 0), nil, ""
		at = end + 1
		cells := c.splitter.cells
		if c.splitter.spansLines {
			line += int64(bytes.Count(record.Text, newline))
			if !d.trustsQuotes {
				record.Fault = d.swallowedRows(record.Text, record.Line)
			}
		}
		if quotes == quotesClosed && (allBlank(cells) || d.isHeader(cells)) {
			continue
		}
		if record.Fault == "" && (quotes != quotesClosed || len(cells) != len(d.names)) {
			record.Fault = d.fault(record.Text, cells, quotes, end == len(c.text))
		}
		if record.Fault == "" {
			record.Cells = d.values(cells)
			c.splitter.cells = record.Cells
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

// fault says what is wrong with a row that has a broken quote or another width than the header, or gives "" if it is
// usable all the same. mayBeCutOff is for a last row without a line end.
func (d *delimited) fault(text []byte, cells [][]byte, quotes quoting, mayBeCutOff bool) string {
	switch {
	case quotes != quotesClosed:
		advice := "write a quote inside quotes as \"\", or set `quotes: none` if a quote is plain text in this file"
		if !d.backslash && bytes.Contains(text, []byte(`\"`)) {
			advice = "if \\\" stands for a quote, set `quotes: backslash`"
		}
		return fmt.Sprintf("cell %d opens a quote that is not closed at the cell's end; %s", len(cells)+int(quoteMisplaced-quotes), advice)
	case len(cells) < d.named && (!d.endsInNulls || len(cells) == 1 || mayBeCutOff):
		fault := fmt.Sprintf("the row has %d of the header's %d cells, separated by %q", len(cells), d.named, d.separator)
		if d.headerless {
			fault += "; if this is Hive text, whose short rows end in nulls, set `quotes: none`"
		}
		return fault
	case len(cells) > len(d.names) && !allBlank(cells[len(d.names):]):
		return fmt.Sprintf("the row has %d cells and the header %d; a value may hold %q without quotes", len(cells), len(d.names), d.separator)
	}
	return ""
}
