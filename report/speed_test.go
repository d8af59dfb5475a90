package report_test

import (
	"errors"
	"log/slog"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/demo"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/report/reporttest"
)

// BenchmarkFirstSummary reads a fifth of the table of bench/api, in files of the same size, with nothing cached or warmed.
func BenchmarkFirstSummary(b *testing.B) {
	const orders = 400_000
	made := &reporttest.Table{TB: b, Dir: b.TempDir(), Options: engine.Options{Log: slog.New(slog.DiscardHandler)}}
	_, folderErr := demo.WriteFolder(made.Dir, "", false)
	_, err := workload.WriteFiles(b.Context(), made.Dir, workload.New(workload.Options{Orders: orders, Start: june, End: day(6)}), time.Time{})
	made.Check(errors.Join(folderErr, err))
	made.Definition, _, err = engine.ReadDefinition(filepath.Join(made.Dir, "accrue.yaml"))
	made.Check(err)
	request := backfill.Request{Now: day(20).UnixMicro()}
	for _, topic := range workload.Topics {
		request.Files = append(request.Files, consumer.Input{Topic: topic, Path: filepath.Join(made.Dir, topic+".jsonl")})
	}
	_, err = backfill.Run(b.Context(), made.Open(), request, func(backfill.Progress) {})
	made.Check(err)
	for name, query := range map[string]report.SummaryQuery{
		"grouped":          {By: "province_name", Limit: 100},
		"grouped-no-sums":  {By: "province_name", Limit: 100, WithoutSums: true},
		"stages":           {Stages: true},
		"grouped-stages":   {By: "province_name", Limit: 100, WithoutSums: true, Stages: true},
		"grouped-duration": {By: "province_name", Limit: 100, WithoutSums: true, Duration: "total_lead_time_h"},
	} {
		b.Run(name, func(b *testing.B) {
			config := made.Reader().Config
			started := cpuTime(b)
			for b.Loop() {
				if _, err := report.New(config).Summary(b.Context(), query); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(cpuTime(b)-started)/float64(b.N)/orders, "cpu-ns/row")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
