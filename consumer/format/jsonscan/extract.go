// Package jsonscan checks that a record is JSON and copies out nothing but the fields that are wanted.
//
// It accepts exactly what encoding/json does, up to record.DepthMax. It is fast because producers repeat
// themselves: it remembers which member followed which, and then checks all the names and punctuation between two
// values with one comparison. Records of a shape that it has seen allocate nothing.
package jsonscan

import (
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

// Quoted is the Number of a Text field that was a string, and not a number or boolean.
const Quoted = 1

// Extractor reads the fields of one scope. It is not safe for concurrent use.
type Extractor struct {
	scope record.Scope
	// opening stands before a record, and resumed before Resume's offset.
	opening, resumed *member
	learnedBytes     int
}

// NewExtractor wants the fields of scope.
func NewExtractor(scope record.Scope) *Extractor {
	e := &Extractor{scope: scope}
	e.forget()
	return e
}

// Extract sets the wanted fields that the object in data has. Of two members with one name, the last counts.
func (e *Extractor) Extract(r *record.Record, data []byte) error {
	i := skipSpace(data, 0)
	if i == len(data) || data[i] != '{' {
		if err := finish(data, skipValue(data, i, 0)); err != nil {
			return err
		}
		return errors.New("it is JSON, but not an object")
	}
	if e.learnedBytes > learnedBytesMax {
		e.forget()
	}
	if end := e.members(r, e.opening, data, i); end != len(data) {
		return finish(data, end)
	}
	return nil
}

// Within sets the wanted fields of text that holds a JSON object. Other text has none. If the text only starts
// as an object does, the fields are broken.
func (e *Extractor) Within(r *record.Record, text []byte) {
	if i := skipSpace(text, 0); i == len(text) || text[i] != '{' {
		return
	}
	if err := e.Extract(r, text); err != nil {
		r.Set(e.scope.Targets(), record.Broken, []byte("the text that holds it cannot be read: "+err.Error()), 0)
	}
}

// Resume is Extract for an object that the caller knows to be valid up to offset, where a member's value ends.
func (e *Extractor) Resume(r *record.Record, data []byte, offset int) error {
	if e.learnedBytes > learnedBytesMax {
		e.forget()
	}
	return finish(data, e.members(r, e.resumed, data, offset))
}

// members reads the rest of an object, from the end of m's value.
func (e *Extractor) members(r *record.Record, m *member, data []byte, i int) int {
	for i >= 0 {
		var isUnread bool
		m, i, isUnread = m.follow(r, data, i)
		if !isUnread {
			if uint(i) < uint(len(data)) && data[i] == '}' && m.within.parent == nil {
				return i + 1
			}
			m, i = e.next(m, data, i)
			if i < 0 || m.within == nil {
				return i
			}
		}
		i = e.value(r, m, data, i)
	}
	return i
}

// value reads any value of a member.
func (e *Extractor) value(r *record.Record, m *member, data []byte, i int) (end int) {
	switch i = skipSpace(data, i); {
	case i == len(data):
		return ^i
	case data[i] == '"':
		end, escaped := skipString(data, i)
		if end > 0 && (len(m.targets) > 0 || m.scope != nil) {
			text := data[i+1 : end-1]
			if escaped {
				text = r.Keep(appendUnescaped(r.Scratch, text))
			}
			r.Set(m.targets, record.Text, text, Quoted)
			if escaped && m.scope != nil { // an object with members has quotes
				if m.inText == nil {
					m.inText = NewExtractor(m.scope)
				}
				m.inText.Within(r, text)
			}
		}
		return end
	case data[i] == '{' && e.opens(m):
		end = e.members(r, m.opening, data, i)
	default:
		end = skipValue(data, i, m.within.depth)
	}
	if end > 0 && len(m.targets) > 0 {
		r.Set(m.targets, kindOf(data[i]), data[i:end], 0)
	}
	return end
}

func kindOf(first byte) record.Kind {
	switch first {
	case 'n':
		return record.Null
	case '{', '[':
		return record.Nested
	}
	return record.Text
}

// finish turns the result of reading a whole text's one value into an error.
func finish(data []byte, end int) error {
	at := ^end
	if end >= 0 {
		if at = skipSpace(data, end); at == len(data) {
			return nil
		}
	}
	switch {
	case end == tooDeep:
		return fmt.Errorf("it nests more than %d levels deep", record.DepthMax)
	case at >= len(data):
		return fmt.Errorf("it is not JSON: it ends too soon, after %d bytes", len(data))
	}
	return fmt.Errorf("it is not JSON: unexpected %q at byte %d", data[at:at+1], at+1)
}
