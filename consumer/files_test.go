package consumer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

func fileTable(t testing.TB, topics ...string) *table.Table {
	t.Helper()
	text := "table: t\ntimezone: UTC\nmilestones:\n"
	for i, topic := range topics {
		text += fmt.Sprintf("  - {name: m%d, topic: %s, time: at}\n", i, topic)
	}
	text += `columns: [{name: id, type: bigint, key: true}, {name: amount, type: "decimal(16,2)", from: m0}, {name: at, milestone: m0}]
partitions: [{name: dt, column: at, grain: day}]`
	d, err := definition.Parse("/accrue.yaml", []byte(text), os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	return d.Table
}

// writeInputs makes these files in a new current folder.
func writeInputs(t testing.TB, contents map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range contents {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func readInputs(ctx context.Context, t testing.TB, tb *table.Table, path string, apply Apply, progress func(int64)) (*FileSet, error) {
	t.Helper()
	set, listErr := ListFiles(tb, []Input{{tb.Topics[0].Name, path}})
	plan, planErr := format.NewPlan(tb, nil)
	if err := errors.Join(listErr, planErr); err != nil {
		t.Fatal(err)
	}
	return set, set.Read(ctx, plan, 10, apply, progress)
}

func asParquet[Row any](t testing.TB, rows []Row) string {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows, parquet.Compression(&parquet.Snappy)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestParseInputs(t *testing.T) {
	writeInputs(t, map[string]string{
		"in/pay.CSV.gz": "", "in/db.orders/a.csv": "", "in/_SUCCESS": "", "db.orders.jsonl": "",
		"data/dt=2026-01-01/a.csv": "", "dt=1/a.csv": "", "pay=1/a.csv": "",
	})
	one, two := fileTable(t, "pay"), fileTable(t, "db.orders", "pay")
	for _, c := range []struct {
		table     *table.Table
		arg, want string
	}{
		{two, "db.orders.jsonl", "[{db.orders db.orders.jsonl}]"},
		{two, "in/db.orders/", "[{db.orders in/db.orders/}]"},
		{two, "in", "[{db.orders in/db.orders} {pay in/pay.CSV.gz}]"},
		{two, "pay=data/dt=2026-01-01", "[{pay data/dt=2026-01-01}]"},
		{one, "data/dt=2026-01-01", "[{pay data/dt=2026-01-01}]"},
		{one, "dt=1", "[{pay dt=1}]"},
		{one, "pay=1", "[{pay pay=1}]"},
		{two, "data", "TOPIC=PATH, such as db.orders=data/dt=2026-01-01. The topics are db.orders, pay"},
		{two, "dt=1/a.csv", "dt=1/a.csv is not named for a topic"},
		{one, "pai=in", "pai is not a topic"},
		{one, "pay=gone.csv", "read gone.csv: no such file"},
		{one, "data/dt=gone", "read data/dt=gone: no such file"},
	} {
		inputs, err := ParseInputs(c.table, []string{c.arg})
		if got := fmt.Sprint(inputs, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.arg, got, c.want)
		}
	}
}

// Only the columns that are asked for are read from Parquet, and the definition does not name this one.
func TestFileSetReadsDeleteMarksFromParquet(t *testing.T) {
	type row struct {
		ID      int64  `parquet:"id"`
		At      string `parquet:"at"`
		Deleted bool   `parquet:"__deleted"`
	}
	writeInputs(t, map[string]string{"in.parquet": asParquet(t, []row{{1, "2026-06-11", false}, {2, "2026-06-11", true}})})
	var applied, rejected int
	_, err := readInputs(t.Context(), t, fileTable(t, "pay"), "in.parquet", func(b *intake.Batch) error {
		applied, rejected = applied+b.Updates.Len(), rejected+len(b.Rejects)
		return nil
	}, nil)
	if err != nil || applied != 1 || rejected != 1 {
		t.Errorf("applied %d and rejected %d (%v), want 1 of each", applied, rejected, err)
	}
}

func TestFileSetPlacesRecordsAndKeepsRejectsWhole(t *testing.T) {
	type row struct {
		ID   int64  `parquet:"id"`
		At   string `parquet:"at"`
		Note int64  `parquet:"note"`
	}
	writeInputs(t, map[string]string{
		"in/a.json":              `[{"id":1,"at":"2026-06-11"},{"id":2},{"id":3}]`,
		"in/at=2026-06-11/b.csv": "id,amount\n4,1.5\n5,1,5\n",
		"in/c.csv":               "",
		"in/d.parquet":           asParquet(t, []row{{6, "2026-06-11", 0}, {7, "soon", 42}}),
	})
	var mutex sync.Mutex
	var rejects []string
	var applied, stored int64
	set, err := readInputs(t.Context(), t, fileTable(t, "pay"), "in", func(b *intake.Batch) error {
		mutex.Lock()
		defer mutex.Unlock()
		applied += int64(b.Updates.Len())
		for _, r := range b.Rejects {
			rejects = append(rejects, fmt.Sprintf("%s %d:%d.%d %s", r.File, r.Position.Stream, r.Position.Offset, r.Position.Part>>32, r.Record))
		}
		return nil
	}, func(n int64) { stored += n })
	slices.Sort(rejects)
	want := []string{
		`in/a.json 10:1.1 {"id":2}`, `in/a.json 10:1.2 {"id":3}`, "in/at=2026-06-11/b.csv 11:3.0 5,1,5",
		`in/d.parquet 13:2.0 {"id":"7","at":"soon","note":"42"}`,
	}
	if err != nil || applied != 3 || !slices.Equal(rejects, want) || set.Len() != 4 || stored != set.Bytes() {
		t.Errorf("got %v, %d applied, %d of %d bytes, rejects %q", err, applied, stored, set.Bytes(), rejects)
	}
}

func TestFileSetStops(t *testing.T) {
	writeInputs(t, map[string]string{"a.jsonl": strings.Repeat(`{"id":1,"at":"2026-06-11"}`+"\n", 200_000)})
	tb, full := fileTable(t, "pay"), errors.New("full")
	if _, err := readInputs(t.Context(), t, tb, "a.jsonl", func(*intake.Batch) error { return full }, nil); err != full {
		t.Errorf("after a failed apply: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := readInputs(ctx, t, tb, "a.jsonl", func(*intake.Batch) error { cancel(); return nil }, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

// BenchmarkFileSet reads and decodes the same events in each format. Run it with -cpu 1 for CPU time.
func BenchmarkFileSet(b *testing.B) {
	type event struct {
		Event   string    `parquet:"event_id"`
		ID      int64     `parquet:"id"`
		At      time.Time `parquet:"at,timestamp(microsecond)"`
		Amount  int64     `parquet:"amount,decimal(2:16)"`
		User    int64     `parquet:"user_id"`
		Channel string    `parquet:"channel,dict"`
	}
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]event, 200_000)
	for i := range events {
		events[i] = event{
			fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), 1e12 + random.Int64N(1e9), time.Unix(1.78e9+int64(i), 0).UTC(),
			random.Int64N(1e5), random.Int64N(1e7), []string{"card", "wallet", "transfer"}[random.IntN(3)],
		}
	}
	text := func(start, row, end string) string {
		out := []byte(start)
		for _, e := range events {
			out = fmt.Appendf(out, row, e.Event, e.ID, e.At.Format(time.DateTime), float64(e.Amount)/100, e.User, e.Channel)
		}
		return string(out) + end
	}
	const header, object = "event_id,id,at,amount,user_id,channel\n", `{"event_id":%q,"id":%d,"at":%q,"amount":%.2f,"user_id":%d,"channel":%q}`
	contents := map[string]string{
		"lines.jsonl":     text("", object+"\n", ""),
		"array.json":      text("[", object+",", "null]"),
		"plain.csv":       text(header, "%s,%d,%s,%.2f,%d,%s\n", ""),
		"quoted.csv":      text(header, `%q,"%d",%q,"%.2f","%d",%q`+"\r\n", ""),
		"hive":            text("", "%s\x01%d\x01%s\x01%.2f\x01%d\x01%s\n", ""),
		"columns.parquet": asParquet(b, events),
	}
	writeInputs(b, contents)
	for _, name := range []string{"lines.jsonl", "array.json", "plain.csv", "quoted.csv", "hive", "columns.parquet"} {
		b.Run(name, func(b *testing.B) {
			tb := fileTable(b, "pay")
			if name == "hive" {
				tb.Topics[0].Text.Header = strings.Split(strings.TrimSpace(header), ",")
			}
			b.ReportAllocs()
			for b.Loop() {
				_, err := readInputs(b.Context(), b, tb, name, func(batch *intake.Batch) error {
					if len(batch.Rejects) > 0 {
						return errors.New(batch.Rejects[0].Reason)
					}
					return nil
				}, nil)
				if err != nil {
					b.Fatal(err)
				}
			}
			each := float64(b.Elapsed()) / float64(b.N)
			b.ReportMetric(each/float64(len(events)), "ns/record")
			b.ReportMetric(each/float64(len(contents[name])), "ns/byte")
		})
	}
}
