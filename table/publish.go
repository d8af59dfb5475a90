package table

import (
	"bytes"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// Moment is everything outside a row that its published form depends on.
type Moment struct {
	Clock      int64
	Dimensions Dimensions
	// NewDimensions says that the dimensions differ from those that rows were last published with.
	NewDimensions bool
	// Previous is the definition that rows were last published with, if that differs in a way that shows.
	Previous *Table
}

// Publisher works out what rows look like at one moment. It is scratch space for one goroutine.
type Publisher struct {
	moment        Moment
	row           *Row
	before, after *view
	locator       *view // derives only what the partition needs
	out           Published
	state         []byte
}

// Published is a row as readers are to see it. It is valid until its Publisher's next call.
type Published struct {
	Values []value.Value // by column index
	State  []byte        // all that a later merge needs
	Area   Area
	Folder []byte
	// Changed says that the row is new, or that its state or values differ from the published ones.
	Changed bool
	// FinishesAt is the first clock at which the row is finished, as it stands.
	FinishesAt int64
	// Deadline is the next clock at which the row changes or moves with no event, or Never.
	Deadline int64
	// Overdue says that a deadline has passed and is still not met.
	Overdue bool
	// Unresolved says that a look-up has found nothing yet.
	Unresolved bool
	// Timed says that the row has a value for its first time partition.
	Timed bool
}

// NewPublisher makes a Publisher.
func (t *Table) NewPublisher(moment Moment) *Publisher {
	p := &Publisher{moment: moment, row: t.NewRow()}
	p.after = newView(p.row, t.allColumns())
	if moment.Previous != nil {
		p.before = newView(moment.Previous.NewRow(), moment.Previous.allColumns())
	} else {
		p.before = newView(p.row, t.allColumns())
	}
	p.locator = newView(p.row, t.partitionColumns())
	return p
}

func (t *Table) allColumns() []int {
	columns := make([]int, len(t.Columns))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

func (t *Table) partitionColumns() (columns []int) {
	for i := range t.Partitions {
		columns = append(columns, t.Partitions[i].Columns...)
	}
	return columns
}

// Locate says where a new row would be published, for less than Publish costs.
func (p *Publisher) Locate(key, changes []byte) (Area, []byte, error) {
	p.row.Reset()
	if err := p.row.Fold(changes); err != nil {
		return "", nil, err
	}
	p.locator.derive(key, p.moment.Clock, lookups{dimensions: p.moment.Dimensions})
	return p.locator.area(p.moment.Clock), p.locator.folder, nil
}

// Publish merges changes into a row's published state. Either may be empty.
func (p *Publisher) Publish(key, state, changes []byte) (*Published, error) {
	m, row := &p.moment, p.row
	row.Reset()
	look := lookups{dimensions: m.Dimensions}
	if len(state) > 0 {
		if err := p.load(key, state); err != nil {
			return nil, err
		}
		stale := m.Previous != nil || p.before.next <= m.Clock
		if len(changes) == 0 && !stale && (!m.NewDimensions || !p.before.unresolved) {
			return p.result(p.before, state, false), nil
		}
		look.before, look.retry = p.before.values, stale
	}
	row.changed = false
	if err := row.Fold(changes); err != nil {
		return nil, err
	}
	look.retry = look.retry || row.changed
	if len(state) == 0 {
		row.published, row.writtenAt = true, m.Clock
	}
	p.after.derive(key, m.Clock, look)
	for _, column := range row.lookups {
		row.found[column] = p.after.values[column]
	}
	shows := len(state) == 0 || p.differs()
	if shows && row.writtenAt != m.Clock {
		row.writtenAt = m.Clock
		p.after.derive(key, m.Clock, lookups{})
	}
	p.state = row.Append(p.state[:0])
	return p.result(p.after, p.state, shows || !bytes.Equal(p.state, state)), nil
}

// load derives the values that are in the files. Had any changed since written_at, that would have moved.
func (p *Publisher) load(key, state []byte) error {
	if old := p.before.row; old != p.row {
		old.Reset()
		if err := old.Fold(state); err != nil {
			return err
		}
	}
	if err := p.row.Fold(state); err != nil {
		return err
	}
	p.before.derive(key, p.row.writtenAt, lookups{})
	return nil
}

// differs reports whether a reader could tell the row from its published version.
func (p *Publisher) differs() bool {
	before, after := p.before, p.after
	if before.pending != after.pending || !bytes.Equal(before.folder, after.folder) {
		return true
	}
	for i := range after.values {
		var was value.Value
		if i < len(before.values) {
			was = before.values[i]
		}
		if !p.row.table.Columns[i].Hidden && !after.values[i].Equal(&was) {
			return true
		}
	}
	return false
}

func (p *Publisher) result(v *view, state []byte, changed bool) *Published {
	area := v.area(p.moment.Clock)
	p.out = Published{
		Values: v.values, State: state, Area: area, Folder: v.folder, Changed: changed,
		FinishesAt: v.finishesAt, Deadline: v.next, Overdue: v.overdue, Unresolved: v.unresolved, Timed: v.timed,
	}
	return &p.out
}

// Times gives the milestone times of the row last published.
func (p *Publisher) Times() []int64 {
	times := slices.Grow([]int64(nil), len(p.row.facts))
	for milestone := range p.row.facts {
		times = append(times, p.row.Time(milestone))
	}
	return times
}
