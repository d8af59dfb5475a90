package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleBytes is how much of a text file's start decides its layout, and must hold its header. Tests lower it.
var sampleBytes = 256 << 10

var (
	newline       = []byte{'\n'}
	byteOrderMark = []byte("\ufeff")
)

// textFormat is a way to write records as text.
type textFormat interface {
	parser
	// recordsEnd gives the offset in c.text at which its last complete record ends, or 0 if it needs more text.
	recordsEnd(c *Chunk, ahead lookahead) int
}

// lookahead says whether more text can follow what a format is shown.
type lookahead uint8

const (
	moreToCome lookahead = iota
	atLimit              // the text is longer than any record may be
	atEnd
)

// textCutter cuts a stream of text where its format says that a record ends.
type textCutter struct {
	from      io.Reader
	ended     bool
	crLines   bool   // lines end with CR alone
	rest      []byte // read and not yet cut
	line      int64  // of rest's start
	format    textFormat
	header    []string
	cutUnseen bool // nothing but a missing line end would show that the file is cut off
}

func (f *openFile) openText(content io.Reader, start []byte, extension string, compressed bool) (cutter, error) {
	content, err := decode(content, start, f.Text.Encoding)
	if err != nil {
		return nil, err
	}
	t := &textCutter{from: content, line: 1}
	// Most files of a large folder are small, and need no full-size sample buffer.
	if t.rest, err = t.fill(nil, int(min(f.Size+1, int64(sampleBytes)))); err == nil {
		t.rest, err = t.fill(t.rest, sampleBytes)
	}
	if err != nil {
		return nil, err
	}
	t.rest = bytes.TrimPrefix(t.rest, byteOrderMark)
	if isBinary(t.rest[:min(2, len(t.rest))]) {
		return nil, errors.New("this is not UTF-8 text; if it is UTF-16 without a byte order mark, set `encoding: utf-16le` or `utf-16be`")
	}
	sample := t.rest
	t.crLines = endsLinesWithCR(sample)
	if t.crLines {
		sample = bytes.Clone(sample)
		crToNewline(sample)
	}
	first := bytes.TrimSpace(sample)
	if len(first) == 0 && t.ended {
		return nil, nil
	}
	sure := slices.Contains(delimitedExtensions, extension) || f.Text.Header != nil
	if slices.Contains(jsonExtensions, extension) || !sure && looksLikeJSON(first) {
		t.format = jsonFormat(sample, extension, t.ended)
		return t, nil
	}
	layout, headerEnd, err := f.findLayout(sample, extension, t.ended)
	if layout == nil {
		return nil, err
	}
	t.line += int64(bytes.Count(sample[:headerEnd], newline))
	t.rest, t.format, t.header, t.cutUnseen = t.rest[headerEnd:], layout, layout.names, !compressed
	return t, nil
}

// decode turns a stream into UTF-8. A byte order mark outranks the named encoding.
func decode(content io.Reader, start []byte, name string) (io.Reader, error) {
	named := encoding.Encoding(unicode.UTF8)
	if name != "" {
		var err error
		if named, err = htmlindex.Get(name); err != nil {
			return nil, fmt.Errorf("the encoding %q is not known; use a name such as gbk, shift_jis or windows-1252", name)
		}
	}
	if named == unicode.UTF8 && start[0] < 0xfe {
		return content, nil
	}
	return transform.NewReader(content, unicode.BOMOverride(named.NewDecoder())), nil
}

// fill reads until text has this size or the stream ends.
func (t *textCutter) fill(text []byte, size int) ([]byte, error) {
	for len(text) < size && !t.ended {
		text = slices.Grow(text, size-len(text))
		n, err := t.from.Read(text[len(text):size])
		text = text[:len(text)+n]
		t.ended = err == io.EOF
		if err != nil && !t.ended {
			return nil, err
		}
	}
	return text, nil
}

// endsLinesWithCR goes by the line ends outside quotes.
func endsLinesWithCR(sample []byte) bool {
	returns, feeds, quoted := 0, 0, false
	if bytes.Count(sample, []byte("\r")) == bytes.Count(sample, []byte("\r\n")) {
		return false
	}
	for part := range bytes.SplitSeq(sample, []byte(`"`)) {
		if !quoted {
			returns += bytes.Count(part, []byte("\r")) - bytes.Count(part, []byte("\r\r\n"))
			feeds += bytes.Count(part, newline)
		}
		quoted = !quoted
	}
	return returns > 2*feeds || !bytes.Contains(sample, newline)
}

func crToNewline(text []byte) {
	for i := bytes.IndexByte(text, '\r'); i >= 0; i = bytes.IndexByte(text, '\r') {
		text[i] = '\n'
		text = text[i+1:]
	}
}

func (t *textCutter) cut(c *Chunk) (last bool, err error) {
	// A record of the greatest length is followed by its line end.
	const limit = RecordBytesMax + len("\r\n")
	c.Header, c.parser, c.firstLine = t.header, t.format, t.line
	if layout, isDelimited := t.format.(*delimited); isDelimited {
		c.Separator = string(layout.separator)
	}
	verbatim := &c.splitter.verbatim
	c.text, *verbatim = append(c.text[:0], t.rest...), (*verbatim)[:0]
	end := 0
	for size := chunkBytes; end == 0; size = min(2*len(c.text), limit) {
		if c.text, err = t.fill(c.text, size); err != nil {
			return false, err
		}
		if t.crLines {
			*verbatim = append(*verbatim, c.text[len(*verbatim):]...)
			crToNewline(c.text)
		}
		switch {
		case t.ended:
			t.format.recordsEnd(c, atEnd)
			c.Unterminated = t.cutUnseen && len(c.text) > 0 && !bytes.HasSuffix(c.text, newline)
			return true, nil
		case len(c.text) < limit:
			end = t.format.recordsEnd(c, moreToCome)
		default:
			if end = t.format.recordsEnd(c, atLimit); end == 0 {
				return false, fmt.Errorf("line %d: the record is longer than %d MiB; check the file's format and line ends", t.line, RecordBytesMax>>20)
			}
		}
	}
	t.rest = append(t.rest[:0], c.text[end:]...)
	if t.crLines {
		copy(t.rest, (*verbatim)[end:])
	}
	c.text = c.text[:end]
	t.line += int64(bytes.Count(c.text, newline))
	return false, nil
}

// lineEnd gives the index of the next newline, or the text's length.
func lineEnd(text []byte, from int) int {
	if i := bytes.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(text)
}

// wholeLines gives the length of the lines that have their ends.
func wholeLines(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// isBlank also takes in NUL and Ctrl-Z, with which some programs end a file.
func isBlank(c byte) bool { return c <= ' ' }

func trimBlank(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
