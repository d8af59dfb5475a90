// Package table owns what a table means: its shape, the merge of events into rows, derived columns and
// partition values. It does no I/O. Folding an event into a row is commutative, associative and idempotent.
package table

import (
	"slices"
	"time"

	"github.com/accrue-stream/accrue/table/expr"
	"github.com/accrue-stream/accrue/table/value"
)

// Table is a checked definition, with defaults filled in and names resolved to indexes.
type Table struct {
	Name       string // "database.table", or "table"
	Comment    string
	Zone       *value.Zone
	CloseAfter time.Duration // zero: only a final milestone finishes a row
	Topics     []Topic       // every topic that a source reads, in order of first use
	Milestones []Milestone   // in business order
	Dimensions []Dimension
	Columns    []Column
	Key        int // index of the key column
	Partitions []Partition
	Retention  Retention
	Shards     int
	PartsMax   int // the most parts of one milestone in one row; zero for no limit
	// ColumnsRevision counts the changes of the visible columns' names, types and order.
	ColumnsRevision int
}

// Topic says how one stream of records, from Kafka or files, is spelled.
type Topic struct {
	Name      string
	Format    Format
	FilesOnly bool
	Text      TextLayout
}

// TextLayout describes text files that do not describe themselves. Every part is optional.
type TextLayout struct {
	Encoding  string
	Delimiter string
	Header    []string
	Mark      value.Mark
	Quotes    Quotes // empty unless the definition says
	Sheet     string // of a workbook
}

// Quotes says what a double quote means in delimited text.
type Quotes string

// In a quoted cell, a quote is doubled or follows a backslash. With NoQuotes it is plain text.
const (
	DoubleQuotes    Quotes = "double"
	BackslashQuotes Quotes = "backslash"
	NoQuotes        Quotes = "none"
)

// MarkWith gives the decimal mark of a file with a separator. That is empty for a file that is not delimited text.
func (l *TextLayout) MarkWith(separator string) value.Mark {
	switch {
	case separator == "":
		return ""
	case l.Mark == "" && separator == ";":
		return value.EitherMark
	}
	return l.Mark
}

// Format is the encoding of a topic's messages.
type Format string

// The formats.
const (
	JSON     Format = "json"
	Debezium Format = "debezium"
	Canal    Format = "canal"
	Maxwell  Format = "maxwell"
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
)

// IsCDC reports whether messages are row images in a change envelope.
func (f Format) IsCDC() bool { return f == Debezium || f == Canal || f == Maxwell }

// Milestone is one step in a row's life.
type Milestone struct {
	Name    string
	Status  string
	Final   bool
	Future  bool // its time may lie far past the wall clock
	Erases  bool // its events erase their keys, so no row ever reaches it
	Pick    Pick
	Sources []Source
	// HasParts says that it happens once for each id. AllOf is then the milestone whose every part it must have too, or nil.
	HasParts bool
	AllOf    *int
	// Indexed says that rows can be found by a part's id.
	Indexed bool
	// Undoes are the milestones that count as not reached while this one's time is later.
	Undoes []int
	// Columns are the indexes of the columns that take a value from this milestone, in the order of their stored cells.
	// A look-up column is among them if a source supplies its value, or once did.
	Columns []int
	// ID stands for the milestone in stored rows, so that it outlasts a change of order. It starts at 1.
	ID int
}

// Pick says which of a milestone's events is best.
type Pick uint8

// The picks.
const (
	Earliest Pick = iota
	Latest
	LatestOfFirstDay
	LastWritten
)

// Source is one shape in which a milestone arrives. Key, Time, Each, Version and Fields name fields of a record.
type Source struct {
	Topic      string
	When       []Condition
	Key, Time  []string          // several fields are joined
	Each       []string          // likewise, the id of a part
	TimeFormat *value.TimeFormat // nil: the spellings that need no setting
	Zone       *value.Zone
	Version    string   // empty: for CDC, the Kafka timestamp or a file's change time
	Fields     []string // one for each of the milestone's Columns; empty for a look-up that this source does not supply
}

// Condition holds when the field equals one of the values, as trimmed text and ignoring case.
type Condition struct {
	Field  string
	Values []string
	Not    bool // it holds when the field equals none of them
}

// Dimension is a table of reference data.
type Dimension struct {
	Name string
	Path string // absolute; holds "{date}" for daily snapshots
	Key  string
	CIDR bool // keys are networks, and the longest prefix that holds an address matches
	Text TextLayout
	// TimeFormat is nil unless the definition gives one.
	TimeFormat *value.TimeFormat
}

// Column is one column of a row. Kind says which of the later fields apply.
type Column struct {
	Name    string
	Comment string
	Type    value.Type
	// Hidden keeps the column out of the table. A column that shares its name with a partition is hidden too.
	Hidden bool
	Kind   ColumnKind
	// ID outlasts a change of name, place or type, and is never used again. It starts at 1.
	ID int
	// Since is the ColumnsRevision from which readers have found this column, and all before it, as they do now.
	Since int
	// Indexed says that rows can be found by its value.
	Indexed bool

	From      int           // MilestoneColumn, DurationColumn, OverdueColumn: a milestone
	To        []int         // DurationColumn (one), OverdueColumn: milestones
	Of        []int         // ValueColumn: milestones. Aggregates: one. FirstOfColumn: earlier columns
	Unit      Unit          // DurationColumn
	After     time.Duration // OverdueColumn, when At is -1
	At        int           // OverdueColumn: a timestamp column, or -1
	Sticky    bool          // OverdueColumn
	Dimension int           // LookupColumn
	By        int           // LookupColumn: a column
	Field     string        // LookupColumn: the dimension's field
	Follows   bool          // LookupColumn: a value that was found is not frozen
	Calendar  *Calendar     // DurationColumn, OverdueColumn: only its open time counts; may be nil
	Expr      *expr.Program // ExprColumn
}

// Inputs are the columns that a column is derived from.
func (c *Column) Inputs() []int {
	switch {
	case c.Kind == LookupColumn && c.By >= 0:
		return []int{c.By}
	case c.Kind == OverdueColumn && c.At >= 0:
		return []int{c.At}
	case c.Kind == FirstOfColumn:
		return c.Of
	case c.Expr != nil:
		return c.Expr.Inputs
	}
	return nil
}

// ColumnKind says where a column's value comes from.
type ColumnKind uint8

// The kinds of column.
const (
	KeyColumn ColumnKind = iota
	ValueColumn
	MilestoneColumn
	DurationColumn
	OverdueColumn
	StatusColumn
	FinishedColumn
	WrittenAtColumn
	LookupColumn
	FirstOfColumn
	ExprColumn
	CountColumn
	SumColumn
	MinColumn
	MaxColumn
)

// IsAggregate reports whether a column is worked out over a milestone's parts.
func (k ColumnKind) IsAggregate() bool { return k >= CountColumn }

// ReadsField reports whether every event of the column's milestones has a cell for it.
func (k ColumnKind) ReadsField() bool { return k == ValueColumn || k.IsAggregate() && k != CountColumn }

// Unit is the length of a duration's unit in seconds, or CalendarDay.
type Unit int64

// CalendarDay subtracts dates in the table's zone.
const CalendarDay Unit = 0

// Partition is one level of the table's folders.
type Partition struct {
	Name      string
	Columns   []int // the first that is neither null nor empty gives the value
	Grain     Grain
	Format    *value.TimeFormat // set when Grain is
	Normalize Normalize
	Aliases   map[string]string
	Allow     []string // nil allows all
	Default   string   // empty only for a time partition, whose rows then wait as pending
	// IsShard says that the value is the key's shard. Only Name is set besides.
	IsShard bool
}

// Grain is the period of a time partition. It is empty for a text partition.
type Grain string

// The grains.
const (
	Daily   Grain = "day"
	Weekly  Grain = "week"
	Monthly Grain = "month"
)

// Normalize says how a text partition's values are tidied. Empty leaves them as they are.
type Normalize string

// The ways to normalize.
const (
	Lower Normalize = "lower"
	Slug  Normalize = "slug"
)

// Retention ages the first time partition. A count of zero days means never.
type Retention struct {
	DropAfterDays    int64
	ArchiveAfterDays int64
	ArchiveTable     string
}

// LocalTime gives an instant in the table's zone, or nil for no time.
func (t *Table) LocalTime(instant int64) *time.Time {
	if instant == value.NoTime {
		return nil
	}
	return new(t.Zone.Time(instant))
}

// ColumnsSince counts the first visible columns that have been as they are since a ColumnsRevision.
func (t *Table) ColumnsSince(revision int) (count int) {
	for i := range t.Columns {
		if c := &t.Columns[i]; !c.Hidden && c.Since <= revision {
			count++
		}
	}
	return count
}

// TimePartition is the index of the first time partition, or -1.
func (t *Table) TimePartition() int {
	return slices.IndexFunc(t.Partitions, func(p Partition) bool { return p.Grain != "" })
}

// GroupNames are the columns and text partitions that a summary can be grouped by.
// Amounts, times and durations are left out, as they have about as many values as there are rows.
func (t *Table) GroupNames() []string {
	names := []string{}
	for i := range t.Columns {
		c := &t.Columns[i]
		measure := c.Type.Kind == value.Decimal || c.Type.Kind == value.Double || c.Type.Kind == value.Timestamp || c.Kind == DurationColumn || c.Kind == SumColumn
		instant := (c.Kind == MilestoneColumn || c.Kind == WrittenAtColumn) && c.Type.Kind != value.Date
		if !c.Hidden && c.Kind != KeyColumn && !measure && !instant {
			names = append(names, c.Name)
		}
	}
	for i := range t.Partitions {
		if t.Partitions[i].Grain == "" && !t.Partitions[i].IsShard {
			names = append(names, t.Partitions[i].Name)
		}
	}
	return names
}
