package table

import (
	"math"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// Never is a deadline that does not come.
const Never int64 = math.MaxInt64

// view is a row's columns and partition as of one clock.
type view struct {
	row    *Row
	order  []int // the columns to derive, each after those that it reads
	values []value.Value
	text   []byte // backs the text that deriving makes
	labels [][]byte
	// readsValues says that some column in the order needs more of the row than its times.
	readsValues bool

	earliest, newest int64
	finishesAt       int64 // the first clock at which the row is finished
	next             int64 // the first later clock at which a column or finishing can change
	overdueSince     int64
	unresolved       bool // a look-up has a key and no value
	placing
}

// lookups says how a view gets its look-up columns. The zero value takes them as they were frozen.
type lookups struct {
	dimensions Dimensions
	before     []value.Value // the columns as published; nil for a new row
	retry      bool          // look again for what was not found
}

func newView(row *Row, columns []int) *view {
	t := row.table
	v := &view{row: row, values: make([]value.Value, len(t.Columns)), placing: newPlacing(t)}
	for _, column := range columns {
		v.need(column)
	}
	for i := range t.Milestones {
		v.labels = append(v.labels, []byte(t.Milestones[i].Status))
	}
	return v
}

// need puts a column into the order, after the columns that it reads.
func (v *view) need(column int) {
	if slices.Contains(v.order, column) {
		return
	}
	switch c := &v.row.table.Columns[column]; {
	case c.Kind == ValueColumn:
		v.readsValues = true
	case c.Kind == LookupColumn:
		v.need(c.By)
	case c.Kind == OverdueColumn && c.At >= 0:
		v.need(c.At)
	case c.Kind == FirstOfColumn:
		for _, earlier := range c.Of {
			v.need(earlier)
		}
	}
	v.order = append(v.order, column)
}

func (v *view) derive(key []byte, clock int64, look *lookups) {
	v.deriveColumns(key, clock, look)
	v.derivePartition(key)
}

func (v *view) deriveColumns(key []byte, clock int64, look *lookups) {
	r, t := v.row, v.row.table
	v.text, v.next, v.overdueSince, v.unresolved = v.text[:0], Never, value.NoTime, false
	v.earliest, v.newest, v.finishesAt = r.span()
	retry := !v.reached(v.finishesAt, clock) || look.retry
	for _, i := range v.order {
		c, out := &t.Columns[i], &v.values[i]
		switch c.Kind {
		case KeyColumn:
			t.setKey(out, key)
		case ValueColumn:
			out.SetTo(r.value(i))
		case MilestoneColumn:
			v.setTime(out, c.Type.Kind, r.Time(c.From))
		case DurationColumn:
			t.setDuration(out, c, r.Time(c.From), r.Time(c.To[0]))
		case OverdueColumn:
			setFlag(out, v.isOverdue(c, clock))
		case StatusColumn:
			v.setStatus(out)
		case FinishedColumn:
			setFlag(out, clock >= v.finishesAt)
		case WrittenAtColumn:
			v.setTime(out, c.Type.Kind, r.writtenAt)
		case LookupColumn:
			v.lookUp(out, i, look, retry)
		case FirstOfColumn:
			out.SetNull()
			if first := v.firstOf(c.Of); first >= 0 {
				out.SetTo(&v.values[first])
			}
		}
	}
}

// reached reports whether the clock has come to an instant, and otherwise notes that it is to come.
func (v *view) reached(instant, clock int64) bool {
	if clock < instant {
		v.next = min(v.next, instant)
	}
	return clock >= instant
}

func setFlag(out *value.Value, set bool) {
	if out.Set(0, 0, true); set {
		out.Lo = 1
	}
}

func (v *view) setTime(out *value.Value, kind value.Kind, at int64) {
	if out.Set(0, at, at != value.NoTime); kind != value.Timestamp && out.Valid {
		v.convertTime(out, kind)
	}
}

func (v *view) convertTime(out *value.Value, kind value.Kind) {
	zone := v.row.table.Zone
	if kind == value.Date {
		out.Lo = zone.Day(out.Lo)
		return
	}
	// The instant stays beside its text, for a time partition to read.
	out.Lo -= out.Lo % value.Second
	start := len(v.text)
	v.text = value.Append(v.text, value.Type{Kind: value.Timestamp}, out, zone)
	out.Text = v.text[start:]
}

func (t *Table) setDuration(out *value.Value, c *Column, from, to int64) {
	switch {
	case from == value.NoTime || to == value.NoTime:
		out.SetNull()
	case c.Unit == CalendarDay:
		out.SetRatio(c.Type, t.Zone.Day(to)-t.Zone.Day(from), 1)
	default:
		out.SetRatio(c.Type, to/value.Second-from/value.Second, int64(c.Unit))
	}
}

func (v *view) isOverdue(c *Column, clock int64) bool {
	lateFrom, met := v.deadline(c)
	switch {
	case lateFrom == Never:
		return false
	case met != value.NoTime:
		return c.Sticky && met >= lateFrom
	}
	late := v.reached(lateFrom, clock)
	if late && (v.overdueSince == value.NoTime || lateFrom < v.overdueSince) {
		v.overdueSince = lateFrom
	}
	return late
}

// deadline gives the first instant that is late, or Never, and the earliest time at which the row met it, or none.
func (v *view) deadline(c *Column) (lateFrom, met int64) {
	from := v.row.Time(c.From)
	if from == value.NoTime || c.At >= 0 && !v.values[c.At].Valid {
		return Never, value.NoTime
	}
	deadline := from + c.After.Microseconds()
	if c.At >= 0 {
		deadline = v.values[c.At].Lo
	}
	for _, milestone := range c.To {
		if at := v.row.Time(milestone); at != value.NoTime && (met == value.NoTime || at < met) {
			met = at
		}
	}
	return (deadline/value.Second + 1) * value.Second, met
}

func (v *view) setStatus(out *value.Value) {
	for i := len(v.labels) - 1; i >= 0; i-- {
		if v.row.Time(i) != value.NoTime {
			out.SetText(v.labels[i])
			return
		}
	}
	out.SetNull()
}

func (v *view) lookUp(out *value.Value, column int, look *lookups, retry bool) {
	t := v.row.table
	by := t.Columns[column].By
	key, frozen := &v.values[by], &v.row.found[column]
	sameKey := max(column, by) < len(look.before) && key.Equal(&look.before[by])
	switch {
	case look.dimensions == nil || sameKey && (frozen.Valid || !retry):
		out.SetTo(frozen)
	case !key.Valid:
		out.SetNull()
	default:
		text, start := key.Text, len(v.text)
		if keyType := t.Columns[by].Type; keyType.Kind != value.String {
			v.text = value.Append(v.text, keyType, key, t.Zone)
			text, v.text = v.text[start:], v.text[:start]
		}
		look.dimensions.Find(out, column, text, t.Zone.Day(v.earliest))
	}
	v.unresolved = v.unresolved || key.Valid && !out.Valid
}

// firstOf gives the first of the columns that is neither null nor empty, or -1.
func (v *view) firstOf(columns []int) int {
	for _, i := range columns {
		if c := &v.values[i]; c.Valid && (len(c.Text) > 0 || v.row.table.Columns[i].Type.Kind != value.String) {
			return i
		}
	}
	return -1
}
