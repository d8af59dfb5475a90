package table

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// An event is old if its day is past drop_after when it is merged. No old event may take a row with it, so a row
// that has some keeps two merges of each such milestone: that of the old events and that of the recent ones.
// Each obeys the merge laws, and what the row shows is a function of the two, so order and flushes play no part.
//
// Say that rows are partitioned by the first of [created, paid], with drop_after 30d, and that a row was paid today.
// Then its `create` event arrives, dated 90 days ago. The sifter sets that aside as old. Being the milestone's only event
// it still shows, but as a placer it would expire the row. So it is passed over (Row.passedOver is 1), and `paid` places the row.

// cutoff tells old events from recent ones at one clock.
type cutoff struct {
	clock int64
	// day is the first that is not past drop_after, and periodDay the first of its period.
	day, periodDay int64
	// Every event before allBefore is old, and none from noneFrom on.
	allBefore, noneFrom int64
}

func (r *Row) cutoffAt(clock int64) cutoff {
	t := r.table
	c := cutoff{clock: clock, day: t.Zone.Day(clock) - t.Retention.DropAfterDays}
	if t.IsExpired(c.day, clock) { // a clock that was put back past midnight
		c.day++
	}
	c.periodDay, _ = t.Partitions[t.TimePartition()].Grain.Period(c.day)
	// The margins cover any zone's offset.
	c.noneFrom = (c.day + 2) * value.Day
	if !slices.ContainsFunc(r.placers, func(p placer) bool { return p.cell >= 0 }) {
		c.allBefore = (c.periodDay - 1) * value.Day
	}
	return c
}

func (c *cutoff) isOld(d dating) bool {
	if d.placer >= 0 {
		return d.day < c.periodDay
	}
	return d.day < c.day
}

// sifter chooses between a row's old and recent events. Only a table with a drop_after has one.
type sifter struct {
	cutoff
	old, recent, scratch *Row
	// derives says that a dimension, an expression or an aggregate can give the time partition's day.
	derives             bool
	found               []value.Value
	shown, aside, spare []byte
	// The entries of each side are folded at once, since each fold goes through all of a milestone's parts.
	oldEntries, recentEntries []byte
}

func (t *Table) newSifter(clock int64) *sifter {
	s := &sifter{old: t.NewRow(), recent: t.NewRow(), scratch: t.NewRow()}
	s.cutoff = s.old.cutoffAt(clock)
	s.derives = slices.ContainsFunc(s.old.placers, func(p placer) bool { return p.milestone < 0 })
	return s
}

// matters reports whether a row, into which changes were just folded, may differ from its plain merge.
func (s *sifter) matters(r *Row, isNew bool) bool {
	if len(r.aside) > 0 || r.passedOver > 0 || s.derives {
		return true
	}
	return r.oldest < s.noneFrom && (!isNew || r.newest >= s.allBefore)
}

// sift divides a stored row and its changes between s.old and s.recent. What is stored keeps its side.
func (s *sifter) sift(state, aside, changes []byte) error {
	s.old.Reset()
	s.recent.Reset()
	if len(aside) > 0 {
		start, end := encoding(aside).sized(0)
		if end == damaged || s.old.Fold(aside[start:end]) != nil || s.recent.Fold(aside[end:]) != nil {
			return errDamagedRow
		}
	}
	s.oldEntries, s.recentEntries = s.oldEntries[:0], s.recentEntries[:0]
	for e := range s.recent.entries(state) {
		if s.old.known&(1<<e.milestone) == 0 {
			s.recentEntries = append(s.recentEntries, e.bytes...)
		}
	}
	for e := range s.recent.entries(changes) {
		if s.isOld(s.scratch.date(e)) {
			s.oldEntries = append(s.oldEntries, e.bytes...)
		} else {
			s.recentEntries = append(s.recentEntries, e.bytes...)
		}
	}
	s.old.refold(s.oldEntries)
	s.recent.refold(s.recentEntries)
	s.dropRepeats()
	return nil
}

// dropRepeats forgets old events that add nothing to the recent ones, so that a replay leaves a row as it is.
func (s *sifter) dropRepeats() {
	for both := s.old.known & s.recent.known; both != 0; both &= both - 1 {
		bit := uint64(1) << bits.TrailingZeros64(both)
		s.shown = s.recent.appendFacts(s.shown[:0], bit)
		recent := len(s.shown)
		s.shown = s.old.appendFacts(s.shown, bit)
		s.scratch.Reset()
		s.scratch.refold(s.shown)
		s.spare = s.scratch.appendFacts(s.spare[:0], bit)
		if bytes.Equal(s.spare, s.shown[:recent]) {
			s.old.known &^= bit
		}
	}
}

// setMilestones sets a row's milestones. Those in the set ignore their old events, if the recent ones reach them.
func (s *sifter) setMilestones(r *Row, ignoring uint64) {
	s.shown = s.old.appendFacts(s.recent.appendFacts(s.shown[:0], allMilestones), ^(ignoring & s.recent.happened()))
	r.forgetMilestones()
	r.refold(s.shown)
}

// setAside keeps both merges of each milestone that has old events.
func (s *sifter) setAside(r *Row) {
	r.aside = nil
	if s.old.known != 0 {
		s.spare = s.old.appendFacts(s.spare[:0], allMilestones)
		s.aside = append(binary.AppendUvarint(s.aside[:0], uint64(len(s.spare))), s.spare...)
		s.aside = s.recent.appendFacts(s.aside, s.old.known)
		r.aside = s.aside
	}
}

// choose derives a row from its sifted events, and ignores as few of the old ones as will keep it.
// hasAged says that the stored row has passed drop_after by itself.
func (s *sifter) choose(v *view, key []byte, look *lookups, hasAged bool) {
	r := v.row
	s.setAside(r)
	s.found = append(s.found[:0], r.found...)
	survives := func() bool {
		copy(r.found, s.found) // an earlier try may have looked up another key
		v.derive(key, s.clock, look)
		return s.clock < v.expiresAt(r.table, s.clock)
	}
	r.passedOver = 0
	// An old event of the first placer could only ever take the row past drop_after.
	var first uint64
	if m := r.placers[0].milestone; m >= 0 {
		first = 1 << m
	}
	// That is not so of an old part, which may leave the milestone's time and values as they are, and still counts.
	if first&r.parted != 0 {
		s.setMilestones(r, 0)
		if survives() {
			return
		}
	}
	s.setMilestones(r, first)
	if survives() || s.recent.happened() == 0 {
		return
	}
	s.setMilestones(r, allMilestones)
	for !survives() {
		// An old event that is its milestone's only one stands, but does not place the row.
		_, i := r.placingDay()
		if i < 0 || r.isPinned(r.placers[i]) {
			return
		}
		if m := r.placers[i].milestone; m < 0 && hasAged || m >= 0 && s.recent.picked[m] != value.NoTime {
			return
		}
		r.passedOver = i + 1
	}
}
