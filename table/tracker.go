package table

import (
	"slices"
	"time"

	"github.com/accrue-stream/accrue/table/value"
)

// Stored is all that is kept of a row at one moment: its published state, and the changes since. Either may be empty.
type Stored struct {
	Moment         Moment
	State, Changes []byte
	// AgedOut says that State came from a file.
	AgedOut bool
}

// Tracker makes timelines, and keeps its memory from one to the next. It is scratch space for one goroutine.
type Tracker struct {
	table     *Table
	publisher *Publisher
	timeline  Timeline

	// What the timeline points into.
	text     []byte
	times    []time.Time
	seconds  []int64
	deadline Deadline
}

// NewTracker makes a Tracker.
func (t *Table) NewTracker() *Tracker {
	n := len(t.Milestones)
	return &Tracker{table: t, times: make([]time.Time, 0, n+2), seconds: make([]int64, n)}
}

// Timeline merges changes into a published state. It gives nil if there is neither, or the row is past retention.
func (t *Table) Timeline(moment Moment, key, state, changes []byte) (*Timeline, error) {
	return t.NewTracker().Track(key, Stored{Moment: moment, State: state, Changes: changes})
}

// Settle merges a row's changes into its state, so that a Tracker needs no dimensions to show it.
func (t *Table) Settle(key []byte, stored Stored) (Stored, error) {
	settled := Stored{Moment: Moment{Clock: stored.Moment.Clock, Since: stored.Moment.Clock}, AgedOut: stored.AgedOut}
	if len(stored.State) == 0 && len(stored.Changes) == 0 {
		return settled, nil
	}
	row, err := t.NewPublisher(stored.Moment).Publish(key, stored.State, stored.Changes)
	if err == nil && row.Area != Expired {
		settled.State = row.State
	}
	return settled, err
}

// Track gives a row's timeline, which is valid until the next call, or nil if there is no row or it is past retention.
func (k *Tracker) Track(key []byte, stored Stored) (*Timeline, error) {
	if len(stored.State) == 0 && len(stored.Changes) == 0 {
		return nil, nil
	}
	if k.publisher == nil || k.publisher.moment.Previous != stored.Moment.Previous {
		k.publisher = k.table.NewPublisher(stored.Moment)
	}
	k.publisher.moment = stored.Moment
	row, err := k.publisher.Publish(key, stored.State, stored.Changes)
	if err != nil || row.Area == Expired {
		return nil, err
	}
	l, clock := &k.timeline, stored.Moment.Clock
	k.times = k.times[:0]
	*l = Timeline{
		Key: k.table.KeyText(key), State: "open", Archived: row.Area == Archived, AgedOut: stored.AgedOut,
		Row: k.fields(row), Steps: k.steps(row, clock), NextDeadline: k.nextDeadline(row, clock),
		OverdueSince: k.time(row.OverdueSince), AsOf: k.time(clock),
	}
	if row.Area == Pending {
		l.State = "pending"
	} else if row.Finished {
		l.State = "finished"
	}
	return l, nil
}

// Steady takes out of the last timeline what moves with every tick of the clock, and leaves what counts as a change.
// That includes written_at, which follows the clock until a flush fixes it.
func (k *Tracker) Steady() *Timeline {
	l := &k.timeline
	l.AsOf = nil
	for i := range l.Steps {
		l.Steps[i].Seconds = nil
	}
	for i := range k.table.Columns {
		if c := &k.table.Columns[i]; c.Kind == WrittenAtColumn && !c.Hidden {
			l.Row = slices.DeleteFunc(l.Row, func(f Field) bool { return f.Name == c.Name })
		}
	}
	return l
}

func (k *Tracker) time(instant int64) *time.Time {
	if instant == value.NoTime {
		return nil
	}
	k.times = append(k.times, k.table.localTime(instant))
	return &k.times[len(k.times)-1]
}

func (k *Tracker) fields(row *Published) Fields {
	t, fields := k.table, k.timeline.Row[:0]
	k.text = k.text[:0]
	add := func(name string, typ value.Type, v *value.Value) {
		start := len(k.text)
		k.text = t.appendJSONValue(k.text, typ, v)
		fields = append(fields, Field{name, slices.Clip(k.text[start:])})
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; !c.Hidden {
			add(c.Name, c.Type, &row.Values[i])
		}
	}
	values := PartitionValues(string(row.Folder))
	for i := range t.Partitions {
		var v value.Value
		if i < len(values) {
			v = value.Value{Text: []byte(values[i]), Valid: true}
		}
		add(t.Partitions[i].Name, value.Type{Kind: value.String}, &v)
	}
	return fields
}

// steps measures stages as a Tally does.
func (k *Tracker) steps(row *Published, clock int64) []Step {
	steps, last := k.timeline.Steps[:0], -1
	leave := func(at int64) {
		k.seconds[last] = at/value.Second - row.Row.Time(last)/value.Second
		steps[last].Seconds = &k.seconds[last]
	}
	for i := range k.table.Milestones {
		m, at := &k.table.Milestones[i], row.Row.Time(i)
		steps = append(steps, Step{Milestone: m.Name, Status: m.Status, Time: k.time(at)})
		if at != value.NoTime {
			if last >= 0 {
				leave(at)
			}
			last = i
		}
	}
	if last >= 0 && !row.Finished {
		leave(max(clock, row.Row.Time(last))) // an event may be ahead of the clock
		steps[last].Current = true
	}
	return steps
}

func (k *Tracker) nextDeadline(row *Published, clock int64) *Deadline {
	t, v := k.table, view{row: row.Row, values: row.Values}
	var next *Column
	soonest := Never
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Kind == OverdueColumn {
			if lateFrom, met := v.deadline(c); met == value.NoTime && clock < lateFrom && lateFrom < soonest {
				next, soonest = c, lateFrom
			}
		}
	}
	if next == nil {
		return nil
	}
	k.deadline = Deadline{Column: next.Name, Due: t.localTime(soonest - value.Second), Milestones: k.deadline.Milestones[:0]}
	for _, milestone := range next.To {
		k.deadline.Milestones = append(k.deadline.Milestones, t.Milestones[milestone].Name)
	}
	return &k.deadline
}
