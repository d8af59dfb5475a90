package format

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table/value"
)

// test is a field that some `when` names, with all the values that it is compared with. A record's text is
// looked up once, however many milestones ask about it.
type test struct {
	slot   int
	values [][]byte
}

// A test's answer is an index in its values, or one of these.
const (
	noValue  = -1
	anyValue = -2
)

// condition holds if its test gives one of these answers or, with not, none of them.
type condition struct {
	not    bool
	test   int
	values []int
}

func (t *test) find(text []byte) int {
	for i, v := range t.values {
		if bytes.Equal(v, text) {
			return i
		}
	}
	text = bytes.TrimSpace(text)
	if i := slices.IndexFunc(t.values, func(v []byte) bool { return bytes.EqualFold(v, text) }); i >= 0 {
		return i
	}
	if trimmed := value.WithoutZeroFraction(text); len(trimmed) < len(text) {
		return t.find(trimmed)
	}
	return noValue
}

// flagSpellings are what else a value in `when` stands for, since each tool writes a flag in its own way.
var flagSpellings = map[string][]string{
	"1": {"true"}, "true": {"1", "t", "yes", "y"},
	"0": {"false"}, "false": {"0", "f", "no", "n"},
}

// add gives a value's index in the test's values.
func (t *test) add(text string) int {
	i := slices.IndexFunc(t.values, func(v []byte) bool { return strings.EqualFold(string(v), text) })
	if i < 0 {
		i, t.values = len(t.values), append(t.values, []byte(text))
	}
	return i
}

// runTests answers each test for the current record. Null counts as empty text.
func (d *Decoder) runTests(c *change) {
	for i := range d.topic.tests {
		t := &d.topic.tests[i]
		f := &d.record.Fields[t.slot]
		if (c.flat || c.unwrapped) && f.Kind == record.Absent && (t.slot == d.topic.table || t.slot == d.topic.database) {
			d.answers[i] = anyValue
		} else {
			d.answers[i] = t.find(d.text(f))
		}
	}
}

func (d *Decoder) holds(c *condition) bool {
	answer := d.answers[c.test]
	return answer == anyValue || slices.Contains(c.values, answer) != c.not
}

func (d *Decoder) matches(s *source, c *change) bool {
	for i := range s.when {
		if !d.holds(&s.when[i]) {
			return false
		}
	}
	return c.op != opDelete || s.takesDeletes
}

// Bounds on what is noted of unmatched records.
const (
	unmatchedBytesMax = 80
	unmatchedNotesMax = 1000
)

// skipUnmatched counts a record that no source matched, with the value that kept it from the nearest one.
// A value that could match nothing, because it is not even text, rejects the record instead.
func (d *Decoder) skipUnmatched(c *change, counts *intake.Counts) *problem {
	if slot := d.nearestMiss(); slot != unused {
		f := &d.record.Fields[slot]
		text := bytes.TrimSpace(d.text(f))
		if f.Kind == record.Broken || !utf8.Valid(text) {
			return d.badField(c, slot, causeValue, errNotUTF8)
		}
		counts.NoteUnmatched(d.unmatchedNote(d.topic.fields[slot], text), 1)
	}
	counts.Skipped[intake.SkipUnmatched]++
	return nil
}

// nearestMiss gives the slot of a failed condition of the source that came closest, preferring a field that
// the record has.
func (d *Decoder) nearestMiss() (slot int) {
	slot, best := unused, math.MinInt
	for i := range d.topic.milestones {
		for j := range d.topic.milestones[i].sources {
			missed, closeness := unused, 0
			when := d.topic.milestones[i].sources[j].when
			for k := range when {
				if d.holds(&when[k]) {
					closeness++
					continue
				}
				closeness--
				if missed == unused || d.record.Fields[missed].Kind == record.Absent {
					missed = d.topic.tests[when[k].test].slot
				}
			}
			if closeness > best {
				slot, best = missed, closeness
			}
		}
	}
	return slot
}

// unmatchedNote gives "field=value". It keeps the strings, so a repeated value allocates nothing.
func (d *Decoder) unmatchedNote(field string, text []byte) string {
	note := append(append(d.record.Scratch, field...), '=')
	if len(text) > unmatchedBytesMax {
		note = append(append(note, bytes.ToValidUTF8(text[:unmatchedBytesMax], nil)...), "…"...)
	} else {
		note = append(note, text...)
	}
	note = d.record.Keep(note)
	kept, ok := d.unmatchedNotes[string(note)]
	if !ok {
		if len(d.unmatchedNotes) == unmatchedNotesMax {
			clear(d.unmatchedNotes)
		}
		kept = string(note)
		d.unmatchedNotes[kept] = kept
	}
	return kept
}
