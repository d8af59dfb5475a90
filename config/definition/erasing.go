package definition

import (
	"slices"

	"github.com/accrue-stream/accrue/table"
)

// putErasingLast moves the milestones that erase to the end, as table.Stages expects. They are no stage of a row's life.
func (b *builder) putErasingLast() {
	var stages, erasing []milestoneDoc
	for _, doc := range b.doc.Milestones {
		if doc.Erases {
			erasing = append(erasing, doc)
		} else {
			stages = append(stages, doc)
		}
	}
	b.doc.Milestones = append(stages, erasing...)
}

// checkErasing refuses settings that depend on a milestone that erases, as no row ever has one.
func (b *builder) checkErasing() {
	t := b.table
	for m := len(t.Stages()); m < len(t.Milestones); m++ {
		milestone, line := &t.Milestones[m], b.doc.Milestones[m].Line
		isUndone := slices.ContainsFunc(t.Milestones, func(other table.Milestone) bool { return slices.Contains(other.Undoes, m) })
		switch {
		case m == 0:
			b.add(line, "every milestone erases, so the table could have no row")
		case milestone.HasParts || len(milestone.Undoes) > 0 || isUndone:
			b.add(line, `milestone %q erases the whole row for good, so it goes with neither "each" nor "undoes"`, milestone.Name)
		}
		for i := range t.Columns {
			if readsMilestone(&t.Columns[i], m) || slices.Contains(milestone.Columns, i) {
				b.add(b.doc.Columns[i].Line, "column %q names milestone %q, which erases the row, so no row ever has it", t.Columns[i].Name, milestone.Name)
			}
		}
	}
}

func readsMilestone(c *table.Column, milestone int) bool {
	isTimed := c.Kind == table.MilestoneColumn || c.Kind == table.DurationColumn || c.Kind == table.OverdueColumn
	return isTimed && (c.From == milestone || slices.Contains(c.To, milestone))
}
