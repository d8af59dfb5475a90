package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// spec is a random definition, in the terms that the model needs.
type spec struct {
	isIceberg, hasErasures     bool
	zone                       *time.Location
	milestones                 []milestoneSpec
	textKeys                   bool
	closeAfter                 time.Duration
	grain                      string
	partitionBy                int
	hasDefault, byShop, sticky bool
	archiveDays, dropDays      int
}

type milestoneSpec struct {
	pick       string
	final, cdc bool
	hasParts   bool
	// allOf and undoes have at most one milestone.
	allOf, undoes []int
}

func (m milestoneSpec) erases() bool { return m.cdc && m.pick == "last_written" }

var cities = map[string]string{"A": "Ningbo", "b/1": "武汉"}

const citiesCSV = "shop,city\nA,Ningbo\nb/1,武汉\n"

// historyStart is just before a change to summer time in Rome, and the end of a week and a month.
var historyStart = time.Date(2026, 3, 27, 0, 0, 0, 0, time.UTC)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomSpec(r *rand.Rand) *spec {
	zone, err := time.LoadLocation(oneOf(r, "UTC", "Asia/Shanghai", "Europe/Rome"))
	if err != nil {
		panic(err)
	}
	flip := func() bool { return r.IntN(2) == 0 }
	s := &spec{
		zone: zone, textKeys: flip(), closeAfter: oneOf(r, 0, 100*time.Hour), grain: oneOf(r, "day", "day", "week", "month"),
		hasDefault: flip(), byShop: r.IntN(3) == 0, sticky: flip(), archiveDays: oneOf(r, 0, 0, 3),
	}
	for range 2 + r.IntN(3) {
		s.milestones = append(s.milestones, milestoneSpec{
			pick: oneOf(r, "earliest", "latest", "latest_of_first_day", "last_written"), final: r.IntN(3) == 0, cdc: r.IntN(3) == 0,
		})
	}
	s.partitionBy = r.IntN(len(s.milestones))
	if flip() {
		s.addPartsAndUndoing(r)
	}
	return s
}

func (s *spec) addPartsAndUndoing(r *rand.Rand) {
	for i := range s.milestones {
		s.milestones[i].hasParts = r.IntN(3) > 0
	}
	for i := range s.milestones {
		m, j := &s.milestones[i], (i+1+r.IntN(len(s.milestones)-1))%len(s.milestones)
		switch other := &s.milestones[j]; r.IntN(3) {
		case 0:
			m.hasParts, other.hasParts, m.allOf = true, true, []int{j}
		case 1:
			m.pick, other.pick, m.undoes = oneOf(r, "latest", "last_written"), oneOf(r, "latest", "last_written"), []int{j}
		}
	}
}

func (s *spec) topic(milestone int) string {
	if s.milestones[milestone].cdc {
		return "changes"
	}
	return "events"
}

func (s *spec) yaml() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	last := len(s.milestones) - 1
	line("table: t.model\ntimezone: %s\nrejects: {keep: 3650d}\ndimensions: {shops: {path: shops.csv, key: shop}}\nmilestones:", s.zone)
	for i, m := range s.milestones {
		line("  - name: m%d\n    <<: {topic: %s, when: {step: %[1]d}, time: at, version: rev, pick: %[3]s, final: %v}", i, s.topic(i), m.pick, m.final)
		if m.hasParts {
			line("    each: part_id")
		}
		for _, other := range m.allOf {
			line("    all_of: m%d", other)
		}
		for _, other := range m.undoes {
			line("    undoes: m%d", other)
		}
	}
	if s.hasErasures {
		line("  - {name: forget, topic: %s, when: {step: forget}, time: at, erases: true}", s.topic(0))
	}
	line("columns:\n  - {name: id, type: %s, key: true}", map[bool]string{false: "bigint", true: "string"}[s.textKeys])
	for i, m := range s.milestones {
		line("  - {name: t%d, milestone: m%[1]d}", i)
		if m.hasParts {
			line("  - {name: count%d, count: m%[1]d}\n  - {name: sum%[1]d, type: int, sum: m%[1]d, field: n}", i)
			line("  - {name: max%d, max: m%[1]d, field: shop}\n  - {name: mean%[1]d, type: bigint, expr: sum%[1]d / count%[1]d}", i)
		}
	}
	line(`  - {name: "n", type: int, from: m0}
  - {name: amount, type: "decimal(30,2)", from: [m%d, m0]}
  - {name: shop, type: string, from: m1, hidden: true}
  - {name: city, type: string, lookup: shops, by: shop}
  - {name: hours, type: "decimal(8,2)", duration: {from: m0, to: m%[1]d, unit: hour}}
  - {name: late, overdue: {from: m0, to: m%[1]d, after: 30h, sticky: %v}}
  - {name: status, is: status}
  - {name: finished, is: finished}
  - {name: written, is: written_at}`, last, s.sticky)
	line("partitions:\n  - {name: dt, column: t%d, grain: %s, format: yyyy-MM-dd%s}", s.partitionBy, s.grain, map[bool]string{true: `, default: "9999-12-31"`}[s.hasDefault])
	if s.byShop {
		line("  - {name: part, column: shop, normalize: lower}")
	}
	if strings.Contains(b.String(), "topic: changes") {
		line("topics: {changes: {format: maxwell}}")
	}
	if s.isIceberg {
		line("sink: {format: iceberg}")
	}
	if s.closeAfter > 0 {
		line("close_after: %dh", int(s.closeAfter.Hours()))
	}
	if s.archiveDays+s.dropDays > 0 {
		line("retention:")
	}
	if s.archiveDays > 0 {
		line("  archive: {after: %dd}", s.archiveDays)
	}
	if s.dropDays > 0 {
		line("  drop_after: %dd", s.dropDays)
	}
	return b.String()
}

func (s *spec) randomKey(r *rand.Rand, keys int) string {
	n := r.IntN(keys)
	if s.textKeys {
		return strings.Repeat("order-", n%3) + fmt.Sprint(n)
	}
	return fmt.Sprint((n - 3) * 1_000_003)
}

// randomEvent draws from few times and versions, so that ties are common.
func (s *spec) randomEvent(r *rand.Rand, keys int) modelEvent {
	e := modelEvent{key: s.randomKey(r, keys), milestone: r.IntN(len(s.milestones)), version: r.IntN(3), values: map[string]string{}}
	if s.milestones[e.milestone].hasParts {
		e.part = oneOf(r, "p", "p", "q", "件")
	}
	if cdc := s.milestones[e.milestone].cdc; cdc {
		e.version++ // none would mean the envelope's time
	}
	if !s.milestones[e.milestone].cdc || r.IntN(6) > 0 {
		e.at = historyStart.Add(time.Duration(r.IntN(16))*10*time.Hour + oneOf(r, 0, 0, 18*time.Second, 1500*time.Microsecond))
	}
	for _, field := range []struct {
		name    string
		choices []string
	}{{"n", []string{"0", "-7", "2147483647"}}, {"amount", []string{"0.50", "-12.34", "1234567890123456789012345.67"}}, {"shop", []string{"A", "b/1", "新"}}} {
		if v := oneOf(r, append(field.choices, null, "")...); v != "" {
			e.values[field.name] = v
		}
	}
	return e
}

// message spells an event as its topic would hold it.
func (s *spec) message(e modelEvent) []byte {
	fields := map[string]any{"id": e.key, "step": e.milestone, "part_id": e.part, "at": nil}
	if e.repair == erasesRow {
		fields["step"] = "forget"
	}
	if !e.at.IsZero() {
		fields["at"] = e.at.Format(time.RFC3339Nano)
	}
	if e.version > 0 {
		fields["rev"] = e.version
	}
	for name, v := range e.values {
		fields[name] = v
		if v == null {
			fields[name] = nil
		}
	}
	if s.milestones[e.milestone].cdc {
		fields = map[string]any{"database": "d", "table": "t", "type": "update", "ts": 1781100000, "data": fields}
	}
	message, err := json.Marshal(fields)
	if err != nil {
		panic(err)
	}
	return message
}
