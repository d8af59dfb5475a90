package table

import (
	"cmp"
	"math/bits"

	"github.com/accrue-stream/accrue/table/value"
)

func (t *Table) partitionColumns() (columns []int) {
	for i := range t.Partitions {
		columns = append(columns, t.Partitions[i].Columns...)
	}
	return columns
}

// placedBy has a bit for each milestone that can decide where a row goes.
func (t *Table) placedBy() (milestones uint64) {
	for _, column := range t.partitionColumns() {
		if c := &t.Columns[column]; c.Kind != MilestoneColumn || t.dependsOnAnother(c.From) || t.Retention.ArchiveAfterDays > 0 {
			return allMilestones
		}
		milestones |= 1 << t.Columns[column].From
	}
	return cmp.Or(milestones, allMilestones)
}

// Locate says where a new row would go, for less than Merge costs.
func (p *Merger) Locate(key, changes []byte) (place Place, err error) {
	if p.isInLastPeriod(changes) {
		return Place{Area: Live, Folder: p.locator.folder, FirstDay: p.locator.firstDay, LastDay: p.locator.lastDay}, nil
	}
	// The partition's own milestones are enough, if the row has them.
	for wanted := p.placedBy; ; wanted = allMilestones {
		p.row.Reset()
		if err := p.row.fold(changes, wanted, p.locator.readsValues); err != nil {
			return Place{}, err
		}
		if p.row.erased {
			return Place{Area: Erased}, nil
		}
		if p.row.corrections != nil || p.sifter != nil && p.sifter.matters(p.row, true) {
			var state []byte
			if p.row.isCommitted { // a copied row, whose events have been sifted already
				state, changes = changes, nil
			}
			merged, err := p.Merge(key, state, changes)
			if err != nil {
				return Place{}, err
			}
			return merged.Place, nil
		}
		if wanted == allMilestones || p.row.reached()&wanted == wanted {
			p.locator.derive(key, p.moment.Clock, &lookups{dimensions: p.moment.Dimensions})
			p.locator.setPlace(&place, p.moment.Clock)
			return place, nil
		}
	}
}

// isInLastPeriod is a short cut for a table that is placed by one milestone's time alone. It reports whether the changes
// are plain events, and all of that milestone's lie in the period of the last row that was located.
func (p *Merger) isInLastPeriod(changes encoding) (found bool) {
	r, v := p.row, p.locator
	t := r.table
	if v.lastDay == 0 || v.pending || len(t.Partitions) != 1 || bits.OnesCount64(p.placedBy) != 1 || p.sifter != nil {
		return false
	}
	placing := bits.TrailingZeros64(p.placedBy)
	var rank Rank
	for at := 0; at < len(changes); {
		if milestone := int(r.timeByTag[changes[at]]); milestone >= 0 && milestone != placing {
			at += timeEntryBytes
			continue
		}
		tag, next := changes.uvarint(at)
		time, next := changes.time(next, tag)
		if tag&tagDetailed != 0 {
			_, next = changes.sized(changes.change(next, &rank))
		}
		at = next
		switch int(tag >> tagBits) {
		case 0:
			return false
		case t.Milestones[placing].ID:
			day := t.Zone.Day(time)
			if time == value.NoTime || day < v.firstDay || day > v.lastDay {
				return false
			}
			found = true
		}
	}
	return found
}
