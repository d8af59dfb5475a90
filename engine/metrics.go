package engine

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/table"
)

type metrics struct {
	records                    *prometheus.CounterVec
	applied, skipped, rejected prometheus.Counter
	flushSeconds               prometheus.Histogram
	flushFailures, expired     prometheus.Counter
	lastFlush                  prometheus.Gauge
}

func newMetrics() *metrics {
	records := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "accrue_consumer_records_total", Help: "Records read, by how they ended."}, []string{"outcome"})
	return &metrics{
		records: records,
		applied: records.WithLabelValues("applied"), skipped: records.WithLabelValues("skipped"), rejected: records.WithLabelValues("rejected"),
		flushSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "accrue_flush_duration_seconds", Help: "How long successful flushes took.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 10),
		}),
		flushFailures: prometheus.NewCounter(prometheus.CounterOpts{Name: "accrue_flush_failures_total", Help: "Flushes that failed and will be tried again."}),
		expired:       prometheus.NewCounter(prometheus.CounterOpts{Name: "accrue_flush_expired_rows_total", Help: "Rows left out for being past retention."}),
		lastFlush:     prometheus.NewGauge(prometheus.GaugeOpts{Name: "accrue_flush_last_success_timestamp_seconds", Help: "When a flush last succeeded."}),
	}
}

func (m *metrics) read(batch *table.Batch) {
	m.applied.Add(float64(batch.Counts.Applied))
	m.skipped.Add(float64(batch.Counts.SkippedTotal()))
	m.rejected.Add(float64(batch.Counts.Rejected))
}

func (m *metrics) flushed(took time.Duration, result compactor.Result, err error) {
	if err != nil {
		m.flushFailures.Inc()
		return
	}
	m.flushSeconds.Observe(took.Seconds())
	m.expired.Add(float64(result.Expired))
	m.lastFlush.SetToCurrentTime()
}

// collectors gives the writer's counters, and gauges that are read from it at each scrape.
func (w *writer) collectors() []prometheus.Collector {
	gauge := func(name, help string, read func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	rows := func(name, help string, pick func(manifest.Totals) int64) prometheus.Collector {
		return gauge(name, help, func() float64 { return float64(pick(w.compactor.Head().Totals())) })
	}
	age := func(clock func() int64) func() float64 {
		return func() float64 { return w.options.Now().Sub(time.UnixMicro(clock())).Seconds() }
	}
	m := w.metrics
	return []prometheus.Collector{
		m.records, m.flushSeconds, m.flushFailures, m.expired, m.lastFlush,
		gauge("accrue_consumer_lag_records", "Offsets that Kafka holds and that have not been read.", func() float64 { return float64(w.state.Live.Progress().Lag()) }),
		gauge("accrue_consumer_clock_delay_seconds", "How far the clock is behind the wall clock.", age(w.state.Live.Clock)),
		gauge("accrue_table_freshness_seconds", "How far the published clock is behind the wall clock.", age(func() int64 { return w.compactor.Head().Clock })),
		gauge("accrue_state_size_bytes", "Room that the state folder takes.", func() float64 { return float64(w.state.DiskBytes()) }),
		rows("accrue_table_rows", "Rows that readers see, as of the last flush.", func(t manifest.Totals) int64 { return t.Rows }),
		rows("accrue_table_pending_rows", "Rows that wait for their partition's milestone.", func(t manifest.Totals) int64 { return t.Pending }),
		rows("accrue_state_open_rows", "Unfinished rows, which the state holds whole.", func(t manifest.Totals) int64 { return t.Open }),
		rows("accrue_state_aged_out_rows", "Finished rows, of which the state holds only the place.",
			func(t manifest.Totals) int64 { return t.Rows + t.Pending + t.Archived - t.Open }),
	}
}
