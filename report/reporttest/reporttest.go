// Package reporttest publishes small tables, through the real engine, for tests to read.
package reporttest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/report"
)

// Parcels is a definition with a deadline, an amount and something to group by.
const Parcels = `
table: parcels
timezone: Asia/Shanghai
milestones:
  - {name: sent,   topic: events, when: {step: sent},   time: at, status: 已发出}
  - {name: moving, topic: events, when: {step: moving}, time: at}
  - {name: signed, topic: events, when: {step: signed}, time: at, final: true}
columns:
  - {name: id,      type: string, key: true}
  - {name: city,    type: string, from: sent}
  - {name: amount,  type: "decimal(38,2)", from: sent}
  - {name: sent_at, milestone: sent}
  - {name: written, is: written_at}
  - {name: late,    overdue: {from: sent, to: signed, after: 72h}}
partitions:
  - {name: dt, column: sent_at, grain: day}
`

// Table is a table in a folder of the test's.
type Table struct {
	testing.TB
	*definition.Definition
	Dir     string
	Options engine.Options
	text    string
}

// New defines a table. Its files are small, so that a partition has several.
func New(t testing.TB, text string) *Table {
	made := &Table{TB: t, Dir: t.TempDir(), Options: engine.Options{Log: slog.New(slog.DiscardHandler), GroupRowsMax: 3000}}
	made.Define(text)
	return made
}

// Check ends the test at an error.
func (t *Table) Check(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Define replaces the definition.
func (t *Table) Define(text string) {
	var err error
	t.text = text
	t.Definition, err = definition.Parse(filepath.Join(t.Dir, "accrue.yaml"), []byte(text), os.LookupEnv)
	t.Check(err)
}

// Load merges JSON records of the topic "events" into the table, and publishes it at a clock.
func (t *Table) Load(clock time.Time, records ...string) {
	t.Helper()
	path := filepath.Join(t.Dir, "events.jsonl")
	t.Check(os.WriteFile(path, []byte(strings.Join(records, "\n")+"\n"), 0o600))
	_, err := backfill.Run(t.Context(), t.Open(), backfill.Request{Files: []consumer.Input{{Topic: "events", Path: path}}, Now: clock.UnixMicro()}, func(backfill.Progress) {})
	t.Check(err)
}

// Open checks the definition against what is published.
func (t *Table) Open() *engine.Table {
	opened, err := engine.Open(t.Context(), t.Definition, t.Options)
	t.Check(err)
	return opened
}

// OpenApart is Open with a definition of its own, as another process has. Open writes to the one that it is given.
func (t *Table) OpenApart() *engine.Table {
	other := *t
	other.Define(t.text)
	return other.Open()
}

// Reader reads the table as it is now.
func (t *Table) Reader() *report.Reader {
	opened := t.Open()
	reader := opened.NewReports(func(context.Context) (*checkpoint.Manifest, error) { return opened.Checkpoint.Head(), nil })
	reader.Now, reader.ScratchDir = time.Now, t.Dir
	return reader
}
