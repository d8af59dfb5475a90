// Command api measures the HTTP API of the generated orders table, for several builds in turns: look-ups, the first summary,
// what open pages cost a catch-up, and how soon a record shows in a look-up. README.md beside it says how to run it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	url, brokers, only                string
	orders, days, connections, rounds int
	eventsPerSecond, lookUpsPerSecond int
	each, later                       time.Duration
}

// step is one measurement of every build.
type step struct {
	name    string
	measure func(*bench, context.Context) error
}

// steps are in the order in which they run. The last two add events to the topics.
var steps = []step{
	{"catch-up", (*bench).compareCatchUps},
	{"look-ups", (*bench).compareLookUps},
	{"summary", (*bench).compareSummaries},
	{"visibility", (*bench).compareVisibility},
}

func main() {
	var o options
	flag.StringVar(&o.only, "only", "catch-up,look-ups,summary,visibility", "the steps to run")
	flag.StringVar(&o.url, "url", "", "start nothing, and print as JSON the look-ups of the table that is running at this http:// address")
	flag.StringVar(&o.brokers, "brokers", "", "throw-away Kafka brokers without the orders' topics, in place of an embedded one")
	flag.IntVar(&o.orders, "orders", 2_000_000, "how many orders to generate")
	flag.IntVar(&o.days, "days", 30, "over how many days, up to now, the orders are created")
	flag.IntVar(&o.connections, "connections", 16, "look-ups under way at once, of open orders; a quarter as many of aged-out ones")
	flag.IntVar(&o.rounds, "rounds", 3, "how many times each figure is measured")
	flag.IntVar(&o.lookUpsPerSecond, "look-ups-per-second", 0, "look-ups beside a catch-up, besides those of its five pages")
	flag.IntVar(&o.eventsPerSecond, "events-per-second", 100_000, "the traffic while ack to look-up is measured")
	flag.DurationVar(&o.each, "each", time.Second, "how long each kind of look-up is measured in a round; ack to look-up takes 15 times this")
	flag.DurationVar(&o.later, "later", time.Hour, "how much traffic a round of summaries flushes before its last figures")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, binaries []string) (err error) {
	if o.url != "" {
		return printLookUps(ctx, o)
	}
	if len(binaries) == 0 || o.rounds < 1 {
		return errors.New("name the binaries to measure after the flags, and give at least one round")
	}
	chosen := strings.Split(o.only, ",")
	for _, name := range chosen {
		if !slices.ContainsFunc(steps, func(s step) bool { return s.name == name }) {
			return fmt.Errorf("--only: there is no step %q", name)
		}
	}
	b := &bench{options: o}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.prepare(ctx, binaries); err != nil {
		return err
	}
	for _, s := range steps {
		if slices.Contains(chosen, s.name) {
			log.Print(s.name)
			if err := s.measure(b, ctx); err != nil {
				return err
			}
		}
	}
	return b.print(os.Stdout)
}

func printLookUps(ctx context.Context, o options) error {
	a := newAPI(o.url)
	kinds, err := lookUpKinds(ctx, a, o.connections)
	if err != nil {
		return err
	}
	results := map[string]lookUpResult{}
	for _, kind := range kinds {
		if results[kind.id], err = timeLookUps(ctx, a, kind, o.each); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(results)
}
