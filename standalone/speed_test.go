package standalone

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/report/reporttest"
	"github.com/accrue-stream/accrue/server"
)

var benchmarkOrders = flag.Int64("orders", 2_000_000, "the orders in the benchmarks' table")

// BenchmarkFind searches the marketplace example over HTTP, one request at a time.
func BenchmarkFind(b *testing.B) {
	address := serveMarketplace(b)
	random := rand.New(rand.NewPCG(1, 1))
	for _, search := range []struct {
		name  string
		query func() string
	}{
		{"tracking number", func() string { return fmt.Sprintf("ship=T%09d0", 1+random.Int64N(*benchmarkOrders)) }},
		{"customer", func() string { return fmt.Sprint("customer_id=", 1+random.IntN(500_000)) }},
		// The lowest numbers order the most, about 25 times each, which makes more rows than the cache holds.
		{"busy customer", func() string { return fmt.Sprint("customer_id=", 1+random.IntN(2000)) }},
	} {
		b.Run(search.name, func(b *testing.B) {
			var took []time.Duration
			var bytes int64
			for b.Loop() {
				started := time.Now()
				response, err := http.Get(address + "/v1/find?" + search.query())
				if err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response, err)
				}
				read, _ := io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				took, bytes = append(took, time.Since(started)), bytes+read
			}
			slices.Sort(took)
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(bytes)/float64(len(took)), "bytes/answer")
		})
	}
}

// BenchmarkLookUp asks for the newest orders, of which most are open, by their keys and on a connection for each core.
func BenchmarkLookUp(b *testing.B) {
	address := serveMarketplace(b)
	newKey := func() string { return fmt.Sprintf("M%09d", *benchmarkOrders-rand.Int64N(*benchmarkOrders/30)) }
	for _, keys := range []int{1, 100} {
		b.Run(fmt.Sprint(keys, " at a time"), func(b *testing.B) {
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := lookUp(address, keys, newKey); err != nil {
						b.Error(err)
						return
					}
				}
			})
			b.ReportMetric(float64(keys*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

func lookUp(address string, count int, newKey func() string) (err error) {
	var response *http.Response
	if count == 1 {
		response, err = http.Get(address + "/v1/rows/" + newKey())
	} else {
		keys := make([]string, count)
		for i := range keys {
			keys[i] = newKey()
		}
		response, err = http.Post(address+"/v1/rows", "application/json", strings.NewReader(`{"keys": ["`+strings.Join(keys, `", "`)+`"]}`))
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

func serveMarketplace(b *testing.B) (address string) {
	definition, err := examples.Definition("marketplace")
	s := &served{Table: reporttest.New(b, string(definition))}
	s.Check(err)
	s.Options.GroupRowsMax = 0
	end := time.Date(2026, 6, 30, 0, 0, 0, 0, time.UTC)
	events := filepath.Join(s.Dir, "events")
	_, err = workload.NewMarketplace(workload.Options{Orders: *benchmarkOrders, Start: end.AddDate(0, 0, -30), End: end}, time.UTC).WriteFiles(b.Context(), events, end)
	s.Check(err)
	request := backfill.Request{Now: end.UnixMicro()}
	for _, topic := range workload.MarketplaceTopics {
		request.Files = append(request.Files, consumer.Input{Topic: topic, Path: filepath.Join(events, topic+".jsonl")})
	}
	_, err = backfill.Run(b.Context(), s.Open(), request, func(backfill.Progress) {})
	s.Check(err)
	s.Check(os.RemoveAll(events))
	s.start()
	b.Cleanup(s.stop)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	web := server.New(server.Config{Table: s.Definition.Table, Source: s.runner, Page: http.NotFoundHandler(), Metrics: prometheus.NewRegistry(), Log: s.Options.Log})
	go func() { _ = web.Serve(listener) }()
	b.Cleanup(func() { s.Check(web.Close()) })
	return "http://" + listener.Addr().String()
}
