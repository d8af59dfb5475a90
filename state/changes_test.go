package state

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testOptions(t *testing.T, keyType string) Options {
	d, err := definition.Parse("/accrue.yaml", fmt.Appendf(nil, `{table: t, timezone: UTC, milestones: [{name: m, topic: in, time: at, pick: latest}],
columns: [{name: id, type: %s, key: true}, {name: at, milestone: m}]}`, keyType), os.LookupEnv)
	check(t, err)
	return Options{Table: d.Table, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler), Budget: NewBudget(), BufferBytes: 1 << 18}
}

func open(t *testing.T, options Options) *Store {
	s, err := Open(options)
	check(t, err)
	return s
}

// Keys of every awkward kind come out once each, in order, with their latest time, by a cut and by look-ups.
func TestChangesAreSortedAndJoined(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	number := func(n int64) value.Value { return value.Value{Lo: n} }
	text := func(format string, args ...any) value.Value {
		return value.Value{Text: fmt.Appendf(nil, format, args...)}
	}
	for name, draw := range map[string]func() value.Value{
		"bigint close":  func() value.Value { return number(r.Int64N(3000) - 1500) },
		"bigint random": func() value.Value { return number(int64(r.Uint64())) },
		"bigint busy":   func() value.Value { return number(r.Int64N(3) << 40) },
		"string random": func() value.Value { return text("%x", r.Uint64()>>r.IntN(64)) },
		"string prefix": func() value.Value { return text("%d-a-long-shared-prefix-%d", r.IntN(2), r.IntN(5000)) },
		"string zeros":  func() value.Value { return text("k%s", make([]byte, r.IntN(20))) },
		"string padded": func() value.Value { return text("%012d%s", r.IntN(900), "-and-a-long-tail"[:r.IntN(16)]) },
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions(t, name[:6])
			s, tab, want := open(t, options), options.Table, map[string]int64{}
			defer func() { check(t, s.Close()) }()
			row := tab.NewRow()
			expect := func(key, events []byte) {
				row.Reset()
				check(t, row.Fold(events))
				if row.Time(0) != want[string(key)] {
					t.Fatalf("key %q has the time %d, want %d", key, row.Time(0), want[string(key)])
				}
			}
			for range 30 {
				var batch intake.Batch
				for range 1000 {
					key, at := tab.AppendKey(nil, new(draw())), value.Day+r.Int64N(value.Day)
					batch.Updates.Add(tab, key, &table.Event{Rank: table.Rank{Time: at}})
					want[string(key)] = max(want[string(key)], at)
				}
				check(t, s.Live.Apply(&batch))
				for range r.IntN(40) {
					key, _ := batch.Updates.At(r.IntN(1000))
					events, err := s.Live.Of(key)
					check(t, err)
					expect(key, events)
				}
			}
			cut, err := s.Live.Cut()
			check(t, err)
			var keys []string
			for _, span := range cut.Split(3) {
				changes := cut.Changes(span)
				for key, events, ok := changes.Next(); ok; key, events, ok = changes.Next() {
					expect(key, events)
					keys = append(keys, string(bytes.Clone(key)))
				}
				check(t, changes.Close())
			}
			if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
				t.Errorf("got %d keys, want %d in order", len(keys), len(want))
			}
		})
	}
}

func TestClockAndCompletenessFollowTheSlowestPartition(t *testing.T) {
	tracker := newTracker(Progress{Offsets: []intake.Offset{{Topic: "no longer read"}}})
	for i, step := range []struct {
		offset          intake.Offset
		clock, complete int64
	}{
		{intake.Offset{Topic: "busy"}, 0, 0},
		{intake.Offset{Topic: "silent", Through: 1000, HeldAt: 1000}, 0, 0},
		{intake.Offset{Topic: "busy", Next: 5, Through: 40, Held: 10, HeldAt: 100}, 40, 0},
		// It never catches up, but it has passed what was there at 100.
		{intake.Offset{Topic: "busy", Next: 12, Through: 30, Held: 20, HeldAt: 200}, 40, 100},
		{intake.Offset{Topic: "busy", Next: 19, Through: 300, Held: 30, HeldAt: 300}, 300, 100},
		{intake.Offset{Topic: "busy", Next: 30, Through: 2000, Held: 30, HeldAt: 2000}, 1000, 1000},
	} {
		tracker.note([]intake.Offset{step.offset})
		if got := tracker.progress(); got.Clock != step.clock || got.Complete != step.complete {
			t.Errorf("step %d: the clock is %d, and it is complete through %d", i, got.Clock, got.Complete)
		}
	}
}

func TestANewerFolderIsRefusedAndKept(t *testing.T) {
	options := testOptions(t, "bigint")
	s := open(t, options)
	check(t, s.db.Set([]byte{stampSpace}, []byte(`{"version":3}`), pebble.NoSync))
	check(t, s.db.Flush())
	check(t, s.Close())
	for range 2 {
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), "upgrade accrue") {
			t.Fatalf("got %v", err)
		}
	}
}
