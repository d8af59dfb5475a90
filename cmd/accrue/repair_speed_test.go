package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/internal/broker"
	"github.com/accrue-stream/accrue/internal/workload"
)

var repairedOrders = flag.Int("orders", 2_000_000, "the size of BenchmarkRepair's table")

// BenchmarkRepair times whole commands for one random row, beside a running table that gets 1,000 new orders before each.
func BenchmarkRepair(b *testing.B) {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	dir, partitions := b.TempDir(), map[string]int32{}
	run := func(args ...string) {
		if said, err := command(dir, args...).CombinedOutput(); err != nil {
			b.Fatalf("accrue %q: %v\n%s", args, err, said)
		}
	}
	run("generate", "--orders", fmt.Sprint(*repairedOrders), "--out", ".")
	load := []string{"backfill"}
	for _, topic := range workload.Topics {
		partitions[topic], load = 1, append(load, topic+".jsonl")
	}
	embedded, err := broker.Start(partitions)
	must(err)
	defer embedded.Close()
	producer, err := kafka.NewProducer(&config.Kafka{Brokers: []string{embedded.Addr()}})
	must(err)
	defer producer.Close()
	orders, err := examples.Definition("orders")
	must(err)
	lastOrder := *repairedOrders
	for _, format := range []string{"hive", "iceberg"} {
		const settings = "%s\nsink: {format: %s, location: %[2]s, flush_every: 5s}\nstate: {dir: %[2]s-state}\nserver: {listen: \"127.0.0.1:0\"}\nkafka: {brokers: [%q]}\n"
		must(os.WriteFile(filepath.Join(dir, "accrue.yaml"), fmt.Appendf(nil, settings, orders, format, embedded.Addr()), 0o600))
		run(load...)
		running := command(dir, "run")
		must(running.Start())
		b.Cleanup(func() { _ = running.Process.Kill() })
		run("wait", "--through", "now", "--timeout", "5m")
		keys := rand.New(rand.NewPCG(1, 0)).Perm(*repairedOrders)
		for _, args := range [][]string{{"erase"}, {"correct", "pay=" + time.Now().Format(time.RFC3339)}} {
			b.Run(format+"/"+args[0], func(b *testing.B) {
				var longest time.Duration
				for b.Loop() {
					b.StopTimer()
					for range 1000 {
						lastOrder++
						must(producer.Send(b.Context(), workload.Topics[0], nil, []byte(created(lastOrder, 0)), time.Now()))
					}
					must(producer.Flush(b.Context()))
					b.StartTimer()
					began := time.Now()
					run(append([]string{args[0], fmt.Sprint(1 + keys[0])}, args[1:]...)...)
					longest, keys = max(longest, time.Since(began)), keys[1:]
				}
				b.ReportMetric(longest.Seconds(), "longest-s")
			})
		}
		must(running.Process.Signal(syscall.SIGTERM))
		must(running.Wait())
	}
}
