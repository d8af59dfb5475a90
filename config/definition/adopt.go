package definition

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/accrue-stream/accrue/table"
)

// Change says how a definition differs from the stored one.
type Change struct {
	// Previous is the stored table if the definition stores or derives rows differently, and otherwise nil.
	// The next flush must then convert the rows, and store the new shape.
	Previous *table.Table
	// KeepsValues says that a copy's rows have the same values as before, and differ at most in where they are stored.
	KeepsValues bool
	// Differences lists, in a phrase each, what changes in the layout that readers see.
	Differences []string
	// Unread has the IDs of the milestones whose past events must be read.
	Unread []int
	// Edits lists, in a phrase each, the changes in how records are read. Stored rows do not follow those.
	Edits []string
}

// Adopt fits the definition to a stored table, whose milestones and columns keep their IDs.
// If stored rows cannot follow the change, it returns an *Error that says what differs.
func (d *Definition) Adopt(stored Shape) (Change, error) {
	if stored.Name == d.Shape.Name {
		stored = stored.numbered()
		d.takeIDs(stored, false)
		d.countRevisions(stored)
	}
	return d.Fit(stored)
}

// Fit compares the definition with a stored shape, as Adopt does, but changes no ID. Call Adopt first, with the newest shard's shape.
func (d *Definition) Fit(stored Shape) (Change, error) {
	c := d.newComparison(stored)
	switch {
	case stored.Name != d.Shape.Name:
		// It is probably another table, and listing every difference would bury this one.
		c.compareName()
	case c.differs() && stored.Revision >= d.Shape.Revision:
		c.add(0, "another definition of the table was stored meanwhile; start again")
	default:
		c.compare()
	}
	if err := c.err(); err != nil {
		return Change{}, err
	}
	if refusal, isRefused := c.needCopy.err().(*Error); isRefused {
		refusal.NeedsCopy = true
		return Change{}, refusal
	}
	return d.changeSince(c, c.differs())
}

// Inherit is Adopt for a copy of a stored table, which may differ from it in most things.
func (d *Definition) Inherit(stored Shape) (Change, error) {
	stored = stored.numbered()
	d.takeIDs(stored, true)
	c := d.newComparison(stored)
	c.compareName()
	c.compare()
	if err := c.err(); err != nil {
		return Change{}, err
	}
	change, err := d.changeSince(c, true)
	change.KeepsValues = stored.derivesRowsAs(d.Shape)
	return change, err
}

// derivesRowsAs reports whether two shapes differ at most in where their rows go.
func (s Shape) derivesRowsAs(other Shape) bool {
	valuesOf := func(s Shape) Shape {
		values := Shape{Zone: s.Zone, CloseAfter: s.CloseAfter, Milestones: s.Milestones, Calendars: s.Calendars, DropAfterDays: s.DropAfterDays}
		values.Columns = each(s.Columns, func(c ColumnShape) ColumnShape { c.Hidden, c.Since = false, 0; return c })
		if s.DropAfterDays > 0 { // the partitions then decide which events have expired
			values.Partitions = s.Partitions
		}
		return values
	}
	return valuesOf(s).storesRowsAs(valuesOf(other))
}

func (d *Definition) changeSince(c *comparison, reshapes bool) (change Change, err error) {
	change.Edits = d.Shape.editsSince(c.was)
	if !reshapes {
		return change, nil
	}
	if change.Previous, err = c.stored.Table(); err != nil {
		return Change{}, err
	}
	change.Differences, change.Unread = c.differences, d.Table.NewConverter(change.Previous).Unread()
	return change, nil
}

// numbered gives IDs to the columns of a first-release shape, which has none. That release only appended columns, so places will do.
func (s Shape) numbered() Shape {
	if s.LastColumnID == 0 {
		s.Columns, s.LastColumnID = slices.Clone(s.Columns), len(s.Columns)
		for i := range s.Columns {
			s.Columns[i].ID = i + 1
		}
	}
	return s
}

// takeIDs gives each milestone and column the ID of the stored one that it continues, or else a new one.
// In a copy, one whose stored values would change their meaning gets a new ID, and so starts empty.
func (d *Definition) takeIDs(stored Shape, isCopy bool) {
	used := each(stored.Milestones, func(m MilestoneShape) int { return m.ID })
	for i, was := range continued(stored.Milestones, d.Shape.Milestones) {
		m := &d.Shape.Milestones[i]
		if was != nil && (!isCopy || was.HasParts == m.HasParts && was.Erases == m.Erases) {
			m.ID = was.ID
		} else {
			m.ID = lowestUnused(used)
			used = append(used, m.ID)
		}
		d.Table.Milestones[i].ID = m.ID
	}
	d.Shape.LastColumnID = stored.LastColumnID
	continues := continued(stored.Columns, d.Shape.Columns)
	for i, was := range continues {
		c := &d.Shape.Columns[i]
		if was != nil && (!isCopy || was.Dimension == "" || d.isSameLookup(i, was, continues)) {
			c.ID = was.ID
		} else {
			d.Shape.LastColumnID++
			c.ID = d.Shape.LastColumnID
		}
		d.Table.Columns[i].ID = c.ID
	}
	renamed := stored.renamedAs(d.Shape)
	for i, m := range d.Shape.Milestones {
		d.keepSupplied(i, renamed.cells(m.Name))
	}
}

func lowestUnused(ids []int) int {
	id := 1
	for slices.Contains(ids, id) {
		id++
	}
	return id
}

// isSameLookup reports whether a column looks up the same field of the same dimension, by the same column, as a stored one.
func (d *Definition) isSameLookup(column int, was *ColumnShape, continues []*ColumnShape) bool {
	if now := &d.Shape.Columns[column]; now.Dimension != was.Dimension || now.Field != was.Field {
		return false
	}
	by := continues[d.Table.Columns[column].By]
	return by != nil && by.Name == was.By
}

// countRevisions takes the stored revisions over, and raises those of what has changed.
// Columns keep their Since up to the first place at which readers' columns differ.
func (d *Definition) countRevisions(stored Shape) {
	was, now := stored.visibleColumns(), d.Shape.visibleColumns()
	kept := 0
	for kept < min(len(was), len(now)) && was[kept].ID == now[kept].ID && was[kept].Name == now[kept].Name && was[kept].Type == now[kept].Type {
		now[kept].Since = was[kept].Since
		kept++
	}
	d.Shape.Revision, d.Shape.ColumnsRevision = stored.Revision, stored.ColumnsRevision
	if kept < max(len(was), len(now)) {
		d.Shape.ColumnsRevision++
	}
	for _, c := range now[kept:] {
		c.Since = d.Shape.ColumnsRevision
	}
	d.Table.ColumnsRevision = d.Shape.ColumnsRevision
	for i, c := range d.Shape.Columns {
		d.Table.Columns[i].Since = c.Since
	}
	if !stored.storesRowsAs(d.Shape) {
		d.Shape.Revision++
	}
}

func (s Shape) visibleColumns() (visible []*ColumnShape) {
	for i := range s.Columns {
		if !s.Columns[i].Hidden {
			visible = append(visible, &s.Columns[i])
		}
	}
	return visible
}

// storesRowsAs reports whether two shapes give the same rows.
func (s Shape) storesRowsAs(other Shape) bool {
	bare := func(s Shape) Shape {
		s.Inputs, s.Revision, s.LastColumnID = nil, 0, 0
		s.Milestones = each(s.Milestones, func(m MilestoneShape) MilestoneShape { m.Was = ""; return m })
		s.Columns = each(s.Columns, func(c ColumnShape) ColumnShape { c.Was = ""; return c })
		return s
	}
	return reflect.DeepEqual(bare(s), bare(other))
}

// Newest returns the most recent of the shapes that a table's shards have stored.
func Newest(shapes []Shape) Shape {
	return slices.MaxFunc(shapes, func(a, b Shape) int {
		// The first release counted no revisions, and only ever added milestones and columns.
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(len(a.Milestones), len(b.Milestones)), cmp.Compare(len(a.Columns), len(b.Columns)))
	})
}
