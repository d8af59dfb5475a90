// Package sinktest gives a publisher's tests a real checkpoint to follow, and stores that can fail.
package sinktest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Definition is a table whose rows are whatever was last written, and move with their time.
const Definition = `
table: shop.notes
timezone: UTC
pick: last_written
partitions: [{name: dt, column: at, grain: day}]
milestones: [{name: noted, topic: notes, time: at, final: true}]
columns:
  - {name: id,     type: string, key: true}
  - {name: secret, type: string, from: noted, hidden: true}
  - {name: note,   type: string, from: noted}
  - {name: at,     milestone: noted}
`

// Secret is in the hidden column of every row.
const Secret = "hush-hush"

// ErrInjected is the failure that FailIn brings about.
var ErrInjected = errors.New("injected")

// Format is a publisher, and a way to read what it has published.
type Format struct {
	// New is called once for each process, and what it gives for each of its shards.
	New  func(*Fixture, *sink.Target) func(*checkpoint.Shard) sink.Publisher
	Read func(s *Fixture, location string) ([]map[string]string, error)
}

// Fixture is a table's locations, which outlast its writers, and the rows that it should have.
type Fixture struct {
	testing.TB
	Format
	// Text is the definition that the next process starts with.
	Text, Dir string
	Now       time.Time
	// FailIn counts down to the change of a store that fails, which takes effect first if FailLate is set.
	FailIn   atomic.Int64
	FailLate bool
	// Written counts the bytes of all files but the checkpoint's.
	Written atomic.Int64

	rows   map[string]Row
	events int64
}

// Row is an event, and so a row. Day counts from the first, which is a week before the fixture's start.
type Row struct {
	ID, Note string
	Day      int
}

var firstDay = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)

// New makes a Fixture. more is added to Definition.
func New(t testing.TB, format Format, more string) *Fixture {
	return &Fixture{TB: t, Format: format, Text: Definition + more, Dir: t.TempDir(), Now: firstDay.AddDate(0, 0, 7), rows: map[string]Row{}}
}

// Must ends the test at an error.
func (s *Fixture) Must(err error) {
	if err != nil {
		s.Helper()
		s.Fatal(err)
	}
}

// Location is the table's.
func (s *Fixture) Location() string { return filepath.Join(s.Dir, "warehouse") }

// unsynced spares tests the wait for the disk.
type unsynced struct{ vfs.FS }

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync() error { return nil }

func (d unsynced) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	return unsyncedFile{file}, err
}

func (d unsynced) OpenDir(name string) (vfs.File, error) {
	file, err := d.FS.OpenDir(name)
	return unsyncedFile{file}, err
}

func open(location string) storage.Store { return storage.OnDisk(unsynced{vfs.Default}, location) }

type failingStore struct {
	storage.Store
	fixture *Fixture
}

func (f failingStore) change(bytes int, do func() error) error {
	f.fixture.Written.Add(int64(bytes))
	if f.fixture.FailIn.Add(-1) != 0 {
		return do()
	}
	if f.fixture.FailLate {
		_ = do()
	}
	return ErrInjected
}

func (f failingStore) Create(ctx context.Context, name string, content []byte) error {
	return f.change(len(content), func() error { return f.Store.Create(ctx, name, content) })
}

func (f failingStore) Replace(ctx context.Context, name string, content []byte) error {
	return f.change(len(content), func() error { return f.Store.Replace(ctx, name, content) })
}

func (f failingStore) Remove(ctx context.Context, name string) error {
	return f.change(0, func() error { return f.Store.Remove(ctx, name) })
}

// Process has claimed every shard.
type Process struct {
	*Fixture
	Target *sink.Target
	Shards []*Shard
	shape  json.RawMessage
}

// Shard is one shard of a Process.
type Shard struct {
	sink.Publisher
	*compactor.Compactor
}

type noDimensions struct{ table.Dimensions }

func (noDimensions) Version() string { return "" }
func (noDimensions) Err() error      { return nil }

// Start supersedes any earlier process. Its groups are small, so that a partition has several.
func (s *Fixture) Start() *Process {
	s.Helper()
	d, err := definition.Parse(filepath.Join(s.Dir, "accrue.yaml"), []byte(s.Text), os.LookupEnv)
	s.Must(err)
	settings := d.Settings.Sink
	openStore := func(_ context.Context, location string) (storage.Store, error) { return open(location), nil }
	p := &Process{Fixture: s, Target: &sink.Target{
		Table: d.Table, Settings: settings, Main: failingStore{open(settings.Location), s}, OpenStore: openStore, Now: func() time.Time { return s.Now },
	}}
	if settings.ArchiveLocation != "" {
		p.Target.Archive = failingStore{open(settings.ArchiveLocation), s}
	}
	reader := checkpoint.NewReader(open(settings.Location), d.Table)
	first, err := reader.OpenShard(s.Context(), 0)
	s.Must(err)
	if head := first.Head(); head.TableID != "" {
		var stored definition.Shape
		s.Must(json.Unmarshal(head.Shape, &stored))
		_, _ = d.Adopt(stored) // a test may change what the engine would refuse to
	}
	p.shape, err = json.Marshal(d.Shape)
	s.Must(err)
	newPublisher := s.New(s, p.Target)
	for number := range max(d.Table.Shards, 1) {
		shard, err := reader.OpenShard(s.Context(), number)
		s.Must(err)
		p.Shards = append(p.Shards, &Shard{newPublisher(shard), p.claim(shard)})
	}
	return p
}

func (p *Process) claim(shard *checkpoint.Shard) *compactor.Compactor {
	ctx, log, budget := p.Context(), slog.New(slog.DiscardHandler), state.NewBudget()
	p.Must(shard.Claim(ctx, func(*checkpoint.Manifest) error { return nil }))
	var change compactor.Change
	if head := shard.Head(); head.TableID == "" {
		first := head.Next()
		first.TableID, first.Shape = "abcdefghij", p.shape
		p.Must(shard.Commit(ctx, first))
	} else if string(head.Shape) != string(p.shape) {
		var stored definition.Shape
		p.Must(json.Unmarshal(head.Shape, &stored))
		previous, err := stored.Table()
		p.Must(err)
		change.Previous = previous
	}
	store, err := state.Open(state.Options{Table: p.Target.Table, Dir: p.TempDir(), Log: log, Budget: budget, FS: unsynced{vfs.Default}})
	p.Must(err)
	p.Cleanup(func() { p.Must(store.Close()); budget.Close() })
	c := compactor.New(compactor.Config{
		Table: p.Target.Table, Shape: p.shape, Change: change, Log: log, Checkpoint: shard, State: store, Now: p.Target.Now,
		Dimensions: func() table.Dimensions { return noDimensions{} }, PartitionsMax: 1000, GroupRowsMax: 512,
	})
	_, err = c.Recover(ctx)
	p.Must(err)
	return c
}

// Random gives events for some of the first keys. One in eight moves its row to another day.
func (s *Fixture) Random(r *rand.Rand, count, keys int) (rows []Row) {
	for range count {
		id := fmt.Sprintf("key-%05d", r.IntN(keys))
		row, exists := s.rows[id]
		if !exists || r.IntN(8) == 0 {
			row.Day = r.IntN(3)
		}
		rows = append(rows, Row{id, fmt.Sprint("note ", r.IntN(1000)), row.Day})
	}
	return rows
}

// Flush commits some events in every shard, and publishes nothing.
func (p *Process) Flush(rows ...Row) {
	p.Helper()
	t, batches := p.Target.Table, make([]intake.Batch, len(p.Shards))
	for _, row := range rows {
		p.events, p.rows[row.ID] = p.events+1, row
		event := &table.Event{Rank: table.Rank{Time: firstDay.AddDate(0, 0, row.Day).UnixMicro(), Position: table.FilePosition(1, p.events)}}
		event.Cells = make([]table.Cell, len(t.Milestones[0].Columns))
		for i := range event.Cells {
			event.Cells[i] = table.Cell{Value: value.Value{Text: []byte(row.Note), Valid: true}, Known: true}
		}
		event.Cells[0].Value.Text = []byte(Secret)
		batches[t.ShardOf([]byte(row.ID))].Updates.Add(t, []byte(row.ID), event)
	}
	for i, shard := range p.Shards {
		p.Must(shard.State.Live.Apply(&batches[i]))
		_, err := shard.Flush(p.Context(), compactor.Request{Clock: p.Now.UnixMicro()})
		p.Must(err)
	}
}

// Publish publishes every shard at once.
func (p *Process) Publish() (err error) {
	failures := make(chan error)
	for _, shard := range p.Shards {
		go func() {
			_, err := shard.Publish(p.Context(), shard.Head())
			failures <- err
		}()
	}
	for range p.Shards {
		err = errors.Join(err, <-failures)
	}
	return err
}

// Differences are those of every shard.
func (p *Process) Differences() (all []string) {
	p.Helper()
	for _, shard := range p.Shards {
		found, err := shard.Differences(p.Context(), shard.Head(), shard.Head().Sequence)
		p.Must(err)
		all = append(all, found...)
	}
	return all
}

// Want spells the rows of the days from first to last, sorted.
func (s *Fixture) Want(first, last int) (lines []string) {
	for _, row := range s.rows {
		if first <= row.Day && row.Day <= last {
			lines = append(lines, fmt.Sprint(row.ID, "|", row.Note, "|", firstDay.AddDate(0, 0, row.Day).Format(time.DateOnly)))
		}
	}
	slices.Sort(lines)
	return lines
}

// Lines spells rows that were read as Want does.
func Lines(rows []map[string]string) (lines []string) {
	for _, row := range rows {
		lines = append(lines, row["id"]+"|"+row["note"]+"|"+row["dt"])
	}
	slices.Sort(lines)
	return lines
}

// Expect ends the test unless readers of a location get these rows.
func (s *Fixture) Expect(location string, want []string) {
	s.Helper()
	rows, err := s.Read(s, location)
	s.Must(err)
	if got := Lines(rows); !slices.Equal(got, want) {
		first := 0
		for first < min(len(got), len(want)) && got[first] == want[first] {
			first++
		}
		s.Fatalf("readers get %d rows, want %d; they first differ at %q, want %q", len(got), len(want), got[first:min(first+1, len(got))], want[first:min(first+1, len(want))])
	}
}

// Settle publishes, and ends the test unless readers get every row and nothing differs.
func (p *Process) Settle() {
	p.Helper()
	p.Must(p.Publish())
	p.Expect(p.Location(), p.Want(0, 1000))
	if found := p.Differences(); len(found) > 0 {
		p.Fatalf("after publishing: %q", found)
	}
}

// Files gives the files at the table's location that are not the checkpoint's, and end in a suffix.
func (s *Fixture) Files(suffix string) []string {
	found := map[string]bool{}
	s.Must(filepath.WalkDir(s.Location(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, suffix) && !strings.Contains(path, "/_accrue/") {
			found[path] = true
		}
		return err
	}))
	return slices.Sorted(maps.Keys(found))
}
