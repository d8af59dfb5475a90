package report_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/report/reporttest"
)

var june = time.Date(2026, 6, 1, 0, 0, 0, 0, time.FixedZone("", 8*3600))

func day(n int) time.Time { return june.AddDate(0, 0, n) }

func dayNumber(n int) *int64 { return new(day(n).Unix()/86400 + 1) }

func event(id, step string, at time.Time, more string) string {
	return fmt.Sprintf(`{"id": %q, "step": %q, "at": %d%s}`, id, step, at.Unix(), more)
}

type parcel struct {
	id, city     string
	cents        int
	sent, signed time.Time
}

// parcels are sent on the hour, so that many fall overdue at one instant.
func parcels(n, days int) (all []parcel, records []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		p := parcel{id: fmt.Sprint("p", i), city: []string{"", "杭州", "杭州", "Oslo"}[random.IntN(4)], cents: random.IntN(1e5), sent: june.Add(time.Duration(random.IntN(24*days)) * time.Hour)}
		more := fmt.Sprintf(`, "amount": "%de-2"`, p.cents)
		if p.city != "" {
			more += fmt.Sprintf(`, "city": %q`, p.city)
		}
		records = append(records, event(p.id, "sent", p.sent, more))
		if random.IntN(5) == 0 {
			p.signed = p.sent.Add(time.Duration(random.IntN(9999)) * time.Second)
			records = append(records, event(p.id, "signed", p.signed, ""))
		}
		all = append(all, p)
	}
	return all, records
}

func (p parcel) overdue(clock time.Time) bool {
	return p.signed.IsZero() && clock.Sub(p.sent) > 72*time.Hour
}

func checkFigures(t *testing.T, got report.Figures, all []parcel, clock time.Time, in func(parcel) bool) {
	t.Helper()
	var rows, signed, overdue, cents, seconds int64
	for _, p := range all {
		if !in(p) {
			continue
		}
		rows, cents = rows+1, cents+int64(p.cents)
		if p.overdue(clock) {
			overdue++
		} else if !p.signed.IsZero() {
			signed, seconds = signed+1, seconds+p.signed.Unix()-p.sent.Unix()
		}
	}
	want := fmt.Sprintf("%d %d %d %d %d.%02d", rows, signed, signed, overdue, cents/100, cents%100)
	if text := fmt.Sprintf("%d %d %d %d %s", got.Rows, got.Finished, got.Stages[2].Reached, got.Overdue, got.Sums["amount"]); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
	if signed > 0 && *got.Stages[0].AverageSeconds != float64(seconds)/float64(signed) || got.Stages[1].AverageSeconds != nil {
		t.Errorf("the stages are %+v", got.Stages)
	}
}

func TestSummariesAgreeWithTheEvents(t *testing.T) {
	all, records := parcels(1500, 35)
	made, clock := reporttest.New(t, reporttest.Parcels), day(35)
	made.Load(clock, append(records, event("waits", "moving", june, ""))...)
	r := made.Reader()
	for _, c := range []struct {
		query       report.SummaryQuery
		first, last int
	}{{report.SummaryQuery{}, 5, 34}, {report.SummaryQuery{From: dayNumber(0)}, 0, 34}, {report.SummaryQuery{To: dayNumber(31)}, 0, 31}, {report.SummaryQuery{From: dayNumber(3), To: dayNumber(3)}, 3, 3}} {
		within := func(first, last int) func(parcel) bool {
			return func(p parcel) bool { return !p.sent.Before(day(first)) && p.sent.Before(day(last+1)) }
		}
		c.query.By, c.query.Limit = "city", 2
		s, err := r.Summary(t.Context(), c.query)
		made.Check(err)
		if len(s.Periods) != c.last-c.first+1 || *s.From != day(c.first).Format(time.DateOnly) || s.Pending != 1 || !s.AsOf.Equal(clock) || len(s.Groups) != 2 || s.Groups[0].Figures.Rows < s.Groups[1].Figures.Rows {
			t.Fatalf("days %d to %d: %+v", c.first, c.last, s)
		}
		checkFigures(t, s.Total, all, clock, within(c.first, c.last))
		for i, period := range s.Periods {
			checkFigures(t, period.Figures, all, clock, within(c.first+i, c.first+i))
		}
		var listed []string
		for _, group := range s.Groups {
			city := *cmp.Or(group.Value, new(""))
			listed = append(listed, city)
			checkFigures(t, group.Figures, all, clock, func(p parcel) bool { return within(c.first, c.last)(p) && p.city == city })
		}
		checkFigures(t, *s.Other, all, clock, func(p parcel) bool { return within(c.first, c.last)(p) && !slices.Contains(listed, p.city) })
	}
}

func TestADefaultPartitionCountsIfAsked(t *testing.T) {
	made := reporttest.New(t, strings.Replace(reporttest.Parcels, "grain: day}", "grain: week, default: later}\n  - {name: town, column: city}", 1))
	made.Load(day(1), event("a", "sent", june, `, "city": "a/b"`), event("b", "moving", june, ""))
	open, err := made.Reader().Summary(t.Context(), report.SummaryQuery{Undated: true, By: "town", Limit: 9})
	made.Check(err)
	ended, err := made.Reader().Summary(t.Context(), report.SummaryQuery{From: dayNumber(3), To: dayNumber(3)})
	made.Check(err)
	if open.Total.Rows != 2 || open.Undated != 0 || *open.Groups[0].Value != "a/b" || ended.Total.Rows != 1 || ended.Undated != 1 || *ended.To != "2026-06-07" {
		t.Errorf("open: %+v\nended: %+v", open, ended)
	}
}

func TestTooManyGroupsAreRefused(t *testing.T) {
	var records []string
	for i := range 10_001 {
		records = append(records, event(fmt.Sprint(i), "sent", june, fmt.Sprintf(`, "city": "%d"`, i)))
	}
	made := reporttest.New(t, reporttest.Parcels)
	made.Load(day(1), records...)
	if _, err := made.Reader().Summary(t.Context(), report.SummaryQuery{By: "city", Limit: 1}); !errors.As(err, new(report.BadQuery)) {
		t.Errorf("got %v", err)
	}
}

func TestOverduePagesOutlastFlushes(t *testing.T) {
	all, records := parcels(9000, 2) // more in a file than is cached of it
	made, clock := reporttest.New(t, reporttest.Parcels), day(4).Add(12*time.Hour)
	made.Load(clock, records...)
	all = slices.DeleteFunc(all, func(p parcel) bool { return !p.overdue(clock) })
	slices.SortFunc(all, func(a, b parcel) int { return cmp.Or(a.sent.Compare(b.sent), cmp.Compare(a.id, b.id)) })
	var want, paged, streamed []string
	for _, p := range all {
		want = append(want, fmt.Sprint(p.id, " 已发出 ", p.sent.Add(72*time.Hour+time.Second).Unix()))
	}
	text := func(row report.OverdueRow) string {
		return fmt.Sprint(row.Key, " ", row.Status, " ", row.OverdueSince.Unix())
	}
	r := made.Reader()
	made.Check(r.EachOverdue(t.Context(), func(row report.OverdueRow) error { streamed = append(streamed, text(row)); return nil }))
	for next := new(""); next != nil; {
		page, err := r.Overdue(t.Context(), report.PageQuery{Cursor: *next, Limit: 700})
		made.Check(err)
		if after := page.Total - page.Before; after != int64(len(want)-len(paged)) {
			t.Errorf("after %d rows, %d of %d come before the page", len(paged), page.Before, page.Total)
		}
		for _, row := range page.Rows {
			paged = append(paged, text(row))
		}
		next = page.Next
		if len(paged) == 700 {
			made.Load(clock, event(all[0].id, "signed", clock, ""), event(all[699].id, "signed", clock, ""))
			r.Head = made.Reader().Head
		}
	}
	if !slices.Equal(paged, want) || !slices.Equal(streamed, want) {
		t.Errorf("%d rows paged and %d streamed, or their order, differ from the %d that are overdue", len(paged), len(streamed), len(want))
	}
}

func TestReportsFollowTheHead(t *testing.T) {
	// A hidden flag turns without its file being replaced.
	made := reporttest.New(t, strings.Replace(reporttest.Parcels, "after: 72h}", "after: 72h}, hidden: true", 1))
	made.Options.GroupRowsMax = 64 // three changes fold a group
	made.Load(day(3).Add(time.Minute), event("a", "sent", june, ""), event("b", "sent", june.Add(time.Hour), ""))
	r := made.Reader()
	check := func(want int) {
		t.Helper()
		s, err := r.Summary(t.Context(), report.SummaryQuery{By: "city", Limit: 1})
		made.Check(err)
		page, err := r.Overdue(t.Context(), report.PageQuery{Limit: 9})
		made.Check(err)
		if s.Groups[0].Figures.Overdue != int64(want) || len(page.Rows) != want || page.Total != int64(want) {
			t.Fatalf("want %d overdue: %+v, %+v", want, s.Groups, page)
		}
	}
	check(1)
	made.Load(day(4), event("other", "moving", june, ""))
	r.Head = made.Reader().Head
	check(2)

	// A flush takes away the file that the first head names.
	r = made.Reader()
	heads := []*checkpoint.Manifest{made.Open().Checkpoint.Head()}
	made.Load(day(4), event("a", "signed", day(4), ""), event("b", "moving", day(1), ""), event("c", "sent", june, ""), event("c", "signed", june, ""))
	newest := made.Open().Checkpoint.Head()
	r.Head = func(context.Context) (*checkpoint.Manifest, error) {
		heads = append(heads, newest)
		return heads[len(heads)-2], nil
	}
	check(1)
}

func TestRejectsArePagedNewestFirst(t *testing.T) {
	made, seen := reporttest.New(t, reporttest.Parcels), map[string]bool{}
	instant := time.Now()
	made.Options.Now = func() time.Time { return instant }
	made.Load(june, slices.Repeat([]string{event("", "sent", june, `, "note": "`+strings.Repeat("长", 1000)+`"`)}, 7)...)
	instant = instant.Add(time.Second)
	made.Load(june, event("a", "sent", june, `, "amount": "much"`))
	r := made.Reader()
	for next := new(""); next != nil; {
		page, err := r.Rejects(t.Context(), report.PageQuery{Cursor: *next, Limit: 2})
		made.Check(err)
		for _, reject := range page.Rejects {
			if strings.Contains(reject.Record, "much") != (len(seen) == 0) || len(reject.Record) > 2060 || page.Total != 8 {
				t.Fatalf("after %d: %+v", len(seen), reject)
			}
			seen[reject.Place+reject.Reason] = true
		}
		next = page.Next
	}
	if len(seen) != 8 {
		t.Errorf("got %q", slices.Collect(maps.Keys(seen)))
	}
	r.Now = func() time.Time { return instant.Add(r.KeepRejects - time.Millisecond) }
	if page, err := r.Rejects(t.Context(), report.PageQuery{Limit: 5}); err != nil || len(page.Rejects) != 1 || page.Next != nil {
		t.Errorf("old rejects are listed: %+v, %v", page, err)
	}
}
