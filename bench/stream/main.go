// Command stream writes the live benchmark's input: one stream of orders, cut at a fixed time into a history and what follows.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/internal/workload"
)

const (
	laterDays = 4
	olderDays = 90
	// spareKeys lie between the older orders' keys and the stream's, for orders that the benchmark adds.
	spareKeys = 1_000_000
)

func main() {
	out := flag.String("out", "", "the folder to write to")
	daily := flag.Int64("orders-a-day", 200_000, "how many orders are created in a day")
	days := flag.Int64("days", 10, "how long the history is")
	cutSeconds := flag.Int64("cut", 0, "where the history ends, in seconds since 1970")
	laterEvents := flag.Int("later-events", 0, "how many events follow the history")
	older := flag.Bool("older", false, "write only the 90 days before the history")
	flag.Parse()

	cut := time.Unix(*cutSeconds, 0).UTC()
	start := cut.AddDate(0, 0, -int(*days))
	var err error
	if *older {
		options := workload.Options{Seed: 2, Orders: olderDays * *daily, Start: start.AddDate(0, 0, -olderDays), End: start}
		_, err = writeHistory(*out, workload.New(options), cut)
	} else {
		options := workload.Options{
			Seed: 1, FirstOrder: olderDays**daily + spareKeys, Orders: (*days + laterDays) * *daily, Start: start, End: cut.AddDate(0, 0, laterDays),
		}
		err = writeStream(*out, options, cut, *laterEvents)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// writeStream writes the history, the definition, first-order.json, and later.tsv, whose lines hold a topic, a key and a value.
func writeStream(dir string, options workload.Options, cut time.Time, laterEvents int) error {
	stream := workload.New(options)
	event, err := writeHistory(dir, stream, cut)
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "later.tsv"))
	if err != nil {
		return err
	}
	later := bufio.NewWriter(file)
	for range laterEvents {
		_, _ = fmt.Fprintf(later, "%s\t%s\t%s\n", workload.Topics[event.Topic], event.Key, event.Value) // Flush reports a failure
		event, _ = stream.Next()
	}
	first, _ := workload.New(options).Next()
	definition, err := examples.Definition("orders")
	return errors.Join(err, later.Flush(), file.Close(), workload.WriteDimensions(dir),
		os.WriteFile(filepath.Join(dir, "accrue.yaml"), definition, 0o644),
		os.WriteFile(filepath.Join(dir, "first-order.json"), first.Value, 0o644))
}

// writeHistory writes the events up to the cut as TOPIC.jsonl.zst, and returns the first one after it.
func writeHistory(dir string, stream *workload.Stream, cut time.Time) (next workload.Event, err error) {
	writers := make([]*zstd.Encoder, len(workload.Topics))
	for i, topic := range workload.Topics {
		file, createErr := os.Create(filepath.Join(dir, topic+".jsonl.zst"))
		if createErr != nil {
			return next, createErr
		}
		if writers[i], err = zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest)); err != nil {
			return next, errors.Join(err, file.Close())
		}
		defer func() { err = errors.Join(err, writers[i].Close(), file.Close()) }()
	}
	for {
		event, more := stream.Next()
		if !more || event.At.After(cut) {
			return event, nil
		}
		if _, err := writers[event.Topic].Write(append(event.Value, '\n')); err != nil {
			return next, err
		}
	}
}
