package engine_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
	"github.com/accrue-stream/accrue/table"
)

// A key with many events has them condensed to the best before any row is read, and the best may be void.
func TestAVoidEventHidesNoOtherOfABusyKey(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	run := func(request backfill.Request) {
		d, _, err := engine.ReadDefinition(filepath.Join(dir, "accrue.yaml"))
		must(err)
		opened, err := engine.Open(t.Context(), d, engine.Options{Log: slog.New(slog.DiscardHandler)})
		must(err)
		_, err = backfill.Run(t.Context(), opened, request, func(backfill.Progress) {})
		must(errors.Join(err, os.RemoveAll(d.Settings.StateDir)))
	}
	const definition = `{table: t, timezone: UTC, milestones: [{name: m, topic: e, time: at}], columns: [{name: id, type: string, key: true}, {name: at, milestone: m}]}`
	must(os.WriteFile(filepath.Join(dir, "accrue.yaml"), []byte(definition), 0o600))
	must(os.WriteFile(filepath.Join(dir, "e.csv"), []byte("id,at\n"+strings.Repeat("k,2026-06-01\nk,2026-06-02\n", 200)), 0o600))
	replay := backfill.Request{Files: []consumer.Input{{Topic: "e", Path: filepath.Join(dir, "e.csv")}}}
	void := backfill.Corrections{GivenKey: backfill.GivenKey{Key: []byte("k")}, List: []table.Correction{{Kind: table.Void, Target: table.Target{Column: -1}}}}
	run(replay)
	run(backfill.Request{Repair: &backfill.Repair{Correct: []backfill.Corrections{void}}})
	run(replay)
	_, rows, err := parquettest.ReadTable(filepath.Join(dir, "warehouse"))
	must(err)
	if len(rows) != 1 || rows[0]["at"] != "2026-06-02 00:00:00" {
		t.Errorf("got %v", rows)
	}
}
