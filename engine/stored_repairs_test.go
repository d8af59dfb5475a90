package engine_test

import (
	"maps"
	"testing"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
	"github.com/accrue-stream/accrue/table"
)

// repairedSuffix ends the name of a fixture that holds an erasure, a pinned value and a void event.
const repairedSuffix = "-repaired"

func (s *stored) key(text string) backfill.GivenKey {
	key, err := s.table.Table.ParseKey(text)
	s.must(err)
	return backfill.GivenKey{Key: key}
}

func (s *stored) correct(key string, list ...table.Correction) {
	repair := backfill.Repair{Correct: []backfill.Corrections{{GivenKey: s.key(key), List: list}}}
	s.must(s.backfill(s.Context(), backfill.Request{Repair: &repair}))
}

// newRepaired is newStored with row 4 erased, and with row 2's amount pinned and its signing void.
func newRepaired(t *testing.T, dir string) *stored {
	s := newStored(t, dir)
	s.must(s.start())
	s.must(s.backfill(s.Context(), backfill.Request{Repair: &backfill.Repair{Erase: []backfill.GivenKey{s.key("4")}}}))
	amount, err := s.table.Table.ParseTarget("amount")
	s.must(err)
	pin, err := s.table.Table.ParsePin(amount, []byte("7.50"))
	s.must(err)
	void, err := s.table.Table.ParseVoid("sign")
	s.must(err)
	s.correct("2", pin, void)
	s.must(s.close())
	return s
}

// goOnRepaired checks that the stored repairs still win over events, and can still be undone.
func (s *stored) goOnRepaired() {
	s.Helper()
	s.consume(11,
		`{"id":4,"created":"2026-06-09 01:00:00"}`,
		`{"id":2,"created":"2026-06-09 08:00:00","signed":"2026-06-09 09:00:00.5","rev":9,"amount":1}`)
	s.must(s.flush())
	s.wantAmountsAndSignings(map[string]string{"-3": `\N,\N`, "2": `7.50,\N`})
	s.correct("2", table.Correction{Kind: table.Undo})
	s.wantAmountsAndSignings(map[string]string{"-3": `\N,\N`, "2": "1.00,2026-06-09 09:00:00.5"})
	s.must(s.close())
}

func (s *stored) wantAmountsAndSignings(want map[string]string) {
	s.Helper()
	_, rows, err := parquettest.ReadTable(s.path("warehouse"))
	s.must(err)
	got := map[string]string{}
	for _, row := range rows {
		got[row["id"]] = row["amount"] + "," + row["signed"]
	}
	if !maps.Equal(got, want) {
		s.Errorf("got %v, want %v", got, want)
	}
}
