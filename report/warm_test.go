package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/sketch"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/report/reporttest"
)

var (
	byCountry       = report.SummaryQuery{By: "country", Limit: 9}
	byCountryNoSums = report.SummaryQuery{By: "country", Limit: 9, WithoutSums: true}
	stages          = report.SummaryQuery{Stages: true}
)

func parcelsWithCountries(t *testing.T, settings string) *reporttest.Table {
	made := reporttest.New(t, reporttest.Parcels)
	made.Check(os.WriteFile(filepath.Join(made.Dir, "cities.csv"), []byte("city,country\n杭州,CN\nOslo,NO\nLima,PE\n"), 0o600))
	made.Define(strings.Replace(reporttest.Parcels, "partitions:", `  - {name: country, type: string, lookup: cities, by: city}
dimensions:
  cities: {path: cities.csv, key: city}
partitions:`, 1) + "pick: earliest\n" + settings)
	return made
}

// checkCached is checkAnswers with no file to be read.
func checkCached(t *testing.T, made *reporttest.Table, r *report.Reader, queries ...report.SummaryQuery) {
	t.Helper()
	files := r.Checkpoint
	r.Checkpoint = nil
	checkAnswers(t, made, r, queries...)
	r.Checkpoint = files
}

// checkAnswers compares a reader's answers with those of a new one, which counts every row.
func checkAnswers(t *testing.T, made *reporttest.Table, r *report.Reader, queries ...report.SummaryQuery) {
	t.Helper()
	for _, q := range queries {
		got, err := r.Summary(t.Context(), q)
		made.Check(err)
		want, err := made.Reader().Summary(t.Context(), q)
		made.Check(err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%+v:\ngot  %+v\nwant %+v", q, got, want)
		}
	}
}

func TestOneScanServesBothOfThePagesSummaries(t *testing.T) {
	made := parcelsWithCountries(t, "")
	_, records := parcels(600, 4)
	made.Load(day(5), records...)
	for _, first := range []report.SummaryQuery{stages, byCountryNoSums} {
		r := made.Reader()
		_, err := r.Summary(t.Context(), first)
		made.Check(err)
		checkCached(t, made, r, stages, byCountryNoSums)
	}
}

func TestWarmingReadsOnlyFilesThatHaveStoppedChanging(t *testing.T) {
	made := parcelsWithCountries(t, "shards: 2\n")
	_, records := parcels(600, 4)
	made.Load(day(5), records...)
	r := made.Reader()
	r.IsCatchingUp = func(*checkpoint.Manifest) bool { return true }
	if r.Warm(t.Context(), nil) != nil {
		t.Error("a table was warmed while it was catching up")
	}
	r = made.Reader()
	seen := r.Warm(t.Context(), nil)
	checkCached(t, made, r, stages, byCountry, byCountryNoSums)

	made.Load(day(5), event("late", "sent", june, `, "city": "Oslo", "amount": 7`))
	r.Head = made.Reader().Head
	files := r.Checkpoint
	r.Checkpoint = nil // the file that has just changed must not be read
	seen = r.Warm(t.Context(), seen)
	r.Checkpoint = files
	r.Warm(t.Context(), seen)
	checkCached(t, made, r, stages, byCountry, byCountryNoSums)
}

func TestAWarmedBaseAndItsDeltasGiveWhatAllRowsDo(t *testing.T) {
	made := parcelsWithCountries(t, "")
	sent := func(id int, at time.Time, city string) string {
		return event(fmt.Sprint(id), "sent", at, fmt.Sprintf(`, "city": %q, "amount": %d`, city, id))
	}
	records := []string{sent(1000, day(1), "Lima"), sent(1001, day(1).Add(-time.Hour), "Oslo")}
	for id := range 1000 {
		records = append(records, sent(id, day(1).Add(time.Duration(id)*time.Minute), []string{"杭州", "Oslo", "Nowhere"}[id%3]))
		if id < sketch.ExactMax+2 {
			records = append(records, event(fmt.Sprint(id), "signed", day(2).Add(time.Duration(id*id)*time.Second), ""))
		}
	}
	made.Load(day(3), records...)
	r := made.Reader()
	r.Warm(t.Context(), nil)
	for _, flush := range []struct {
		clock   time.Time
		records []string
	}{
		{day(3), []string{sent(2000, day(1), "Oslo"), event("900", "moving", day(2), ""), event("3", "moving", day(1).Add(time.Hour), "")}},
		{day(4).Add(5 * time.Hour), nil},                                                    // the clock alone makes rows overdue
		{day(4).Add(5 * time.Hour), []string{sent(1000, june, "Lima")}},                     // a row leaves the day, and its country with it
		{day(4).Add(5 * time.Hour), []string{sent(0, june, "Oslo"), sent(1, june, "Oslo")}}, // few enough are left for exact quantiles
	} {
		made.Load(flush.clock, flush.records...)
		r.Head = made.Reader().Head
		for _, q := range []report.SummaryQuery{byCountryNoSums, stages, byCountry} {
			q.From = dayNumber(1)
			checkAnswers(t, made, r, q)
		}
	}
}
