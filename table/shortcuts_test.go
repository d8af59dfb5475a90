package table_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// A Merger remembers the last row's period, look-ups and encodings.
func TestAUsedMergerAgreesWithANewOne(t *testing.T) {
	forAll(t, func(r *trial) {
		now := moment(day(0), day(0))
		used := r.table.NewMerger(now)
		for i := range r.events {
			events := r.shuffled(r.events)[i:]
			got, err := used.Merge(key, nil, slices.Concat(events...))
			r.holds("merging", err, nil)
			want := r.merge(now, nil, events...)
			r.holds("that earlier rows play no part", []any{describe(r.table, got), got.FirstDay, got.LastDay, got.State}, []any{describe(r.table, want), want.FirstDay, want.LastDay, want.State})
			place, err := used.Locate(key, slices.Concat(events...))
			r.holds("locating", err, nil)
			r.holds("that earlier rows do not place it", place, want.Place)
		}
	})
}

// An entry that is its milestone's only one is copied, and one that meets its twin is encoded again.
func TestACopiedEntryIsTheEncodedOne(t *testing.T) {
	forAll(t, func(r *trial) {
		for _, entry := range append(r.events, r.fold(r.events...)) {
			r.holds("that copying is encoding", r.fold(entry), r.fold(entry, entry))
		}
	})
}

// echo is dimensions whose records name the dimension and the key, and whose fields add the column.
type echo struct {
	items
	table *table.Table
}

func (e echo) Find(column int, key []byte, _ int64) []byte {
	if string(key) == "unknown" {
		return nil
	}
	return fmt.Appendf(nil, "%v/%s", e.table.Columns[column].Dimension, key)
}

func (e echo) Read(found *value.Value, column int, record []byte) {
	found.SetText(fmt.Appendf(nil, "%s/%s", record, e.table.Columns[column].Name))
}

func TestLookUpsShareOnlyTheRecordOfOneDimensionAndKey(t *testing.T) {
	l := newLife(t, `
table: t
timezone: UTC
milestones: [{name: m, topic: in, time: at, pick: latest}]
dimensions: {shops: {path: shops.csv, key: id}, owners: {path: owners.csv, key: id}}
columns:
  - {name: id, key: true}
  - {name: seller, from: m}
  - {name: buyer, from: m}
  - {name: a, lookup: shops, by: seller}
  - {name: b, lookup: shops, by: seller}
  - {name: c, lookup: shops, by: buyer}
  - {name: d, lookup: owners, by: buyer}`)
	l.moment.Dimensions = echo{table: l.definition.Table}
	l.flush(l.event("m", day(0), "seller=s", "buyer=t")).shows("a=0/s/a b=0/s/b c=0/t/c d=1/t/d")
	l.flush(l.event("m", day(0)+1, "seller=unknown", "buyer=u")).shows("a=null b=null c=0/u/c d=1/u/d")
}

func TestOpenTimeOverMoreThanACenturyIsNull(t *testing.T) {
	l := newLife(t, `
table: t
timezone: UTC
calendars: {always: {days: [mon, tue, wed, thu, fri, sat, sun]}}
milestones: [{name: sent, topic: in, time: a, pick: latest}, {name: due, topic: in, time: b, pick: latest, future: true}]
columns:
  - {name: id, key: true}
  - {name: open_hours, type: bigint, duration: {from: sent, to: due, unit: hour, calendar: always}}`)
	l.flush(l.event("sent", day(0)), l.event("due", day(table.DeadlineDaysMax))).shows(fmt.Sprint("open_hours=", 24*table.DeadlineDaysMax))
	l.flush(l.event("due", day(table.DeadlineDaysMax+1))).shows("open_hours=null")
}
