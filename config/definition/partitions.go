package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// valueBytesMax keeps a folder's name within 255 bytes, even with the longest name and every byte escaped.
const valueBytesMax = (255 - nameBytesMax - 1) / 3

var slug = regexp.MustCompile(`^[a-z0-9_]*$`)

type partitionDoc struct {
	Line      int
	Name      text        `key:"name" required:"true" doc:"The partition's name."`
	Column    []text      `key:"column" doc:"The column that it comes from. With a list, the first that has a value. Default: the one of the same name."`
	Grain     text        `key:"grain" enum:"grain" doc:"The period of a time partition. A week is named by its Monday."`
	Format    text        `key:"format" doc:"How a period is spelled. Default: yyyy-MM-dd, or yyyy-MM for months."`
	Normalize text        `key:"normalize" enum:"normalize" doc:"lower trims and lowers; slug also turns characters outside a-z0-9_ into _."`
	Aliases   named[text] `key:"aliases" doc:"Values to replace, after normalize."`
	Allow     []text      `key:"allow" doc:"The values to keep, after aliases. Others get the default."`
	Default   text        `key:"default" doc:"The value for null or empty. Without one, text gets unknown and rows with no time wait."`
}

func (b *builder) buildPartitions() {
	declared := b.newNames("partition")
	followsClock := b.columnsThatFollowClock()
	for _, doc := range b.doc.Partitions {
		b.checkHiveName("partition", doc.Name)
		declared.declare(doc.Name)
		if doc.Column == nil {
			doc.Column = []text{doc.Name}
		}
		p := table.Partition{Name: doc.Name.value, Columns: b.columns.findAll(doc.Column), Default: doc.Default.value}
		for _, c := range p.Columns {
			if followsClock[c] {
				b.add(doc.Line, "partition %q cannot come from column %q, which changes with the clock", p.Name, b.columns.all[c])
			}
		}
		if max(len(p.Default), len(doc.Format.value)) > valueBytesMax {
			b.add(doc.Line, "partition %q: a default or format may have at most %d bytes", p.Name, valueBytesMax)
		}
		if doc.Grain.given() {
			b.fillTimePartition(&p, &doc)
		} else {
			b.fillTextPartition(&p, &doc)
		}
		b.table.Partitions = append(b.table.Partitions, p)
		if c, shared := b.columns.indexes[p.Name]; shared {
			b.table.Columns[c].Hidden = true
		}
	}
	if !slices.ContainsFunc(b.table.Columns, func(c table.Column) bool { return !c.Hidden }) {
		b.add(b.doc.Columns[0].Line, "every column is hidden or shares a partition's name; a table needs one more")
	}
}

func (b *builder) columnsThatFollowClock() []bool {
	follows := make([]bool, len(b.table.Columns))
	for c, column := range b.table.Columns {
		switch column.Kind {
		case table.WrittenAtColumn, table.OverdueColumn:
			follows[c] = true
		case table.FinishedColumn:
			follows[c] = b.table.CloseAfter != 0
		default:
			follows[c] = slices.ContainsFunc(column.Inputs(), func(other int) bool { return follows[other] })
		}
	}
	return follows
}

func (b *builder) fillTimePartition(p *table.Partition, doc *partitionDoc) {
	p.Grain = table.Grain(doc.Grain.value)
	if doc.Normalize.given() || doc.Aliases != nil || doc.Allow != nil {
		b.add(doc.Line, "partition %q has a grain, so it takes no normalize, aliases or allow", p.Name)
	}
	for _, c := range p.Columns {
		column := &b.table.Columns[c]
		if column.Kind != table.MilestoneColumn && b.isKnownNotToBe(c, value.Timestamp) && column.Type.Kind != value.Date {
			b.add(doc.Line, "a grain needs a milestone, timestamp or date column, but %q is %s", column.Name, column.Type)
		}
	}
	usual := "yyyy-MM-dd"
	if p.Grain == table.Monthly {
		usual = "yyyy-MM"
	}
	p.Format = b.timeFormat("format", doc.Format.or(text{value: usual}))
	if p.Format == nil || !doc.Format.given() || doc.Format.value == usual {
		return
	}
	if first, second, found := confusedPeriods(p); found {
		b.add(doc.Format.line, "format %q gives the %ss of %s and %s the same name; use one such as %s",
			doc.Format.value, p.Grain, first.Format(time.DateOnly), second.Format(time.DateOnly), usual)
	}
}

// confusedPeriods looks for two periods with one name, within a run of years and a century apart.
func confusedPeriods(p *table.Partition) (first, second time.Time, found bool) {
	seen := map[string]time.Time{}
	for _, year := range []int{2020, 2120} {
		for start := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); start.Year() < year+12; start = start.Add(day) {
			if p.Grain == table.Weekly && start.Weekday() != time.Monday || p.Grain == table.Monthly && start.Day() != 1 {
				continue
			}
			name := string(p.Format.Append(nil, start.UnixMicro()))
			if earlier, taken := seen[name]; taken {
				return earlier, start, true
			}
			seen[name] = start
		}
	}
	return first, second, false
}

func (b *builder) fillTextPartition(p *table.Partition, doc *partitionDoc) {
	p.Normalize, p.Allow, p.Default = table.Normalize(doc.Normalize.value), values(doc.Allow), cmp.Or(p.Default, "unknown")
	if doc.Format.given() {
		b.add(doc.Format.line, "format needs a grain: day, week or month")
	}
	for _, c := range p.Columns {
		switch column := &b.table.Columns[c]; {
		case column.Kind == table.MilestoneColumn, column.Type.Kind == value.Timestamp, column.Type.Kind == value.Date:
			b.add(doc.Line, "partition %q comes from the time %q, so it needs a grain: day, week or month", p.Name, column.Name)
		case column.Type.Kind == value.Double, column.Type.Kind == value.Decimal:
			b.add(doc.Line, "partition %q needs text, integers or booleans, but %q is %s", p.Name, column.Name, column.Type)
		}
	}

	checkReachable := func(key string, entry text) {
		lowered := entry.value == strings.ToLower(strings.TrimSpace(entry.value))
		if p.Normalize == table.Lower && !lowered || p.Normalize == table.Slug && !slug.MatchString(entry.value) {
			b.add(entry.line, "%s: %q never matches; write it as it is after normalize: %s", key, entry.value, p.Normalize)
		}
	}
	targets := map[string]bool{p.Default: true}
	for _, alias := range doc.Aliases {
		if !alias.Name.given() || !alias.Value.given() {
			b.add(alias.Name.line, `aliases cannot hold empty text; "default" gives the value for that`)
		}
		checkReachable("aliases", alias.Name)
		if p.Aliases == nil {
			p.Aliases = map[string]string{}
		}
		p.Aliases[alias.Name.value], targets[alias.Value.value] = alias.Value.value, true
	}
	for _, allowed := range doc.Allow {
		if !targets[allowed.value] {
			checkReachable("allow", allowed)
		}
	}
}

type retentionDoc struct {
	Line      int
	DropAfter span        `key:"drop_after" doc:"Time partitions older than this many days are dropped."`
	Archive   *archiveDoc `key:"archive" doc:"Moves the finished rows of old partitions to a second table."`
}

type archiveDoc struct {
	After    span `key:"after" required:"true" doc:"Time partitions older than this many days are archived."`
	Table    text `key:"table" doc:"The archive table's name. Default: the table's, with _archive."`
	Location text `key:"location" default:"archive" doc:"The archive table's folder."`
}

func (b *builder) buildRetention() {
	doc, r := &b.doc.Retention, &b.table.Retention
	r.DropAfterDays = b.days("drop_after", doc.DropAfter)
	if archive := doc.Archive; archive != nil {
		r.ArchiveAfterDays = b.days("archive.after", archive.After)
		r.ArchiveTable = b.table.Name + "_archive"
		if archive.Table.given() {
			r.ArchiveTable = b.tableName(archive.Table)
		}
		if r.ArchiveTable == b.table.Name {
			b.add(archive.Table.line, "the archive table needs a name of its own")
		}
		if r.DropAfterDays != 0 && r.ArchiveAfterDays >= r.DropAfterDays {
			b.add(archive.After.line, "archive.after must be less than drop_after, or rows are dropped before they are archived")
		}
	}
	if *r != (table.Retention{}) && !slices.ContainsFunc(b.table.Partitions, func(p table.Partition) bool { return p.Grain != "" }) {
		b.add(doc.Line, "retention needs a partition with a grain")
	}
}

func (b *builder) days(key string, s span) int64 {
	if b.positive(key, s)%day != 0 {
		b.add(s.line, "%s must be whole days, as in 90d", key)
	}
	return int64(s.length / day)
}
