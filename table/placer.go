package table

import (
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// placer is one source of the day that puts a row into its first time partition. The first that has a day decides.
type placer struct {
	milestone int // -1 for a value that no one event gives, which is in Row.found
	cell      int // an index of the milestone's Columns, or -1 for its time
	column    int
}

// placers follows the first time partition's columns back to events and dimensions.
func (t *Table) placers() (all []placer) {
	var add func(column int)
	add = func(column int) {
		switch c := &t.Columns[column]; c.Kind {
		case ExprColumn, MinColumn, MaxColumn:
			all = append(all, placer{-1, -1, column})
		case MilestoneColumn:
			all = append(all, placer{c.From, -1, column})
		case FirstOfColumn:
			for _, earlier := range c.Of {
				add(earlier)
			}
		default:
			for _, m := range t.feeders(column) {
				all = append(all, placer{m, slices.Index(t.Milestones[m].Columns, column), column})
			}
			if c.Kind == LookupColumn {
				all = append(all, placer{-1, -1, column})
			}
		}
	}
	if first := t.TimePartition(); first >= 0 {
		for _, column := range t.Partitions[first].Columns {
			add(column)
		}
	}
	return all
}

// dayOf gives the day of a timestamp or date.
func (t *Table) dayOf(column int, v *value.Value) int64 {
	if t.Columns[column].Type.Kind == value.Date {
		return v.Lo
	}
	return t.Zone.Day(v.Lo)
}

// dayFrom gives a placer's day, if the row has one with these times.
func (r *Row) dayFrom(p placer, times []int64) (day int64, ok bool) {
	t := r.table
	switch {
	case p.milestone < 0:
		return t.dayOf(p.column, &r.found[p.column]), r.found[p.column].Valid
	case times[p.milestone] == value.NoTime:
		return 0, false
	case p.cell < 0:
		return t.Zone.Day(times[p.milestone]), true
	}
	c := &r.facts[p.milestone].cells[p.cell]
	return t.dayOf(p.column, &c.Value), c.Known && c.Value.Valid
}

// placingDay gives the day of the first placer that has one and is not passed over, and that placer's index or -1.
func (r *Row) placingDay() (day int64, index int) {
	for i := r.passedOver; i < len(r.placers); i++ {
		if day, ok := r.dayFrom(r.placers[i], r.times); ok {
			return day, i
		}
	}
	return 0, -1
}

// dating is all that decides, at any clock, whether an event is old.
type dating struct {
	// placer is the index of the one that gave the day. It is -1 if the day is just that of the event's time.
	placer int
	day    int64 // Never for an event that clears its milestone
}

// date dates an entry. It uses the row as scratch space.
func (r *Row) date(e entry) dating {
	if e.time == value.NoTime {
		return dating{-1, Never}
	}
	for i, p := range r.placers {
		if p.milestone != e.milestone {
			continue
		}
		if p.cell < 0 {
			return dating{i, r.table.Zone.Day(e.time)}
		}
		r.setTo(e)
		if day, ok := r.dayFrom(p, r.picked); ok {
			return dating{i, day}
		}
	}
	return dating{-1, r.table.Zone.Day(e.time)}
}
