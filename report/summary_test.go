package report_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/report/reporttest"
)

var timedParcels = strings.Replace(reporttest.Parcels, "partitions:", `  - {name: minutes, type: int, duration: {from: sent, to: signed, unit: minute}}
  - {name: hours, type: "decimal(38,20)", duration: {from: sent, to: signed, unit: hour}}
  - {name: days, type: double, duration: {from: sent, to: signed, unit: day}}
partitions:`, 1)

func checkQuantiles(t *testing.T, what string, got *report.Quantiles, seconds []float64) {
	t.Helper()
	slices.Sort(seconds)
	isNear := func(got, q float64) bool {
		rank, fraction := math.Modf(q * float64(len(seconds)-1))
		want := (1-fraction)*seconds[int(rank)] + fraction*seconds[int(rank)+1]
		return math.Abs(got-want) <= want/100
	}
	if got == nil || got.Rows != int64(len(seconds)) || !isNear(got.MedianSeconds, 0.5) || !isNear(got.P95Seconds, 0.95) {
		t.Errorf("%s: got %+v for %d rows with a median of %v", what, got, len(seconds), seconds[len(seconds)/2])
	}
}

func TestQuantilesAgreeWithTheEventsInAnyNumberOfShards(t *testing.T) {
	t.Parallel()
	random, seconds := rand.New(rand.NewPCG(3, 4)), map[string][]float64{}
	var records []string
	for i := range 3000 {
		id, city, sent := fmt.Sprint(i), []string{"a", "a", "a", "b", "b", "c"}[i%6], day(i%7)
		took := time.Duration(360*math.Exp(random.NormFloat64())) * time.Second
		if i == 0 {
			took = -50 * 365 * 24 * time.Hour
		}
		records = append(records, event(id, "sent", sent, fmt.Sprintf(`, "city": %q`, city)), event(id, "signed", sent.Add(took), ""))
		seconds[city], seconds[""] = append(seconds[city], took.Seconds()), append(seconds[""], took.Seconds())
	}
	var first *report.Summary
	for _, shards := range []string{"", "shards: 3\n"} {
		made := reporttest.New(t, timedParcels+shards)
		made.Load(day(8), records...)
		r := made.Reader()
		for _, column := range []string{"hours", "days", "minutes"} {
			s, err := r.Summary(t.Context(), report.SummaryQuery{By: "city", Limit: 2, Stages: true, Duration: column})
			made.Check(err)
			for city, figures := range map[string]report.Figures{"a": s.Groups[0].Figures, "b": s.Groups[1].Figures, "c": *s.Other, "": s.Total} {
				want := slices.Clone(seconds[city])
				checkQuantiles(t, "the stage in "+city, figures.Stages[0].Time, want)
				checkQuantiles(t, "the total time in "+city, figures.TotalTime, want)
				for i := 0; column == "minutes" && i < len(want); i++ {
					want[i] = 60 * math.Trunc(want[i]/60)
				}
				checkQuantiles(t, column+" in "+city, figures.Duration, want)
			}
			if column == "hours" && first == nil {
				first = s
			} else if column == "hours" && !reflect.DeepEqual(s, first) {
				t.Errorf("with shards: %+v\nwithout: %+v", s, first)
			}
		}
		if _, err := r.Summary(t.Context(), report.SummaryQuery{Duration: "amount"}); !errors.As(err, new(report.BadQuery)) {
			t.Errorf("a column that is no duration gives %v", err)
		}
	}
}

func TestLeavingOutSumsChangesNothingElse(t *testing.T) {
	_, records := parcels(300, 5)
	// One deadline needs a value from the events, and the other does not.
	for _, deadline := range []string{"after: 72h", "at: due"} {
		made := reporttest.New(t, strings.NewReplacer("after: 72h", deadline, "  - {name: late,", `  - {name: due, type: timestamp, from: sent, field: at}
  - {name: status, is: status}
  - {name: late,`).Replace(reporttest.Parcels))
		made.Load(day(5), records...)
		for _, by := range []string{"city", "status"} {
			query := report.SummaryQuery{By: by, Limit: 9, Stages: true}
			want, err := made.Reader().Summary(t.Context(), query)
			made.Check(err)
			query.WithoutSums = true
			got, err := made.Reader().Summary(t.Context(), query)
			made.Check(err)
			for i := range want.Groups {
				clear(want.Groups[i].Figures.Sums)
			}
			if !reflect.DeepEqual(got, want) || want.Stops[0].Stuck == 0 {
				t.Errorf("%s, by %s: got %+v\nwant %+v", deadline, by, got, want)
			}
		}
	}
}

func TestEachRowStopsAtOneStage(t *testing.T) {
	definition := strings.Replace(reporttest.Parcels, "columns:", `  - {name: lost, topic: events, when: {step: lost}, time: at, final: true}
  - {name: asked, topic: events, when: {step: asked}, time: at}
close_after: 10d
columns:`, 1)
	var records []string
	for i, c := range []struct {
		day   int
		steps string
	}{
		{19, "sent"}, {19, "sent moving"}, {18, "sent moving"}, // on their way
		{12, "sent moving"}, {0, "sent"}, // overdue; and closed too
		{12, "sent moving signed"}, {12, "sent signed asked"}, {12, "sent lost"}, {0, "sent moving lost"},
	} {
		for step := range strings.FieldsSeq(c.steps) {
			records = append(records, event(fmt.Sprint(i), step, day(c.day), ""))
		}
	}
	made := reporttest.New(t, definition)
	made.Load(day(20), records...)
	s, err := made.Reader().Summary(t.Context(), report.SummaryQuery{Stages: true})
	made.Check(err)
	want := "[{sent 1 0 1 map[lost:1 signed:1]} {moving 2 1 0 map[lost:1 signed:1]} {signed 0 0 0 map[]} {lost 0 0 0 map[]} {asked 0 0 0 map[]}]"
	if got := fmt.Sprint(s.Stops); got != want || s.Groups != nil {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestASummaryIsReusedOnlyInACatchUp(t *testing.T) {
	made := reporttest.New(t, strings.Replace(reporttest.Parcels, "columns:", "  - {name: erase, topic: events, when: {step: erase}, time: at, erases: true}\ncolumns:", 1))
	made.Load(day(1), event("0", "sent", june, ""))
	r, now, isCatchingUp := made.Reader(), time.Now(), true
	r.Now, r.IsCatchingUp = func() time.Time { return now }, func(*checkpoint.Manifest) bool { return isCatchingUp }
	loaded := 1
	checkAfterAFlush := func(want int64) {
		t.Helper()
		made.Load(day(1), event(fmt.Sprint(loaded), "sent", june, ""))
		r.Head, loaded = made.Reader().Head, loaded+1
		s, err := r.Summary(t.Context(), report.SummaryQuery{By: "city", Limit: 1})
		made.Check(err)
		if s.Total.Rows != want || s.Groups[0].Figures.Rows != want {
			t.Errorf("got %+v, want %d rows", s, want)
		}
	}
	checkAfterAFlush(2)
	checkAfterAFlush(2)
	now = now.Add(time.Minute)
	checkAfterAFlush(4)
	made.Load(day(1), event("0", "erase", june, ""), event("1", "erase", june, ""))
	checkAfterAFlush(3)
	isCatchingUp = false
	checkAfterAFlush(4)
}
