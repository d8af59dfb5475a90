package table_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

var key = []byte("k")

// day is noon, UTC, some days from 2026-06-15.
func day(n int) int64 { return time.Date(2026, 6, 15+n, 12, 0, 0, 0, time.UTC).UnixMicro() }

func parse(tb testing.TB, text string) *definition.Definition {
	tb.Helper()
	d, err := definition.Parse("/accrue.yaml", []byte(text), os.LookupEnv)
	check(tb, err)
	return d
}

// items is a dimension that gives every look-up column the text that it has for the key.
type items map[string]string

func (d items) Find(_ int, key []byte, _ int64) []byte {
	if text, ok := d[string(key)]; ok {
		return []byte(text)
	}
	return nil
}
func (items) Read(found *value.Value, _ int, record []byte) { found.SetText(record) }
func (d items) Version() string                             { return fmt.Sprint(map[string]string(d)) }
func (items) Err() error                                    { return nil }

// describe spells a row's place and its values, but for written_at, as name=value.
func describe(t *table.Table, row *table.Merged) string {
	words := []string{string(row.Area), string(row.Folder)}
	for i, c := range t.Columns {
		switch v := &row.Values[i]; {
		case c.Kind == table.WrittenAtColumn:
		case v.Valid:
			words = append(words, c.Name+"="+string(value.Append(nil, c.Type, v, t.Zone)))
		default:
			words = append(words, c.Name+"=null")
		}
	}
	return strings.Join(words, " ")
}

// life takes one row through flushes, as a compactor does.
type life struct {
	testing.TB
	definition *definition.Definition
	// moment is that of the next flush.
	moment   table.Moment
	state    []byte
	position int64
	row      *table.Merged
}

func newLife(t testing.TB, text string) *life {
	return &life{TB: t, definition: parse(t, text), moment: table.Moment{Clock: day(0), Since: day(0), Dimensions: items{}}}
}

// event encodes the next record of a file. Its values are written as column=text, and a part as milestone/id.
func (l *life) event(milestone string, at int64, values ...string) []byte {
	milestone, part, _ := strings.Cut(milestone, "/")
	t := l.definition.Table
	l.position++
	e := table.Event{
		Milestone: slices.IndexFunc(t.Milestones, func(m table.Milestone) bool { return m.Name == milestone }),
		Part:      []byte(part),
		Rank:      table.Rank{Time: at, Position: table.FilePosition(1, l.position)},
	}
	for _, column := range t.Milestones[e.Milestone].Columns {
		var cell table.Cell
		for _, given := range values {
			if text, ok := strings.CutPrefix(given, t.Columns[column].Name+"="); ok {
				v, err := (&value.Reader{Zone: t.Zone}).Parse(t.Columns[column].Type, []byte(text))
				check(l, err)
				cell = table.Cell{Value: v, Known: true}
			}
		}
		e.Cells = append(e.Cells, cell)
	}
	return t.AppendEvent(nil, &e)
}

func (l *life) flush(events ...[]byte) *life {
	l.Helper()
	var err error
	l.row, err = l.definition.Table.NewMerger(l.moment).Merge(key, l.state, slices.Concat(events...))
	check(l, err)
	l.state = bytes.Clone(l.row.State)
	if l.row.Area == table.Expired {
		l.state = nil
	}
	l.moment = table.Moment{Clock: l.moment.Clock, Since: l.moment.Clock, Dimensions: l.moment.Dimensions}
	return l
}

func (l *life) at(clock int64) *life {
	l.moment.Clock = clock
	return l
}

func (l *life) with(d items) *life {
	l.moment.Dimensions, l.moment.NewDimensions = d, true
	return l
}

// redefine changes the definition, by way of the stored shape.
func (l *life) redefine(text string) *life {
	l.Helper()
	var stored definition.Shape
	encoded, err := json.Marshal(l.definition.Shape)
	check(l, err)
	check(l, json.Unmarshal(encoded, &stored))
	l.definition = parse(l, text)
	change, err := l.definition.Adopt(stored)
	check(l, err)
	l.moment.Previous = change.Previous
	return l
}

// shows checks that the row's description has each of some words.
func (l *life) shows(want string) {
	l.Helper()
	got := describe(l.definition.Table, l.row)
	for word := range strings.FieldsSeq(want) {
		if !slices.Contains(strings.Fields(got), word) {
			l.Errorf("no %s in: %s", word, got)
		}
	}
}
