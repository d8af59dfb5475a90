package table

import (
	"bytes"

	"github.com/accrue-stream/accrue/table/value"
)

// Moment is everything outside a row that its columns and place depend on.
type Moment struct {
	Clock int64
	// Since is the clock of the last flush. Every stored row is right as of then.
	Since      int64
	Dimensions Dimensions
	// NewDimensions says that the dimensions differ from those that rows were last merged with.
	NewDimensions bool
	// Previous is the definition that rows were last merged with, if that differs in a way that shows.
	// Each stored row is then marked as not knowing the milestones and columns that Previous lacks.
	Previous *Table
	// IsCopy says that Previous is another table, so that a row is no different for being in another partition.
	IsCopy bool
	// Known has the bit ID-1 of each milestone whose past events have been read. Those marks are cleared from
	// the rows whose earliest time is at or after KnownSince, which is zero for all rows.
	Known      uint64
	KnownSince int64
}

// Merger works out what rows look like at one moment. It is scratch space for one goroutine.
type Merger struct {
	moment        Moment
	row           *Row
	before, after *view
	locator       *view // derives only what the partition needs
	placedBy      uint64
	unread        unread        // what Previous lacks
	converter     *Converter    // nil without a Previous
	was           []value.Value // before's values, by this definition's column indexes
	follows       bool
	sifter        *sifter // nil without a drop_after
	contest       *contest
	replaced      [][]part // scratch: the parts of the state that Replace was given
	out           Merged
	state         []byte
}

// Merged is a row as readers are to see it. It is valid until its Merger's next call.
type Merged struct {
	Place
	Row    *Row
	Values []value.Value // by column index
	State  []byte        // all that a later merge needs
	// IsVisibleChange says that the row is new, or that readers could tell it from before.
	// Changed also counts ranks and hidden values.
	IsVisibleChange, Changed bool
	Finished, WasFinished    bool
	// Shortened says that Replace took a milestone or a part away.
	Shortened bool
	// Outranked counts the events that lost to the stored row, and differ from it in time or value.
	Outranked int
	// Deadline is the next clock at which the row changes or moves with no event, or Never.
	// It leaves out the ageing of the row's time partition, which AgesBetween tells.
	Deadline int64
	// OverdueSince is when the oldest deadline that is still not met passed, or value.NoTime.
	OverdueSince int64
	// Missing says, for Resolves, what was sought by each look-up that has a key and no value.
	Missing []byte
}

// NewMerger makes a Merger.
func (t *Table) NewMerger(moment Moment) *Merger {
	p := &Merger{moment: moment, row: t.NewRow(), follows: t.FollowsDimensions()}
	p.after = newView(p.row, t.allColumns())
	if moment.Previous != nil {
		p.before = newView(moment.Previous.NewRow(), moment.Previous.allColumns())
		p.converter, p.was = t.NewConverter(moment.Previous), make([]value.Value, len(t.Columns))
		p.unread = p.converter.unread()
	} else {
		p.before = newView(p.row, t.allColumns())
		p.was = p.before.values
	}
	p.locator, p.placedBy = newView(p.row, t.partitionColumns()), t.placedBy()
	if t.Retention.DropAfterDays > 0 {
		p.sifter = t.newSifter(moment.Clock)
	}
	return p
}

func (t *Table) allColumns() []int {
	columns := make([]int, len(t.Columns))
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// Merge merges changes into a row's stored state. Either may be empty.
func (p *Merger) Merge(key, state, changes []byte) (*Merged, error) {
	m := &p.moment
	state, err := p.load(key, state)
	if err != nil {
		return nil, err
	}
	switch {
	case len(state) == 0:
		return p.merge(key, nil, changes, fromNothing)
	case p.row.erased:
		return p.result(p.before, erasure, false, false), nil // a copy gets the state once from each shard that has it
	case len(changes) == 0 && !p.isStale():
		return p.result(p.before, state, false, false), nil
	}
	hasAged := p.hasAged(m.Clock)
	if !hasAged || len(changes) == 0 || !p.hasAged(m.Since) {
		out, err := p.merge(key, state, changes, onState)
		if err != nil || !hasAged || len(changes) == 0 || out.Area != Expired {
			return out, err
		}
	}
	// Retention has dropped the stored row, so the changes start another, as they would after the next flush.
	p.row.Reset()
	return p.merge(key, state, changes, fromNothing)
}

// hasAged reports whether the row that was loaded is past drop_after, as it is stored.
func (p *Merger) hasAged(clock int64) bool {
	return clock >= p.before.expiresAt(p.row.table, clock)
}

// isStale reports whether the row that was loaded may differ at this moment with no event.
func (p *Merger) isStale() bool {
	m, marks := &p.moment, p.row.unread
	return m.Previous != nil || p.before.next <= m.Clock || marks.without(m.Known) != marks ||
		m.NewDimensions && (p.follows || len(p.before.missing) > 0)
}

// Replace makes a row from changes alone. Its stored state gives only its erasure or corrections, and says whether written_at moves.
func (p *Merger) Replace(key, state, changes []byte) (*Merged, error) {
	state, err := p.load(key, state)
	if err != nil {
		return nil, err
	}
	if p.row.erased {
		return p.result(p.before, state, false, false), nil
	}
	writtenAt, happened := p.row.writtenAt, p.row.happened()
	p.replaced = p.row.copyParts(p.replaced)
	corrections := p.row.corrections
	for i := range corrections {
		corrections[i].struck = nil
	}
	p.row.Reset()
	p.row.writtenAt, p.row.corrections = writtenAt, corrections
	out, err := p.merge(key, state, changes, replacing)
	if err == nil && !p.row.erased {
		out.Shortened = happened&^p.row.happened() != 0 || p.row.lacksAny(p.replaced)
	}
	return out, err
}

// load folds a stored state, derives the values that are in the files, and gives the state as this definition encodes it.
func (p *Merger) load(key, state []byte) (_ []byte, err error) {
	p.row.Reset()
	if len(state) == 0 {
		return nil, nil
	}
	if p.converter != nil {
		old := p.before.row
		old.Reset()
		if err := old.Fold(state); err != nil {
			return nil, err
		}
		if state, err = p.converter.Convert(state); err != nil {
			return nil, err
		}
	}
	if err := p.row.Fold(state); err != nil {
		return nil, err
	}
	p.before.derive(key, p.moment.Since, &lookups{})
	if p.converter != nil {
		p.converter.convertValues(p.was, p.before.values)
	}
	return state, nil
}

// basis says what a merge makes of the stored state.
type basis uint8

const (
	onState     basis = iota
	replacing         // it only tells whether readers see a change
	fromNothing       // there is none, or retention has dropped it
)

// merge folds changes into p.row, which holds as much of the state as the basis keeps.
func (p *Merger) merge(key, state, changes []byte, from basis) (*Merged, error) {
	row, clock := p.row, p.moment.Clock
	look := lookups{dimensions: p.moment.Dimensions}
	var kept []byte
	switch from {
	case fromNothing:
		row.writtenAt = clock
	case onState:
		kept, row.unread = state, row.unread.with(p.unread)
		// A pending row has not entered the table, so nothing of it is frozen yet.
		if !p.before.pending {
			look.before = p.was
		}
	}
	// agesFrom is read now, as p.before shares the row that Fold is about to change.
	var agedFrom int64
	if p.sifter != nil && from == onState && (len(changes) > 0 || row.passedOver > 0) && !p.hasAged(clock) {
		agedFrom = p.before.agesFrom(row.table, clock)
	}
	row.beginChanges()
	corrections := len(row.corrections)
	if err := row.Fold(changes); err != nil {
		return nil, err
	}
	isCorrecting := from == onState && len(row.corrections) > corrections
	if row.corrections != nil && len(changes) > 0 {
		kept, changes = row.correct(kept, changes)
	}
	if row.parted != 0 && len(changes) > 0 {
		if err := row.checkPartsMax(key); err != nil {
			return nil, err
		}
	}
	row.isCommitted = true
	contested := row.contested
	if err := p.derive(key, kept, changes, &look); err != nil {
		return nil, err
	}
	if agedFrom != 0 && !isCorrecting {
		p.spareFromExpiry(key, &look, agedFrom)
	}
	if known := row.unread.without(p.moment.Known); known != row.unread && p.after.earliest >= p.moment.KnownSince {
		row.unread = known
		p.after.deriveColumns(key, clock, &look)
	}
	isVisible := from == fromNothing || p.differs()
	if isVisible && row.writtenAt != clock && !row.erased {
		row.writtenAt = clock
		p.after.deriveWrittenAt(key, clock)
	}
	p.state = row.Append(p.state[:0])
	out := p.result(p.after, p.state, isVisible, isVisible || !bytes.Equal(p.state, state))
	if isCorrecting && out.Area == Expired {
		return nil, ErrWouldExpire
	}
	out.WasFinished = len(state) > 0 && p.moment.Since >= p.before.finishesAt
	if contested && from == onState {
		out.Outranked = p.countOutranked(state, changes)
	}
	return out, nil
}

// derive works out p.after from p.row, which holds the plain merge of a state and some changes.
func (p *Merger) derive(key, state, changes []byte, look *lookups) error {
	s, m := p.sifter, &p.moment
	if s != nil && !p.row.erased && s.matters(p.row, len(state) == 0) {
		hasAged := len(state) > 0 && p.hasAged(m.Clock)
		// With no event, a row that ages goes, whatever it has set aside.
		if len(changes) > 0 || !hasAged {
			if err := s.sift(state, p.row.aside, changes); err != nil {
				return err
			}
			s.choose(p.after, key, look, hasAged)
			return nil
		}
	}
	p.after.derive(key, m.Clock, look)
	return nil
}

// differs reports whether a reader could tell the row from its stored version.
func (p *Merger) differs() bool {
	before, after := p.before, p.after
	if !p.moment.IsCopy && (before.pending != after.pending || !bytes.Equal(before.folder, after.folder)) {
		return true
	}
	for i := range after.values {
		if p.DiffersIn(i) {
			return true
		}
	}
	return false
}

// Losses is that of the Converter from Previous.
func (p *Merger) Losses(sum []Loss) []Loss {
	if p.converter == nil {
		return sum
	}
	return p.converter.Losses(sum)
}

// DiffersIn reports whether the last merge changed a visible column of a stored row.
func (p *Merger) DiffersIn(column int) bool {
	return !p.row.table.Columns[column].Hidden && !p.after.values[column].Equal(&p.was[column])
}

func (p *Merger) result(v *view, state []byte, isVisible, changed bool) *Merged {
	out := &p.out
	v.setPlace(&out.Place, p.moment.Clock)
	out.Row, out.Values, out.State = p.row, v.values, state
	if v == p.before {
		out.Values = p.was
	}
	out.IsVisibleChange, out.Changed, out.Finished, out.WasFinished = isVisible, changed, p.moment.Clock >= v.finishesAt, p.moment.Clock >= v.finishesAt
	out.Deadline, out.OverdueSince, out.Missing = v.next, v.overdueSince, v.missing
	out.Shortened, out.Outranked = false, 0
	return out
}

// NextOverdue gives the deadline column that is the next to turn on after a clock, and when it does, or nil.
func (m *Merged) NextOverdue(clock int64) (next *Column, at int64) {
	t, v := m.Row.table, view{row: m.Row, values: m.Values}
	at = Never
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Kind == OverdueColumn {
			if lateFrom, met := v.deadline(c); met == value.NoTime && clock < lateFrom && lateFrom < at {
				next, at = c, lateFrom
			}
		}
	}
	return next, at
}

// SetMoment moves a Merger to another moment with the same Previous.
func (p *Merger) SetMoment(moment Moment) {
	p.moment = moment
	if p.sifter != nil && p.sifter.clock != moment.Clock {
		p.sifter.cutoff = p.row.cutoffAt(moment.Clock)
	}
}
