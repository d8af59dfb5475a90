package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The model works a table out from the whole list of events, the slow and plain way, with none of the product's code.

const null = `\N`

type modelEvent struct {
	key       string
	milestone int
	part      string    // empty unless the milestone has parts
	at        time.Time // zero erases, from a CDC topic
	version   int       // zero is none
	position  [3]int64  // files before Kafka, then their own order
	values    map[string]string
	// old says that the event was past drop_after when it was flushed, and unplaced that it gives no partition.
	old, unplaced bool
	// repair is set for an erasure or a correction. isStruck says that a void has taken the event out.
	repair   repairKind
	isStruck bool
}

type modelRow map[string]string

// better is positive when a is the better event.
func (s *spec) better(pick string, a, b modelEvent) int {
	later := cmp.Or(cmp.Compare(a.version, b.version), slices.Compare(a.position[:], b.position[:]))
	switch pick {
	case "earliest":
		return cmp.Or(b.at.Compare(a.at), later)
	case "latest":
		return cmp.Or(a.at.Compare(b.at), later)
	case "latest_of_first_day":
		return cmp.Or(s.date(b.at).Compare(s.date(a.at)), a.at.Compare(b.at), later)
	}
	return later
}

func (s *spec) date(at time.Time) time.Time {
	year, month, day := at.In(s.zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func (s *spec) wall(at time.Time) string {
	if at.IsZero() {
		return null
	}
	return at.In(s.zone).Format("2006-01-02 15:04:05.999999")
}

// modelPart is what the events of one part come to. A milestone without `each` has one part at most.
type modelPart struct {
	id     string
	at     time.Time
	values map[string]string
}

// parts gives a milestone's parts, the earliest first.
func (s *spec) parts(events []modelEvent, milestone int) (parts []modelPart) {
	m := s.milestones[milestone]
	own := slices.DeleteFunc(slices.Clone(events), func(e modelEvent) bool {
		return e.milestone != milestone || e.at.IsZero() && !m.erases() || e.repair != "" || e.isStruck
	})
	slices.SortFunc(own, func(a, b modelEvent) int { return s.better(m.pick, a, b) })
	byID := map[string]modelPart{}
	for _, e := range own {
		if e.at.IsZero() {
			delete(byID, e.part)
			continue
		}
		held := map[string]string{}
		maps.Copy(held, byID[e.part].values)
		for field, v := range e.values {
			if v != null {
				held[field] = v
			} else if m.erases() {
				delete(held, field)
			}
		}
		byID[e.part] = modelPart{e.part, e.at, held}
	}
	for _, e := range events {
		if e.repair == pinsTime && e.milestone == milestone {
			byID[e.part] = modelPart{e.part, e.at, byID[e.part].values}
		}
	}
	maps.DeleteFunc(byID, func(_ string, p modelPart) bool { return p.at.IsZero() })
	return slices.SortedFunc(maps.Values(byID), func(a, b modelPart) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.id, b.id)) })
}

// newest gives the time of each milestone's latest part, whether or not it is reached.
func (s *spec) newest(events []modelEvent) []time.Time {
	times := make([]time.Time, len(s.milestones))
	for i := range times {
		for _, p := range s.parts(events, i) {
			times[i] = p.at
		}
	}
	return times
}

// timeOf gives a milestone's time before any undoing.
func (s *spec) timeOf(events []modelEvent, milestone int) (at time.Time) {
	parts := s.parts(events, milestone)
	allOf := s.milestones[milestone].allOf
	switch {
	case len(parts) == 0:
		return time.Time{}
	case allOf == nil:
		return parts[0].at
	}
	for _, needed := range s.parts(events, allOf[0]) {
		i := slices.IndexFunc(parts, func(p modelPart) bool { return p.id == needed.id })
		if i < 0 {
			return time.Time{}
		}
		if parts[i].at.After(at) {
			at = parts[i].at
		}
	}
	return at
}

// facts gives the time and values of each milestone that is reached.
func (s *spec) facts(events []modelEvent) (times []time.Time, values []map[string]string) {
	for i := range s.milestones {
		at, held := s.timeOf(events, i), map[string]string{}
		for j, other := range s.milestones {
			if slices.Contains(other.undoes, i) && s.timeOf(events, j).After(at) {
				at = time.Time{}
			}
		}
		for _, p := range slices.Backward(s.parts(events, i)) {
			if !at.IsZero() {
				maps.Copy(held, p.values)
			}
		}
		times, values = append(times, at), append(values, held)
	}
	return times, values
}

// addAggregates sets the columns that go over a milestone's parts.
func (row modelRow) addAggregates(milestone int, parts []modelPart) {
	sum, hasSum, greatest := 0, false, ""
	for _, p := range parts {
		if n, err := strconv.Atoi(p.values["n"]); err == nil {
			sum, hasSum = sum+n, true
		}
		greatest = max(greatest, p.values["shop"])
	}
	set := func(name string, v any) { row[fmt.Sprint(name, milestone)] = fmt.Sprint(v) }
	set("count", len(parts))
	set("max", cmp.Or(greatest, null))
	set("sum", null)
	set("mean", null)
	if hasSum && sum <= math.MaxInt32 {
		set("sum", sum)
		set("mean", sum/len(parts))
	}
}

// row gives one key's row, and where it is: "live", "archived" or "pending". It is nil if the events say nothing.
func (s *spec) row(key string, events []modelEvent, clock time.Time) (modelRow, string) {
	if !slices.ContainsFunc(events, func(e modelEvent) bool { return !e.at.IsZero() || s.milestones[e.milestone].erases() }) {
		return nil, ""
	}
	times, values := s.facts(events)
	last := len(times) - 1
	row := modelRow{
		"id": key, "status": null, "hours": null, "late": "0",
		"n": cmp.Or(values[0]["n"], null), "amount": cmp.Or(values[last]["amount"], values[0]["amount"], null),
	}
	shop := cmp.Or(values[1]["shop"], null)
	for _, e := range events {
		if e.repair == pinsValues {
			row["n"], shop = e.values["n"], e.values["shop"]
		}
	}
	row["city"] = cmp.Or(cities[shop], null)
	var earliest time.Time
	finished := false
	for i, at := range times {
		row[fmt.Sprintf("t%d", i)] = s.wall(at)
		if s.milestones[i].hasParts {
			row.addAggregates(i, s.parts(events, i))
		}
		if !at.IsZero() {
			row["status"], finished = fmt.Sprintf("m%d", i), finished || s.milestones[i].final
			if earliest.IsZero() || at.Before(earliest) {
				earliest = at
			}
		}
	}
	finished = finished || s.closeAfter > 0 && !earliest.IsZero() && clock.Sub(earliest) > s.closeAfter
	row["finished"] = map[bool]string{false: "0", true: "1"}[finished]
	from, to := times[0], times[last]
	if !from.IsZero() {
		deadline := from.Unix() + 30*3600
		if to.IsZero() && clock.Unix() > deadline || s.sticky && !to.IsZero() && to.Unix() > deadline {
			row["late"] = "1"
		}
		if !to.IsZero() {
			row["hours"] = strings.Replace(big.NewRat(to.Unix()-from.Unix(), 3600).FloatString(2), "-0.00", "0.00", 1)
		}
	}
	if s.byShop {
		row["part"] = strings.ToLower(strings.Replace(shop, null, "unknown", 1))
	}
	at := s.placedAt(events)
	if earliest.IsZero() || at.IsZero() && !s.hasDefault {
		return row, "pending"
	}
	row["dt"] = "9999-12-31"
	if at.IsZero() {
		return row, "live"
	}
	first, next := s.period(s.date(at))
	row["dt"] = first.Format(time.DateOnly)
	if s.archiveDays > 0 && finished && next.AddDate(0, 0, -1).Before(s.date(clock).AddDate(0, 0, -s.archiveDays)) {
		return row, "archived"
	}
	return row, "live"
}

// placedAt gives the time that decides a row's partition, if it has one.
func (s *spec) placedAt(events []modelEvent) time.Time {
	if slices.ContainsFunc(events, func(e modelEvent) bool { return e.unplaced }) {
		return time.Time{}
	}
	times, _ := s.facts(events)
	return times[s.partitionBy]
}

// isPast reports whether a time, or with placing its whole period, is past drop_after.
func (s *spec) isPast(at time.Time, placing bool, clock time.Time) bool {
	lastDay := s.date(at)
	if placing {
		_, next := s.period(lastDay)
		lastDay = next.AddDate(0, 0, -1)
	}
	return s.dropDays > 0 && !at.IsZero() && lastDay.Before(s.date(clock).AddDate(0, 0, -s.dropDays))
}

// isExpired reports whether retention drops the row of these events. One with no time ages from when it was written.
func (s *spec) isExpired(events []modelEvent, written, clock time.Time) bool {
	return s.isPast(s.agesFrom(events, written), false, clock)
}

// agesFrom gives a time in the day that a row's age is counted from.
func (s *spec) agesFrom(events []modelEvent, written time.Time) time.Time {
	if at := s.placedAt(events); !at.IsZero() {
		_, next := s.period(s.date(at))
		return time.Date(next.Year(), next.Month(), next.Day()-1, 12, 0, 0, 0, s.zone)
	}
	from := cmp.Or(slices.MaxFunc(s.newest(events), time.Time.Compare), written)
	for _, e := range events {
		if e.repair == keepsRow && e.at.After(from) {
			from = e.at
		}
	}
	return from
}

// counted gives those of a key's events that are not ignored for being old.
func (s *spec) counted(events []modelEvent, clock time.Time) []modelEvent {
	recent := s.newest(slices.DeleteFunc(slices.Clone(events), func(e modelEvent) bool { return e.old }))
	ignoring := func(all bool) []modelEvent {
		return slices.DeleteFunc(slices.Clone(events), func(e modelEvent) bool {
			return e.old && !recent[e.milestone].IsZero() && (all || e.milestone == s.partitionBy)
		})
	}
	if s.milestones[s.partitionBy].hasParts && !s.isExpired(events, clock, clock) {
		return events
	}
	if counted := ignoring(false); !s.isExpired(counted, clock, clock) || slices.MaxFunc(recent, time.Time.Compare).IsZero() {
		return counted
	}
	counted := ignoring(true)
	if recent[s.partitionBy].IsZero() {
		for i := range counted {
			counted[i].unplaced = true
		}
	}
	return counted
}

func (s *spec) period(day time.Time) (first, next time.Time) {
	switch s.grain {
	case "week":
		for day.Weekday() != time.Monday {
			day = day.AddDate(0, 0, -1)
		}
		return day, day.AddDate(0, 0, 7)
	case "month":
		day = day.AddDate(0, 0, 1-day.Day())
		return day, day.AddDate(0, 1, 0)
	}
	return day, day.AddDate(0, 0, 1)
}

// table gives the rows of each area by key.
func (s *spec) table(events []modelEvent, clock time.Time) map[string]map[string]modelRow {
	byKey := map[string][]modelEvent{}
	for _, e := range events {
		byKey[e.key] = append(byKey[e.key], e)
	}
	areas := map[string]map[string]modelRow{"live": {}, "archived": {}, "pending": {}}
	for key, own := range byKey {
		if row, area := s.row(key, own, clock); row != nil {
			areas[area][key] = row
		}
	}
	return areas
}
