package main

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/intake"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/table"
)

func summaryOf(s *backfill.Summary, replacing bool) any {
	type replacement struct {
		Done      bool  `json:"done"`
		Lost      int64 `json:"lost"`
		Shortened int64 `json:"lost_a_milestone"`
		Ignored   int64 `json:"ignored"`
	}
	out := struct {
		outcomes
		Archived  int64        `json:"archived"`
		Dropped   int64        `json:"dropped"`
		Added     int64        `json:"added"`
		Changed   int64        `json:"changed"`
		Outranked int64        `json:"outranked"`
		Erased    int64        `json:"erased,omitempty"`
		Replace   *replacement `json:"replace,omitempty"`
	}{outcomes: outcomesOf(s), Archived: s.Archived, Dropped: s.Dropped, Added: s.Added, Changed: s.Changed, Outranked: s.Outranked, Erased: s.Erased}
	if replacing {
		out.Replace = &replacement{Done: !s.HeldBack, Lost: s.Lost, Shortened: s.Shortened, Ignored: s.Ignored}
	}
	return out
}

func printSummary(s *backfill.Summary, t *table.Table, replacing bool, took time.Duration) {
	printOutcomes(s)
	if s.HeldBack {
		sayf("Rows, if replaced: ")
	} else {
		sayf("Rows: ")
	}
	sayf("%d added, %d changed", s.Added, s.Changed)
	if replacing {
		sayf(" (%d lose a milestone), %d lost, %d outside the range left alone", s.Shortened, s.Lost, s.Ignored)
	}
	if s.Expired+s.Dropped > 0 {
		sayf(", %d past retention", s.Expired+s.Dropped)
	}
	if s.Erased > 0 {
		sayf(", %d erased", s.Erased)
	}
	if s.Outranked > 0 {
		sayf(", %d records outranked by what the table had", s.Outranked)
	}
	sayf(" (%s)\n%s has %d rows and %d pending", took.Round(time.Millisecond), t.Name, s.Rows, s.Pending)
	if s.Archived > 0 {
		sayf(", with %d archived", s.Archived)
	}
	sayf(", as of %s\n", timeText(t.LocalTime(s.Clock)))
}

// printOutcomes says how records ended, and why the first of those that were not applied were not.
func printOutcomes(s *backfill.Summary) {
	c := &s.Counts
	sayf("%d records: %d applied, %d skipped, %d rejected\n", c.Records(), c.Applied, c.SkippedTotal(), c.Rejected)
	for cause, n := range c.Skipped {
		if n > 0 {
			sayf("  skipped %d: %s\n", n, skipReasons[cause])
		}
		if intake.SkipCause(cause) == intake.SkipUnmatched {
			for _, held := range commonest(c.Unmatched) {
				sayf("    %d with %s\n", c.Unmatched[held], printable(held))
			}
		}
	}
	for i := range s.FirstRejects {
		sayf("  rejected %s\n", printable(s.FirstRejects[i].Place()+": "+s.FirstRejects[i].Reason))
	}
	if more := c.Rejected - int64(len(s.FirstRejects)); more > 0 {
		sayf("  and %d more\n", more)
	}
}

var skipReasons = [intake.SkipCauses]string{
	intake.SkipUnmatched: "no milestone's `when` matched", intake.SkipTombstone: "tombstones", intake.SkipDelete: "deletes",
	intake.SkipDDL: "schema changes", intake.SkipHeartbeat: "heartbeats", intake.SkipBootstrap: "bootstrap markers", intake.SkipNoTime: "no time yet",
}

func commonest(counts map[string]int64) []string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return keys[:min(len(keys), 5)]
}

// outcomes is the JSON form of printOutcomes.
type outcomes struct {
	Records      int64            `json:"records"`
	Applied      int64            `json:"applied"`
	Skipped      int64            `json:"skipped"`
	Rejected     int64            `json:"rejected"`
	Expired      int64            `json:"expired"`
	Rows         int64            `json:"rows"`
	Pending      int64            `json:"pending"`
	SkippedBy    map[string]int64 `json:"skipped_by_cause,omitempty"`
	Unmatched    map[string]int64 `json:"commonest_unmatched,omitempty"`
	FirstRejects []rejectJSON     `json:"first_rejects,omitempty"`
}

func outcomesOf(s *backfill.Summary) outcomes {
	c := &s.Counts
	o := outcomes{
		Records: c.Records(), Applied: c.Applied, Skipped: c.SkippedTotal(), Rejected: c.Rejected, Expired: s.Expired, Rows: s.Rows, Pending: s.Pending,
		SkippedBy: map[string]int64{}, Unmatched: map[string]int64{},
	}
	for cause, n := range c.Skipped {
		if n > 0 {
			o.SkippedBy[intake.SkipCause(cause).String()] = n
		}
	}
	for _, held := range commonest(c.Unmatched) {
		o.Unmatched[held] = c.Unmatched[held]
	}
	for i := range s.FirstRejects {
		o.FirstRejects = append(o.FirstRejects, rejectOf(&s.FirstRejects[i]))
	}
	return o
}
