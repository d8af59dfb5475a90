package engine

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// gauges reads a host's shards at each scrape.
type gauges struct{ *Host }

// periodsWatched is how many past periods have gauges of their own.
const periodsWatched = 14

// Describe sends nothing, which makes this an unchecked collector, as its series come and go.
func (gauges) Describe(chan<- *prometheus.Desc) {}

type emit func(name, help string, v float64, labels prometheus.Labels)

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, v float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, v)
	}
	// A time that is not known yet counts from the start, so that a table which never gets going still ages.
	age := func(name, help string, instant int64) {
		since := g.started
		if instant != value.NoTime {
			since = time.UnixMicro(instant)
		}
		gauge(name, help, g.table.Options.Now().Sub(since).Seconds(), nil)
	}
	now := g.read()
	gauge("accrue_shards_owned", "Shards that this process writes.", float64(len(now.heads)), nil)
	gauge("accrue_shards", "The shards setting.", float64(g.table.Table.Shards), nil)
	if len(now.heads) > 0 || g.isSpare.Load() {
		gauge("accrue_flush_every_seconds", "The sink.flush_every setting.", g.table.Settings.Sink.FlushEvery.Seconds(), nil)
	}
	if len(now.heads) == 0 {
		return
	}
	for at, lag := range now.lags {
		gauge("accrue_consumer_lag_records", "Offsets that a partition holds and that have not been read.", float64(lag),
			prometheus.Labels{"topic": at.Topic, "partition": strconv.Itoa(int(at.Partition))})
	}
	age("accrue_consumer_clock_delay_seconds", "How far the clock is behind the wall clock.", now.clock)
	age("accrue_table_freshness_seconds", "How far the clock that readers see is behind the wall clock.", now.publishedClock)
	gauge("accrue_publish_planned_delay_seconds", "How old readers' files will be when the publication that waits is due; 0 if none waits.", now.plannedDelay.Seconds(), nil)
	head := checkpoint.Join(now.heads)
	age("accrue_flush_delay_seconds", "How far the clock of the last flush is behind the wall clock.", head.Clock)
	totals := head.Totals()
	for _, m := range []struct {
		name, help string
		v          int64
	}{
		{"accrue_table_rows", "Rows in the table, as of the last flush.", totals.Rows},
		{"accrue_table_pending_rows", "Rows that wait for their partition's milestone.", totals.Pending},
		{"accrue_table_overdue_rows", "Rows with a deadline that has passed and is not met.", totals.Overdue},
		{"accrue_table_files", "Files that readers get, as of the last flush.", totals.Files},
		{"accrue_table_kept_rejects", "Rejected records that are kept.", totals.Rejects},
		{"accrue_state_open_rows", "Unfinished rows, which the state holds whole.", totals.Open},
		{"accrue_state_aged_out_rows", "Finished rows, of which the state holds only the place.", totals.AllRows() - totals.Open},
		{"accrue_state_size_bytes", "Room that the state folder takes.", now.diskBytes},
		{"accrue_changes_unsent_rows", "Changed rows that wait to be sent to the changes topic.", now.unsent},
	} {
		gauge(m.name, m.help, float64(m.v), nil)
	}
	g.collectPeriods(head, gauge)
}

// reading is the sum of some shards' amounts, and the worst of their delays.
type reading struct {
	heads                 []*checkpoint.Manifest
	lags                  map[intake.Log]int64
	clock, publishedClock int64
	diskBytes, unsent     int64
	plannedDelay          time.Duration
}

func (g gauges) read() reading {
	r := reading{lags: map[intake.Log]int64{}, clock: table.Never, publishedClock: table.Never}
	for _, s := range g.claimed() {
		_ = s.whileOpen(func() error { // one that has just closed is left out
			progress := s.Progress()
			published := s.publication()
			if !published.NextDue.IsZero() {
				r.plannedDelay = max(r.plannedDelay, published.NextDue.Sub(time.UnixMicro(published.Clock)))
			}
			for _, o := range progress.Offsets {
				at := intake.Log{Topic: o.Topic, Partition: o.Partition}
				r.lags[at] = max(r.lags[at], o.End-o.Next)
			}
			r.heads = append(r.heads, s.compactor.Head())
			r.clock = min(r.clock, progress.Clock)
			r.publishedClock = min(r.publishedClock, published.Clock)
			r.diskBytes += int64(s.state.DiskBytes())
			r.unsent += s.compactor.UnsentChanges()
			return nil
		})
	}
	return r
}

// collectPeriods labels each period by its age, 1 being the last that has ended, so that a series keeps its meaning from day to day.
func (g gauges) collectPeriods(head *checkpoint.Manifest, gauge emit) {
	t := g.table.Table
	level := t.TimePartition()
	if level < 0 || head.Clock == value.NoTime {
		return
	}
	rows, open := map[int64]int64{}, map[int64]int64{}
	for _, p := range head.Partitions {
		for i := range p.Groups {
			rows[p.LastDay] += p.Groups[i].Rows
			open[p.LastDay] += p.Groups[i].Open
		}
	}
	grain := t.Partitions[level].Grain
	first, last := grain.Period(t.Zone.Day(head.Clock))
	for age := 0; age <= periodsWatched && first > 0; age++ {
		labels := prometheus.Labels{"grain": string(grain), "age": strconv.Itoa(age)}
		gauge("accrue_table_period_rows", "Rows in a time partition; age 0 is the clock's own period.", float64(rows[last]), labels)
		if rows[last] > 0 {
			gauge("accrue_table_period_finished_ratio", "The finished share of a time partition's rows.", 1-float64(open[last])/float64(rows[last]), labels)
		}
		first, last = grain.Period(first - 1)
	}
}
