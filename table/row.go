package table

import (
	"bytes"
	"cmp"
	"math"

	"github.com/accrue-stream/accrue/table/value"
)

// Row is the merge of the events folded into it so far. It is scratch space for one key at a time,
// and its text borrows the bytes that were folded.
type Row struct {
	table *Table
	facts []fact // by milestone index
	byID  []int  // milestone index by ID, or -1
	// changed says that a time or a value, not just a rank, was replaced.
	changed bool

	// The rest is set once a row has been published.
	published bool
	writtenAt int64
	found     []value.Value // frozen look-ups, by column index
	lookups   []int         // the indexes of the look-up columns
}

// fact is the best that is known of one milestone. Each value keeps the rank of the event that it came from.
type fact struct {
	known bool
	rank  Rank
	cells []rankedCell
}

type rankedCell struct {
	Cell
	rank Rank
}

// NewRow makes an empty row.
func (t *Table) NewRow() *Row {
	r := &Row{table: t, facts: make([]fact, len(t.Milestones)), found: make([]value.Value, len(t.Columns))}
	for i := range t.Milestones {
		m := &t.Milestones[i]
		r.facts[i].cells = make([]rankedCell, len(m.Columns))
		for len(r.byID) <= m.ID {
			r.byID = append(r.byID, -1)
		}
		r.byID[m.ID] = i
	}
	for i := range t.Columns {
		if t.Columns[i].Kind == LookupColumn {
			r.lookups = append(r.lookups, i)
		}
	}
	return r
}

// Reset empties the row.
func (r *Row) Reset() {
	for i := range r.facts {
		r.facts[i].known = false
	}
	for _, column := range r.lookups {
		r.found[column] = value.Value{}
	}
	r.changed, r.published, r.writtenAt = false, false, value.NoTime
}

// mergeFact keeps the better of two events for a milestone.
func (r *Row) mergeFact(milestone int, rank *Rank) {
	f := &r.facts[milestone]
	if !f.known {
		f.known, f.rank, r.changed = true, *rank, true
		for i := range f.cells {
			f.cells[i].Known = false
		}
	} else if r.table.compare(r.table.Milestones[milestone].Pick, rank, &f.rank) > 0 {
		r.changed = r.changed || rank.Time != f.rank.Time
		f.rank = *rank
	}
}

// mergeCell keeps the value from the better of two events that have one.
func (r *Row) mergeCell(milestone, index int, rank *Rank, v *value.Value) {
	c := &r.facts[milestone].cells[index]
	if c.Known {
		order := r.table.compare(r.table.Milestones[milestone].Pick, rank, &c.rank)
		// Records of two topics can share a position; the value itself then decides, so that arrival order never does.
		if order < 0 || order == 0 && compareValues(v, &c.Value) <= 0 {
			return
		}
	}
	r.changed = r.changed || !c.Known || !v.Equal(&c.Value)
	c.Known, c.Value, c.rank = true, *v, *rank
}

// compare is positive when a is the better event under the pick. It is a total order.
func (t *Table) compare(pick Pick, a, b *Rank) int {
	if pick == LastWritten {
		return cmp.Or(compareChange(a, b), cmp.Compare(a.Time, b.Time))
	}
	if a.Time == b.Time {
		return compareChange(a, b)
	}
	later := cmp.Compare(a.Time, b.Time)
	switch pick {
	case Earliest:
		return -later
	case LatestOfFirstDay:
		return cmp.Or(cmp.Compare(t.Zone.Day(b.Time), t.Zone.Day(a.Time)), later)
	default:
		return later
	}
}

func compareValues(a, b *value.Value) int {
	if a.Valid != b.Valid {
		if a.Valid {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo), bytes.Compare(a.Text, b.Text))
}

// Time is a milestone's time, or value.NoTime if it is not reached.
func (r *Row) Time(milestone int) int64 {
	if f := &r.facts[milestone]; f.known {
		return f.rank.Time
	}
	return value.NoTime
}

// Value is a value column's value: that of the first of its milestones that has one.
func (r *Row) Value(column int) value.Value {
	for _, milestone := range r.table.Columns[column].Of {
		if r.Time(milestone) == value.NoTime {
			continue
		}
		for i, c := range r.table.Milestones[milestone].Columns {
			if cell := &r.facts[milestone].cells[i]; c == column && cell.Known && cell.Value.Valid {
				return cell.Value
			}
		}
	}
	return value.Value{}
}

// FinishesAt is the first clock at which the row is finished, as it stands.
func (r *Row) FinishesAt() int64 {
	_, _, finishesAt := r.span()
	return finishesAt
}

func (r *Row) span() (earliest, newest, finishesAt int64) {
	final := false
	for i := range r.facts {
		if at := r.Time(i); at != value.NoTime {
			if earliest == value.NoTime || at < earliest {
				earliest = at
			}
			newest = max(newest, at)
			final = final || r.table.Milestones[i].Final
		}
	}
	switch closeAfter := r.table.CloseAfter.Microseconds(); {
	case final:
		return earliest, newest, math.MinInt64
	case closeAfter > 0 && earliest != value.NoTime:
		return earliest, newest, earliest + closeAfter + 1
	}
	return earliest, newest, Never
}
