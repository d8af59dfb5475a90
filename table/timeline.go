package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/table/value"
)

// ErrNotServing is the answer to a look-up while a table is starting or stopping.
var ErrNotServing = errors.New("the table is starting or stopping")

// Timeline is one row as a look-up shows it.
type Timeline struct {
	Key string `json:"key"`
	// State is "open", "finished", or "pending" for a row that waits for its partition's milestone.
	State    string `json:"state"`
	Archived bool   `json:"archived,omitempty"`
	Row      Fields `json:"row"`
	Steps    []Step `json:"timeline"`
	// AsOf is the clock that the row's flags were worked out at.
	AsOf *time.Time `json:"as_of"`
}

// Step is one milestone of a timeline. Time is nil until it is reached.
type Step struct {
	Milestone string     `json:"milestone"`
	Status    string     `json:"status"`
	Time      *time.Time `json:"time"`
}

// Timeline merges changes into a published state. It gives nil if there is neither, or the row is past retention.
func (t *Table) Timeline(moment Moment, key, state, changes []byte) (*Timeline, error) {
	if len(state) == 0 && len(changes) == 0 {
		return nil, nil
	}
	p := t.NewPublisher(moment)
	row, err := p.Publish(key, state, changes)
	if err != nil || row.Area == Expired {
		return nil, err
	}
	timeline := &Timeline{
		Key: t.KeyText(key), State: "open", Archived: row.Area == Archived, Row: t.fields(row), AsOf: t.LocalTime(moment.Clock),
	}
	if row.Area == Pending {
		timeline.State = "pending"
	} else if row.Finished {
		timeline.State = "finished"
	}
	for i := range t.Milestones {
		m := &t.Milestones[i]
		timeline.Steps = append(timeline.Steps, Step{Milestone: m.Name, Status: m.Status, Time: t.LocalTime(p.row.Time(i))})
	}
	return timeline, nil
}

// LocalTime gives an instant in the table's zone, or nil for no time.
func (t *Table) LocalTime(instant int64) *time.Time {
	if instant == value.NoTime {
		return nil
	}
	offset := (t.Zone.Wall(instant) - instant) / value.Second
	return new(time.UnixMicro(instant).In(time.FixedZone("", int(offset))))
}

// ParseKey gives the stored form of a key that someone typed.
func (t *Table) ParseKey(text string) ([]byte, error) {
	column := &t.Columns[t.Key]
	key, err := (&value.Reader{Zone: t.Zone}).Parse(column.Type, []byte(strings.TrimSpace(text)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", column.Name, err)
	}
	stored := t.AppendKey(nil, &key)
	if !key.Valid || len(stored) == 0 || len(stored) > KeyBytesMax {
		return nil, fmt.Errorf("%s: a key has from 1 to %d bytes", column.Name, KeyBytesMax)
	}
	return stored, nil
}

// KeyText undoes ParseKey.
func (t *Table) KeyText(stored []byte) string {
	return string(value.Append(nil, t.Columns[t.Key].Type, new(t.KeyValue(stored)), t.Zone))
}

// Fields are a row's columns and partitions. They are a JSON object that keeps the table's order.
type Fields []Field

// Field is a name and a JSON value. A bigint or decimal is a string, so that no client rounds it.
type Field struct {
	Name  string
	Value json.RawMessage
}

func (t *Table) fields(row *Published) (fields Fields) {
	for i := range t.Columns {
		if c := &t.Columns[i]; !c.Hidden {
			fields = append(fields, Field{c.Name, t.jsonValue(c.Type, &row.Values[i])})
		}
	}
	values := PartitionValues(string(row.Folder))
	for i := range t.Partitions {
		var v value.Value
		if i < len(values) {
			v = value.Value{Text: []byte(values[i]), Valid: true}
		}
		fields = append(fields, Field{t.Partitions[i].Name, t.jsonValue(value.Type{Kind: value.String}, &v)})
	}
	return fields
}

func (t *Table) jsonValue(typ value.Type, v *value.Value) json.RawMessage {
	if !v.Valid {
		return json.RawMessage("null")
	}
	text, float := value.Append(nil, typ, v, t.Zone), math.Float64frombits(uint64(v.Lo))
	if typ.Kind == value.Int || typ.Kind == value.Boolean || typ.Kind == value.Double && !math.IsNaN(float) && !math.IsInf(float, 0) {
		return text
	}
	quoted, _ := json.Marshal(string(text)) // a string always encodes
	return quoted
}

// MarshalJSON implements json.Marshaler.
func (f Fields) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, field := range f {
		name, err := json.Marshal(field.Name)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, name...), ':'), field.Value...)
	}
	return append(out, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Fields) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for *f = nil; err == nil && decoder.More(); {
		var name json.Token
		var field Field
		if name, err = decoder.Token(); err == nil {
			field.Name, err = fmt.Sprint(name), decoder.Decode(&field.Value)
			*f = append(*f, field)
		}
	}
	return err
}

// Text gives the value as people read it, and "" for null.
func (f Field) Text() string {
	var text string
	if json.Unmarshal(f.Value, &text) != nil {
		return string(f.Value)
	}
	return text
}
