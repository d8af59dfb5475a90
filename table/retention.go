package table

import "cmp"

// agesAt is the first clock at which a period is older than a number of days. Zero days never pass.
func (t *Table) agesAt(lastDay, days int64) int64 {
	if days == 0 {
		return Never
	}
	return t.Zone.StartOfDay(lastDay + days + 1)
}

// IsExpired reports whether a partition with this LastDay is past drop_after. One with no period never is.
func (t *Table) IsExpired(lastDay, clock int64) bool {
	return lastDay != 0 && clock >= t.agesAt(lastDay, t.Retention.DropAfterDays)
}

// AgesBetween reports whether a partition with this LastDay passes archive.after or drop_after in (since, clock].
// Its rows then move or go, although no Deadline of theirs says so.
func (t *Table) AgesBetween(lastDay, since, clock int64) bool {
	passes := func(days int64) bool {
		at := t.agesAt(lastDay, days)
		return since < at && at <= clock
	}
	return lastDay != 0 && (passes(t.Retention.ArchiveAfterDays) || passes(t.Retention.DropAfterDays))
}

// area applies retention. A row outside any period expires by itself, so that instant is noted as its own.
func (v *view) area(clock int64) Area {
	t := v.row.table
	expiresAt := v.expiresAt(t, clock)
	if v.pending || v.lastDay == 0 {
		v.hasPassedElseSchedule(expiresAt, clock)
	}
	switch {
	case v.row.erased:
		return Erased
	case clock >= expiresAt:
		return Expired
	case v.pending:
		return Pending
	case v.lastDay != 0 && clock >= v.finishesAt && clock >= t.agesAt(v.lastDay, t.Retention.ArchiveAfterDays):
		return Archived
	}
	return Live
}

// expiresAt is the first clock at which the row is past a table's drop_after.
func (v *view) expiresAt(t *Table, clock int64) int64 {
	if t.Retention.DropAfterDays == 0 || v.row.erased {
		return Never
	}
	return t.agesAt(v.agesFrom(t, clock), t.Retention.DropAfterDays)
}

// agesFrom is the day that a row's age is counted from.
func (v *view) agesFrom(t *Table, clock int64) int64 {
	if v.lastDay != 0 {
		return v.lastDay
	}
	// A row whose milestones were all taken away has only the time at which that happened.
	return max(t.Zone.Day(cmp.Or(v.newest, v.row.writtenAt, clock)), v.row.keptFrom)
}

// spareFromExpiry keeps a stored row that would expire only because a change has cleared or undone the time that placed it,
// and left only older ones. The row then has no time partition, and expires when it would have.
func (p *Merger) spareFromExpiry(key []byte, look *lookups, agedFrom int64) {
	row, clock := p.row, p.moment.Clock
	for clock >= p.after.expiresAt(row.table, clock) {
		_, placer := row.placingDay()
		if placer < 0 {
			row.keptFrom = agedFrom
			return
		}
		row.passedOver = placer + 1
		p.after.derive(key, clock, look)
	}
}
