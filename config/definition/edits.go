package definition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/table"
)

// Inputs say how records and dimensions are read, by the name of each milestone, topic and dimension.
// A value with a variable is kept as it is written, since what the variable holds may be a secret.
type Inputs struct {
	Sources    map[string][]SourceShape `json:"sources"`
	Topics     map[string]Settings      `json:"topics,omitempty"`
	Dimensions map[string]Settings      `json:"dimensions,omitempty"`
}

// SourceShape is a stored table.Source.
type SourceShape struct {
	Settings Settings `json:"settings"`
	// Fields has, by column, the fields of supplied look-ups and those that are not named as their columns are.
	Fields Settings `json:"fields,omitempty"`
}

// Settings are values by their keys in the file. One that is not set is left out.
type Settings map[string]string

func (s Settings) withoutEmpty() Settings {
	maps.DeleteFunc(s, func(_, v string) bool { return v == "" })
	return s
}

// storable returns the text as the file has it, with any variable unexpanded.
func (t text) storable() string { return cmp.Or(t.unexpanded, t.value) }

func storableList(list []text) string { return strings.Join(each(list, text.storable), ", ") }

func (b *builder) inputs() *Inputs {
	in := &Inputs{Sources: map[string][]SourceShape{}, Topics: map[string]Settings{}, Dimensions: map[string]Settings{}}
	for m, doc := range b.doc.Milestones {
		for _, source := range doc.sources() {
			in.Sources[doc.Name.value] = append(in.Sources[doc.Name.value], b.sourceShape(source, &b.table.Milestones[m]))
			settings := Settings{"format": string(table.JSON)}
			for _, topic := range b.doc.Topics {
				if topic.Name.value == source.Topic.value {
					settings = topic.Value.settings(Settings{"format": topic.Value.Format.storable()})
				}
			}
			in.Topics[source.Topic.storable()] = settings
		}
	}
	for _, dimension := range b.doc.Dimensions {
		doc := dimension.Value
		in.Dimensions[dimension.Name.value] = doc.settings(Settings{"key": doc.Key.storable(), "match": doc.Match.storable(), "time_format": storableList(doc.TimeFormat)})
	}
	return in
}

func (doc layoutDoc) settings(s Settings) Settings {
	s["encoding"], s["delimiter"], s["decimal_mark"] = doc.Encoding.storable(), doc.Delimiter.storable(), doc.Mark.storable()
	s["header"], s["quotes"], s["sheet"] = storableList(doc.Header), doc.Quotes.storable(), doc.Sheet.storable()
	return s.withoutEmpty()
}

func (b *builder) sourceShape(doc sourceDoc, milestone *table.Milestone) SourceShape {
	s := SourceShape{Fields: Settings{}, Settings: Settings{
		"topic": doc.Topic.storable(), "when": whenText(doc.When), "key": storableList(listOr(doc.Key, b.doc.Columns[b.table.Key].defaultField())),
		"time": storableList(doc.Time), "each": storableList(doc.Each), "time_format": storableList(doc.TimeFormat),
		"timezone": doc.Timezone.or(b.doc.Timezone).storable(), "version": doc.Version.storable(),
	}.withoutEmpty()}
	for _, c := range milestone.Columns {
		column := &b.doc.Columns[c]
		var field text
		for _, entry := range doc.Fields {
			if entry.Name.value == column.Name.value {
				field = entry.Value
			}
		}
		if b.table.Columns[c].Kind == table.LookupColumn {
			s.Fields[column.Name.value] = field.storable()
		} else if name := field.or(column.Field).or(column.Was).storable(); name != column.Name.value {
			s.Fields[column.Name.value] = name
		}
	}
	s.Fields.withoutEmpty()
	return s
}

// whenText spells conditions so that two which match the same records are the same text.
func whenText(when named[conditionDoc]) string {
	var conditions []string
	for _, condition := range when {
		list := each(condition.Value.values(), func(t text) string { return cmp.Or(t.unexpanded, strings.ToLower(strings.TrimSpace(t.value))) })
		slices.Sort(list)
		relation := " = "
		if condition.Value.Not != nil {
			relation = " is not "
		}
		conditions = append(conditions, condition.Name.value+relation+strings.Join(slices.Compact(list), " or "))
	}
	slices.Sort(conditions)
	return strings.Join(conditions, ", ")
}

// editsSince lists the changes in how a stored shape's inputs are read. An added source or field is no edit.
func (s Shape) editsSince(stored Shape) (edits []string) {
	was, now := stored.Inputs, s.Inputs
	if was == nil || now == nil {
		return nil
	}
	add := func(kind, name string, phrases []string) {
		for _, phrase := range phrases {
			if edit := fmt.Sprintf("%s %s: %s", kind, name, phrase); !slices.Contains(edits, edit) {
				edits = append(edits, edit)
			}
		}
	}
	for _, m := range stored.Milestones {
		add("milestone", m.Name, stored.editedSources(m.Name, now.Sources[m.Name]))
	}
	for _, name := range slices.Sorted(maps.Keys(was.Topics)) {
		if settings, isRead := now.Topics[name]; isRead {
			add("topic", name, editedSettings(was.Topics[name], settings))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was.Dimensions)) {
		if slices.ContainsFunc(stored.Columns, func(c ColumnShape) bool { return c.Dimension == name }) {
			add("dimension", name, editedSettings(was.Dimensions[name], now.Dimensions[name]))
		}
	}
	return edits
}

// editedSources compares each of a milestone's stored sources with the most similar new one, the closest pairs first.
func (s Shape) editedSources(milestone string, now []SourceShape) (phrases []string) {
	type pair struct {
		was, now, distance int
		phrases            []string
	}
	was, cells := s.Inputs.Sources[milestone], s.cells(milestone)
	var pairs []pair
	for i := range was {
		for j := range now {
			p := pair{was: i, now: j, phrases: append(editedSettings(was[i].Settings, now[j].Settings), s.editedFields(cells, was[i].Fields, now[j].Fields)...)}
			p.distance = len(p.phrases)
			if was[i].Settings["topic"] != now[j].Settings["topic"] {
				p.distance += 1 << 16 // further than any source of the same topic
			}
			pairs = append(pairs, p)
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return a.distance - b.distance })
	wasPaired, nowPaired := make([]bool, len(was)), make([]bool, len(now))
	for _, p := range pairs {
		if !wasPaired[p.was] && !nowPaired[p.now] {
			wasPaired[p.was], nowPaired[p.now] = true, true
			phrases = append(phrases, p.phrases...)
		}
	}
	for i := range was {
		if !wasPaired[i] {
			phrases = append(phrases, fmt.Sprintf("a source with the topic %q was removed", was[i].Settings["topic"]))
		}
	}
	return phrases
}

func (s Shape) editedFields(cells []string, was, now Settings) (phrases []string) {
	for _, column := range cells {
		before, after := s.fieldOf(column, was), s.fieldOf(column, now)
		if before != after && before != "" {
			phrases = append(phrases, phrase("the field of "+column, before, after))
		}
	}
	return phrases
}

// fieldOf gives a column's field in a source. It is empty for a look-up that the source does not supply.
func (s Shape) fieldOf(column string, fields Settings) string {
	if slices.ContainsFunc(s.Columns, func(c ColumnShape) bool { return c.Name == column && c.Dimension == "" }) {
		return cmp.Or(fields[column], column)
	}
	return fields[column]
}

func editedSettings(was, now Settings) (phrases []string) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if was[key] != now[key] {
			phrases = append(phrases, phrase(key, was[key], now[key]))
		}
	}
	return phrases
}

func phrase(what, was, now string) string {
	show := func(setting string) string {
		if setting == "" {
			return "not set"
		}
		return fmt.Sprintf("%q", setting)
	}
	return fmt.Sprintf("%s was %s, is now %s", what, show(was), show(now))
}
