package definition

import (
	"slices"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
)

// Shape is the part of a definition that stored rows depend on. A table's manifest keeps it as JSON.
// It refers to things by name, and holds no secrets, paths or comments.
type Shape struct {
	Name       string            `json:"name"`
	Zone       string            `json:"zone"`
	Timestamps config.Timestamps `json:"timestamps"`
	Format     config.Format     `json:"format,omitempty"` // empty for Hive's folders
	CloseAfter time.Duration     `json:"close_after_ns,omitempty"`
	Milestones []MilestoneShape  `json:"milestones"`
	Columns    []ColumnShape     `json:"columns"`
	Partitions []PartitionShape  `json:"partitions,omitempty"`
	Calendars  []CalendarShape   `json:"calendars,omitempty"` // those in use, in order of first use
	Shards     int               `json:"shards,omitempty"`    // zero for one

	DropAfterDays    int64  `json:"drop_after_days,omitempty"`
	ArchiveAfterDays int64  `json:"archive_after_days,omitempty"`
	ArchiveTable     string `json:"archive_table,omitempty"`

	// Revision counts the changes of the shape, which reach a table's shards one at a time.
	Revision int `json:"revision,omitempty"`
	// ColumnsRevision counts the changes of the columns that readers see.
	ColumnsRevision int `json:"columns_revision,omitempty"`
	// LastColumnID is the highest that was ever given, so that a removed column's is not used again.
	LastColumnID int `json:"last_column_id,omitempty"`

	// Inputs are stored only so that an edit of them can be reported. They are nil in the first release's shapes.
	Inputs *Inputs `json:"inputs,omitempty"`
}

// WithoutInputs gives the part of a shape that must be the same for two processes to share rows.
func (s Shape) WithoutInputs() Shape {
	s.Inputs = nil
	return s
}

// MilestoneShape is a stored table.Milestone.
type MilestoneShape struct {
	Name     string   `json:"name"`
	Was      string   `json:"was,omitempty"`
	ID       int      `json:"id"`
	Pick     string   `json:"pick"`
	Status   string   `json:"status"`
	Final    bool     `json:"final,omitempty"`
	Erases   bool     `json:"erases,omitempty"`
	HasParts bool     `json:"has_parts,omitempty"`
	AllOf    string   `json:"all_of,omitempty"`
	Undoes   []string `json:"undoes,omitempty"` // sorted
	// Cells names the milestone's columns in stored order, if there is a look-up among them.
	Cells []string `json:"cells,omitempty"`
}

// ColumnShape is a stored table.Column.
type ColumnShape struct {
	Name   string `json:"name"`
	Was    string `json:"was,omitempty"`
	ID     int    `json:"id"`
	Since  int    `json:"since,omitempty"`
	Type   string `json:"type"`
	Kind   string `json:"kind"`
	Hidden bool   `json:"hidden,omitempty"`

	From      string        `json:"from,omitempty"`
	To        []string      `json:"to,omitempty"`
	Of        []string      `json:"of,omitempty"`
	Unit      string        `json:"unit,omitempty"`
	After     time.Duration `json:"after_ns,omitempty"`
	At        string        `json:"at,omitempty"`
	Sticky    bool          `json:"sticky,omitempty"`
	Dimension string        `json:"dimension,omitempty"`
	By        string        `json:"by,omitempty"`
	Field     string        `json:"field,omitempty"`
	Follows   bool          `json:"follows,omitempty"`
	Calendar  string        `json:"calendar,omitempty"`
	Expr      string        `json:"expr,omitempty"`
}

// PartitionShape is a stored table.Partition.
type PartitionShape struct {
	Name      string            `json:"name"`
	Columns   []string          `json:"columns"`
	Grain     table.Grain       `json:"grain,omitempty"`
	Format    string            `json:"format,omitempty"`
	Normalize table.Normalize   `json:"normalize,omitempty"`
	Aliases   map[string]string `json:"aliases,omitempty"`
	Allow     []string          `json:"allow,omitempty"` // sorted
	Default   string            `json:"default,omitempty"`
}

func shapeOf(t *table.Table, sink *config.Sink) Shape {
	s := Shape{
		Name: t.Name, Zone: t.Zone.Name(), Timestamps: sink.Timestamps, CloseAfter: t.CloseAfter,
		DropAfterDays: t.Retention.DropAfterDays, ArchiveAfterDays: t.Retention.ArchiveAfterDays, ArchiveTable: t.Retention.ArchiveTable,
		LastColumnID: len(t.Columns), ColumnsRevision: t.ColumnsRevision,
	}
	if sink.Format != config.Hive {
		s.Format = sink.Format
	}
	milestone := func(m int) string { return t.Milestones[m].Name }
	column := func(c int) string { return t.Columns[c].Name }
	for _, m := range t.Milestones {
		shape := MilestoneShape{
			Name: m.Name, ID: m.ID, Pick: wordFor(picks, m.Pick), Status: m.Status, Final: m.Final, Cells: cellNames(t, m.Columns),
			Erases: m.Erases, HasParts: m.HasParts, Undoes: slices.Sorted(slices.Values(each(m.Undoes, milestone))),
		}
		if m.AllOf != nil {
			shape.AllOf = milestone(*m.AllOf)
		}
		s.Milestones = append(s.Milestones, shape)
	}
	for _, c := range t.Columns {
		shape := ColumnShape{
			Name: c.Name, ID: c.ID, Since: c.Since, Type: c.Type.String(), Kind: wordFor(kinds, c.Kind), Hidden: c.Hidden,
			To: each(c.To, milestone), After: c.After, Sticky: c.Sticky, Field: c.Field, Follows: c.Follows,
		}
		switch c.Kind {
		case table.ValueColumn, table.CountColumn, table.SumColumn, table.MinColumn, table.MaxColumn:
			shape.Of = each(c.Of, milestone)
		case table.FirstOfColumn:
			shape.Of = each(c.Of, column)
		case table.MilestoneColumn, table.OverdueColumn:
			shape.From = milestone(c.From)
		case table.DurationColumn:
			shape.From, shape.Unit = milestone(c.From), wordFor(units, c.Unit)
		case table.LookupColumn:
			shape.Dimension, shape.By = t.Dimensions[c.Dimension].Name, column(c.By)
		case table.ExprColumn:
			shape.Expr = c.Expr.Source
		}
		if c.Calendar != nil {
			shape.Calendar = c.Calendar.Name
			if !slices.ContainsFunc(s.Calendars, func(other CalendarShape) bool { return other.Name == shape.Calendar }) {
				s.Calendars = append(s.Calendars, CalendarShape(*c.Calendar))
			}
		}
		if c.At >= 0 {
			shape.At = column(c.At)
		}
		s.Columns = append(s.Columns, shape)
	}
	for _, p := range t.Partitions {
		if p.IsShard {
			s.Shards = t.Shards
			continue
		}
		shape := PartitionShape{
			Name: p.Name, Columns: each(p.Columns, column), Grain: p.Grain, Normalize: p.Normalize,
			Aliases: p.Aliases, Allow: slices.Compact(slices.Sorted(slices.Values(p.Allow))), Default: p.Default,
		}
		if p.Format != nil {
			shape.Format = p.Format.String()
		}
		s.Partitions = append(s.Partitions, shape)
	}
	return s
}

func each[From, To any](list []From, convert func(From) To) []To {
	var converted []To
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}
