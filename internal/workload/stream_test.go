package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	china = time.FixedZone("", 8*3600)
	start = time.Date(2026, 6, 1, 0, 0, 0, 0, china)
	week  = Options{Seed: 1, Orders: 8000, Start: start, End: start.AddDate(0, 0, 7)}
)

type decoded struct {
	topic      stage
	key, value string
	order      string
	at, inside time.Time
	fields     map[string]any
}

// decode reads a whole stream, checking what must hold for every event.
func decode(t *testing.T, options Options) (events []decoded) {
	t.Helper()
	s := New(options)
	for event, ok := s.Next(); ok; event, ok = s.Next() {
		e := decoded{topic: stage(event.Topic), key: string(event.Key), value: string(event.Value), at: event.At}
		decoder := json.NewDecoder(strings.NewReader(e.value))
		decoder.UseNumber()
		err := decoder.Decode(&e.fields)
		if err == nil {
			e.inside, err = time.ParseInLocation(time.DateTime, fmt.Sprint(e.fields[stages[e.topic].timeField]), china)
		}
		if err != nil || len(e.value) < 100 || len(e.value) > 250 {
			t.Fatalf("%s (%d bytes): %v", e.value, len(e.value), err)
		}
		if e.at.Before(e.inside) || len(events) > 0 && e.at.Before(events[len(events)-1].at) {
			t.Fatalf("%s is sent too early, at %s", e.value, e.at)
		}
		e.order = fmt.Sprint(e.fields["order_id"])
		events = append(events, e)
	}
	return events
}

func TestStreamHasTheFaultsOfARealOne(t *testing.T) {
	events := decode(t, week)
	counts := map[string]int{}
	reached := map[string]*[finish + 1]*decoded{}
	var newest [finish + 1]time.Time
	count := func(what string, holds bool) {
		if holds {
			counts[what]++
		}
	}
	for i, e := range events {
		if reached[e.order] == nil {
			reached[e.order] = new([finish + 1]*decoded)
		}
		seen := reached[e.order]
		if first := seen[e.topic]; first != nil {
			count("duplicate", first.value == e.value)
			count("re-sent", first.value != e.value)
			count("re-sent next day", first.inside.Day() != e.inside.Day())
			continue
		}
		seen[e.topic] = &events[i]
		count("before the previous stage", e.topic > create && seen[e.topic-1] == nil)
		count("out of order in its topic", e.inside.Before(newest[e.topic]))
		count("very late", e.at.Sub(e.inside) > 24*time.Hour)
		newest[e.topic] = e.inside
	}
	for _, seen := range reached {
		created := seen[create].inside
		if created.Before(week.Start) || !created.Before(week.End) {
			t.Fatalf("an order is created at %s", created)
		}
		count("orders", true)
		count("unpaid", seen[pay] == nil)
		count("stuck", seen[pay] != nil && seen[finish] == nil)
		count("overdue", seen[sign] != nil && seen[sign].inside.Sub(created) > 72*time.Hour)
		count("at 04:00", created.Hour() == 4)
		count("at 21:00", created.Hour() == 21)
	}
	counts["events"] = len(events)
	for what, want := range map[string][2]int{
		"orders": {8000, 8000}, "events": {59_000, 61_000}, "unpaid": {700, 900}, "stuck": {150, 300}, "overdue": {300, 1200},
		"duplicate": {1200, 1700}, "re-sent": {700, 1000}, "re-sent next day": {100, 250}, "very late": {10, 60},
		"before the previous stage": {50, 600}, "out of order in its topic": {500, 3000},
		"at 04:00": {10, 40}, "at 21:00": {600, 750},
	} {
		if got := counts[what]; got < want[0] || got > want[1] {
			t.Errorf("%s: %d, want %d to %d", what, got, want[0], want[1])
		}
	}
}

func TestOnlyTheOptionsDecideTheBytes(t *testing.T) {
	options := week
	options.Orders = 200
	same := func(a, b decoded) bool { return a.key == b.key && a.value == b.value && a.at.Equal(b.at) }
	first := decode(t, options)
	options.Start = options.Start.UTC()
	if !slices.EqualFunc(first, decode(t, options), same) {
		t.Error("the same options gave another stream")
	}
	options.Seed++
	if slices.EqualFunc(first, decode(t, options), same) {
		t.Error("another seed gave the same stream")
	}
}

func TestKeys(t *testing.T) {
	for pattern, textKeys := range map[string]bool{
		`^5000000[0-4]\d\d$`: false,
		`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`: true,
	} {
		options := week
		options.Orders, options.FirstOrder, options.TextKeys = 500, 5_000_000_000, textKeys
		shape, orders := regexp.MustCompile(pattern), map[string]bool{}
		keyFields := []string{"order_id", "user_id", "order_id", "", "waybill_no", "waybill_no", "waybill_no", "order_id"}
		for _, e := range decode(t, options) {
			orders[e.order] = true
			e.fields[""] = ""
			if !shape.MatchString(e.order) || e.key != fmt.Sprint(e.fields[keyFields[e.topic]]) {
				t.Fatalf("key %q for %s", e.key, e.value)
			}
		}
		if len(orders) != 500 {
			t.Errorf("%d orders, want 500", len(orders))
		}
	}
}

func TestPaceShrinksEveryDelay(t *testing.T) {
	from := start.Add(300 * time.Millisecond)
	events := decode(t, Options{Orders: 1000, Start: from, End: from.Add(time.Minute), Pace: 0.0001})
	if first, last := events[0].inside, events[len(events)-1].at; first.Before(from) || last.Sub(from) > 5*time.Minute {
		t.Errorf("events run from %s to %s", first, last)
	}
}

func TestNoOrdersOrNoTimeGivesNoEvents(t *testing.T) {
	for _, options := range []Options{{}, {Start: start, End: week.End}, {Orders: 5, Start: week.End, End: start}} {
		if event, ok := New(options).Next(); ok {
			t.Errorf("%+v gave %s", options, event.Value)
		}
	}
}

func TestQueueSorts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q queue
	var pushed, popped []int64
	now := start.UnixMilli()
	for round := range 100_000 {
		if round < 60_000 && random.IntN(3) > 0 {
			pushed = append(pushed, now+random.Int64N(1<<random.IntN(36)))
			q.push(step{at: pushed[len(pushed)-1]})
		} else if s, ok := q.pop(); ok {
			popped, now = append(popped, s.at), s.at
		}
	}
	if slices.Sort(pushed); !slices.Equal(pushed, popped) {
		t.Error("steps came back out of order")
	}
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestWriteFilesLeavesTheRestInTheStream(t *testing.T) {
	options := week
	options.Orders = 300
	until := start.AddDate(0, 0, 5)
	var want [2][finish + 1]string
	var wantCounts [2]int64
	for _, e := range decode(t, options) {
		half := max(e.at.Compare(until), 0)
		want[half][e.topic] += e.value + "\n"
		wantCounts[half]++
	}
	s, dir := New(options), filepath.Join(t.TempDir(), "new")
	for half, end := range []time.Time{until, {}} {
		if n, err := WriteFiles(t.Context(), dir, s, end); err != nil || n != wantCounts[half] {
			t.Fatalf("wrote %d events, want %d: %v", n, wantCounts[half], err)
		}
		for i, topic := range Topics {
			if read(t, dir, topic+".jsonl") != want[half][i] {
				t.Errorf("%s differs from the stream in half %d", topic, half)
			}
		}
	}
}

func TestWriteFilesStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := WriteFiles(ctx, t.TempDir(), New(week), time.Time{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDimensionsKnowEveryCityAndNearlyEveryItem(t *testing.T) {
	dir := t.TempDir()
	if err := WriteDimensions(dir); err != nil {
		t.Fatal(err)
	}
	items, regions := read(t, dir, "dim_item.csv"), read(t, dir, "dim_region.csv")
	options, unknown := week, 0
	options.Orders = 2000
	for _, e := range decode(t, options) {
		if e.topic != create {
			continue
		}
		if !strings.Contains(regions, fmt.Sprintf("\n%s,", e.fields["city_code"])) {
			t.Fatalf("no region for %s", e.value)
		}
		if !strings.Contains(items, fmt.Sprintf("\n%s,", e.fields["item_id"])) {
			unknown++
		}
	}
	if unknown < 2 || unknown > 25 {
		t.Errorf("%d of 2000 orders have an unknown item, want about 10", unknown)
	}
}

func BenchmarkTwoMillionOrders(b *testing.B) {
	var events, size int
	for b.Loop() {
		s := New(Options{Orders: 2_000_000, Start: start, End: start.AddDate(0, 0, 30)})
		for event, ok := s.Next(); ok; event, ok = s.Next() {
			events, size = events+1, size+len(event.Value)
		}
	}
	b.ReportMetric(float64(events)/float64(b.N), "events/op")
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(float64(size)/float64(events), "bytes/event")
}
