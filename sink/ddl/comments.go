package ddl

import (
	"fmt"
	"strings"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
)

// commentBytesMax is the width of a column's comment in the metastore's database, which refuses more.
const commentBytesMax = 255

func fitComment(comment string) string {
	if len(comment) <= commentBytesMax {
		return comment
	}
	return strings.ToValidUTF8(comment[:commentBytesMax-len("...")], "") + "..."
}

var unitNames = map[table.Unit]string{
	1: "Seconds", 60: "Minutes", 3600: "Hours", 86_400: "Days", table.CalendarDay: "Calendar days",
}

// columnComment is the user's comment, or else says how the column is made.
func columnComment(t *table.Table, c *table.Column) string {
	if c.Comment != "" {
		return c.Comment
	}
	switch c.Kind {
	case table.KeyColumn:
		return "Key: one row for each"
	case table.ValueColumn:
		return "From " + milestoneNames(t, ", else ", c.Of...)
	case table.MilestoneColumn:
		return fmt.Sprintf("When %s was reached (%s)", t.Milestones[c.From].Name, t.Zone.Name())
	case table.DurationColumn:
		return fmt.Sprintf("%s from %s to %s%s", unitNames[c.Unit], t.Milestones[c.From].Name, t.Milestones[c.To[0]].Name, openTime(c))
	case table.OverdueColumn:
		return overdueComment(t, c)
	case table.StatusColumn:
		return "Status of the furthest milestone reached"
	case table.FinishedColumn:
		if t.CloseAfter > 0 {
			return fmt.Sprintf("1 once a final milestone is reached, or %s after the first event", config.FormatSpan(t.CloseAfter))
		}
		return "1 once a final milestone is reached"
	case table.WrittenAtColumn:
		return "When the row last changed"
	case table.LookupColumn:
		return fmt.Sprintf("%s of %s, by %s", c.Field, t.Dimensions[c.Dimension].Name, t.Columns[c.By].Name)
	case table.ExprColumn:
		return strings.Join(strings.Fields(c.Expr.Source), " ")
	case table.CountColumn, table.SumColumn, table.MinColumn, table.MaxColumn:
		return aggregateNames[c.Kind] + " the parts of " + t.Milestones[c.Of[0]].Name
	default:
		return "From " + columnNames(t, c.Of)
	}
}

var aggregateNames = map[table.ColumnKind]string{
	table.CountColumn: "Number of", table.SumColumn: "Sum over", table.MinColumn: "Least among", table.MaxColumn: "Greatest among",
}

func openTime(c *table.Column) string {
	if c.Calendar == nil {
		return ""
	}
	return ", while " + c.Calendar.Name + " is open"
}

func overdueComment(t *table.Table, c *table.Column) string {
	deadline := fmt.Sprintf("within %s of %s%s", config.FormatSpan(c.After), t.Milestones[c.From].Name, openTime(c))
	if c.At >= 0 {
		deadline = "by " + t.Columns[c.At].Name
	}
	if c.Sticky {
		return fmt.Sprintf("1 if %s was not reached %s", milestoneNames(t, " or ", c.To...), deadline)
	}
	return fmt.Sprintf("1 while %s is overdue (due %s)", milestoneNames(t, " or ", c.To...), deadline)
}

func partitionComment(t *table.Table, p *table.Partition) string {
	if p.IsShard {
		return "The shard of the key; queries need not mention it"
	}
	if p.Grain != "" {
		return fmt.Sprintf("The %s of %s", p.Grain, columnNames(t, p.Columns))
	}
	if c := &t.Columns[p.Columns[0]]; c.Name == p.Name {
		return columnComment(t, c)
	}
	return "From " + columnNames(t, p.Columns)
}

func milestoneNames(t *table.Table, separator string, indexes ...int) string {
	names := make([]string, len(indexes))
	for i, m := range indexes {
		names[i] = t.Milestones[m].Name
	}
	return strings.Join(names, separator)
}

func columnNames(t *table.Table, indexes []int) string {
	names := make([]string, len(indexes))
	for i, c := range indexes {
		names[i] = t.Columns[c].Name
	}
	return strings.Join(names, ", else ")
}
