package definition

import (
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

type columnDoc struct {
	Line      int
	Name      text         `key:"name" required:"true" doc:"The column's name."`
	Was       text         `key:"was" doc:"The name that the stored table has for the column, which is renamed and keeps its values and its field."`
	Type      text         `key:"type" doc:"bigint, int, double, boolean, string, \"decimal(p,s)\", timestamp or date."`
	Comment   text         `key:"comment" doc:"The column's comment."`
	Hidden    flag         `key:"hidden" doc:"Keeps the column out of the table while other settings use it."`
	Index     flag         `key:"index" doc:"On a key, from or lookup column: rows can be found by its value."`
	Key       flag         `key:"key" doc:"This column is the row's key."`
	From      []text       `key:"from" doc:"The milestone whose events carry the value. With a list, the first that has one."`
	Field     text         `key:"field" doc:"The field of the event or the dimension. Default: the column's was, else its name."`
	Milestone text         `key:"milestone" doc:"The milestone whose time this column holds."`
	Duration  *durationDoc `key:"duration" doc:"The time between two milestones."`
	Overdue   *overdueDoc  `key:"overdue" doc:"1 while a deadline has passed and the awaited milestone has not come."`
	Is        text         `key:"is" enum:"is" doc:"The row's status, whether it is finished, or when its values last changed."`
	Lookup    text         `key:"lookup" doc:"The dimension that the value comes from."`
	By        text         `key:"by" doc:"The column that holds the dimension's key."`
	Freeze    *flag        `key:"freeze" doc:"With false, a look-up follows its dimension when that changes. Default: true."`
	FirstOf   []text       `key:"first_of" doc:"Earlier columns, of which the first that is neither null nor empty gives the value."`
	Count     text         `key:"count" doc:"The milestone whose parts are counted."`
	Sum       text         `key:"sum" doc:"The milestone over whose parts the field is added up."`
	Min       text         `key:"min" doc:"The milestone among whose parts the field's least value is taken."`
	Max       text         `key:"max" doc:"The milestone among whose parts the field's greatest value is taken."`
	Expr      text         `key:"expr" doc:"A scalar SQL expression over earlier columns. It needs a type."`
}

type durationDoc struct {
	From     text `key:"from" required:"true" doc:"The milestone at the start."`
	To       text `key:"to" required:"true" doc:"The milestone at the end."`
	Unit     text `key:"unit" required:"true" enum:"unit" doc:"A day is 24 hours; calendar_day subtracts dates."`
	Calendar text `key:"calendar" doc:"Counts only the time in which this calendar is open."`
}

type overdueDoc struct {
	Line     int
	From     text   `key:"from" required:"true" doc:"The milestone that starts the wait."`
	To       []text `key:"to" required:"true" doc:"The milestones of which any ends the wait."`
	After    span   `key:"after" doc:"The deadline is this long past the first milestone."`
	At       text   `key:"at" doc:"The timestamp column that holds the deadline."`
	Sticky   flag   `key:"sticky" doc:"Stays 1 if the awaited milestone came after the deadline."`
	Calendar text   `key:"calendar" doc:"With after: counts only the time in which this calendar is open."`
}

// kinds holds each kind of column under the word that a user writes for it.
var kinds = map[string]table.ColumnKind{
	"key": table.KeyColumn, "from": table.ValueColumn, "milestone": table.MilestoneColumn,
	"duration": table.DurationColumn, "overdue": table.OverdueColumn, "lookup": table.LookupColumn,
	"first_of": table.FirstOfColumn, "is: status": table.StatusColumn, "is: finished": table.FinishedColumn,
	"is: written_at": table.WrittenAtColumn, "expr": table.ExprColumn,
	"count": table.CountColumn, "sum": table.SumColumn, "min": table.MinColumn, "max": table.MaxColumn,
}

// typeRules gives the types that suit a kind, the default first. Any type suits the other kinds.
var typeRules = map[table.ColumnKind][]string{
	table.KeyColumn:       {"string", "bigint"},
	table.MilestoneColumn: {"timestamp", "date", "string"},
	table.DurationColumn:  {"bigint", "int", "decimal", "double"},
	table.OverdueColumn:   {"int"},
	table.StatusColumn:    {"string"},
	table.FinishedColumn:  {"int"},
	table.WrittenAtColumn: {"timestamp"},
	table.CountColumn:     {"bigint", "int"},
	table.SumColumn:       {"bigint", "int", "decimal", "double"},
}

// defaultField is the field that a column reads unless it names one. A rename keeps it, as the records do not change.
func (doc *columnDoc) defaultField() text { return doc.Was.or(doc.Name) }

func (doc *columnDoc) kindWords() []string {
	var given []string
	for word, has := range map[string]bool{
		"key": bool(doc.Key), "from": doc.From != nil, "milestone": doc.Milestone.given(),
		"duration": doc.Duration != nil, "overdue": doc.Overdue != nil, "lookup": doc.Lookup.given(),
		"first_of": doc.FirstOf != nil, "is: " + doc.Is.value: doc.Is.given(), "expr": doc.Expr.given(),
		"count": doc.Count.given(), "sum": doc.Sum.given(), "min": doc.Min.given(), "max": doc.Max.given(),
	} {
		if has {
			given = append(given, word)
		}
	}
	slices.Sort(given)
	return given
}

// buildColumns takes two passes, since a column may refer to a later one. A column left without a Type has had its problem reported.
func (b *builder) buildColumns() {
	b.columns = b.newNames("column")
	var keys []int
	for c := range b.doc.Columns {
		doc := &b.doc.Columns[c]
		b.checkHiveName("column", doc.Name)
		b.columns.declare(doc.Name)
		b.columns.declareFormer(doc.Name, doc.Was)
		b.table.Columns = append(b.table.Columns, b.column(doc))
		if doc.Key {
			keys = append(keys, c)
		}
	}
	switch len(keys) {
	case 0:
		b.add(b.doc.Columns[0].Line, `one column needs "key: true"`)
	case 1:
		b.table.Key = keys[0]
	default:
		b.add(b.doc.Columns[keys[1]].Line, "only one column can be the key, and %q already is", b.columns.all[keys[0]])
	}
	for c := range b.table.Columns {
		if len(b.doc.Columns[c].kindWords()) == 1 {
			b.linkColumn(c)
		}
	}
}

func (b *builder) column(doc *columnDoc) table.Column {
	column := table.Column{Name: doc.Name.value, Comment: doc.Comment.value, Hidden: bool(doc.Hidden), At: -1, ID: len(b.table.Columns) + 1}
	given := doc.kindWords()
	switch {
	case len(given) == 0:
		b.add(doc.Line, "column %q needs one of: key, from, milestone, duration, overdue, is, lookup, first_of, count, sum, min, max, expr", column.Name)
		return column
	case len(given) > 1:
		b.add(doc.Line, "column %q has both %q and %q; keep one", column.Name, given[0], given[1])
		return column
	}
	column.Kind = kinds[given[0]]
	if doc.Field.given() && !column.Kind.ReadsField() && column.Kind != table.LookupColumn {
		b.add(doc.Field.line, `"field" goes with "from", "lookup", "sum", "min" or "max"; a milestone's "key" and "time" name those fields`)
	}
	if doc.By.given() != (column.Kind == table.LookupColumn) {
		b.add(doc.Line, `column %q: "lookup" and "by" go together, as in {lookup: item, by: item_id}`, column.Name)
	}
	if doc.Freeze != nil && column.Kind != table.LookupColumn {
		b.add(doc.Line, `column %q: "freeze" goes with "lookup"`, column.Name)
	}

	suitable, spelled := typeRules[column.Kind], doc.Type.value
	switch {
	case doc.Type.given():
	case column.Kind == table.FirstOfColumn:
		return column // it takes the type of its columns
	case column.Kind == table.ExprColumn:
		b.add(doc.Line, `column %q has "expr", so it needs a "type"`, column.Name)
		return column
	case suitable != nil:
		spelled = suitable[0]
	default:
		spelled = "string"
	}
	typ, err := value.ParseType(spelled)
	if err != nil {
		b.add(doc.Type.line, "column %q: %v", column.Name, err)
	} else if base, _, _ := strings.Cut(typ.String(), "("); suitable != nil && !slices.Contains(suitable, base) {
		b.add(doc.Type.line, "column %q has %q, so its type must be %s", column.Name, given[0], strings.Join(suitable, " or "))
	} else {
		column.Type = typ
	}
	return column
}

// linkColumn resolves the names that a column refers to.
func (b *builder) linkColumn(c int) {
	doc, column := &b.doc.Columns[c], &b.table.Columns[c]
	switch column.Kind {
	case table.ValueColumn:
		column.Of = b.milestones.findAll(doc.From)
	case table.MilestoneColumn:
		column.From = b.milestones.find(doc.Milestone)
	case table.DurationColumn:
		b.linkEnds(column, doc.Duration.From, []text{doc.Duration.To})
		column.Unit, column.Calendar = units[doc.Duration.Unit.value], b.calendar(doc.Duration.Calendar)
		if column.Calendar != nil && column.Unit == table.CalendarDay {
			b.add(doc.Duration.Unit.line, "a calendar counts open time, so the unit cannot be calendar_day")
		}
	case table.OverdueColumn:
		b.linkOverdue(c, doc.Overdue)
	case table.LookupColumn:
		b.linkLookup(c, doc)
	case table.FirstOfColumn:
		b.linkFirstOf(c, doc)
	case table.ExprColumn:
		b.linkExpr(c, doc.Expr)
	case table.CountColumn, table.SumColumn, table.MinColumn, table.MaxColumn:
		if m := b.withParts(wordFor(kinds, column.Kind), doc.Count.or(doc.Sum).or(doc.Min).or(doc.Max)); m >= 0 {
			column.Of = []int{m}
		}
	}
}

func (b *builder) linkEnds(column *table.Column, from text, to []text) {
	column.From, column.To = b.milestones.find(from), b.milestones.findAll(to)
	if slices.Contains(column.To, column.From) {
		b.add(from.line, `column %q has milestone %q as both "from" and "to"`, column.Name, from.value)
	}
}

func (b *builder) linkOverdue(c int, doc *overdueDoc) {
	column := &b.table.Columns[c]
	b.linkEnds(column, doc.From, doc.To)
	column.After, column.Sticky, column.Calendar = doc.After.length, bool(doc.Sticky), b.calendar(doc.Calendar)
	switch {
	case doc.At.given() == (doc.After.line != 0):
		b.add(doc.Line, `overdue needs either "after" or "at"`)
	case column.After%time.Second != 0:
		b.add(doc.After.line, "after must be whole seconds")
	case column.Calendar != nil && doc.At.given():
		b.add(doc.Calendar.line, `"calendar" goes with "after"; "at" gives the deadline itself`)
	case column.Calendar != nil:
		b.checkDeadlineComes(column, doc.After)
	case doc.At.given():
		column.At = b.input(c, "at", doc.At)
		if b.isKnownNotToBe(column.At, value.Timestamp) {
			b.add(doc.At.line, "at needs a timestamp column, but %q is %s", doc.At.value, b.table.Columns[column.At].Type)
		}
	}
}

func (b *builder) linkLookup(c int, doc *columnDoc) {
	column := &b.table.Columns[c]
	column.Dimension, column.Field, column.By = b.dimensions.find(doc.Lookup), doc.Field.or(doc.defaultField()).value, -1
	column.Follows = doc.Freeze != nil && !bool(*doc.Freeze)
	if doc.By.given() {
		column.By = b.input(c, "by", doc.By)
	}
	if column.Dimension >= 0 && b.table.Dimensions[column.Dimension].CIDR && b.isKnownNotToBe(column.By, value.String) {
		b.add(doc.By.line, "dimension %q matches IP addresses, so column %q must be a string", doc.Lookup.value, doc.By.value)
	}
}

func (b *builder) linkFirstOf(c int, doc *columnDoc) {
	column := &b.table.Columns[c]
	for _, other := range b.columns.findAll(doc.FirstOf) {
		input := &b.table.Columns[other]
		switch {
		case other >= c:
			b.add(doc.Line, "first_of takes earlier columns; move %q above %q", input.Name, column.Name)
			continue
		case column.Type.Kind == 0:
			column.Type = input.Type
		case input.Type.Kind != 0 && input.Type != column.Type:
			b.add(doc.Line, "first_of needs one type, but %q is %s and %q is %s", column.Name, column.Type, input.Name, input.Type)
		}
		column.Of = append(column.Of, other)
	}
}

// input finds a column that column c is derived from, or gives -1.
// Key, value and milestone columns are derived first, and then the others in order.
func (b *builder) input(c int, key string, name text) int {
	other := b.columns.find(name)
	if other < c {
		return other
	}
	switch b.table.Columns[other].Kind {
	case table.KeyColumn, table.ValueColumn, table.MilestoneColumn:
		return other
	}
	b.add(name.line, "%s: column %q is derived too, so it must come before %q", key, name.value, b.table.Columns[c].Name)
	return -1
}

// isKnownNotToBe reports whether column c has another kind of type. It is false if the column's name or type is wrong, which is reported already.
func (b *builder) isKnownNotToBe(c int, kind value.Kind) bool {
	return c >= 0 && b.table.Columns[c].Type.Kind != 0 && b.table.Columns[c].Type.Kind != kind
}
