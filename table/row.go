package table

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// Row is the merge of the events folded into it so far. It is scratch space for one key at a time,
// and its text borrows the bytes that were folded.
type Row struct {
	table *Table
	known uint64 // a bit for each milestone that an event has spoken of
	// picked has the time of each milestone's best event, or earliest part. times has value.NoTime in its place unless
	// the milestone is reached. They are one slice unless the table settles.
	picked, times []int64
	facts         []fact
	byID          []int // milestone index by ID, or -1
	// partlessByID has -1 for a milestone with parts too, since an entry for the whole of one is damage.
	partlessByID []int
	// timeByTag has the milestone's index for each first byte of an entry that is only a time in seconds, or else -1.
	timeByTag [256]int8
	// final, detailed and parted have a bit for each such milestone.
	final, detailed, parted uint64
	// settles says that the table has parts or undoing.
	settles bool
	// cellsOf gives, by column index, the cells of a value column or a supplied look-up in order of preference.
	cellsOf  [][]cellOf
	cellRank Rank  // scratch
	amounts  []int // the indexes of the columns that a Tally sums
	// skipsCells is set by a scanner that needs none of the events' values.
	skipsCells bool
	// contested says that some milestone has had two events that rank differently, or give a column two values.
	contested bool
	// oldest is at most the oldest among the times and the placers' values that were folded, losers too. newest is the newest time.
	oldest, newest int64
	placers        []placer
	erased         bool
	// corrections is nil for most rows. For the others, unpinned is the encoded merge of the events alone.
	corrections []Correction
	unpinned    []byte

	// The rest is set once a flush has merged the row.
	isCommitted bool
	writtenAt   int64
	unread      unread
	// aside holds the two merges of each milestone that has old events, and passedOver counts the placers that do not apply.
	aside      []byte
	passedOver int
	// keptFrom is the earliest day that the row ages from while it has no period, or zero.
	keptFrom int64
	found    []value.Value // by column index: what look-ups found in their dimensions, and the values of derived placers
	lookups  []int         // the indexes of the look-up columns

	// The rest is for a table that settles.
	parts      [][]part // by milestone index
	partCounts []int64  // likewise, without those that were cleared
	latestPart []int64  // likewise
	// allOf and undoing list those settings.
	allOf, undoing []link
	unsettled      uint64  // a bit for each milestone with parts that are only listed
	newestPicked   int64   // among all milestones and parts, reached or not
	bodies         []byte  // backs the parts that were merged
	totals         []total // scratch
}

// fact is the best event of a milestone whose rank is more than its time, and the best value of each of its columns.
type fact struct {
	rank  Rank
	cells []rankedCell
	// encoded is the one whole entry that it was folded from, which spares encoding it again, or else nil.
	encoded []byte
}

type rankedCell struct {
	Cell
	typ    value.Type
	kind   ColumnKind
	places bool // it is a placer's
	// ownRank says that the value is not from the milestone's best event, but from one of this rank.
	ownRank bool
	rank    Rank
}

type cellOf struct {
	milestone int
	*rankedCell
}

// NewRow makes an empty row.
func (t *Table) NewRow() *Row {
	r := &Row{
		table: t, times: make([]int64, len(t.Milestones)), facts: make([]fact, len(t.Milestones)),
		found: make([]value.Value, len(t.Columns)), cellsOf: make([][]cellOf, len(t.Columns)),
		parts: make([][]part, len(t.Milestones)), partCounts: make([]int64, len(t.Milestones)), latestPart: make([]int64, len(t.Milestones)),
	}
	for tag := range r.timeByTag {
		r.timeByTag[tag] = -1
	}
	for i := range t.Milestones {
		m := &t.Milestones[i]
		if tag := m.ID << tagBits; tag < 0x80 && !m.detailed() && !m.HasParts {
			r.timeByTag[tag] = int8(i)
		}
		r.facts[i] = fact{cells: make([]rankedCell, len(m.Columns))}
		for len(r.byID) <= m.ID {
			r.byID, r.partlessByID = append(r.byID, -1), append(r.partlessByID, -1)
		}
		r.byID[m.ID] = i
		if m.Final {
			r.final |= 1 << i
		}
		if m.detailed() {
			r.detailed |= 1 << i
		}
		if m.HasParts {
			r.parted, r.totals = r.parted|1<<i, make([]total, max(len(r.totals), len(m.Columns)))
		} else {
			r.partlessByID[m.ID] = i
		}
	}
	r.allOf, r.undoing = t.links()
	r.picked, r.settles = r.times, r.parted != 0 || r.undoing != nil
	if r.settles {
		r.picked = make([]int64, len(t.Milestones))
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.IsAmount() {
			r.amounts = append(r.amounts, i)
		}
		if c.Kind == LookupColumn {
			r.lookups = append(r.lookups, i)
		}
		for _, milestone := range t.feeders(i) {
			cell := &r.facts[milestone].cells[slices.Index(t.Milestones[milestone].Columns, i)]
			cell.typ, cell.kind, r.cellsOf[i] = c.Type, c.Kind, append(r.cellsOf[i], cellOf{milestone, cell})
		}
	}
	r.placers = t.placers()
	for _, p := range r.placers {
		if p.cell >= 0 {
			r.facts[p.milestone].cells[p.cell].places = true
		}
	}
	r.Reset()
	return r
}

// feeders are the milestones that have a cell for a column, in order of preference.
func (t *Table) feeders(column int) (milestones []int) {
	switch c := &t.Columns[column]; {
	case c.Kind.ReadsField():
		return c.Of
	case c.Kind != LookupColumn:
		return nil
	}
	for i := range t.Milestones {
		if slices.Contains(t.Milestones[i].Columns, column) {
			milestones = append(milestones, i)
		}
	}
	return milestones
}

// Reset empties the row.
func (r *Row) Reset() {
	r.forgetMilestones()
	for _, column := range r.lookups {
		r.found[column].SetNull()
	}
	r.erased, r.isCommitted, r.writtenAt = false, false, value.NoTime
	r.unread, r.aside, r.passedOver, r.keptFrom, r.corrections = unread{}, nil, 0, 0, nil
	r.beginChanges()
}

func (r *Row) forgetMilestones() {
	clear(r.times)
	r.known, r.unpinned = 0, nil
	if r.settles {
		r.forgetParts()
	}
}

// beginChanges forgets what folding has noted of the entries so far.
func (r *Row) beginChanges() { r.contested, r.oldest, r.newest = false, Never, value.NoTime }

// rankOf gives the rank of a milestone's best event.
func (r *Row) rankOf(milestone int) *Rank {
	rank := &r.facts[milestone].rank
	rank.Time = r.picked[milestone] // only a detailed milestone keeps it there
	return rank
}

// mergeFact keeps the better of two events for a milestone, and reports whether this one is now the best.
func (r *Row) mergeFact(milestone int, rank *Rank) bool {
	f, detailed := &r.facts[milestone], r.detailed&(1<<milestone) != 0
	f.encoded = nil
	if r.known&(1<<milestone) == 0 {
		r.known |= 1 << milestone
		for i := range f.cells {
			f.cells[i].Known = false
		}
	} else {
		order := r.table.compare(r.table.Milestones[milestone].Pick, rank, r.rankOf(milestone))
		r.contested = r.contested || order != 0
		if order <= 0 {
			return order == 0
		}
		for i := range f.cells {
			if c := &f.cells[i]; c.Known && !c.ownRank {
				c.ownRank, c.rank = true, f.rank
			}
		}
	}
	r.picked[milestone] = rank.Time
	if detailed {
		f.rank.setTo(rank)
	}
	return true
}

// setTo copies field by field. Assigning a whole Rank that was just decoded stalls the processor.
func (r *Rank) setTo(from *Rank) {
	r.Time = from.Time
	r.Version.Hi, r.Version.Lo, r.Version.Valid = from.Version.Hi, from.Version.Lo, from.Version.Valid
	r.Position.Stream, r.Position.Offset, r.Position.Part = from.Position.Stream, from.Position.Offset, from.Position.Part
}

// beats reports whether a value from an event of this rank is to replace a known one.
func (r *Row) beats(milestone int, c *rankedCell, rank *Rank, v *value.Value) bool {
	held := &r.facts[milestone].rank
	if c.ownRank {
		held = &c.rank
	}
	// Records of two topics can share a position; the value itself then decides, so that arrival order never does.
	order := r.table.compare(r.table.Milestones[milestone].Pick, rank, held)
	return order > 0 || order == 0 && compareValues(v, &c.Value) > 0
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
func (r *Row) Time(milestone int) int64 { return r.times[milestone] }

var null value.Value

// Value is a value column's value: that of the first of its milestones that has one.
func (r *Row) Value(column int) value.Value { return *r.value(column) }

func (r *Row) value(column int) *value.Value { return firstValue(r.cellsOf[column], r.times) }

func firstValue(cells []cellOf, times []int64) *value.Value {
	for _, c := range cells {
		if times[c.milestone] != value.NoTime && c.Known && c.Value.Valid {
			return &c.Value
		}
	}
	return &null
}

// reached has a bit for each milestone that is reached.
func (r *Row) reached() uint64 { return withTime(r.times) }

// happened also has those that are undone, or wait for more parts.
func (r *Row) happened() uint64 { return withTime(r.picked) }

func withTime(times []int64) (set uint64) {
	for i, at := range times {
		if at != value.NoTime {
			set |= 1 << i
		}
	}
	return set
}

// finished is a clock that has always passed.
const finished int64 = math.MinInt64

// timeBounds also gives the first clock at which the row is finished, as it stands.
func (r *Row) timeBounds() (earliest, newest, finishesAt int64) {
	// Subtracting 1 turns value.NoTime (0) into the largest unsigned number, so min skips it without a branch.
	before := uint64(math.MaxUint64)
	for _, at := range r.times {
		before, newest = min(before, uint64(at)-1), max(newest, at)
	}
	earliest = int64(before + 1)
	ended := false
	for final := r.final; final != 0; final &= final - 1 {
		ended = ended || r.times[bits.TrailingZeros64(final)] != value.NoTime
	}
	switch closeAfter := r.table.CloseAfter.Microseconds(); {
	case newest == value.NoTime:
		return value.NoTime, value.NoTime, Never
	case ended:
		return earliest, newest, finished
	case closeAfter > 0:
		return earliest, newest, earliest + closeAfter + 1
	}
	return earliest, newest, Never
}
