package definition

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// milestoneIDMax is the highest ID that fits in a set of milestones, which is a 64-bit mask.
const milestoneIDMax = 64

// comparison lists how a definition differs from a stored shape. The embedded problems are edits that not even a copy can follow.
type comparison struct {
	*problems
	// needCopy has the differences that stored rows cannot follow in place.
	needCopy    *problems
	differences []string

	doc *document
	// now is the definition's shape. was is stored, renamed to the names that now uses.
	stored, was, now Shape
	// feedsPartition holds the columns that a partition comes from, by index.
	feedsPartition map[int]bool
}

func (d *Definition) newComparison(stored Shape) *comparison {
	stored = stored.numbered()
	return &comparison{
		problems: &problems{file: d.file}, needCopy: &problems{file: d.file}, doc: d.document,
		stored: stored, was: stored.renamedAs(d.Shape), now: d.Shape, feedsPartition: partitionInputs(d.Table),
	}
}

// partitionInputs returns the indexes of the columns that a partition comes from, directly or not.
func partitionInputs(t *table.Table) map[int]bool {
	inputs := map[int]bool{}
	var add func(columns []int)
	add = func(columns []int) {
		for _, c := range columns {
			if !inputs[c] {
				inputs[c] = true
				add(t.Columns[c].Inputs())
			}
		}
	}
	for _, p := range t.Partitions {
		add(p.Columns)
	}
	return inputs
}

func (c *comparison) differs() bool { return !c.stored.storesRowsAs(c.now) }

func (c *comparison) note(format string, args ...any) {
	c.differences = append(c.differences, fmt.Sprintf(format, args...))
}

// same reports whether a setting is unchanged. If it is not, it records that the edit needs a copy. It takes strings, or lists or maps of them.
func (c *comparison) same(line int, what string, was, now any) bool {
	equal := reflect.DeepEqual(was, now)
	if !equal {
		c.note("%s was %q, is now %q", what, was, now)
		c.needCopy.add(line, "%s cannot change: the stored table has %q, and this file has %q", what, was, now)
	}
	return equal
}

func (c *comparison) compareName() {
	c.same(c.doc.Table.line, "the table's name", c.was.Name, c.now.Name)
}

func (c *comparison) compare() {
	c.checkRenames()
	c.compareTable()
	c.compareMilestones()
	c.compareColumns()
	c.comparePartitions()
}

func (c *comparison) compareTable() {
	c.same(c.doc.Timezone.line, "timezone", c.was.Zone, c.now.Zone)
	c.same(c.doc.Shards.line, "shards", fmt.Sprint(max(c.was.Shards, 1)), fmt.Sprint(max(c.now.Shards, 1)))
	// A changed format changes the layout of times too, which is not worth a second message.
	if was, now := cmp.Or(c.was.Format, config.Hive), cmp.Or(c.now.Format, config.Hive); was != now {
		c.same(max(c.doc.Sink.Format.line, c.doc.Sink.Line), "sink.format", was, now)
	} else if layout := c.doc.Sink.Timestamps; !layout.given() && c.was.Timestamps != c.now.Timestamps {
		c.note("sink.timestamps was %q, is now %q by default", c.was.Timestamps, c.now.Timestamps)
		c.needCopy.add(c.doc.Sink.Line, "the table's files have the timestamp layout %s, which is not the default for this sink; name it with `timestamps: %[1]s` under sink", c.was.Timestamps)
	} else {
		c.same(layout.line, "sink.timestamps", c.was.Timestamps, c.now.Timestamps)
	}
	switch archive := c.doc.Retention.Archive; {
	case c.was.ArchiveTable == "":
	case archive == nil:
		c.note("the archive is removed, and its rows join the others")
		c.needCopy.add(c.doc.Retention.Line, "the archive cannot be removed: %s may hold rows", c.was.ArchiveTable)
	default:
		c.same(archive.After.line, "the archive table's name", c.was.ArchiveTable, c.now.ArchiveTable)
	}
}

// noteNames notes which milestones or columns are added, removed or renamed.
func noteNames[T renamable](c *comparison, what string, stored, now []T) {
	for _, item := range stored {
		id, name, _ := item.identity()
		if successor := withID(now, id); successor == nil {
			c.note("%s %q is removed", what, name)
		} else if nameOf(*successor) != name {
			c.note("%s %q is renamed to %q", what, name, nameOf(*successor))
		}
	}
	for _, item := range now {
		if id, name, _ := item.identity(); withID(stored, id) == nil {
			c.note("%s %q is added", what, name)
		}
	}
}

func (c *comparison) compareMilestones() {
	noteNames(c, "milestone", c.stored.Milestones, c.now.Milestones)
	for _, was := range c.stored.Milestones {
		if withID(c.now.Milestones, was.ID) == nil {
			c.needCopy.add(c.doc.Milestones[0].Line, "milestone %q is in the stored table, so it cannot be removed; if it has a new name, add `was: %[1]s`", was.Name)
		}
	}
	for i, now := range c.now.Milestones {
		line, was := c.doc.Milestones[i].Line, withID(c.stored.Milestones, now.ID)
		if now.ID > milestoneIDMax {
			c.add(line, "the stored milestones and the new ones may be %d together; remove some first, and add milestone %q afterwards", milestoneIDMax, now.Name)
		}
		if was == nil {
			continue
		}
		c.same(line, fmt.Sprintf("the pick of milestone %q", now.Name), was.Pick, now.Pick)
		if was.Erases != now.Erases {
			c.needCopy.add(line, `milestone %q cannot gain or lose "erases", since its past events were read the other way; add a milestone with another name`, now.Name)
		}
		if was.HasParts != now.HasParts {
			c.needCopy.add(line, `milestone %q cannot gain or lose "each", since its stored events were merged the other way; add a milestone with another name`, now.Name)
		}
	}
}

func (c *comparison) compareColumns() {
	noteNames(c, "column", c.stored.Columns, c.now.Columns)
	var places []int
	for i, now := range c.now.Columns {
		place := slices.IndexFunc(c.was.Columns, func(was ColumnShape) bool { return was.ID == now.ID })
		if now.Kind == "key" && (place < 0 || c.was.Columns[place].Kind != now.Kind || c.was.Columns[place].Type != now.Type) {
			key := findIn(c.stored.Columns, func(was ColumnShape) bool { return was.Kind == now.Kind })
			c.add(c.doc.Columns[i].Line, "the key cannot change: the stored table's is the %s %q. If it has a new name, add `was: %[2]s`; "+
				`otherwise see "Another key" in docs/changing.md`, key.Type, key.Name)
		} else if place >= 0 {
			c.compareColumn(i, &c.was.Columns[place])
			places = append(places, place)
		}
	}
	if !slices.IsSorted(places) {
		c.note("the columns are in another order")
	}
}

func (c *comparison) compareColumn(i int, was *ColumnShape) {
	now, line := &c.now.Columns[i], c.doc.Columns[i].Line
	of := fmt.Sprintf(" of column %q", now.Name)
	if !c.same(line, "the kind"+of, was.Kind, now.Kind) {
		return
	}
	wasType, _ := value.ParseType(was.Type) // Shape.Table reports one that is damaged
	nowType, _ := value.ParseType(now.Type)
	if wasType != nowType && wasType.FitsIn(nowType) {
		c.note("column %q is widened from %s to %s", now.Name, was.Type, now.Type)
	} else {
		c.same(line, "the type"+of, was.Type, now.Type)
	}
	switch kinds[was.Kind] {
	case table.ExprColumn:
		// Another expression could move every row, also past retention.
		if c.feedsPartition[i] {
			c.same(line, "the expr"+of+", which a partition comes from,", was.Expr, now.Expr)
		}
	case table.ValueColumn, table.SumColumn, table.MinColumn, table.MaxColumn:
		c.same(line, "the milestones"+of, was.Of, now.Of)
	case table.MilestoneColumn:
		c.same(line, "the milestone"+of, was.From, now.From)
	case table.LookupColumn:
		c.same(line, "the dimension"+of, was.Dimension, now.Dimension)
		c.same(line, `the "by"`+of, was.By, now.By)
		c.same(line, "the field"+of, was.Field, now.Field)
	}
}

func (c *comparison) comparePartitions() {
	name, line := func(p PartitionShape) string { return p.Name }, 0
	if len(c.doc.Partitions) > 0 {
		line = c.doc.Partitions[0].Line
	}
	if !c.same(line, "the partitions", each(c.was.Partitions, name), each(c.now.Partitions, name)) {
		return
	}
	for i, was := range c.was.Partitions {
		now, line, of := c.now.Partitions[i], c.doc.Partitions[i].Line, fmt.Sprintf(" of partition %q", was.Name)
		c.same(line, "the column"+of, was.Columns, now.Columns)
		if c.same(line, "the grain"+of, was.Grain, now.Grain) {
			c.same(line, "the format"+of, was.Format, now.Format)
		}
		c.same(line, `the "normalize"`+of, was.Normalize, now.Normalize)
		c.same(line, "the aliases"+of, was.Aliases, now.Aliases)
		c.same(line, `the "allow"`+of, was.Allow, now.Allow)
		c.same(line, "the default"+of, was.Default, now.Default)
	}
}
