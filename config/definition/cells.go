package definition

import (
	"slices"

	"github.com/accrue-stream/accrue/table"
)

// A stored event has a cell for each of its milestone's columns, in a fixed order: first those that read a field, and then
// the look-ups that a source supplies. A look-up keeps its cell after no source supplies it any more. The definition
// cannot tell that, so the shape lists the cells of each milestone that has a look-up among them.

// cellNames returns a MilestoneShape's Cells: the columns' names, or nil if none of them is a look-up.
func cellNames(t *table.Table, columns []int) []string {
	if !slices.ContainsFunc(columns, func(c int) bool { return t.Columns[c].Kind == table.LookupColumn }) {
		return nil
	}
	return each(columns, func(c int) string { return t.Columns[c].Name })
}

// cells names the columns that take a value from a milestone, in stored order.
func (s Shape) cells(milestone string) (names []string) {
	for _, m := range s.Milestones {
		if m.Name == milestone && m.Cells != nil {
			return m.Cells
		}
	}
	for _, c := range s.Columns {
		if kinds[c.Kind].ReadsField() && slices.Contains(c.Of, milestone) {
			names = append(names, c.Name)
		}
	}
	return names
}

// keepSupplied keeps the cell, and so the stored values, of a look-up that no source supplies any more.
func (d *Definition) keepSupplied(milestone int, storedCells []string) {
	t := d.Table
	m := &t.Milestones[milestone]
	columns := slices.DeleteFunc(slices.Clone(m.Columns), func(c int) bool { return t.Columns[c].Kind == table.LookupColumn })
	for c := range t.Columns {
		if t.Columns[c].Kind == table.LookupColumn && (slices.Contains(m.Columns, c) || slices.Contains(storedCells, t.Columns[c].Name)) {
			columns = append(columns, c)
		}
	}
	m.Sources = each(m.Sources, func(s table.Source) table.Source {
		fields := make([]string, len(columns))
		for i, c := range m.Columns {
			fields[slices.Index(columns, c)] = s.Fields[i]
		}
		s.Fields = fields
		return s
	})
	m.Columns, d.Shape.Milestones[milestone].Cells = columns, cellNames(t, columns)
}
