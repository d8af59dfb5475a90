package files

import (
	"bytes"
	"slices"
)

// looksLikeJSON reports whether a file whose name does not say holds JSON: it starts so, or a later line does.
func looksLikeJSON(sample []byte) bool {
	return bytes.HasPrefix(sample, []byte("{")) || bytes.HasPrefix(sample, []byte("[")) ||
		bytes.HasPrefix(sample, []byte("null")) || bytes.Contains(sample, []byte("\n{\""))
}

// jsonFormat chooses lines where it can: they are cut without being scanned, and a broken one harms no other.
func jsonFormat(sample []byte, extension string, ended bool) textFormat {
	first, _, _ := bytes.Cut(trimBlank(sample), newline)
	first = trimBlank(first)
	if extension != ".json" && !bytes.HasPrefix(first, []byte("[")) && string(first) != "{" {
		return jsonLines{}
	}
	if !ended {
		sample = sample[:wholeLines(sample)]
	}
	objects, others := 0, 0
	for line := range bytes.Lines(sample) {
		line = trimBlank(line)
		if len(line) == 0 {
			continue
		}
		if line[0] == '{' && valueEnd(line, 0) == len(line) {
			objects++
		} else {
			others++
		}
	}
	if objects > 0 && (others == 0 || extension != ".json" && objects >= others) {
		return jsonLines{}
	}
	return &jsonValues{}
}

// jsonLines is a record on each line.
type jsonLines struct{}

func (jsonLines) recordsEnd(c *Chunk, _ lookahead) int { return wholeLines(c.text) }

func (jsonLines) parse(c *Chunk, visit func(*Record) error) error {
	r := &c.record
	r.Line = c.firstLine
	for at := 0; at < len(c.text); r.Line++ {
		end := lineEnd(c.text, at)
		line := c.text[at:end]
		at = end + 1
		if len(line) == 0 || line[0] != '{' || line[len(line)-1] != '}' {
			line = trimBlank(bytes.TrimPrefix(line, byteOrderMark)) // the mark is where files were joined
		}
		if len(line) == 0 {
			continue
		}
		r.Text = line
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}

// jsonValues is records laid out in any way, one after another or in arrays.
// It finds only where each ends; whether it is valid JSON is for its reader to say.
type jsonValues struct {
	inArray bool
	line    int64  // where the last record started
	index   uint32 // of that record on its line
	indent  int    // of the line being read
	midLine bool   // past that line's indent
}

// span is where a record lies in a chunk.
type span struct {
	start, end int
	line       int64
	index      uint32
	fault      string
}

func (j *jsonValues) recordsEnd(c *Chunk, ahead lookahead) int {
	text, line, at := c.text, c.firstLine, 0
	c.spans = c.spans[:0]
	for at < len(text) {
		switch b := text[at]; {
		case b == '\n':
			line++
			j.indent, j.midLine = 0, false
		case isBlank(b) || b == ',':
			if !j.midLine {
				j.indent++
			}
		case b == '[' && !j.inArray, b == ']' && j.inArray:
			j.inArray, j.midLine = !j.inArray, true
			j.indent += len(" ") // the first record of "[{" lines up with the " {" below it
		case bytes.HasPrefix(text[at:], byteOrderMark):
			at += len(byteOrderMark) - 1
		default:
			end := j.recordEnd(text, at, ahead)
			if end < 0 {
				return at
			}
			j.add(c, span{start: at, end: end, line: line})
			line += int64(bytes.Count(text[at:end], newline))
			at, j.midLine = end, true
			continue
		}
		at++
	}
	if ahead == atEnd && j.inArray {
		j.add(c, span{start: at, end: at, line: line, fault: "the file ends inside a JSON array, so it may be cut off"})
	}
	return at
}

func (j *jsonValues) add(c *Chunk, s span) {
	if s.line == j.line {
		s.index = j.index + 1
	}
	j.line, j.index = s.line, s.index
	c.spans = append(c.spans, s)
}

// recordEnd gives -1 if it needs more text. A broken record runs up to the next line that opens an object no deeper than it.
func (j *jsonValues) recordEnd(text []byte, start int, ahead lookahead) int {
	end := valueEnd(text, start)
	if end >= 0 {
		return end
	}
	if end == valueUnfinished && ahead != atEnd {
		return -1
	}
	for end = lineEnd(text, start); end < len(text); end = lineEnd(text, end+1) {
		next := text[end+1:]
		if indent := slices.IndexFunc(next, func(c byte) bool { return c != ' ' && c != '\t' }); indent >= 0 && indent <= j.indent && next[indent] == '{' {
			return end
		}
	}
	if ahead != atEnd {
		return -1
	}
	if bytes.HasSuffix(trimBlank(text), []byte("]")) {
		j.inArray = false
	}
	return len(text)
}

func (*jsonValues) parse(c *Chunk, visit func(*Record) error) error {
	for _, s := range c.spans {
		c.record = Record{Line: s.line, Index: s.index, Text: trimBlank(c.text[s.start:s.end]), Fault: s.fault}
		if err := visit(&c.record); err != nil {
			return err
		}
	}
	return nil
}

// What valueEnd gives when it finds no end.
const (
	valueUnfinished = -1
	valueBroken     = -2
)

// valueEnd finds the end of the value that starts here.
func valueEnd(text []byte, start int) int {
	if c := text[start]; c != '{' && c != '[' && c != '"' {
		if i := bytes.IndexAny(text[start+1:], ",]{\n"); i >= 0 {
			return start + 1 + i
		}
		return valueUnfinished
	}
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				switch text[i] {
				case '\\':
					i++
				case '\n':
					return valueBroken
				}
			}
			if i >= len(text) {
				return valueUnfinished
			}
		case '{':
			if depth > 0 && !mayOpenValue(trimBlank(text[start:i]), depth) {
				return valueBroken
			}
			depth++
		case '[':
			depth++
		case '}', ']':
			depth--
		default:
			continue
		}
		if depth == 0 {
			return i + 1
		}
	}
	return valueUnfinished
}

// mayOpenValue reports whether an object may follow this start of a record. If not, the record lacks its end.
func mayOpenValue(before []byte, depth int) bool {
	last := before[len(before)-1]
	return last == ':' || last == '[' || last == ',' && (depth > 1 || before[0] == '[')
}
