package report_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/checkpoint"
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
	made.Check(os.WriteFile(filepath.Join(made.Dir, "cities.csv"), []byte("city,country\n杭州,CN\nOslo,NO\n"), 0o600))
	made.Define(strings.Replace(reporttest.Parcels, "partitions:", `  - {name: country, type: string, lookup: cities, by: city}
dimensions:
  cities: {path: cities.csv, key: city}
partitions:`, 1) + settings)
	_, records := parcels(600, 4)
	made.Load(day(5), records...)
	return made
}

// checkCached holds a reader that cannot read any file to the answers of a new one.
func checkCached(t *testing.T, made *reporttest.Table, r *report.Reader, queries ...report.SummaryQuery) {
	t.Helper()
	files := r.Checkpoint
	r.Checkpoint = nil
	for _, q := range queries {
		got, err := r.Summary(t.Context(), q)
		made.Check(err)
		want, err := made.Reader().Summary(t.Context(), q)
		made.Check(err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%+v:\ngot  %+v\nwant %+v", q, got, want)
		}
	}
	r.Checkpoint = files
}

func TestOneScanServesBothOfThePagesSummaries(t *testing.T) {
	made := parcelsWithCountries(t, "")
	for _, first := range []report.SummaryQuery{stages, byCountryNoSums} {
		r := made.Reader()
		_, err := r.Summary(t.Context(), first)
		made.Check(err)
		checkCached(t, made, r, stages, byCountryNoSums)
	}
}

func TestWarmingReadsOnlyFilesThatHaveStoppedChanging(t *testing.T) {
	made := parcelsWithCountries(t, "shards: 2\n")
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
