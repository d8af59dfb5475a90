package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/internal/workload"
)

type visibilityResult struct {
	eventsPerSecond int
	flushes         float64
	latency
}

const flushCount = "accrue_flush_duration_seconds_count"

// compareVisibility runs one build at a time, and once, as each must first catch up on the traffic of those before it.
func (b *bench) compareVisibility(ctx context.Context) error {
	if err := b.inTurns(0, (*build).stop); err != nil {
		return err
	}
	return b.inTurns(0, func(each *build) error {
		if err := each.settle(ctx); err != nil {
			return err
		}
		result, err := timeVisibility(ctx, each.running.api, strings.Split(b.brokers, ","), b.eventsPerSecond, 15*b.each)
		if err != nil {
			return err
		}
		b.note(each, "Ack to look-up, median ms", result.P50)
		b.note(each, "Ack to look-up, p99 ms", result.P99)
		b.note(each, "Ack to look-up, worst ms", result.Max)
		b.note(each, "Events a second meanwhile", float64(result.eventsPerSecond))
		b.note(each, "Flushes meanwhile", result.flushes)
		return each.stop()
	})
}

// timeVisibility sends a new order every 10 ms amid the traffic, and looks it up every millisecond from its ack on.
// No probe waits for another to show, so a stall counts for as many probes as it holds up.
func timeVisibility(ctx context.Context, a *api, brokers []string, eventsPerSecond int, span time.Duration) (*visibilityResult, error) {
	producer, err := kafka.NewProducer(&config.Kafka{Brokers: brokers})
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	flushesBefore, err := a.metric(ctx, flushCount)
	if err != nil {
		return nil, err
	}
	// Keys come from the time, so that no earlier run has used them.
	key, result := time.Now().UnixMicro()*10, &visibilityResult{}
	group, running := errgroup.WithContext(ctx)
	sending, stop := context.WithTimeout(running, span)
	defer stop()
	firstOrder := key + 1_000_000
	group.Go(func() (err error) {
		result.eventsPerSecond, err = sendTraffic(sending, brokers, firstOrder, eventsPerSecond, span)
		return err
	})
	var mu sync.Mutex
	var timings []time.Duration
	group.Go(func() error {
		return every(sending, 10*time.Millisecond, func() error {
			key++
			record := fmt.Appendf(nil, `{"order_id": %d, "create_time": %d}`, key, time.Now().Unix())
			if err := errors.Join(producer.Send(running, workload.Topics[0], fmt.Append(nil, key), record, time.Now()), producer.Flush(running)); err != nil {
				return err
			}
			acked, path := time.Now(), fmt.Sprint("/v1/rows/", key)
			group.Go(func() error {
				err := awaitRow(running, a, path)
				took := time.Since(acked)
				mu.Lock()
				defer mu.Unlock()
				timings = append(timings, took)
				return err
			})
			return nil
		})
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	flushesAfter, err := a.metric(ctx, flushCount)
	result.flushes, result.latency = flushesAfter-flushesBefore, latencyOf(timings)
	return result, err
}

func awaitRow(ctx context.Context, a *api, path string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for started := time.Now(); ; time.Sleep(max(time.Millisecond, time.Since(started)/20)) {
		if _, err := a.get(ctx, path); !errors.Is(err, errNoRow) {
			return err
		}
	}
}

// sendTraffic sends new orders' events until ctx ends, and gives the rate that it reached.
func sendTraffic(ctx context.Context, brokers []string, firstOrder int64, eventsPerSecond int, span time.Duration) (int, error) {
	producer, err := kafka.NewProducer(&config.Kafka{Brokers: brokers})
	if err != nil {
		return 0, err
	}
	defer producer.Close()
	started, sent, outlasting := time.Now(), 0, context.WithoutCancel(ctx)
	// There are more orders than can be sent, and each is done in minutes, so all topics get their share.
	stream := workload.New(workload.Options{
		Seed: 2, Orders: int64(span.Seconds()*float64(eventsPerSecond)) + 1, FirstOrder: firstOrder, Pace: 0.001,
		Start: started.Add(-24 * time.Hour), End: started,
	})
	err = every(ctx, 5*time.Millisecond, func() error {
		for now := time.Now(); float64(sent) < now.Sub(started).Seconds()*float64(eventsPerSecond) && ctx.Err() == nil; sent++ {
			event, _ := stream.Next()
			if err := producer.Send(outlasting, workload.Topics[event.Topic], event.Key, event.Value, now); err != nil {
				return err
			}
		}
		return nil
	})
	err = errors.Join(err, producer.Flush(outlasting))
	return int(float64(sent) / time.Since(started).Seconds()), err
}
