package definition

import (
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

type milestoneDoc struct {
	Name text `key:"name" required:"true" doc:"The milestone's name."`
	Was  text `key:"was" doc:"The name that the stored table has for the milestone, which is renamed and keeps its events."`
	sourceDoc
	Sources []sourceDoc `key:"sources" most:"64" doc:"For a milestone that comes in several shapes. The settings beside this list are its defaults."`
	Pick    text        `key:"pick" enum:"pick" doc:"Which of several events is best. Default: the table's, else earliest."`
	Status  text        `key:"status" doc:"The label for the status column. Default: the milestone's name."`
	Final   flag        `key:"final" doc:"Reaching this milestone finishes the row."`
	AllOf   text        `key:"all_of" doc:"With each: it is reached only while every part of this other milestone has it too."`
	Index   flag        `key:"index" doc:"With each: rows can be found by a part's id."`
	Undoes  []text      `key:"undoes" doc:"Milestones that count as not reached while this one's time is later."`
	Erases  flag        `key:"erases" doc:"Any such event erases its key for good, as accrue erase does, whatever its time."`
	Future  flag        `key:"future" doc:"Its time may lie in the future, as a booking's does. Otherwise one more than 2 days ahead is rejected."`
}

type sourceDoc struct {
	Line       int
	Topic      text                `key:"topic" doc:"The topic that the events come from."`
	When       named[conditionDoc] `key:"when" doc:"Fields and the values that they must have, or under not must lack, compared as trimmed text and ignoring case."`
	Key        []text              `key:"key" doc:"The field with the key, or several, which are joined by a bar. Default: the key column's name."`
	Time       []text              `key:"time" doc:"The field with the milestone's time, or several, which are joined by a space."`
	Each       []text              `key:"each" doc:"The milestone happens once for each value of this field, or of several: a part, such as a payment or a parcel."`
	TimeFormat []text              `key:"time_format" doc:"A pattern such as dd/MM/yyyy HH:mm, for spellings that are ambiguous. With a list, the first that fits."`
	Timezone   text                `key:"timezone" doc:"The zone of times that carry none. Default: the table's."`
	Version    text                `key:"version" doc:"A field that orders changes: a number, or else a time."`
	Fields     named[text]         `key:"fields" doc:"Columns and their fields, where this source names a value differently or supplies a look-up's."`
}

type conditionDoc struct {
	Is  []text
	Not []text `key:"not" doc:"The values that the field must not have. With empty text, it must be present."`
}

func (conditionDoc) forms() string {
	return `a field takes a value, a list, or "not" with either, and cannot be compared otherwise; name a field inside another as a.b`
}

func (c conditionDoc) values() []text { return slices.Concat(c.Is, c.Not) }

func (s sourceDoc) withDefaults(beside sourceDoc) sourceDoc {
	s.Topic = s.Topic.or(beside.Topic)
	s.Key = listOr(s.Key, beside.Key...)
	s.Time = listOr(s.Time, beside.Time...)
	s.Each = listOr(s.Each, beside.Each...)
	s.TimeFormat = listOr(s.TimeFormat, beside.TimeFormat...)
	s.Timezone = s.Timezone.or(beside.Timezone)
	s.Version = s.Version.or(beside.Version)
	if s.When == nil {
		s.When = beside.When
	}
	if s.Fields == nil {
		s.Fields = beside.Fields
	}
	return s
}

// sources gives each of the milestone's sources with its defaults.
func (m *milestoneDoc) sources() []sourceDoc {
	if len(m.Sources) == 0 {
		return []sourceDoc{m.sourceDoc}
	}
	return each(m.Sources, func(s sourceDoc) sourceDoc { return s.withDefaults(m.sourceDoc) })
}

func (b *builder) buildMilestones() {
	b.milestones = b.newNames("milestone")
	b.putErasingLast()
	for i, doc := range b.doc.Milestones {
		b.checkLabel("milestone", doc.Name)
		b.milestones.declare(doc.Name)
		b.milestones.declareFormer(doc.Name, doc.Was)
		b.table.Milestones = append(b.table.Milestones, table.Milestone{
			Name:     doc.Name.value,
			Status:   doc.Status.or(doc.Name).value,
			Final:    bool(doc.Final),
			Future:   bool(doc.Future),
			Erases:   bool(doc.Erases),
			Pick:     picks[doc.Pick.or(b.doc.Pick).value],
			ID:       i + 1,
			HasParts: slices.ContainsFunc(doc.sources(), func(s sourceDoc) bool { return isGiven(s.Each) }),
		})
	}
	b.linkParts()
	b.linkUndoing()
}

func listMilestoneColumns(t *table.Table) {
	for c, column := range t.Columns {
		if column.Kind.ReadsField() {
			for _, m := range column.Of {
				t.Milestones[m].Columns = append(t.Milestones[m].Columns, c)
			}
		}
	}
}

// suppliedLookups are the look-up columns that a milestone's sources name in their fields.
func (b *builder) suppliedLookups(doc *milestoneDoc) (columns []int) {
	for _, source := range doc.sources() {
		for _, entry := range source.Fields {
			c, declared := b.columns.indexes[entry.Name.value]
			if declared && b.table.Columns[c].Kind == table.LookupColumn {
				columns = append(columns, c)
			}
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

func (b *builder) buildSources() {
	listMilestoneColumns(b.table)
	for m, doc := range b.doc.Milestones {
		milestone := &b.table.Milestones[m]
		milestone.Columns = append(milestone.Columns, b.suppliedLookups(&doc)...)
		for _, source := range doc.sources() {
			if !source.Topic.given() || !isGiven(source.Time) {
				b.add(source.Line, `milestone %q needs a "topic", and a "time" that names the field with its time`, milestone.Name)
			}
			if milestone.HasParts && !isGiven(source.Each) {
				b.add(source.Line, `milestone %q has parts, so each of its sources needs an "each"`, milestone.Name)
			}
			if !source.Topic.given() {
				continue
			}
			topic := b.useTopic(source.Topic)
			if topic.Format.IsCDC() && !milestone.Erases && !doc.Pick.or(b.doc.Pick).given() {
				b.add(doc.Line, "milestone %q reads %s changes, so state its pick or the table's: "+
					"last_written if rows get corrected, earliest or latest for a log", milestone.Name, topic.Format)
			}
			milestone.Sources = append(milestone.Sources, b.source(source, milestone, topic))
		}
	}
	b.checkTopicsAreRead()
	b.checkErasing()
}

func (b *builder) source(doc sourceDoc, milestone *table.Milestone, topic table.Topic) table.Source {
	source := table.Source{
		Topic:   topic.Name,
		Key:     b.fields("key", listOr(doc.Key, b.doc.Columns[b.table.Key].defaultField()), topic),
		Time:    b.fields("time", doc.Time, topic),
		Each:    b.fields("each", doc.Each, topic),
		Version: b.field(doc.Version, topic),
		Zone:    b.table.Zone,
	}
	if doc.Timezone.given() {
		source.Zone = b.zone(doc.Timezone)
	}
	if key := &b.table.Columns[b.table.Key]; len(doc.Key) > 1 && key.Kind == table.KeyColumn && b.isKnownNotToBe(b.table.Key, value.String) {
		b.add(doc.Key[0].line, "a key of several fields is text, so column %q must be a string", key.Name)
	}
	source.TimeFormat = b.timeFormats(doc.TimeFormat)
	for _, when := range doc.When {
		source.When = append(source.When, b.condition(when.Name, when.Value, topic))
	}

	source.Fields = b.columnFields(doc, milestone, topic)
	return source
}

func (b *builder) condition(field text, doc conditionDoc, topic table.Topic) table.Condition {
	if strings.TrimSpace(field.value) == "" {
		b.add(field.line, "when needs a field's name")
	}
	if len(doc.values()) == 0 {
		b.add(field.line, `when: %q needs a value, a list, or "not" with either; {not: ""} means that it is present`, field.value)
	}
	condition := table.Condition{Field: b.field(field, topic), Values: values(doc.values()), Not: doc.Not != nil}
	if condition.Field == "$op" {
		b.checkOps(doc.values())
	}
	return condition
}

// columnFields returns the field that a source reads for each of its milestone's columns.
func (b *builder) columnFields(doc sourceDoc, milestone *table.Milestone, topic table.Topic) (fields []string) {
	renamed := map[int]text{}
	for _, entry := range doc.Fields {
		switch c := b.columns.find(entry.Name); {
		case c < 0:
		case c == b.table.Key:
			b.add(entry.Name.line, `fields: %q is the key column; name its field with "key"`, entry.Name.value)
		case !slices.Contains(milestone.Columns, c):
			b.add(entry.Name.line, "fields: column %q takes no value from milestone %q", entry.Name.value, milestone.Name)
		default:
			renamed[c] = entry.Value
		}
	}
	for _, c := range milestone.Columns {
		field, column := renamed[c], &b.doc.Columns[c]
		if b.table.Columns[c].Kind.ReadsField() {
			field = field.or(column.Field).or(column.defaultField())
		}
		fields = append(fields, b.field(field, topic))
	}
	return fields
}

func (b *builder) timeFormat(key string, pattern text) *value.TimeFormat {
	format, err := value.NewTimeFormat(pattern.value)
	if err != nil {
		b.add(pattern.line, "%s: %v", key, err)
	}
	return format
}

var (
	recordFields   = []string{"$key", "$time"}
	envelopeFields = []string{"$database", "$table", "$op"}
	ops            = []string{"insert", "update", "delete", "snapshot"}
)

// fields checks the names of the fields that are joined into one.
func (b *builder) fields(key string, names []text, topic table.Topic) []string {
	return each(listOr(names), func(name text) string {
		if !name.given() {
			b.add(name.line, "%s has an empty entry in its list of fields", key)
		}
		return b.field(name, topic)
	})
}

// field checks a field's name, and spells the $ fields in lower case.
func (b *builder) field(name text, topic table.Topic) string {
	special := strings.ToLower(strings.TrimSpace(name.value))
	switch {
	case !strings.HasPrefix(special, "$"):
		return name.value
	case slices.Contains(recordFields, special):
	case !slices.Contains(envelopeFields, special):
		b.unknown("field", name, slices.Concat(recordFields, envelopeFields))
	case !topic.Format.IsCDC():
		b.add(name.line, "%s needs a debezium, canal or maxwell topic, but %q is %s; set its format under topics",
			special, topic.Name, topic.Format)
	}
	return special
}

func (b *builder) checkOps(list []text) {
	for _, op := range list {
		if !slices.Contains(ops, strings.ToLower(strings.TrimSpace(op.value))) {
			b.unknown("$op", op, ops)
		}
	}
}
