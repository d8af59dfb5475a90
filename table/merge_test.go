package table_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/table"
)

const shop = `
table: t
timezone: UTC
milestones:
  - {name: create, topic: in, time: a}
  - {name: pay, topic: in, time: b}
  - {name: sign, topic: in, time: c, final: true}
dimensions: {items: {path: items.csv, key: item}}
partitions:
  - {name: dt, column: created, grain: day}
columns:
  - {name: id, key: true}
  - {name: kind, lookup: items, by: item}
  - {name: item, from: create}
  - {name: amount, type: "decimal(9,0)", from: create}
  - {name: sold, type: date, from: create}
  - {name: created, type: date, milestone: create}
  - {name: paid, type: date, milestone: pay}
  - {name: signed, type: date, milestone: sign}
  - {name: late, overdue: {from: create, to: sign, after: 72h}}
`

// edited replaces text in shop, in pairs of old and new.
func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(shop) }

const (
	yearly = "retention: {drop_after: 365d}\n"
	ages   = -9000
)

func TestOldEvents(t *testing.T) {
	bySign := edited("column: created, grain: day", "column: signed, grain: day, default: open")
	for name, c := range map[string]struct {
		text   string
		events func(*life) [][]byte
		want   string
	}{
		"an earlier create is ignored": {shop, func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1), "amount=1"), l.event("create", day(ages), "amount=0", "item=x")}
		}, "live dt=2026-06-14 amount=1 item=null"},
		"a later change is ignored": {shop + "pick: last_written\n", func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1), "amount=1"), l.event("create", day(ages), "amount=0")}
		}, "live dt=2026-06-14 amount=1"},
		"a loser fills in no value": {shop + "pick: latest\n", func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1)), l.event("create", day(ages), "item=x")}
		}, "live item=null"},
		"an old date is ignored with its event": {edited("column: created", "column: sold"), func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1), "sold=2026-06-01", "amount=1"), l.event("create", day(-2), "sold=2000-01-01", "amount=0")}
		}, "live dt=2026-06-01 amount=1"},
		"a pending row keeps its events": {shop, func(l *life) [][]byte {
			return [][]byte{l.event("pay", day(0)), l.event("create", day(ages)), l.event("create", day(-1))}
		}, "live dt=2026-06-14 paid=2026-06-15"},
		"a row in the default partition stays": {bySign, func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1), "amount=1"), l.event("create", day(ages), "amount=0")}
		}, "live dt=open amount=1"},
		"a milestone's only event stands, and places nothing": {bySign, func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-9)), l.event("sign", day(-400))}
		}, "live dt=open signed=2025-05-11 late=0"},
		"the next column places the row": {edited("column: created", "column: [signed, created]"), func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1)), l.event("sign", day(ages))}
		}, "live dt=2026-06-14"},
		"an event that drops nothing counts": {shop, func(l *life) [][]byte {
			return [][]byte{l.event("create", day(-1)), l.event("pay", day(0)), l.event("pay", day(-400))}
		}, "live paid=2025-05-11"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLife(t, c.text+yearly)
			events := c.events(l)
			for _, event := range events {
				l.flush(event)
			}
			l.shows(c.want)
			l.state = nil
			slices.Reverse(events)
			l.flush(events...).shows(c.want)
		})
	}
}

func TestARowGoesWithItsPartitionAndLaterEventsStartAnother(t *testing.T) {
	l := newLife(t, shop+yearly)
	l.flush(l.event("create", day(-365)), l.event("create", day(-5)), l.event("sign", day(-1))).shows("live dt=2025-06-15")
	state := l.state
	l.at(day(1)).flush().shows("expired")
	l.state, l.moment.Since = state, day(0)
	l.flush(l.event("pay", day(1))).shows("pending paid=2026-06-16 signed=null")
}

func TestAnEventMovesARowOutOfAPartitionThatIsGoing(t *testing.T) {
	l := newLife(t, shop+yearly+"pick: latest\n")
	l.flush(l.event("create", day(-365), "item=x"))
	l.at(day(1)).flush(l.event("create", day(0))).shows("live dt=2026-06-15 item=x")
}

func TestAFinishedRowGetsWhatItsDimensionBringsLater(t *testing.T) {
	l := newLife(t, shop)
	l.flush(l.event("create", day(0), "item=x"), l.event("sign", day(0))).shows("kind=null")
	resolves := func(d items) bool { return l.definition.Table.Resolves(d, l.row.Missing) }
	if resolves(items{"y": "toys"}) || !resolves(items{"x": "toys"}) {
		t.Errorf("Missing is %q, which should stand for x alone", l.row.Missing)
	}
	l.with(items{"x": "toys"}).flush().shows("kind=toys")
	if len(l.row.Missing) > 0 || !l.row.IsVisibleChange {
		t.Errorf("Missing is %q and Shows %v", l.row.Missing, l.row.IsVisibleChange)
	}
	l.with(items{"x": "tools", "y": "food"}).flush(l.event("pay", day(0))).shows("kind=toys")
	l.flush(l.event("create", day(-1), "item=y")).shows("kind=food")
}

func TestALookUpThatIsNotFrozenFollows(t *testing.T) {
	l := newLife(t, shop)
	l.with(items{"x": "toys"}).flush(l.event("create", day(0), "item=x"))
	l.with(items{"x": "tools"}).flush().shows("kind=toys")
	l.redefine(edited("by: item", "by: item, freeze: false")).flush().shows("kind=tools")
	l.with(items{"x": "food"}).flush().shows("kind=food")
	l.with(items{}).flush().shows("kind=null")
}

func TestASuppliedLookUpStands(t *testing.T) {
	const note = "  - {name: note, from: create}\n"
	supplying := edited("time: a}", "time: a, fields: {kind: kind}}", "by: item", "by: item, freeze: false")
	l := newLife(t, shop)
	l.with(items{"x": "toys"}).flush(l.event("create", day(0), "item=x", "amount=5"))
	l.redefine(supplying).flush(l.event("create", day(0))).shows("kind=toys item=x amount=5")
	l.flush(l.event("create", day(1), "kind=games")).shows("kind=games dt=2026-06-15")
	l.with(items{"x": "tools"}).flush().shows("kind=games")
	l.redefine(supplying + note).flush(l.event("create", day(0), "note=n")).shows("kind=games item=x amount=5 note=n")
	l.redefine(shop + note).flush().shows("kind=games item=x amount=5 note=n")
}

var withCancel = edited("dimensions:", "  - {name: cancel, topic: in, time: d}\ndimensions:", "to: sign", "to: [sign, cancel]")

const cancelBit = 1 << 3

func TestANewMilestoneMakesNoRowLateUntilItIsRead(t *testing.T) {
	l := newLife(t, shop)
	l.flush(l.event("create", day(-1)))
	l.redefine(withCancel).flush().shows("late=0")
	l.at(day(5)).flush().shows("late=null")
	if l.row.OverdueSince != 0 {
		t.Error("the row counts as overdue")
	}
	marked := l.state

	l.moment.Known, l.moment.KnownSince = cancelBit, day(-1)+1
	l.flush().shows("late=null")
	l.moment.Known, l.moment.KnownSince = cancelBit, day(-1)
	l.flush().shows("late=1")
	l.flush(l.event("pay", day(0))).shows("late=1")

	l.state = marked
	l.flush(l.event("cancel", day(0))).shows("late=0")

	var err error
	l.row, err = l.definition.Table.NewMerger(l.moment).Replace(key, marked, l.event("create", day(-1)))
	check(t, err)
	l.shows("late=1")
}

func TestMarksAreOnlyForStoredRowsThatAreNotKnown(t *testing.T) {
	l := newLife(t, shop)
	l.redefine(withCancel).flush(l.event("create", day(-9))).shows("late=1")

	l = newLife(t, shop)
	l.flush(l.event("create", day(-9)))
	l.redefine(withCancel).moment.Known = cancelBit
	l.flush().shows("late=1")
	if l.row.Changed {
		t.Error("the row has changed")
	}
}

func TestAStickyDeadlineWaitsForANewMilestone(t *testing.T) {
	l := newLife(t, shop)
	l.flush(l.event("create", day(-9)), l.event("sign", day(-1)))
	l.redefine(strings.Replace(withCancel, "72h", "72h, sticky: true", 1)).flush().shows("late=null")
	l.moment.Known = cancelBit
	l.flush().shows("late=1")
}

func TestADeadlineWaitsForANewColumnThatMayMoveIt(t *testing.T) {
	const promised = "  - {name: promised, type: timestamp, from: create}\n"
	l := newLife(t, shop+promised)
	l.flush(l.event("create", day(-9), "promised=2026-06-10"), l.event("pay", day(-8)))
	l.redefine(shop + promised + `  - {name: extended, type: timestamp, from: pay}
  - {name: due, first_of: [extended, promised]}
  - {name: missed, overdue: {from: create, to: sign, at: due}}
  - {name: unpromised, overdue: {from: create, to: sign, at: promised}}
`).flush().shows("missed=null unpromised=1 late=1")
	l.flush(l.event("pay", day(-8), "extended=2026-06-12")).shows("missed=1")
}

func TestOutrankedCountsEventsThatLoseAndDiffer(t *testing.T) {
	l := newLife(t, shop+yearly)
	create, pay := l.event("create", day(-5), "amount=1"), l.event("pay", day(-4))
	l.flush(create, pay, l.event("pay", day(-3)))
	if l.row.Outranked != 0 {
		t.Errorf("a new row has %d", l.row.Outranked)
	}
	l.position = 0
	sameRecordReadOtherwise := l.event("create", day(-5), "amount=0")
	stored := l.state
	for name, c := range map[string]struct {
		events [][]byte
		want   int
	}{
		"duplicates":                 {[][]byte{create, pay, l.event("create", day(-5), "amount=1")}, 0},
		"winners":                    {[][]byte{l.event("create", day(-6), "amount=2"), l.event("pay", day(-5))}, 0},
		"losers to each other alone": {[][]byte{l.event("sign", day(-1)), l.event("sign", day(0)), l.event("pay", day(-6)), l.event("pay", day(-5))}, 0},
		"later times":                {[][]byte{l.event("create", day(-4), "amount=1"), l.event("pay", day(-3))}, 2},
		"a loser beside a winner":    {[][]byte{l.event("pay", day(-5)), l.event("pay", day(-3))}, 1},
		"another value":              {[][]byte{sameRecordReadOtherwise}, 1},
		"an old event":               {[][]byte{l.event("create", day(ages))}, 1},
	} {
		l.state = stored
		if got := l.flush(c.events...).row.Outranked; got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestReplaceTellsOfALostMilestone(t *testing.T) {
	l := newLife(t, shop)
	create, pay := l.event("create", day(0)), l.event("pay", day(0))
	merger := l.flush(create, pay).definition.Table.NewMerger(l.moment)
	for want, events := range map[bool][]byte{true: create, false: slices.Concat(create, pay)} {
		row, err := merger.Replace(key, l.state, events)
		check(t, err)
		if row.Shortened != want {
			t.Errorf("Shortened is %v, want %v", row.Shortened, want)
		}
	}
}

func TestATallyTakesInNewMilestonesAndAmounts(t *testing.T) {
	l := newLife(t, shop)
	l.flush(l.event("create", day(0), "amount=5"))
	var tally, want table.Tally
	tally.Count(l.definition.Table, l.row)
	tally.Remove(l.definition.Table, l.row)
	l.redefine(strings.Replace(withCancel, "name: amount,", "name: amount, hidden: true,", 1) + "  - {name: fee, type: \"decimal(9,0)\", from: cancel}\n")
	l.flush(l.event("cancel", day(0), "fee=-2"))
	tally.Count(l.definition.Table, l.row)
	want.Count(l.definition.Table, l.row)
	if !slices.Equal(tally.Stages, want.Stages) || !slices.Equal(tally.Sums, want.Sums) || tally.Sums[0].Text(l.definition.Table) != "-2" {
		t.Errorf("got %v, want %v", tally, want)
	}
}
