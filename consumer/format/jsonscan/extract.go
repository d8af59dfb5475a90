// Package jsonscan checks that a record is JSON and copies out nothing but the fields that are wanted.
//
// It accepts exactly what encoding/json does, up to record.DepthMax. It is fast because producers repeat
// themselves: it remembers which member followed which, and then checks a name and its punctuation with one
// comparison. Records of a shape that it has seen allocate nothing.
package jsonscan

import (
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

// learnedBytesMax bounds what an Extractor remembers. Past it, it starts afresh.
const (
	learnedBytesMax = 1 << 20
	memberBytes     = 160
)

// Quoted is the Number of a Text field that was a string, and not a number or boolean.
const Quoted = 1

// Extractor reads the fields of one scope. It is not safe for concurrent use.
type Extractor struct {
	root         object
	resumed      member // its next is the first member after Resume's offset
	learnedBytes int
}

// object is what has been learned about the objects at one path.
type object struct {
	scope   record.Scope
	members map[string]*member // by lead
	start   member             // its next is the first member
}

type member struct {
	// lead is all that stands between the previous value and this one: `{"id":` or `, "name": `.
	lead    string
	next    *member // what followed last time
	targets []record.Target
	inner   *object // nil if nothing is wanted from within
}

// NewExtractor wants the fields of scope.
func NewExtractor(scope record.Scope) *Extractor { return &Extractor{root: object{scope: scope}} }

// Extract sets the wanted fields that the object in data has. Of two members with one name, the last counts.
func (e *Extractor) Extract(r *record.Record, data []byte) error {
	i := skipSpace(data, 0)
	if i == len(data) || data[i] != '{' {
		if err := finish(data, skipValue(data, i, 0)); err != nil {
			return err
		}
		return errors.New("it is JSON, but not an object")
	}
	return e.extract(r, data, i, false)
}

// Resume is Extract for an object that the caller knows to be valid up to offset, where a member's value ends.
func (e *Extractor) Resume(r *record.Record, data []byte, offset int) error {
	return e.extract(r, data, offset, true)
}

func (e *Extractor) extract(r *record.Record, data []byte, i int, resumed bool) error {
	if e.learnedBytes > learnedBytesMax {
		*e = Extractor{root: object{scope: e.root.scope}}
	}
	previous := &e.root.start
	if resumed {
		previous = &e.resumed
	}
	return finish(data, e.members(r, &e.root, previous, data, i, 1))
}

// members reads the rest of an object.
func (e *Extractor) members(r *record.Record, o *object, previous *member, data []byte, i, depth int) int {
	for {
		m := previous.next
		if m != nil && len(m.lead) < len(data)-i && string(data[i:i+len(m.lead)]) == m.lead {
			i += len(m.lead)
		} else if i < len(data) && data[i] == '}' {
			return i + 1
		} else if m, i = e.learn(o, previous, data, i); m == nil {
			return i
		}
		previous = m

		if data[i] <= ' ' {
			if i = skipSpace(data, i); i == len(data) {
				return ^i
			}
		}
		start, kind := i, record.Text
		switch c := data[i]; {
		case c == '"':
			var escaped bool
			if i, escaped = skipString(data, i); i < 0 {
				return i
			}
			if len(m.targets) > 0 {
				text := data[start+1 : i-1]
				if escaped {
					text = r.Keep(appendUnescaped(r.Scratch, text))
				}
				r.Set(m.targets, record.Text, text, Quoted)
			}
			continue
		case c <= '9':
			i = skipNumber(data, i)
		case c == '{' && m.inner != nil && depth < record.DepthMax:
			i, kind = e.members(r, m.inner, &m.inner.start, data, i, depth+1), record.Nested
		default:
			i, kind = skipValue(data, i, depth), kindOf(c)
		}
		if i < 0 {
			return i
		}
		r.Set(m.targets, kind, data[start:i], 0)
	}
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

// learn reads the lead of a member that was not foreseen, and gives the offset of its value.
// Without a member, it gives the end of the object or a failure.
func (e *Extractor) learn(o *object, previous *member, data []byte, start int) (*member, int) {
	i, more := nextItem(data, start, previous == &o.start, '}')
	if !more {
		return nil, i
	}
	name, i := skipName(data, i)
	if i < 0 {
		return nil, i
	}
	m := o.members[string(data[start:i])]
	if m == nil {
		m = &member{lead: string(data[start:i])}
		var inner record.Scope
		if m.targets, inner = o.scope.Resolve(string(appendUnescaped(nil, name))); inner != nil {
			m.inner = &object{scope: inner}
		}
		if e.learnedBytes += len(m.lead) + memberBytes; e.learnedBytes > learnedBytesMax {
			return m, i
		}
		if o.members == nil {
			o.members = map[string]*member{}
		}
		o.members[m.lead] = m
	}
	previous.next = m
	return m, i
}

// finish turns the result of reading a whole text's one value into an error.
func finish(data []byte, end int) error {
	if end == len(data) {
		return nil
	}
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
