package table_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const parcels = `
table: t
timezone: UTC
pick: last_written
milestones:
  - {name: create, topic: in, time: a}
  - {name: ship, topic: in, time: b, each: box}
  - {name: sign, topic: in, time: c, each: box, all_of: ship, final: true}
  - {name: cancel, topic: in, time: d, final: true}
columns:
  - {name: id, key: true}
  - {name: shipped, milestone: ship, type: date}
  - {name: signed, milestone: sign, type: date}
  - {name: boxes, count: ship}
  - {name: done, count: sign}
  - {name: units, sum: ship}
  - {name: worth, type: "decimal(38,0)", sum: ship}
  - {name: kilos, type: double, sum: ship}
  - {name: lightest, type: double, min: ship}
  - {name: dearest, type: "decimal(30,0)", max: ship}
  - {name: carrier, from: ship}
  - {name: signer, from: sign}
  - {name: unsigned, overdue: {from: create, to: sign, after: 1h}}
  - {name: unpacked, overdue: {from: cancel, to: ship, after: 1h}}
  - {name: finished, is: finished}
`

func TestAllOfFollowsTheOtherMilestonesParts(t *testing.T) {
	l := newLife(t, parcels)
	l.flush(l.event("sign/a", day(-3), "signer=Kim"), l.event("sign/stray", day(0))).shows("pending signed=null done=2 signer=null boxes=0 units=null")
	l.flush(l.event("ship/a", day(-5))).shows("live signed=2026-06-12 signer=Kim finished=1")
	l.flush(l.event("ship/b", day(-4))).shows("signed=null finished=0 shipped=2026-06-10")
	if !l.row.WasFinished {
		t.Error("the row was finished before its second part")
	}
	l.flush(l.event("sign/b", day(-1))).shows("signed=2026-06-14 finished=1")
	l.flush(l.event("ship/b", value.NoTime)).shows("signed=2026-06-12 boxes=1")
}

func TestOnlyTheWholeSumCanOverflow(t *testing.T) {
	l, nines := newLife(t, parcels), strings.Repeat("9", 38)
	large := []string{"units=9223372036854775807", "worth=" + nines, "kilos=1e308"}
	l.flush(l.event("ship/a", day(0), large...), l.event("ship/b", day(0), large...), l.event("ship/c", day(0), large...), l.event("ship/d", day(0), large...))
	l.shows("units=null worth=null kilos=null")
	for _, box := range []string{"ship/e", "ship/f", "ship/g"} {
		l.flush(l.event(box, day(0), "units=-9223372036854775807", "worth=-"+nines))
	}
	l.shows("units=9223372036854775807 worth=" + nines)
}

func TestValuesOverParts(t *testing.T) {
	l := newLife(t, parcels)
	l.flush(
		l.event("ship/c", day(-3), "lightest=-1.5", "dearest=9223372036854775808", "kilos=0.25"),
		l.event("ship/b", day(-2), "lightest=-2.5", "dearest=1", "carrier=ups", "kilos=2"),
		l.event("ship/B", day(-2), "lightest=3", "dearest=-4", "carrier=dhl"),
		l.event("ship/a", day(-1), "carrier=gls"),
	).shows("lightest=-2.5 dearest=9223372036854775808 carrier=dhl kilos=2.25 units=null boxes=4")
}

func TestMilestonesMayUndoEachOther(t *testing.T) {
	l := newLife(t, `
table: t
timezone: UTC
pick: latest
milestones:
  - {name: pause, topic: in, time: a, undoes: resume}
  - {name: resume, topic: in, time: b, undoes: pause}
  - {name: reset, topic: in, time: c, undoes: resume}
columns: [{name: id, key: true}, {name: paused, milestone: pause, type: date}, {name: status, is: status}]`)
	l.flush(l.event("pause", day(-5)), l.event("resume", day(-4))).shows("status=resume paused=null")
	l.flush(l.event("pause", day(-4))).shows("status=resume paused=2026-06-11")
	l.flush(l.event("pause", day(-3))).shows("status=pause")
	// An undone milestone still undoes.
	l.flush(l.event("resume", day(-2)), l.event("reset", day(-1))).shows("status=reset paused=null")
}

func TestAReplacementThatLosesAPartIsShortened(t *testing.T) {
	l := newLife(t, parcels)
	a, b, signed := l.event("ship/a", day(-2)), l.event("ship/b", day(-2)), slices.Concat(l.event("sign/a", day(-1)), l.event("sign/b", day(-1)))
	l.flush(a, b, signed)
	for _, c := range []struct {
		events    []byte
		shortened bool
	}{
		{slices.Concat(a, signed), true},
		{slices.Concat(a, l.event("ship/c", day(-2)), signed), true},
		{slices.Concat(b, a, signed), false},
		{slices.Concat(a, b, l.event("ship/c", day(-2)), signed), false},
	} {
		row, err := l.definition.Table.NewMerger(l.moment).Replace(key, l.state, c.events)
		check(t, err)
		if row.Shortened != c.shortened {
			t.Errorf("Shortened is %v for %s", row.Shortened, describe(l.definition.Table, row))
		}
	}
}

func TestAPartIsOutrankedOnlyByItself(t *testing.T) {
	l := newLife(t, parcels)
	stale, other, staleTime := l.event("ship/a", day(-2), "units=1"), l.event("ship/b", day(-1), "units=7"), l.event("ship/a", day(-3))
	standing := l.event("ship/a", day(-2), "units=2")
	l.flush(standing).flush(stale, other, staleTime, standing).shows("units=9")
	if l.row.Outranked != 2 {
		t.Errorf("%d events are outranked, want 2", l.row.Outranked)
	}
}

func TestAnOldPartCountsUnlessItWouldDropTheRow(t *testing.T) {
	const retention = "retention: {drop_after: 10d}\npartitions: [{name: dt, grain: day, default: open, column: %s}]"
	l := newLife(t, parcels+fmt.Sprintf(retention, "signed"))
	l.flush(l.event("ship/a", day(-40)), l.event("ship/b", day(-2)), l.event("sign/a", day(-30)), l.event("sign/b", day(-1)))
	l.shows("live dt=2026-06-14 boxes=2 done=2")

	l = newLife(t, parcels+fmt.Sprintf(retention, "shipped"))
	l.flush(l.event("ship/b", day(-2))).flush(l.event("ship/a", day(-40)), l.event("sign/a", day(-30)), l.event("sign/b", day(-1)))
	l.shows("live dt=2026-06-13 boxes=1 done=2")
}

func TestADeadlineIsUnknownWhileUnreadEventsMayCallItOff(t *testing.T) {
	l := newLife(t, parcels)
	l.flush(l.event("cancel", day(-2))).shows("unpacked=1")
	l.redefine(strings.Replace(parcels, "columns:", "  - {name: reopen, topic: in, time: e, undoes: cancel}\ncolumns:", 1))
	l.flush().shows("unpacked=null")
	l.moment.Known = 1 << 4
	l.flush().shows("unpacked=1")
}

func TestPartsSurviveANewColumnAndANewAllOf(t *testing.T) {
	plain := strings.NewReplacer(", all_of: ship", "", "pick: last_written", "", "  - {name: signer, from: sign}\n", "").Replace(parcels)
	l := newLife(t, plain)
	l.flush(l.event("ship/a", day(-3)), l.event("ship/b", day(-3)), l.event("sign/a", day(-2))).shows("signed=2026-06-13")
	l.redefine(strings.Replace(plain, "final: true", "final: true, all_of: ship", 1) + "  - {name: tips, sum: sign}\n")
	l.flush().shows("signed=null done=1 tips=null")
	l.flush(l.event("sign/a", day(-2), "tips=3"), l.event("sign/b", day(-1), "tips=4")).shows("signed=2026-06-14 done=2 tips=7")
}

func TestATallySumsNegativeIntegers(t *testing.T) {
	l := newLife(t, parcels)
	var tally table.Tally
	tally.Count(l.definition.Table, l.flush(l.event("ship/a", day(0), "units=-5")).row)
	tally.Count(l.definition.Table, l.flush(l.event("ship/b", day(0), "units=7")).row)
	if got := tally.Sums[0].Text(l.definition.Table); got != "-3" || len(tally.Sums) != 2 {
		t.Errorf("the first of %d sums is %s", len(tally.Sums), got)
	}
}

func FuzzPartEncoding(f *testing.F) {
	l := newLife(f, parcels+"retention: {drop_after: 10d}\npartitions: [{name: dt, grain: day, column: shipped}]")
	l.flush(l.event("ship/a", day(-40), "units=1"), l.event("ship/b", day(-2), "carrier=ups"), l.event("sign/b", day(-1)))
	f.Add(l.state, l.event("ship/b", day(-3), "kilos=2"))
	f.Fuzz(func(t *testing.T, state, events []byte) {
		row, err := l.definition.Table.NewMerger(l.moment).Merge(key, state, events)
		if err == nil {
			check(t, l.definition.Table.NewRow().Fold(row.State))
		}
	})
}

// BenchmarkParts merges one row's shuffled parts, half of them stored. Each part is shipped and signed for.
func BenchmarkParts(b *testing.B) {
	for name, settings := range map[string]string{"plain": "", "old events": "retention: {drop_after: 10d}\npartitions: [{name: dt, grain: day, column: signed}]"} {
		for _, parts := range []int{1000, 10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", parts), func(b *testing.B) {
				l := newLife(b, parcels+settings)
				var halves [2][]byte
				for i, id := range rand.New(rand.NewPCG(1, 2)).Perm(parts) {
					shipped, signed := l.event(fmt.Sprint("ship/", id), day(-id%20), "units=1"), l.event(fmt.Sprint("sign/", id), day(0))
					halves[i%2] = append(append(halves[i%2], shipped...), signed...)
				}
				merger := l.flush(halves[0]).definition.Table.NewMerger(l.moment)
				for b.Loop() {
					_, err := merger.Merge(key, l.state, halves[1])
					check(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*parts), "ns/part")
			})
		}
	}
}
