package engine_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/broker"
	"github.com/accrue-stream/accrue/internal/demo"
	"github.com/accrue-stream/accrue/internal/workload"
)

var lastOrder = time.Date(2026, 6, 30, 0, 0, 0, 0, time.UTC)

var benchmarkOrders = workload.Options{Orders: 500_000, Start: lastOrder.AddDate(0, 0, -30), End: lastOrder}

// BenchmarkBackfill goes from files to published Parquet. Its CPU profile guides the compiler: see docs/performance.md.
func BenchmarkBackfill(b *testing.B) {
	dir, events := writeOrders(b)
	benchmarkInto(b, dir, filesOf(dir, workload.Topics[:]), events)
}

// BenchmarkReplay takes the same orders from the embedded broker, whose work it includes.
func BenchmarkReplay(b *testing.B) {
	kafka, err := broker.Start(nil)
	succeed(b, err)
	defer kafka.Close()
	feed, err := demo.NewFeed(b.Context(), []string{kafka.Addr()}, 4, workload.New(benchmarkOrders))
	succeed(b, err)
	defer feed.Close()
	events, err := feed.SendUntil(b.Context(), lastOrder.AddDate(0, 1, 0))
	succeed(b, err)
	dir := b.TempDir()
	_, err = demo.WriteFolder(dir, "kafka: {brokers: ['"+kafka.Addr()+"']}\n", false)
	succeed(b, err)
	benchmarkInto(b, dir, backfill.Request{}, events)
}

// BenchmarkMigrate copies the table of BenchmarkBackfill into other partitions and another zone.
func BenchmarkMigrate(b *testing.B) {
	dir, events := writeOrders(b)
	backfillInto(b, dir, filesOf(dir, workload.Topics[:]))
	text, err := os.ReadFile(filepath.Join(dir, "accrue.yaml"))
	succeed(b, err)
	other := strings.NewReplacer("grain: day", "grain: month", "Asia/Shanghai", "UTC").Replace(string(text))
	succeed(b, os.WriteFile(filepath.Join(dir, "new.yaml"), []byte(other+"\nsink: {location: copy}\n"), 0o600))
	for b.Loop() {
		into, _, err := engine.ReadDefinition(filepath.Join(dir, "new.yaml"))
		succeed(b, err)
		succeed(b, os.RemoveAll(into.Settings.Sink.Location))
		_, err = backfill.Migrate(b.Context(), openIn(b, dir), backfill.MigrationRequest{Into: into}, func(backfill.Progress) {})
		succeed(b, err)
	}
	reportEvents(b, events)
}

func writeOrders(b *testing.B) (dir string, events int64) {
	dir = b.TempDir()
	_, folderErr := demo.WriteFolder(dir, "", false)
	events, err := workload.WriteFiles(b.Context(), dir, workload.New(benchmarkOrders), time.Time{})
	succeed(b, errors.Join(folderErr, err))
	return dir, events
}

func BenchmarkMarketplace(b *testing.B) {
	dir := b.TempDir()
	events, err := demo.WriteMarketplace(b.Context(), dir, benchmarkOrders, lastOrder.AddDate(0, 1, 0))
	if err != nil {
		b.Fatal(err)
	}
	benchmarkInto(b, dir, filesOf(dir, workload.MarketplaceTopics), events)
}

func benchmarkInto(b *testing.B, dir string, request backfill.Request, events int64) {
	for b.Loop() {
		succeed(b, errors.Join(os.RemoveAll(filepath.Join(dir, "state")), os.RemoveAll(filepath.Join(dir, "warehouse"))))
		backfillInto(b, dir, request)
	}
	reportEvents(b, events)
}

func filesOf(dir string, topics []string) backfill.Request {
	request := backfill.Request{Now: lastOrder.AddDate(0, 0, 3).UnixMicro()}
	for _, topic := range topics {
		request.Files = append(request.Files, consumer.Input{Topic: topic, Path: filepath.Join(dir, topic+".jsonl")})
	}
	return request
}

func backfillInto(b *testing.B, dir string, request backfill.Request) {
	_, err := backfill.Run(b.Context(), openIn(b, dir), request, func(backfill.Progress) {})
	succeed(b, err)
}

func openIn(b *testing.B, dir string) *engine.Table {
	d, _, err := engine.ReadDefinition(filepath.Join(dir, "accrue.yaml"))
	succeed(b, err)
	t, err := engine.Open(b.Context(), d, engine.Options{Log: slog.Default()})
	succeed(b, err)
	return t
}

func reportEvents(b *testing.B, events int64) {
	b.ReportMetric(float64(events)*float64(b.N)/b.Elapsed().Seconds(), "events/s")
}

func succeed(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
