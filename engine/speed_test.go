package engine

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/internal/demo"
	"github.com/accrue-stream/accrue/internal/workload"
)

// BenchmarkBackfill goes from files to published Parquet. Its CPU profile guides the compiler: see docs/performance.md.
func BenchmarkBackfill(b *testing.B) {
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	dir, end := b.TempDir(), time.Date(2026, 6, 30, 0, 0, 0, 0, time.UTC)
	path, err := demo.WriteFolder(dir, "", false)
	check(err)
	events, err := workload.WriteFiles(b.Context(), dir, workload.New(workload.Options{Orders: 500_000, Start: end.AddDate(0, 0, -30), End: end}), time.Time{})
	check(err)
	request := Backfill{Now: end.AddDate(0, 0, 3).UnixMicro()}
	for _, topic := range workload.Topics {
		request.Files = append(request.Files, consumer.Input{Topic: topic, Path: filepath.Join(dir, topic+".jsonl")})
	}
	for b.Loop() {
		d, _, err := ReadDefinition(path)
		check(err)
		check(errors.Join(os.RemoveAll(d.Settings.StateDir), os.RemoveAll(d.Settings.Sink.Location)))
		t, err := Open(b.Context(), d, Options{Log: slog.Default()})
		check(err)
		_, err = t.Backfill(b.Context(), request, func(Progress) {})
		check(err)
	}
	b.ReportMetric(float64(events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
