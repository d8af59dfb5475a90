package definition

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Table rebuilds the table that a shape was stored for. It has no topics or sources, and its dimensions have only their names.
func (s Shape) Table() (*table.Table, error) {
	s = s.numbered()
	r := newShapeReader(s)
	zone, err := value.NewZone(s.Zone)
	r.note(err)
	t := &table.Table{
		Name: s.Name, Zone: zone, CloseAfter: s.CloseAfter, Key: -1, ColumnsRevision: s.ColumnsRevision,
		Retention:  table.Retention{DropAfterDays: s.DropAfterDays, ArchiveAfterDays: s.ArchiveAfterDays, ArchiveTable: s.ArchiveTable},
		Milestones: each(s.Milestones, r.readMilestone),
	}
	for _, shape := range s.Columns {
		r.addColumn(t, shape)
	}
	t.Partitions = each(s.Partitions, r.readPartition)
	for i, m := range s.Milestones {
		t.Milestones[i].Columns = each(s.cells(m.Name), r.column)
	}
	t.SetShards(s.Shards)
	if t.Key < 0 {
		r.note(errors.New("it has no key"))
	}
	if r.failure != nil {
		return nil, fmt.Errorf("the stored definition of %s is damaged, or from a newer version: %w", s.Name, r.failure)
	}
	return t, nil
}

// shapeReader turns a shape's names back into indexes and constants. It keeps the first failure, so that its caller checks once.
type shapeReader struct {
	milestone, column func(name string) int
	calendar          func(name string) *table.Calendar
	failure           error
}

func newShapeReader(s Shape) *shapeReader {
	milestones, columns, calendars := map[string]int{}, map[string]int{}, map[string]*table.Calendar{"": nil}
	for i, m := range s.Milestones {
		milestones[m.Name] = i
	}
	for i, c := range s.Columns {
		columns[c.Name] = i
	}
	for _, c := range s.Calendars {
		calendars[c.Name] = new(table.Calendar(c))
	}
	r := &shapeReader{}
	r.milestone, r.column, r.calendar = finder("milestone", milestones, r.note), finder("column", columns, r.note), finder("calendar", calendars, r.note)
	return r
}

func (r *shapeReader) note(err error) { r.failure = cmp.Or(r.failure, err) }

func (r *shapeReader) readMilestone(shape MilestoneShape) table.Milestone {
	m := table.Milestone{
		Name: shape.Name, ID: shape.ID, Pick: finder("pick", picks, r.note)(shape.Pick), Status: shape.Status, Final: shape.Final,
		Erases: shape.Erases, HasParts: shape.HasParts, Undoes: each(shape.Undoes, r.milestone),
	}
	if shape.AllOf != "" {
		m.AllOf = new(r.milestone(shape.AllOf))
	}
	return m
}

func (r *shapeReader) addColumn(t *table.Table, shape ColumnShape) {
	typ, err := value.ParseType(shape.Type)
	r.note(err)
	index := len(t.Columns)
	c := table.Column{
		Name: shape.Name, ID: shape.ID, Since: shape.Since, Type: typ, Kind: finder("kind of column", kinds, r.note)(shape.Kind), Hidden: shape.Hidden,
		To: each(shape.To, r.milestone), After: shape.After, At: -1, Sticky: shape.Sticky, Field: shape.Field, Follows: shape.Follows,
		Calendar: r.calendar(shape.Calendar),
	}
	switch c.Kind {
	case table.KeyColumn:
		t.Key = index
	case table.ValueColumn, table.CountColumn, table.SumColumn, table.MinColumn, table.MaxColumn:
		c.Of = each(shape.Of, r.milestone)
	case table.FirstOfColumn:
		c.Of = each(shape.Of, r.column)
	case table.MilestoneColumn, table.OverdueColumn:
		c.From = r.milestone(shape.From)
	case table.DurationColumn:
		c.From, c.Unit = r.milestone(shape.From), finder("unit", units, r.note)(shape.Unit)
	case table.LookupColumn:
		c.Dimension, c.By = useDimension(t, shape.Dimension), r.column(shape.By)
	}
	if shape.At != "" {
		c.At = r.column(shape.At)
	}
	t.Columns = append(t.Columns, c)
	if c.Kind == table.ExprColumn && r.failure == nil {
		t.Columns[index].Expr, err = compileExpr(t, index, shape.Expr)
		r.note(err)
	}
}

func (r *shapeReader) readPartition(shape PartitionShape) table.Partition {
	p := table.Partition{
		Name: shape.Name, Columns: each(shape.Columns, r.column), Grain: shape.Grain, Normalize: shape.Normalize,
		Aliases: shape.Aliases, Allow: shape.Allow, Default: shape.Default,
	}
	if p.Grain != "" {
		var err error
		p.Format, err = value.NewTimeFormat(shape.Format)
		r.note(err)
	}
	return p
}

// useDimension returns a dimension's index, and adds it to the table at its first use.
func useDimension(t *table.Table, name string) int {
	if i := slices.IndexFunc(t.Dimensions, func(d table.Dimension) bool { return d.Name == name }); i >= 0 {
		return i
	}
	t.Dimensions = append(t.Dimensions, table.Dimension{Name: name})
	return len(t.Dimensions) - 1
}

// finder returns a function that looks a name up, and calls note for one that is unknown.
func finder[T any](what string, known map[string]T, note func(error)) func(string) T {
	return func(name string) T {
		meaning, ok := known[name]
		if !ok {
			note(fmt.Errorf("unknown %s %q", what, name))
		}
		return meaning
	}
}
