package timeline

import (
	"slices"
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Tracker makes timelines, and keeps its memory from one to the next. It is scratch space for one goroutine.
type Tracker struct {
	table    *table.Table
	merger   *table.Merger
	previous *table.Table // of the merger's moment
	indexer  *table.Indexer
	timeline Timeline

	// What the timeline points into.
	text     []byte
	times    []time.Time
	seconds  []int64
	names    []string
	deadline Deadline
}

// NewTracker makes a Tracker.
func NewTracker(t *table.Table) *Tracker {
	n := len(t.Milestones)
	return &Tracker{table: t, indexer: t.NewIndexer(), times: make([]time.Time, 0, n+2), seconds: make([]int64, n)}
}

// Of merges changes into a stored state. It gives nil if there is neither, or the row is erased or past retention.
func Of(t *table.Table, moment table.Moment, key, state, changes []byte) (*Timeline, error) {
	return NewTracker(t).Track(key, table.Stored{Moment: moment, State: state, Changes: changes})
}

// Track gives a row's timeline, which is valid until the next call, or nil if there is no row, or it is erased or past retention.
func (k *Tracker) Track(key []byte, stored table.Stored) (*Timeline, error) {
	row, err := k.merge(key, stored)
	if row == nil {
		return nil, err
	}
	return k.show(key, stored, row), nil
}

func (k *Tracker) merge(key []byte, stored table.Stored) (*table.Merged, error) {
	if len(stored.State) == 0 && len(stored.Changes) == 0 {
		return nil, nil
	}
	if k.merger == nil || k.previous != stored.Moment.Previous {
		k.merger, k.previous = k.table.NewMerger(stored.Moment), stored.Moment.Previous
	}
	k.merger.SetMoment(stored.Moment)
	row, err := k.merger.Merge(key, stored.State, stored.Changes)
	if err != nil || row.Area == table.Expired || row.Area == table.Erased {
		return nil, err
	}
	return row, nil
}

func (k *Tracker) show(key []byte, stored table.Stored, row *table.Merged) *Timeline {
	l, clock := &k.timeline, stored.Moment.Clock
	k.times, k.names = k.times[:0], k.names[:0]
	*l = Timeline{
		Key: k.table.KeyText(key), State: "open", Archived: row.Area == table.Archived, AgedOut: stored.AgedOut,
		Row: k.fields(row), Steps: k.steps(row, clock), NextDeadline: k.nextDeadline(row, clock),
		OverdueSince: k.time(row.OverdueSince), Missed: k.missedDeadlines(row, clock), AsOf: k.time(clock),
		Corrections: correctionsOf(k.table, row.Row),
	}
	if row.Area == table.Pending {
		l.State = "pending"
	} else if row.Finished {
		l.State = "finished"
	}
	return l
}

// Steady strips the last timeline of what moves with every tick of the clock, so that comparing two shows a real change.
// That includes written_at, which follows the clock until a flush fixes it.
func (k *Tracker) Steady() *Timeline {
	l := &k.timeline
	l.AsOf = nil
	for i := range l.Steps {
		l.Steps[i].Seconds = nil
	}
	for i := range k.table.Columns {
		if c := &k.table.Columns[i]; c.Kind == table.WrittenAtColumn && !c.Hidden {
			l.Row = slices.DeleteFunc(l.Row, func(f Field) bool { return f.Name == c.Name })
		}
	}
	return l
}

func (k *Tracker) time(instant int64) *time.Time {
	if instant == value.NoTime {
		return nil
	}
	k.times = append(k.times, k.table.Zone.Time(instant))
	return &k.times[len(k.times)-1]
}

func (k *Tracker) fields(row *table.Merged) Fields {
	t, fields := k.table, k.timeline.Row[:0]
	k.text = k.text[:0]
	add := func(name string, typ value.Type, v *value.Value) {
		start := len(k.text)
		k.text = appendJSONValue(k.text, typ, v, t.Zone)
		fields = append(fields, Field{name, slices.Clip(k.text[start:])})
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; !c.Hidden {
			add(c.Name, c.Type, &row.Values[i])
		}
	}
	values := table.PartitionValues(string(row.Folder))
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
func (k *Tracker) steps(row *table.Merged, clock int64) []Step {
	steps, last := k.timeline.Steps[:0], -1
	leave := func(at int64) {
		k.seconds[last] = at/value.Second - row.Row.Time(last)/value.Second
		steps[last].Seconds = &k.seconds[last]
	}
	for i := range k.table.Stages() {
		m, at := &k.table.Milestones[i], row.Row.Time(i)
		steps = append(steps, Step{Milestone: m.Name, Status: m.Status, Time: k.time(at)})
		if m.HasParts {
			k.listParts(&steps[i], row.Row.Parts(i))
		}
		if m.AllOf != nil {
			listMissing(&steps[i], row.Row.AwaitedParts(i))
		}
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

func (k *Tracker) listParts(step *Step, parts []table.Part) {
	step.PartCount = len(parts)
	for _, p := range parts[:min(len(parts), PartsMax)] {
		step.Parts = append(step.Parts, Part{string(p.ID), k.time(p.Time)})
	}
}

func listMissing(step *Step, parts []table.Part) {
	step.MissingCount = len(parts)
	for _, p := range parts[:min(len(parts), PartsMax)] {
		step.Missing = append(step.Missing, string(p.ID))
	}
}

func (k *Tracker) nextDeadline(row *table.Merged, clock int64) *Deadline {
	next, lateFrom := row.NextOverdue(clock)
	if next == nil {
		return nil
	}
	k.deadline = k.deadlineOf(next, lateFrom)
	return &k.deadline
}

func (k *Tracker) missedDeadlines(row *table.Merged, clock int64) []Deadline {
	missed := k.timeline.Missed[:0]
	for _, miss := range row.Missed(clock) {
		deadline := k.deadlineOf(miss.Column, miss.LateFrom)
		deadline.Met = k.time(miss.Met)
		missed = append(missed, deadline)
	}
	return missed
}

func (k *Tracker) deadlineOf(column *table.Column, lateFrom int64) Deadline {
	start := len(k.names)
	for _, milestone := range column.To {
		k.names = append(k.names, k.table.Milestones[milestone].Name)
	}
	return Deadline{Column: column.Name, Due: k.table.Zone.Time(lateFrom - value.Second), Milestones: slices.Clip(k.names[start:])}
}
