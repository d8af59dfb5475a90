package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/accrue-stream/accrue/internal/broker"
	"github.com/accrue-stream/accrue/internal/demo"
	"github.com/accrue-stream/accrue/internal/workload"
)

// bench is the topics that all builds read, and what has been measured.
type bench struct {
	options
	dir      string
	embedded *broker.Broker
	feed     *demo.Feed
	// sentUntil starts before now, so that each round of summaries has later events to send.
	sentUntil time.Time
	builds    []*build
	// measures are the names of the figures, in the order of their first measurement.
	measures []string
}

// build is one binary with a table of its own.
type build struct {
	binary, dir string
	// running is nil while the table is stopped.
	running *process
	figures map[string][]float64
}

// prepare fills the topics, and writes each build's definition.
func (b *bench) prepare(ctx context.Context, binaries []string) (err error) {
	if b.dir, err = os.MkdirTemp("", "accrue-bench-api-"); err != nil {
		return err
	}
	if b.brokers == "" {
		if b.embedded, err = broker.Start(nil); err != nil {
			return err
		}
		b.brokers = b.embedded.Addr()
	}
	brokers, now := strings.Split(b.brokers, ","), time.Now()
	list, _ := json.Marshal(brokers) // strings always encode
	settings := fmt.Sprintf("\nkafka: {brokers: %s}\nsink: {flush_every: 2s}\nserver: {listen: \"127.0.0.1:0\"}\n", list)
	for i, binary := range binaries {
		b.builds = append(b.builds, &build{binary: binary, dir: filepath.Join(b.dir, fmt.Sprint(i)), figures: map[string][]float64{}})
		if _, err := demo.WriteFolder(b.builds[i].dir, settings, false); err != nil {
			return err
		}
	}
	log.Printf("generating %d orders", b.orders)
	stream := workload.New(workload.Options{Seed: 1, Orders: int64(b.orders), Start: now.Add(-time.Duration(b.days) * 24 * time.Hour), End: now})
	if b.feed, err = demo.NewFeed(ctx, brokers, 4, stream); err != nil {
		return err
	}
	b.sentUntil = now.Add(-time.Duration(b.rounds) * b.later)
	_, err = b.feed.SendUntil(ctx, b.sentUntil)
	return err
}

func (b *bench) close() (err error) {
	for _, each := range b.builds {
		err = errors.Join(err, each.stop())
	}
	if b.feed != nil {
		b.feed.Close()
	}
	if b.embedded != nil {
		b.embedded.Close()
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

// inTurns does something with each build. Each round reverses their order.
func (b *bench) inTurns(round int, do func(*build) error) error {
	builds := slices.Clone(b.builds)
	if round%2 == 1 {
		slices.Reverse(builds)
	}
	for _, each := range builds {
		if err := do(each); err != nil {
			return fmt.Errorf("%s: %w", each.binary, err)
		}
	}
	return nil
}

func (b *bench) note(of *build, measure string, figure float64) {
	if !slices.Contains(b.measures, measure) {
		b.measures = append(b.measures, measure)
	}
	of.figures[measure] = append(of.figures[measure], figure)
}

// print gives each figure's median and range.
func (b *bench) print(w io.Writer) error {
	var table strings.Builder
	for _, each := range b.builds {
		table.WriteString("\t" + each.binary)
	}
	for _, measure := range b.measures {
		table.WriteString("\n" + measure)
		for _, each := range b.builds {
			table.WriteString("\t" + spread(each.figures[measure]))
		}
	}
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	_, err := fmt.Fprintln(out, table.String())
	return errors.Join(err, out.Flush())
}

func spread(figures []float64) string {
	if len(figures) == 0 {
		return "-"
	}
	sorted, n := slices.Sorted(slices.Values(figures)), len(figures)
	median, decimals := (sorted[(n-1)/2]+sorted[n/2])/2, 2
	if median >= 100 {
		decimals = 0
	}
	return fmt.Sprintf("%.[1]*[2]f (%.[1]*[3]f to %.[1]*[4]f)", decimals, median, sorted[0], sorted[n-1])
}
