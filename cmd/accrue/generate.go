package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/demo"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/table/value"
)

func generateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Make up a stream of orders, in files or in Kafka",
		Long: `Make up a shop's order events, with duplicates, disorder, and unpaid and stuck orders. Events stop at the start of today.
The same flags give the same bytes all day, and for good with an --end some months ago.

--out gets the definition and its dimensions, and the events too unless --brokers is given.

--live sends the history up to now, and then goes on at the same daily rate until it is stopped. Starting it again with the same
flags, on any day, repeats events and changes none. Once the history is sent, --out gets an empty file named "live".

--marketplace makes the orders of that example instead, with several payments and parcels, in files.`,
		Example: `  accrue generate --orders 100000 --out shop && accrue backfill -c shop/accrue.yaml shop/*.jsonl
  accrue generate --marketplace --out market && accrue backfill -c market/accrue.yaml market/*.jsonl
  accrue generate --brokers localhost:9092 --out shop && accrue run -c shop/accrue.yaml
  accrue generate --brokers localhost:9092 --out shop --orders 300000 --live`,
		Args: cobra.NoArgs,
	}
	var options workload.Options
	flags := cmd.Flags()
	flags.Int64Var(&options.Orders, "orders", 10_000, "how many orders, of about 7.5 events each")
	flags.Uint64Var(&options.Seed, "seed", 1, "chooses the stream")
	flags.BoolVar(&options.TextKeys, "text-keys", false, "give orders random UUIDs in place of ascending numbers")
	flags.String("end", "", "when the last order is created, in Asia/Shanghai (default: the start of today)")
	days := flags.Uint16("days", 30, "over how many days the orders are created")
	out := flags.String("out", "", "a new or empty folder to write to")
	brokers := flags.StringSlice("brokers", nil, "send the events to these Kafka brokers, creating the topics if need be")
	partitions := flags.Int32("partitions", 4, "how many partitions a new topic gets")
	live := flags.Bool("live", false, "with --brokers: keep sending events as their time comes")
	marketplace := flags.Bool("marketplace", false, "make orders for the marketplace example, of about 6.5 events each")
	cmd.MarkFlagsOneRequired("out", "brokers")
	cmd.MarkFlagsMutuallyExclusive("marketplace", "brokers")
	cmd.MarkFlagsMutuallyExclusive("marketplace", "text-keys")
	cmd.MarkFlagsMutuallyExclusive("live", "end")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		zone, err := value.NewZone("Asia/Shanghai")
		if err != nil {
			return err
		}
		end, err := timeFlag(cmd, "end", zone)
		if err != nil {
			return err
		}
		today := time.UnixMicro(zone.StartOfDay(zone.Day(time.Now().UnixMicro())))
		options.End = today
		if end != value.NoTime {
			options.End = time.UnixMicro(end)
		}
		options.Start = options.End.UTC().AddDate(0, 0, -int(*days)) // the host's clock changes must not shift it
		if options.Orders < 1 || *days < 1 || *partitions < 1 || options.Start.Year() < 1971 || options.End.After(today) {
			return engine.Refuse("--orders, --days and --partitions must be at least 1, and the days must lie between 1971 and the start of today")
		}
		if *live && (len(*brokers) == 0 || options.Orders/int64(*days) > demo.OrdersADayMax) {
			return engine.Refuse("--live needs --brokers, and at most %d orders a day", demo.OrdersADayMax)
		}
		report := func(events int64, err error) error {
			if err == nil {
				sayf("Made %d events of %d orders\n", events, options.Orders)
			}
			return refuseOthersFolder(err)
		}
		if *marketplace {
			return report(demo.WriteMarketplace(cmd.Context(), *out, options, today))
		}
		if *out != "" {
			if _, err := writeFolder(*out, kafkaSection(*brokers), options.TextKeys); err != nil {
				return err
			}
		}
		if *live {
			return generateLive(cmd.Context(), demo.Endless(options), *out, *brokers, *partitions)
		}
		return report(generate(cmd.Context(), workload.New(options), today, *out, *brokers, *partitions))
	}
	return cmd
}

func generate(ctx context.Context, stream *workload.Stream, until time.Time, out string, brokers []string, partitions int32) (int64, error) {
	if len(brokers) == 0 {
		return workload.WriteFiles(ctx, out, stream, until)
	}
	feed, err := demo.NewFeed(ctx, brokers, partitions, stream)
	if err != nil {
		return 0, err
	}
	defer feed.Close()
	return feed.SendUntil(ctx, until)
}

func generateLive(ctx context.Context, stream *workload.Stream, out string, brokers []string, partitions int32) error {
	feed, err := demo.NewFeed(ctx, brokers, partitions, stream)
	if err != nil {
		return err
	}
	defer feed.Close()
	events, err := feed.SendUntil(ctx, time.Now())
	if err == nil && out != "" {
		err = os.WriteFile(filepath.Join(out, "live"), nil, 0o666)
	}
	if err != nil {
		return err
	}
	sayf("Sent %d events up to now; more follow until Ctrl-C\n", events)
	return feed.SendLive(ctx)
}

func kafkaSection(brokers []string) string {
	if len(brokers) == 0 {
		return ""
	}
	list, _ := json.Marshal(brokers) // strings always encode, and JSON is YAML
	return fmt.Sprintf("\nkafka: {brokers: %s}\n", list)
}

func writeFolder(dir, settings string, textKeys bool) (string, error) {
	path, err := demo.WriteFolder(dir, settings, textKeys)
	return path, refuseOthersFolder(err)
}

// refuseOthersFolder makes it a Refusal if the output folder holds files that accrue did not write.
func refuseOthersFolder(err error) error {
	if errors.Is(err, demo.ErrNotOurs) {
		return engine.Refuse("%w", err)
	}
	return err
}
