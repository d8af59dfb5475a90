package files

import (
	"bytes"
	"fmt"
)

// swallowedRows checks a record that spans lines. A program that never quotes can write two stray quotes, which join
// the rows between them into one. If the lines look like such rows it gives the fault, and otherwise "".
func (d *delimited) swallowedRows(text []byte, firstLine int64) string {
	var s splitter
	line, rest, _ := bytes.Cut(text, newline)
	first := d.rowAlone(&s, line)
	if first == nil {
		return ""
	}
	numbers := make([]int, len(first))
	for i, cell := range first {
		if !bytes.HasPrefix(cell, []byte(`"`)) { // which is prose either way
			numbers[i] = countNumbers(cell)
		}
	}
	for line := range bytes.Lines(rest) {
		if row := d.rowAlone(&s, line); row != nil && hasNumbersLike(row, numbers) {
			return fmt.Sprintf("a quote joins lines %d to %d into one row, but they look like rows of their own; "+
				"set `quotes: none` if a quote is plain text in this file, or `quotes: double` if they are one row",
				firstLine, firstLine+int64(bytes.Count(text, newline)))
		}
	}
	return ""
}

// rowAlone gives a line's values, taking a broken quote for text, or nil if the line is not as wide as a row.
func (d *delimited) rowAlone(s *splitter, line []byte) [][]byte {
	if _, quotes := s.split(&d.dialect, line, 0); quotes != quotesClosed {
		s.split(&dialect{separator: d.separator, spaced: d.spaced}, line, 0)
	}
	if len(s.cells) < max(d.named, 2) || len(s.cells) > len(d.names) {
		return nil
	}
	return d.values(s.cells)
}

// hasNumbersLike tells a row from prose that happens to have as many separators: column by column,
// a row has over half as many numbers as its neighbour. A time counts for six.
func hasNumbersLike(row [][]byte, numbers []int) bool {
	wanted, found := 0, 0
	for i, cell := range row {
		if cell != nil {
			wanted += numbers[i]
			found += min(numbers[i], countNumbers(cell))
		}
	}
	return 2*found > wanted || wanted == 0
}

// countNumbers counts runs of digits.
func countNumbers(cell []byte) (count int) {
	for range bytes.FieldsFuncSeq(cell, func(c rune) bool { return c < '0' || c > '9' }) {
		count++
	}
	return count
}
