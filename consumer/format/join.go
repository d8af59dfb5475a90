package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

// join is a slot that is filled from several fields of a record.
type join struct {
	slot      int
	fields    []int // slots
	separator byte
}

// The separators. Only the bar is escaped, so that no two lists of fields give the same id.
const (
	idSeparator   = '|'
	timeSeparator = ' '
)

// joinedSlot gives the slot of one field, or of the join of several.
func (tp *topic) joinedSlot(fields []string, separator byte) int {
	j := join{separator: separator}
	for _, field := range fields {
		j.fields = append(j.fields, tp.slot(field))
	}
	switch len(fields) {
	case 0:
		return unused
	case 1:
		return j.fields[0]
	}
	for _, other := range tp.joins {
		if other.separator == separator && slices.Equal(other.fields, j.fields) {
			return other.slot
		}
	}
	j.slot = len(tp.fields)
	tp.fields, tp.joins = append(tp.fields, "["+strings.Join(fields, ", ")+"]"), append(tp.joins, j)
	return j.slot
}

// fill sets the join's slot in the current record.
func (d *Decoder) fill(j *join) {
	r := d.record
	d.joined = d.joined[:0]
	for i, slot := range j.fields {
		text := bytes.TrimSpace(d.text(&r.Fields[slot]))
		if len(text) == 0 {
			r.Fields[j.slot] = r.Fields[d.blamedSlot(j.slot)]
			return
		}
		if j.separator == idSeparator {
			if err := value.CheckID(value.String, text); err != nil {
				r.Fields[j.slot] = record.Field{Kind: record.Broken, Text: []byte(err.Error())}
				return
			}
			text = value.WithoutZeroFraction(text)
		}
		if i > 0 {
			d.joined = append(d.joined, j.separator)
		}
		for _, c := range text {
			if j.separator == idSeparator && (c == idSeparator || c == '\\') {
				d.joined = append(d.joined, '\\')
			}
			d.joined = append(d.joined, c)
		}
	}
	r.Fields[j.slot] = record.Field{Kind: record.Text, Text: r.Keep(append(r.Scratch, d.joined...))}
}

// blamedSlot gives, for a join that has no value, the slot of the field that is missing. For any other slot it gives that slot.
// One that is absent or broken comes before one that is null, since a null time can erase a milestone.
func (d *Decoder) blamedSlot(slot int) int {
	i := slices.IndexFunc(d.topic.joins, func(j join) bool { return j.slot == slot })
	if i < 0 {
		return slot
	}
	for _, field := range d.topic.joins[i].fields {
		switch f := &d.record.Fields[field]; {
		case f.Kind == record.Absent, f.Kind == record.Broken:
			return field
		case len(bytes.TrimSpace(d.text(f))) == 0:
			slot = field
		}
	}
	return slot
}
