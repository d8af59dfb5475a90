package table

import (
	"math"

	"github.com/accrue-stream/accrue/table/expr"
	"github.com/accrue-stream/accrue/table/value"
)

// Never is a deadline that does not come.
const Never int64 = math.MaxInt64

// view is a row's columns and partition as of one clock.
type view struct {
	row    *Row
	needed []bool // by column index
	// The commonest columns read only the row, and each kind has a loop of its own.
	copies    []copied
	stamps    []stamp
	durations []duration
	order     []int // the other columns to derive, each after those that it reads
	values    []value.Value
	text      []byte // backs the text that deriving makes
	labels    [][]byte
	// readsValues says that some column needs more of the row than its times.
	readsValues bool
	// readsWrittenAt says that some column is derived from a written_at column.
	readsWrittenAt bool
	writtenAt      []int // the written_at columns

	earliest, newest int64
	finishesAt       int64 // the first clock at which the row is finished
	next             int64 // the first later clock at which a column or finishing can change
	overdueSince     int64
	missing          []byte // see Merged.Missing
	// lastFound is the record for the look-up column lastSought, which the next may share.
	lastSought *Column
	lastFound  []byte
	placing
	scope expr.Scope // scratch
}

// copied is a value column.
type copied struct {
	out   *value.Value
	cells []cellOf
}

// stamp is a milestone column that is a timestamp.
type stamp struct {
	out       *value.Value
	milestone int
}

func newView(row *Row, columns []int) *view {
	t := row.table
	v := &view{row: row, needed: make([]bool, len(t.Columns)), values: make([]value.Value, len(t.Columns)), placing: newPlacing(t)}
	for _, column := range columns {
		v.require(column)
	}
	for i := range t.Milestones {
		v.labels = append(v.labels, []byte(t.Milestones[i].Status))
	}
	return v
}

// require has a column derived, after the columns that it reads.
func (v *view) require(column int) {
	if v.needed[column] {
		return
	}
	v.needed[column] = true
	columns := v.row.table.Columns
	if columns[column].Kind == WrittenAtColumn {
		v.writtenAt = append(v.writtenAt, column)
	}
	for _, input := range columns[column].Inputs() {
		v.require(input)
		v.readsWrittenAt = v.readsWrittenAt || columns[input].Kind == WrittenAtColumn
	}
	v.readsValues = v.readsValues || len(v.row.cellsOf[column]) > 0
	switch c, out := &columns[column], &v.values[column]; {
	case c.Kind == ValueColumn:
		v.copies = append(v.copies, copied{out, v.row.cellsOf[column]})
	case c.Kind == MilestoneColumn && c.Type.Kind == value.Timestamp:
		v.stamps = append(v.stamps, stamp{out, c.From})
	case c.Kind == DurationColumn && c.Calendar == nil:
		v.durations = append(v.durations, newDuration(c, out))
	default:
		v.order = append(v.order, column)
	}
}

// deriveWrittenAt brings the view up to date after a change of the row's writtenAt alone.
func (v *view) deriveWrittenAt(key []byte, clock int64) {
	if v.readsWrittenAt {
		v.deriveColumns(key, clock, &lookups{})
		return
	}
	for _, column := range v.writtenAt {
		v.setTime(&v.values[column], value.Timestamp, v.row.writtenAt)
	}
}

func (v *view) derive(key []byte, clock int64, look *lookups) {
	v.deriveColumns(key, clock, look)
	v.derivePartition(key)
}

func (v *view) deriveColumns(key []byte, clock int64, look *lookups) {
	r, t := v.row, v.row.table
	v.text, v.next, v.overdueSince, v.missing = v.text[:0], Never, value.NoTime, v.missing[:0]
	v.lastSought = nil
	if r.erased {
		v.deriveErased()
		return
	}
	v.earliest, v.newest, v.finishesAt = r.timeBounds()
	v.newest = max(v.newest, r.newestPicked)
	v.hasPassedElseSchedule(v.finishesAt, clock)
	times := r.times
	for i := range v.copies {
		v.copies[i].out.SetTo(firstValue(v.copies[i].cells, times))
	}
	if r.corrections != nil {
		v.pinColumns()
	}
	for _, s := range v.stamps {
		at := times[s.milestone]
		s.out.Lo, s.out.Valid = at, at != value.NoTime
	}
	for i := range v.durations {
		v.durations[i].derive(times, t.Zone)
	}
	for _, i := range v.order {
		c, out := &t.Columns[i], &v.values[i]
		switch c.Kind {
		case KeyColumn:
			t.setKey(out, key)
		case MilestoneColumn:
			v.setTime(out, c.Type.Kind, r.Time(c.From))
		case OverdueColumn:
			v.setOverdue(out, c, clock)
		case StatusColumn:
			v.setStatus(out)
		case FinishedColumn:
			setFlag(out, clock >= v.finishesAt)
		case WrittenAtColumn:
			v.setTime(out, c.Type.Kind, r.writtenAt)
		case LookupColumn:
			v.lookUp(out, i, look)
		case FirstOfColumn:
			out.SetNull()
			if first := v.firstOf(c.Of); first >= 0 {
				out.SetTo(&v.values[first])
			}
		case DurationColumn:
			v.setOpenTime(out, c)
		case ExprColumn:
			v.evaluate(out, c.Expr)
			if isBefore1970(c.Type.Kind, out.Lo) && t.DatesRows(i) {
				out.SetNull()
			}
			r.found[i].SetTo(out)
		default:
			v.setAggregate(out, i)
			r.found[i].SetTo(out)
		}
	}
}

func (v *view) evaluate(out *value.Value, program *expr.Program) {
	v.scope.Values, v.scope.Text = v.values, v.text
	program.Eval(out, &v.scope)
	v.text = v.scope.Text
}

// setOpenTime sets a duration that has a calendar.
func (v *view) setOpenTime(out *value.Value, c *Column) {
	from, to := v.row.Time(c.From), v.row.Time(c.To[0])
	if from == value.NoTime || to == value.NoTime || max(to-from, from-to) > DeadlineDaysMax*value.Day {
		out.SetNull()
		return
	}
	out.SetRatio(c.Type, c.Calendar.between(v.row.table.Zone, from, to), int64(c.Unit))
}

// hasPassedElseSchedule reports whether the clock has come to an instant, and otherwise has the row derived again then.
func (v *view) hasPassedElseSchedule(instant, clock int64) bool {
	if clock < instant {
		v.next = min(v.next, instant)
	}
	return clock >= instant
}

func setFlag(out *value.Value, set bool) {
	out.Set(0, 0, true)
	if set {
		out.Lo = 1
	}
}

func (v *view) setTime(out *value.Value, kind value.Kind, at int64) {
	out.Set(0, at, at != value.NoTime)
	if kind != value.Timestamp && out.Valid {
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

func (v *view) setOverdue(out *value.Value, c *Column, clock int64) {
	lateFrom, met := v.deadline(c)
	waiting := met == value.NoTime
	late := waiting && v.hasPassedElseSchedule(lateFrom, clock) || !waiting && c.Sticky && met >= lateFrom
	if late && v.mayBeOnTime(c) {
		out.SetNull()
		return
	}
	setFlag(out, late)
	if late && waiting && (v.overdueSince == value.NoTime || lateFrom < v.overdueSince) {
		v.overdueSince = lateFrom
	}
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
	} else if c.Calendar != nil {
		deadline = c.Calendar.Deadline(v.row.table.Zone, from, c.After)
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

// firstOf gives the first of the columns that is neither null nor empty, or -1.
func (v *view) firstOf(columns []int) int {
	for _, i := range columns {
		if c := &v.values[i]; c.Valid && (len(c.Text) > 0 || v.row.table.Columns[i].Type.Kind != value.String) {
			return i
		}
	}
	return -1
}
