package files

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// dialect is how the cells of a row are set apart.
type dialect struct {
	separator []byte
	quoted    bool // a cell may be in double quotes, with "" for a quote
	backslash bool // and in those, also with \" for a quote
	spaced    bool // a space after a separator belongs to it
}

// quoting says how a row's quotes ended.
type quoting uint8

const (
	quotesClosed quoting = iota
	quoteUnclosed
	quoteMisplaced // text follows a closing quote
)

// splitter splits rows into cells, which last until its next call.
type splitter struct {
	cells     [][]byte
	unescaped []byte
	// spansLines says that the row has a line break in quotes.
	spansLines bool
	// verbatim, unless empty, is the text as it was before its CRs became line ends. Quoted cells come from there.
	verbatim []byte
}

// split reads the row that starts here, and gives the index of its line end. A row with a broken quote ends with its first line.
func (s *splitter) split(d *dialect, text []byte, start int) (end int, quotes quoting) {
	s.cells, s.unescaped, s.spansLines = s.cells[:0], s.unescaped[:0], false
	firstEnd := lineEnd(text, start)
	end = firstEnd
	line := trimCR(text[:end], start)
	if len(d.separator) == 1 && !d.spaced && (!d.quoted || bytes.IndexByte(line[start:], '"') < 0) {
		s.cells = appendPlainCells(s.cells, line[start:], d.separator[0])
		return end, quotesClosed
	}
	for at := start; ; at += len(d.separator) {
		if opening := d.skipSpaces(line, at); d.quoted && opening < len(line) && line[opening] == '"' {
			at = s.addQuoted(d, text, opening+1)
			if at < 0 {
				return firstEnd, quoteUnclosed
			}
			if at > end {
				end = lineEnd(text, at)
				line = trimCR(text[:end], at)
			}
			if at = d.skipSpaces(line, at); at < len(line) && !d.separates(line, at) {
				return firstEnd, quoteMisplaced
			}
		} else {
			from := at
			if d.spaced && at > start && opening > at {
				from++
			}
			at = d.nextSeparator(line, at)
			s.cells = append(s.cells, line[from:at])
		}
		if at == len(line) {
			s.spansLines = end > firstEnd
			return end, quotesClosed
		}
	}
}

// appendPlainCells looks at eight bytes at a time, which for short cells is quicker than a search for each.
func appendPlainCells(cells [][]byte, line []byte, separator byte) [][]byte {
	const ones, lowBits = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	from, at := 0, 0
	for ; at+8 <= len(line); at += 8 {
		word := binary.LittleEndian.Uint64(line[at:]) ^ ones*uint64(separator)
		for zeros := ^(word&lowBits + lowBits | word | lowBits); zeros != 0; zeros &= zeros - 1 {
			end := at + bits.TrailingZeros64(zeros)/8
			cells, from = append(cells, line[from:end]), end+1
		}
	}
	for ; at < len(line); at++ {
		if line[at] == separator {
			cells, from = append(cells, line[from:at]), at+1
		}
	}
	return append(cells, line[from:])
}

// addQuoted adds the cell whose text starts here, and gives the index after its closing quote, or -1.
func (s *splitter) addQuoted(d *dialect, text []byte, start int) int {
	if len(s.verbatim) > 0 {
		text = s.verbatim[:len(text)]
	}
	if d.backslash {
		return s.addEscaped(d, text, start)
	}
	kept := len(s.unescaped)
	for at := start; ; {
		length := bytes.IndexByte(text[at:], '"')
		if length < 0 {
			return -1
		}
		quote := at + length
		switch {
		case quote+1 < len(text) && text[quote+1] == '"':
			s.unescaped = append(s.unescaped, text[at:quote+1]...)
			at = quote + 2
			continue
		case at == start:
			s.cells = append(s.cells, text[start:quote])
		default:
			s.unescaped = append(s.unescaped, text[at:quote]...)
			s.cells = append(s.cells, s.unescaped[kept:])
		}
		return quote + 1
	}
}

// addEscaped is addQuoted where a backslash escapes a quote, a backslash, a separator or a line end. Any other is text.
func (s *splitter) addEscaped(d *dialect, text []byte, at int) int {
	kept := len(s.unescaped)
	for ; at < len(text); at++ {
		var next byte
		if at+1 < len(text) {
			next = text[at+1]
		}
		switch c := text[at]; {
		case c == '"' && next != '"':
			s.cells = append(s.cells, s.unescaped[kept:])
			return at + 1
		case c == '"', c == '\\' && (next == '"' || next == '\\' || next == '\n' || next == '\r' || next == d.separator[0]):
			at++
		}
		s.unescaped = append(s.unescaped, text[at])
	}
	return -1
}

func (d *dialect) skipSpaces(line []byte, at int) int {
	for at < len(line) && line[at] == ' ' && d.separator[0] != ' ' {
		at++
	}
	return at
}

func (d *dialect) separates(line []byte, at int) bool {
	return line[at] == d.separator[0] && (len(d.separator) == 1 || bytes.HasPrefix(line[at:], d.separator))
}

func (d *dialect) nextSeparator(line []byte, at int) int {
	for {
		length := bytes.IndexByte(line[at:], d.separator[0])
		if length < 0 {
			return len(line)
		}
		at += length
		if d.separates(line, at) {
			return at
		}
		at++
	}
}

// trimCR drops every CR from a line's end, since some programs write two.
func trimCR(line []byte, start int) []byte {
	for len(line) > start && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// lastSureEnd finds a line end that is outside quotes, or gives 0, without reading from the start.
// An even run of quotes changes nothing, and after an odd run that cannot open a cell, no cell is open.
func (d *dialect) lastSureEnd(text []byte) int {
	end := wholeLines(text)
	if !d.quoted || bytes.IndexByte(text[:end], '"') < 0 {
		return end
	}
	if d.backslash {
		return 0
	}
	for at := end; ; {
		last := bytes.LastIndexByte(text[:at], '"')
		if last < 0 {
			return end
		}
		at = len(bytes.TrimRight(text[:last], `"`))
		if isEvenRun := (last-at)%2 == 1; isEvenRun {
			continue
		}
		if at > 0 && !isBlank(text[at-1]) && text[at-1] != d.separator[len(d.separator)-1] {
			return end
		}
		end = wholeLines(text[:at])
		at = end
	}
}
