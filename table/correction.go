package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// A correction is an entry of its row, beside the events' own merge. A pin lies over that merge, and a void holds the events
// that it has struck out of it. So events keep their laws, and undoing a correction needs none of them again.

// ErrWouldExpire refuses a correction, since only a partition's age may drop a row.
var ErrWouldExpire = errors.New("the row would be past drop_after, and so be dropped")

// CorrectionKind says what a correction does.
type CorrectionKind uint8

// The kinds of correction.
const (
	// Pin sets a time or a value, whatever events say. The latest pin of a target stands.
	Pin CorrectionKind = kindPin
	// Void strikes out the events that have a certain time.
	Void CorrectionKind = kindVoid
	// Undo removes the corrections that were made before it. It is never stored.
	Undo CorrectionKind = kindUndo
)

// Target is what a correction concerns: the time of a milestone or of one of its parts, or a `from` column.
type Target struct {
	Milestone int // index; for a column, the first that it comes from
	Part      []byte
	Column    int // index, or -1 for the time
}

// Correction is one correction of a row.
type Correction struct {
	Kind CorrectionKind
	Target
	// Value is what is pinned, which may be null, or the time of the events that are void.
	Value value.Value
	// At is when it was made, by the wall clock.
	At int64

	// hidden is what a pin lies over, and struck the merge of the events that are void.
	hidden value.Value
	struck []byte
}

// Hidden gives what the events say in place of a pin.
func (c *Correction) Hidden() value.Value { return c.hidden }

// Corrections lists the row's corrections. It is valid as long as the row is.
func (r *Row) Corrections() []Correction { return r.corrections }

// HasVoids reports whether the row needs to see each event's own time, so that its events must not be condensed.
func (r *Row) HasVoids() bool {
	return slices.ContainsFunc(r.corrections, func(c Correction) bool { return c.Kind == Void })
}

// TypeOf gives the type of a target's values.
func (t *Table) TypeOf(target *Target) value.Type {
	if target.Column < 0 {
		return value.Type{Kind: value.Timestamp}
	}
	return t.Columns[target.Column].Type
}

// AppendCorrection appends a correction in the form that Merge takes as a change.
func (t *Table) AppendCorrection(dst []byte, c *Correction) []byte {
	dst = appendRowHead(dst, byte(c.Kind), c.At)
	if c.Kind == Undo {
		return dst
	}
	m, start := &t.Milestones[c.Milestone], len(dst)
	dst = append(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(m.ID)), uint64(len(c.Part))), c.Part...)
	dst = binary.AppendUvarint(dst, uint64(slices.Index(m.Columns, c.Column)+1))
	dst = appendCell(dst, new(t.TypeOf(&c.Target)), &c.Value, true, nil)
	return closeCells(append(dst, c.struck...), start)
}

// readCorrection undoes AppendCorrection.
func (r *Row) readCorrection(kind CorrectionKind, at int64, payload encoding) (c Correction, ok bool) {
	c = Correction{Kind: kind, At: at}
	if kind == Undo {
		return c, len(payload) == 0
	}
	id, next := payload.uvarint(0)
	start, end := payload.sized(next)
	cell, next := payload.uvarint(end)
	head, next := payload.uvarint(next)
	if next == damaged || id >= uint64(len(r.byID)) || r.byID[id] < 0 {
		return c, false
	}
	c.Target = Target{Milestone: r.byID[id], Part: payload[start:end], Column: -1}
	m := &r.table.Milestones[c.Milestone]
	if cell > uint64(len(m.Columns)) {
		return c, false
	} else if cell > 0 {
		c.Column = m.Columns[cell-1]
	}
	next = payload.value(next, &c.Value, head, new(r.table.TypeOf(&c.Target)))
	if next == damaged {
		return c, false
	}
	c.struck = payload[next:]
	return c, c.Column >= 0 || c.Value.Lo >= 0 && c.Value.Lo < timeMax && m.HasParts == (len(c.Part) > 0)
}

// compareTargets orders corrections so that those which stand for the same thing are equal.
func compareTargets(a, b Correction) int {
	order := cmp.Or(cmp.Compare(a.Milestone, b.Milestone), bytes.Compare(a.Part, b.Part), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Kind, b.Kind))
	if order == 0 && a.Kind == Void {
		return cmp.Compare(a.Value.Lo, b.Value.Lo)
	}
	return order
}

// standingCorrections gives the corrections that stand, in order, and the events that the others had struck out.
func standingCorrections(all []Correction) (standing []Correction, released []byte) {
	undoneAt := int64(-1)
	for _, c := range all {
		if c.Kind == Undo {
			undoneAt = max(undoneAt, c.At)
		}
	}
	slices.SortFunc(all, func(a, b Correction) int {
		return cmp.Or(compareTargets(a, b), cmp.Compare(b.At, a.At), compareValues(&b.Value, &a.Value))
	})
	for _, c := range all {
		if c.At <= undoneAt || len(standing) > 0 && compareTargets(standing[len(standing)-1], c) == 0 {
			released = append(released, c.struck...)
		} else {
			standing = append(standing, c)
		}
	}
	return standing, released
}

// correct merges a state and its changes again, for a row that has folded both and found corrections.
// It gives the milestones' entries that count, of each.
func (r *Row) correct(state, changes []byte) (keptState, keptChanges []byte) {
	var released []byte
	r.corrections, released = standingCorrections(r.corrections)
	keptState, keptChanges = r.strike(nil, state), r.strike(r.strike(nil, changes), released)
	if start, end := encoding(r.aside).sized(0); end != damaged {
		old := r.strike(nil, r.aside[start:end])
		r.aside = r.strike(append(binary.AppendUvarint(nil, uint64(len(old))), old...), r.aside[end:])
	}
	if r.HasVoids() {
		scratch := r.table.NewRow()
		for i := range r.corrections {
			scratch.Reset()
			scratch.refold(r.corrections[i].struck)
			r.corrections[i].struck = scratch.appendFacts(nil, allMilestones)
		}
	}
	r.forgetMilestones()
	r.refold(keptState)
	r.beginChanges()
	r.refold(keptChanges)
	return keptState, keptChanges
}

// strike hands each entry that is void to its correction, and appends the others.
func (r *Row) strike(dst, entries []byte) []byte {
	for e := range r.entries(entries) {
		sought := Correction{Kind: Void, Target: Target{Milestone: e.milestone, Column: -1}, Value: value.Value{Lo: e.time}}
		if r.parted&(1<<e.milestone) != 0 {
			sought.Part = r.partOf(e).id
		}
		if i, isVoid := slices.BinarySearchFunc(r.corrections, sought, compareTargets); isVoid {
			r.corrections[i].struck = slices.Concat(r.corrections[i].struck, e.bytes)
		} else {
			dst = append(dst, e.bytes...)
		}
	}
	return dst
}

// unpin takes the pins off, as events must merge with events.
func (r *Row) unpin() {
	unpinned := r.unpinned
	r.forgetMilestones()
	_ = r.fold(unpinned, allMilestones, true) // the row has made it
}

// pin lays the pins of times over the events' merge, which it keeps. A view lays those of columns.
func (r *Row) pin() error {
	r.unpinned = r.appendFacts([]byte{}, allMilestones)
	for i := range r.corrections {
		if c := &r.corrections[i]; c.Kind == Pin && c.Column >= 0 {
			c.hidden = *r.value(c.Column)
		} else if c.Kind == Pin {
			hidden := r.pinTime(&c.Target, c.Value.Lo)
			c.hidden = value.Value{Lo: hidden, Valid: hidden != value.NoTime}
		}
	}
	if r.settles {
		return r.settle()
	}
	return nil
}

// pinTime gives the time that it replaces.
func (r *Row) pinTime(target *Target, at int64) (was int64) {
	m := target.Milestone
	if r.parted&(1<<m) == 0 {
		if r.known&(1<<m) == 0 {
			r.mergeFact(m, &Rank{})
		}
		was, r.picked[m], r.facts[m].encoded = r.picked[m], at, nil
		return was
	}
	i, found := slices.BinarySearchFunc(r.parts[m], part{id: target.Part}, comparePartIDs)
	if !found {
		r.parts[m] = slices.Insert(r.parts[m], i, part{id: target.Part})
	}
	was, r.parts[m][i].time = r.parts[m][i].time, at
	r.unsettled |= 1 << m
	return was
}

// pinColumns comes before any column is derived from them.
func (v *view) pinColumns() {
	for i := range v.row.corrections {
		if c := &v.row.corrections[i]; c.Kind == Pin && c.Column >= 0 {
			v.values[c.Column].SetTo(&c.Value)
		}
	}
}

// isPinned reports whether a pin gives a placer its day.
func (r *Row) isPinned(p placer) bool {
	return slices.ContainsFunc(r.corrections, func(c Correction) bool {
		return c.Kind == Pin && (c.Column == p.column || c.Column < 0 && p.cell < 0 && c.Milestone == p.milestone)
	})
}

// StandingTime gives the time of the event that stands for a milestone or a part, whatever is pinned, or value.NoTime.
func (r *Row) StandingTime(target *Target) int64 {
	for _, c := range r.corrections {
		if compareTargets(c, Correction{Kind: Pin, Target: *target}) == 0 {
			return c.hidden.Lo
		}
	}
	return r.TimeOf(target)
}

// TimeOf gives the time of a milestone or a part, even if it is undone, or value.NoTime.
func (r *Row) TimeOf(target *Target) int64 {
	if r.parted&(1<<target.Milestone) == 0 {
		return r.picked[target.Milestone]
	}
	if p := r.findPart(target.Milestone, target.Part); p != nil {
		return p.time
	}
	return value.NoTime
}

// appendCorrection converts a pin or a void. It goes with its column or milestone, if that goes.
func (c *Converter) appendCorrection(dst []byte, kind CorrectionKind, at int64, payload encoding) (_ []byte, err error) {
	was, ok := c.from.readCorrection(kind, at, payload)
	if !ok {
		return dst, errDamagedRow
	}
	t, now := c.to.table, was
	now.Milestone, now.Column = c.successors[was.Milestone], slices.Index(c.columns, was.Column)
	switch {
	case was.Column < 0 && now.Milestone < 0:
		c.lose(len(c.from.table.Columns) + was.Milestone)
		return dst, nil
	case was.Column < 0:
		now.Column = -1
		now.struck, err = c.appendList(nil, was.struck)
	case now.Column < 0 || t.Columns[now.Column].Kind != ValueColumn:
		c.lose(was.Column)
		return dst, nil
	default:
		now.Milestone = t.Columns[now.Column].Of[0]
		c.retype(&now.Value, now.Column)
	}
	return t.AppendCorrection(dst, &now), err
}
