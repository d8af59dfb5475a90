package engine_test

import (
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/demo"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/table"
)

var steadyFor = flag.Duration("steady-for", time.Hour, "the wall time that BenchmarkSteadyTraffic spreads its year over")

// BenchmarkSteadyTraffic runs a year of orders, with a flush every three simulated hours, and prints what each month leaves behind.
func BenchmarkSteadyTraffic(b *testing.B) {
	const days, ordersADay = 360, 1000
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	dir := b.TempDir()
	path, err := demo.WriteFolder(dir, "\nretention: {drop_after: 240d}\n", false)
	check(err)
	d, _, err := engine.ReadDefinition(path)
	check(err)
	clock := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	t, err := engine.Open(b.Context(), d, engine.Options{Log: slog.Default(), Now: func() time.Time { return clock }})
	check(err)
	w, err := claim(b.Context(), t)
	check(err)
	defer func() { check(w.close()) }()
	plan, err := format.NewPlan(d.Table, nil)
	check(err)
	var decoders []*format.Decoder
	for _, topic := range workload.Topics {
		decoders = append(decoders, plan.NewDecoder(topic))
	}
	stream := workload.New(workload.Options{Seed: 1, Orders: days * ordersADay, Start: clock, End: clock.AddDate(0, 0, days)})
	event, _ := stream.Next()
	started, offset := time.Now(), int64(0)
	fmt.Println("\n| Day | Rows | Open rows | Files | State, KB | Manifests, KB | Live heap, MB |")
	for hour := 3; hour <= days*24; hour += 3 {
		var batch intake.Batch
		for clock = clock.Add(3 * time.Hour); event.At.Before(clock); event, _ = stream.Next() {
			origin := format.Origin{Position: table.KafkaPosition(event.At.UnixMilli(), offset, 0)}
			check(decoders[event.Topic].Message(b.Context(), &batch, &origin, event.Value))
			offset++
		}
		batch.Offsets = []intake.Offset{{Topic: "all", Next: offset, Through: clock.UnixMicro(), HeldAt: clock.UnixMicro()}}
		check(w.apply(&batch))
		check(w.flush())
		if hour%(30*24) == 0 {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			totals := w.Head().Totals()
			fmt.Printf("| %d | %d | %d | %d | %d | %d | %d |\n", hour/24, totals.Rows, totals.Open, totals.Files,
				folderBytes(d.Settings.StateDir)/1000, folderBytes(dir+"/warehouse/_accrue/shard-0/manifests")/1000, memory.HeapAlloc/1_000_000)
		}
		time.Sleep(time.Until(started.Add(*steadyFor / (days * 24) * time.Duration(hour))))
	}
}

func folderBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil && !entry.IsDir() { // Pebble may have removed it since
			total += info.Size()
		}
		return nil
	})
	return total
}
