package standalone

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/report/reporttest"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

const orders = `
table: orders
timezone: UTC
retention: {drop_after: 40d, archive: {after: 20d}}
milestones:
  - {name: create,  topic: events, when: {step: create},  time: at, pick: last_written}
  - {name: ship,    topic: events, when: {step: ship},    time: at, each: parcel, index: true}
  - {name: deliver, topic: events, when: {step: deliver}, time: at, final: true}
  - {name: erase,   topic: events, when: {step: erase},   time: at, erases: true}
columns:
  - {name: id,         type: bigint, key: true}
  - {name: customer,   type: bigint, from: create, index: true}
  - {name: created_at, milestone: create}
partitions:
  - {name: dt, column: created_at, grain: day}
`

var firstDay = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

// served is a table that a FilesRunner holds.
type served struct {
	*reporttest.Table
	runner *FilesRunner
	stop   func()
}

func (s *served) start() {
	s.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s.runner = NewFilesRunner(s.Open(), prometheus.NewRegistry())
	ended := make(chan error, 1)
	go func() { ended <- s.runner.Run(ctx) }()
	s.stop = func() { cancel(); s.Check(<-ended) }
	for errors.Is(s.runner.Ready(), timeline.ErrNotServing) {
		select {
		case err := <-ended:
			s.Fatal(err)
		case <-time.After(time.Millisecond):
		}
	}
}

func (s *served) load(clock time.Time, records []string) {
	s.Helper()
	path := filepath.Join(s.Dir, "events.jsonl")
	s.Check(os.WriteFile(path, []byte(strings.Join(records, "\n")), 0o600))
	var shards []*engine.Shard
	for _, number := range s.runner.shards {
		shards = append(shards, s.runner.shard(number))
	}
	request := backfill.Request{Files: []consumer.Input{{Topic: "events", Path: path}}, Now: clock.UnixMicro()}
	_, err := backfill.Into(s.Context(), s.runner.table, request, engine.NewLoads(shards...), func(backfill.Progress) {})
	s.Check(err)
}

// find gives the keys of all pages.
func (s *served) find(source timeline.Source, name, text string, limit int) (keys []string) {
	s.Helper()
	for cursor := ""; ; {
		query, err := timeline.ParseQuery(s.Definition.Table, name, text, cursor, limit)
		s.Check(err)
		found, err := timeline.NewTracker(s.Definition.Table).Find(s.Context(), source, query)
		s.Check(err)
		for _, encoded := range found.Rows {
			var row timeline.Timeline
			s.Check(json.Unmarshal(encoded, &row))
			keys = append(keys, row.Key)
		}
		if found.Next == nil {
			return keys
		}
		cursor = *found.Next
	}
}

// colliding lists every row under every term, as if all hashes were one, or the rows had changed since the flush.
type colliding struct{ *FilesRunner }

func (c colliding) Postings(ctx context.Context, wanted table.IndexRange) (all [][]byte, err error) {
	for customer := range 3 {
		wanted.Term = c.table.Table.Indexes()[0].Term(fmt.Append(nil, customer))
		postings, err := c.FilesRunner.Postings(ctx, wanted)
		if err != nil {
			return nil, err
		}
		all = append(all, postings...)
	}
	return wanted.Newest(all), nil
}

// order is the plain model of a row. Its later steps never come before its creation.
type order struct {
	id, customer int
	created      time.Time
	parcels      []string
}

func (s *served) checkFinds(model map[int]*order, name, text string, has func(*order) bool) {
	s.Helper()
	var want []string
	for _, o := range slices.SortedFunc(maps.Values(model), func(a, b *order) int { return cmp.Or(b.created.Compare(a.created), b.id-a.id) }) {
		if has(o) {
			want = append(want, fmt.Sprint(o.id))
		}
	}
	indexed, scanned := s.find(s.runner, name, text, 3), s.find(s.OpenApart().Committed(), name, text, 8)
	if checked := s.find(colliding{s.runner}, name, text, 2); !slices.Equal(checked, want) {
		s.Fatalf("%s=%s: with other rows under its term, the index gives %v; want %v", name, text, checked, want)
	}
	index, err := s.Definition.Table.IndexNamed(name)
	s.Check(err)
	postings, err := s.runner.Postings(s.Context(), table.IndexRange{Term: index.Term([]byte(text)), Limit: 1000})
	s.Check(err)
	if !slices.Equal(indexed, want) || !slices.Equal(scanned, want) || len(postings) != len(want) {
		s.Fatalf("%s=%s: the index has %d postings and gives %v, and a scan %v; want %v", name, text, len(postings), indexed, scanned, want)
	}
}

// Values change, and rows move, finish, are archived, expire and are erased, while the state is lost and the definition changes.
func TestFindsFollowTheModel(t *testing.T) {
	for _, shards := range []int{1, 3} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			t.Parallel()
			indexed := fmt.Sprintf("shards: %d%s", shards, orders)
			plain := strings.ReplaceAll(indexed, ", index: true", "")
			s := &served{Table: reporttest.New(t, plain)}
			s.Options.GroupRowsMax = 8
			s.start()
			defer func() { s.stop() }()
			restart := func(definition string) {
				s.stop()
				s.Define(definition)
				s.start()
			}
			random, model := rand.New(rand.NewPCG(1, uint64(shards))), map[int]*order{}
			for round := range 7 {
				clock := firstDay.AddDate(0, 0, 12*round)
				// Each round's rows are 12 days older in the next, and so all go in the fourth after.
				maps.DeleteFunc(model, func(_ int, o *order) bool { return clock.Sub(o.created) > 45*24*time.Hour })
				s.load(clock, randomEvents(random, model, round, clock))
				switch round {
				case 0:
					restart(indexed)
				case 2:
					s.stop()
					s.Check(os.RemoveAll(s.Settings.StateDir))
					s.start()
				case 3:
					restart(plain)
					continue
				case 4:
					restart(strings.Replace(indexed, "partitions:", "  - {name: status, is: status}\npartitions:", 1))
				}
				for n := range 3 {
					parcel := fmt.Sprint("P", n)
					s.checkFinds(model, "customer", fmt.Sprint(n), func(o *order) bool { return o.customer == n })
					s.checkFinds(model, "ship", parcel, func(o *order) bool { return slices.Contains(o.parcels, parcel) })
				}
				status, err := s.runner.Status(t.Context(), false)
				if err != nil || !status.Clock.Equal(clock) || status.Total.Rows+status.Archived != int64(len(model)) {
					t.Fatalf("round %d: the status is %+v, %v; want %d rows at %v", round, status, err, len(model), clock)
				}
			}
		})
	}
}

// randomEvents brings ten new orders, and changes or erases some of the last two rounds'.
func randomEvents(random *rand.Rand, model map[int]*order, round int, clock time.Time) (records []string) {
	for id := max(0, 10*round-20); id < 10*round+10; id++ {
		add := func(step string, at time.Time, more string) {
			records = append(records, fmt.Sprintf(`{"id": %d, "step": %q, "at": %q%s}`, id, step, at.Format(time.DateTime), more))
		}
		if id%10 == 0 && id < 10*round {
			add("erase", clock, "")
			delete(model, id)
			continue
		}
		o, isKnown := model[id]
		if !isKnown {
			o = &order{id: id}
			model[id] = o
		}
		if !isKnown || random.IntN(3) == 0 {
			o.customer, o.created = random.IntN(3), firstDay.AddDate(0, 0, 12*(id/10)-random.IntN(2))
			add("create", o.created, fmt.Sprintf(`, "customer": %d`, o.customer))
		}
		if random.IntN(3) == 0 {
			parcel := fmt.Sprint("P", random.IntN(3))
			o.parcels = append(o.parcels, parcel)
			add("ship", clock, fmt.Sprintf(`, "parcel": %q`, parcel))
		}
		if random.IntN(4) == 0 {
			add("deliver", clock, "")
		}
	}
	return records
}

func TestAnIndexFollowsADimension(t *testing.T) {
	t.Parallel()
	s := &served{Table: reporttest.New(t, strings.Replace(orders, "partitions:", `  - {name: tier, lookup: customers, by: customer, freeze: false, hidden: true, index: true}
dimensions:
  customers: {path: customers.csv, key: id}
partitions:`, 1))}
	for _, c := range []struct {
		tiers string
		gold  []string
	}{{"1,gold\n", []string{"1"}}, {"1,silver\n2, gold\n", []string{"2"}}} {
		s.Check(os.WriteFile(filepath.Join(s.Dir, "customers.csv"), []byte("id,tier\n"+c.tiers), 0o600))
		s.start()
		s.load(firstDay, []string{`{"id": 1, "step": "create", "at": "2025-03-01", "customer": 1}`, `{"id": 2, "step": "create", "at": "2025-03-01", "customer": 2}`})
		if indexed, scanned := s.find(s.runner, "tier", "gold", 5), s.find(s.OpenApart().Committed(), "tier", "gold", 5); !slices.Equal(indexed, c.gold) || !slices.Equal(scanned, c.gold) {
			t.Errorf("with %q, the index gives %v and a scan %v; want %v", c.tiers, indexed, scanned, c.gold)
		}
		s.stop()
	}
}
