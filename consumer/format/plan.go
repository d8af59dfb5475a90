// Package format turns records into updates. It owns the message formats and the rules by which a record
// sets milestones. Each record, or each row of a message that has several, ends in exactly one way: applied,
// skipped, or rejected with none of it applied. A well-formed record allocates nothing.
package format

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/consumer/format/registry"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Plan is a definition compiled for decoding. It is safe for concurrent use.
type Plan struct {
	table    *table.Table
	topics   map[string]*topic
	registry *registry.Client // nil without a schema_registry section
	now      func() time.Time

	hasNumericKey bool // a bigint
}

// topic says what is wanted from one topic's records. Each field that the definition names has one slot.
type topic struct {
	name       string
	format     table.Format
	isBinary   bool // all its Kafka messages have a schema's id
	text       table.TextLayout
	fields     []string // names, by slot
	scope      record.Scope
	tests      []test
	joins      []join
	milestones []milestone
	sole       *source // see soleSource
	cellsMax   int
	// The slots of the $ fields.
	kafkaKey, time, op, database, table int
	wantsOutside                        bool // any of them is used
	// The slots of Kafka Connect's wrapper, used only if the definition names a field as payload.NAME.
	schema, payload int
	// deleteMark is the slot that DeleteMarks fill. It is unused if the definition names one of them itself.
	deleteMark int
}

// unused is the slot of a field that the definition doesn't name.
const unused = -1

type milestone struct {
	index, id   int
	lastWritten bool
	future      bool
	sources     []source
}

type source struct {
	when                     []condition
	takesDeletes             bool
	isOnlyTime               bool   // nothing else but the key is read
	key, time, part, version int    // slots
	joins                    []join // those of key, time and part that are made of several fields
	cells                    []cell
	reader                   value.Reader
}

type cell struct {
	slot   int
	typ    value.Type
	reader value.Reader
	// emptyIsNull is for a look-up column that events may supply. Text exports write null as "", which must not override the dimension.
	emptyIsNull bool
}

// NewPlan compiles a table. The registry may be nil, if no Kafka message needs it.
func NewPlan(t *table.Table, settings *config.Registry) (*Plan, error) {
	p := &Plan{table: t, topics: map[string]*topic{}, now: time.Now, hasNumericKey: t.Columns[t.Key].Type.Kind == value.Bigint}
	for _, declared := range t.Topics {
		p.topics[declared.Name] = compileTopic(t, declared.Name, declared.Format)
		p.topics[declared.Name].text = declared.Text
	}
	if settings != nil {
		var err error
		if p.registry, err = registry.NewClient(settings); err != nil {
			return nil, fmt.Errorf("schema_registry: %w", err)
		}
	}
	return p, nil
}

// topic gives a plan that matches nothing for a topic that no milestone reads.
func (p *Plan) topic(name string) *topic {
	if known := p.topics[name]; known != nil {
		return known
	}
	return compileTopic(p.table, name, table.JSON)
}

func compileTopic(t *table.Table, name string, format table.Format) *topic {
	tp := &topic{name: name, format: format, isBinary: format == table.Avro || format == table.Protobuf}
	for i := range t.Milestones {
		declared := &t.Milestones[i]
		m := milestone{
			index: i, id: declared.ID,
			lastWritten: declared.Pick == table.LastWritten && !declared.Erases, future: declared.Future || declared.Erases,
		}
		for j := range declared.Sources {
			if s := &declared.Sources[j]; s.Topic == name {
				m.sources = append(m.sources, tp.compileSource(t, declared, s))
			}
		}
		if m.sources != nil {
			tp.milestones = append(tp.milestones, m)
			tp.cellsMax = max(tp.cellsMax, len(declared.Columns))
		}
	}
	tp.schema, tp.payload = unused, unused
	if _, inPayload := record.NewScope(tp.fields...).Resolve("payload"); inPayload != nil && format == table.JSON {
		tp.schema, tp.payload = tp.slot("schema"), tp.slot("payload")
	}
	tp.scope = record.NewScope(tp.fields...)
	tp.watchDeleteMarks()
	slot := func(name string) int { return slices.Index(tp.fields, name) }
	tp.kafkaKey, tp.time, tp.op, tp.database, tp.table = slot("$key"), slot("$time"), slot("$op"), slot("$database"), slot("$table")
	tp.wantsOutside = max(tp.kafkaKey, tp.time, tp.op, tp.database, tp.table) != unused
	tp.sole = tp.soleSource()
	return tp
}

func (tp *topic) compileSource(t *table.Table, m *table.Milestone, declared *table.Source) source {
	s := source{
		key: tp.joinedSlot(declared.Key, idSeparator), time: tp.joinedSlot(declared.Time, timeSeparator),
		part: tp.joinedSlot(declared.Each, idSeparator), version: unused,
		reader: value.Reader{Zone: declared.Zone, TableZone: t.Zone, Format: declared.TimeFormat, Since1970: true},
	}
	for _, j := range tp.joins {
		if j.slot == s.key || j.slot == s.time || j.slot == s.part {
			s.joins = append(s.joins, j)
		}
	}
	if declared.Version != "" {
		s.version = tp.slot(declared.Version)
	}
	s.isOnlyTime = m.IsOnlyTime() && s.version == unused
	for i, column := range m.Columns {
		c := cell{unused, t.Columns[column].Type, s.reader, t.Columns[column].Kind == table.LookupColumn && t.Columns[column].Type.Kind == value.String}
		c.reader.Since1970 = t.DatesRows(column)
		if field := declared.Fields[i]; field != "" {
			c.slot = tp.slot(field)
		}
		s.cells = append(s.cells, c)
	}
	for _, c := range declared.When {
		slot := tp.slot(c.Field)
		s.when = append(s.when, tp.compileCondition(slot, c.Values, c.Not))
		s.takesDeletes = s.takesDeletes || tp.fields[slot] == "$op"
	}
	return s
}

func (tp *topic) slot(field string) int {
	switch tidy := strings.ToLower(strings.TrimSpace(field)); tidy {
	case "$key", "$time", "$op", "$database", "$table":
		field = tidy
	}
	if slot := slices.Index(tp.fields, field); slot >= 0 {
		return slot
	}
	tp.fields = append(tp.fields, field)
	return len(tp.fields) - 1
}

func (tp *topic) compileCondition(slot int, values []string, not bool) condition {
	c := condition{not: not, test: slices.IndexFunc(tp.tests, func(t test) bool { return t.slot == slot })}
	if c.test < 0 {
		c.test, tp.tests = len(tp.tests), append(tp.tests, test{slot: slot})
	}
	t := &tp.tests[c.test]
	for _, v := range values {
		text := strings.TrimSpace(v)
		c.values = append(c.values, t.add(text))
		for _, other := range flagSpellings[strings.ToLower(text)] {
			c.values = append(c.values, t.add(other))
		}
	}
	return c
}
