package engine_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

var writeFixture = flag.String("write-fixture", "", "a folder under testdata to store the fixture in, when a format gets a new version")

const storedDefinition = `table: shop.orders
timezone: Asia/Shanghai
kafka: {brokers: ["localhost:9092"]}
changes: {topic: changed}
retention: {archive: {after: 5d}}
dimensions: {shops: {path: shops.csv, key: shop}}
milestones:
  - {name: create, topic: in, time: created, version: rev, pick: latest}
  - {name: sign, topic: in, time: signed, final: true}
columns:
  - {name: id, type: bigint, key: true}
  - {name: amount, type: "decimal(30,2)", from: create}
  - {name: shop, type: string, from: create, hidden: true}
  - {name: city, type: string, lookup: shops, by: shop}
  - {name: created, milestone: create}
  - {name: signed, milestone: sign}
  - {name: written, is: written_at}
partitions:
  - {name: dt, column: created, grain: day}
`

// stored is a small table: an archived, an aged-out, an open and a pending row, a reject and an outbox.
type stored struct {
	*testing.T
	dir string
	*writer
}

func (s *stored) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stored) path(name string) string { return filepath.Join(s.dir, name) }

func (s *stored) start() error {
	d, _, err := engine.ReadDefinition(s.path("accrue.yaml"))
	s.must(err)
	now := func() time.Time { return time.Date(2026, 6, 12, 0, 0, 0, 0, time.UTC) }
	t, err := engine.Open(s.Context(), d, engine.Options{Log: slog.New(slog.DiscardHandler), Now: now})
	if err == nil {
		s.writer, err = claim(s.Context(), t)
	}
	return err
}

func (s *stored) consume(day int, records ...string) {
	plan, err := format.NewPlan(s.table.Table, nil)
	s.must(err)
	var batch intake.Batch
	next := int64(offsetOf(s.Progress().Offsets))
	for _, record := range records {
		s.must(plan.NewDecoder("in").Message(s.Context(), &batch, &format.Origin{Position: table.KafkaPosition(1, next, 0)}, []byte(record)))
		next++
	}
	batch.Offsets = []intake.Offset{{Topic: "in", Next: next, Through: time.Date(2026, 6, day, 0, 0, 0, 0, time.UTC).UnixMicro()}}
	s.must(s.apply(&batch))
}

func newStored(t *testing.T, dir string) *stored {
	s := &stored{T: t, dir: dir}
	s.must(os.MkdirAll(dir, 0o777))
	s.must(os.WriteFile(s.path("accrue.yaml"), []byte(storedDefinition), 0o666))
	s.must(os.WriteFile(s.path("shops.csv"), []byte(citiesCSV), 0o666))
	s.must(s.start())
	s.consume(10,
		`{"id":1,"created":"2026-06-01 08:00:00","signed":"2026-06-02 08:00:00","shop":"A"}`,
		`{"id":2,"created":"2026-06-09 08:00:00","signed":"2026-06-09 09:00:00.5","rev":5,"shop":"b/1"}`,
		`{"id":2,"created":"2026-06-09 07:00:00","rev":1,"amount":"12345678901234567890.12"}`,
		`{"id":-3,"created":"2026-06-09 10:00:00"}`,
		`{"id":4,"signed":"2026-06-09 11:00:00"}`,
		`{"id":5,"created":"soon"}`)
	s.must(s.flush())
	s.must(s.close())
	return s
}

// goOn gives the table late events that only the stored ranks can place, and checks all that it then holds.
func (s *stored) goOn() {
	s.Helper()
	if next := offsetOf(s.Progress().Offsets); next != 6 {
		s.Fatalf("it goes on from offset %d", next)
	}
	s.consume(11,
		`{"id":-3,"signed":"2026-06-10 10:00:00"}`,
		`{"id":2,"created":"2026-06-09 08:00:00","rev":4,"shop":"A"}`,
		`{"id":2,"created":"2026-06-09 06:00:00","amount":1}`,
		`{"id":1,"created":"2026-06-01 07:00:00","amount":2}`,
		`{"id":4,"created":"2026-06-09 01:00:00"}`)
	s.must(s.flush())
	var got []string
	for _, location := range []string{"archive", "warehouse"} {
		_, rows, err := parquettest.ReadTable(s.path(location))
		s.must(err)
		for _, r := range rows {
			got = append(got, strings.Join([]string{location, r["id"], r["amount"], r["city"], r["created"], r["signed"], r["written"][:10]}, ","))
		}
	}
	s.must(s.table.Rejects(s.Context(), func(r *intake.Reject) error { got = append(got, r.Place()+" "+string(r.Record)); return nil }))
	s.must(s.Compactor().SendChanges(s.Context(), receiver(func(sequence uint64, row *timeline.Timeline) {
		got = append(got, fmt.Sprint("change ", min(sequence, 2), " ", row.Key))
	})))
	s.must(s.close())
	slices.Sort(got)
	want := []string{
		"archive,1,2.00,Ningbo,2026-06-01 08:00:00,2026-06-02 08:00:00,2026-06-11",
		"change 1 -3", "change 1 1", "change 1 2", "change 2 -3", "change 2 1", "change 2 4",
		`in/0 offset 5 {"id":5,"created":"soon"}`,
		`warehouse,-3,\N,\N,2026-06-09 10:00:00,2026-06-10 10:00:00,2026-06-11`,
		"warehouse,2,12345678901234567890.12,武汉,2026-06-09 08:00:00,2026-06-09 09:00:00.5,2026-06-10",
		`warehouse,4,\N,\N,2026-06-09 01:00:00,2026-06-09 11:00:00,2026-06-11`,
	}
	if !slices.Equal(got, want) {
		s.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

type receiver func(uint64, *timeline.Timeline)

func (receiver) Erase(context.Context, []byte) error { return nil }

func (r receiver) Receive(_ context.Context, sequence uint64, _ []byte, row *timeline.Timeline) error {
	r(sequence, row)
	return nil
}

func (receiver) Confirm(context.Context) error { return nil }

// writeFixtures stores a new table, whose rows are in a delta, a converted one, whose rows are in bases, and a repaired one.
func writeFixtures(t *testing.T, dir string) {
	converted := &stored{T: t, dir: dir + "-converted"}
	converted.must(os.CopyFS(converted.dir, os.DirFS("testdata/stored-v1")))
	converted.must(converted.start())
	converted.must(converted.close())
	for _, s := range []*stored{converted, newStored(t, dir), newRepaired(t, dir+repairedSuffix)} {
		// The fixture is to name no folder of this machine's.
		owner, err := os.ReadFile(s.path("archive/_accrue/owner.json"))
		s.must(err)
		absolute, err := filepath.Abs(s.dir)
		s.must(err)
		s.must(os.WriteFile(s.path("archive/_accrue/owner.json"), bytes.ReplaceAll(owner, []byte(absolute), []byte("/orders")), 0o666))
		s.must(os.RemoveAll(s.path("state/folders")))
	}
}

func TestWhatEarlierReleasesStoredOpens(t *testing.T) {
	if *writeFixture != "" {
		writeFixtures(t, *writeFixture)
	}
	fixtures, err := filepath.Glob("testdata/stored-v*")
	if err != nil || len(fixtures) == 0 {
		t.Fatal("no fixtures", err)
	}
	for _, fixture := range fixtures {
		for _, keepState := range []bool{true, false} {
			s := &stored{T: t, dir: t.TempDir()}
			s.must(os.CopyFS(s.dir, os.DirFS(fixture)))
			if !keepState {
				s.must(os.RemoveAll(s.path("state")))
			}
			s.must(s.start())
			if strings.HasSuffix(fixture, repairedSuffix) {
				s.goOnRepaired()
			} else {
				s.goOn()
			}
		}
	}
}

func (s *stored) damage(pattern string, at func(size int) int) (paths []string) {
	paths, err := filepath.Glob(s.path(pattern))
	s.must(err)
	if len(paths) == 0 {
		s.Fatal("nothing matches", pattern)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		s.must(err)
		content[at(len(content))] ^= 0x55
		s.must(os.WriteFile(path, content, 0o666))
	}
	return paths
}

func TestADamagedStateFolderIsRebuilt(t *testing.T) {
	for _, pattern := range []string{"*.sst", "MANIFEST-*", "OPTIONS-*"} {
		for _, at := range []func(int) int{func(int) int { return 9 }, func(size int) int { return size / 2 }, func(size int) int { return size - 9 }} {
			s := newStored(t, t.TempDir())
			s.damage("state/pebble/"+pattern, at)
			s.must(s.start())
			s.goOn()
		}
	}
}

func TestADamagedCheckpointFileIsReportedAndNeverMerged(t *testing.T) {
	s := newStored(t, t.TempDir())
	inFirstBlock := func(int) int { return 30 }
	s.damage("warehouse/_accrue/shard-0/_private/rows/*", inFirstBlock)
	s.must(s.start())
	before := s.Head()
	s.consume(11, `{"id":1,"created":"2026-06-01 08:00:00"}`)
	if err := s.flush(); err == nil || !strings.Contains(err.Error(), s.path("warehouse/_accrue/shard-0/_private/rows/part-")) || s.Head() != before {
		t.Fatalf("got %v", err)
	}
	s.damage("warehouse/_accrue/shard-0/_private/rows/*", inFirstBlock) // flipping it again restores it
	s.must(s.close())
	s.must(s.start())
	s.goOn()
}

func TestTooManyPartitionsAreRefused(t *testing.T) {
	s := newStored(t, t.TempDir())
	s.must(os.WriteFile(s.path("accrue.yaml"), []byte(storedDefinition+"sink: {partitions_max: 4}\n"), 0o666))
	s.must(s.start())
	defer func() { s.must(s.close()) }()
	s.consume(11, `{"id":6,"created":"2026-06-08"}`)
	s.must(s.flush())
	s.consume(11, `{"id":7,"created":"2026-06-07"}`)
	if err := s.flush(); err == nil || !strings.Contains(err.Error(), "sink.partitions_max") {
		t.Fatalf("got %v", err)
	}
}
