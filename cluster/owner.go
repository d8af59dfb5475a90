package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/engine"
)

// owner holds an instance's shards, which outlast sessions. It is for one goroutine at a time.
type owner struct {
	host *engine.Host
	feed engine.Feed
	log  *slog.Logger
	held map[int]*held
	// lost is told of each shard that can go on only after another claim.
	lost chan loss
}

type loss struct {
	shard int
	cause error
}

// held is a shard that is being flushed in the background.
type held struct {
	shard   *engine.Shard
	stop    context.CancelFunc
	ended   chan struct{}
	failure error
}

func (o *owner) open() []int { return slices.Sorted(maps.Keys(o.held)) }

// kept gives the shards that have a state folder here.
func (o *owner) kept(shards int) (kept []int) {
	for number := range shards {
		if _, err := os.Stat(o.host.StateDir(number)); err == nil {
			kept = append(kept, number)
		}
	}
	return kept
}

// isSound reports whether a shard is held, and has not been found to be lost.
func (o *owner) isSound(number int) bool {
	h := o.held[number]
	if h == nil {
		return false
	}
	select {
	case <-h.ended:
		return false
	default:
		return true
	}
}

// claim gives the shards that it could take over, and why it could not take the others.
func (o *owner) claim(ctx context.Context, numbers []int) (claimed []int, failure error) {
	for _, number := range numbers {
		if ctx.Err() != nil {
			return claimed, ctx.Err()
		}
		if shard, err := o.host.Claim(ctx, number, o.feed); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("shard %d: %w", number, err))
		} else {
			o.keep(ctx, number, shard)
			claimed = append(claimed, number)
		}
	}
	return claimed, failure
}

func (o *owner) keep(ctx context.Context, number int, shard *engine.Shard) {
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	h := &held{shard: shard, stop: stop, ended: make(chan struct{})}
	o.held[number] = h
	go func() {
		h.failure = shard.Run(keeping)
		close(h.ended)
		if h.failure != nil {
			select {
			case o.lost <- loss{number, h.failure}:
			case <-keeping.Done():
			}
		}
	}()
}

// release publishes nothing: the session's plan has counted on no more than was published, and another may have claimed the shard.
func (o *owner) release(numbers ...int) {
	for _, number := range numbers {
		o.held[number].stop()
		o.held[number].shard.Abandon()
	}
	for _, number := range numbers {
		<-o.held[number].ended
		if err := o.held[number].shard.Close(); err != nil {
			o.log.Warn("cannot close a shard's state", "shard", number, "cause", err)
		}
		delete(o.held, number)
	}
}

// removeState is for shards that have gone to others, whose flushes outdate it.
func (o *owner) removeState(numbers []int) {
	for _, number := range numbers {
		if err := os.RemoveAll(o.host.StateDir(number)); err != nil {
			o.log.Warn("cannot remove a shard's state", "cause", err)
		}
	}
}

// stop publishes what every shard has taken in, and releases it. One that has moved meanwhile is no failure.
func (o *owner) stop(ctx context.Context) error {
	open := o.open()
	failures := make([]error, len(open))
	var stopping sync.WaitGroup
	for i, number := range open {
		h := o.held[number]
		stopping.Go(func() {
			h.stop()
			<-h.ended
			if err := h.shard.Stop(ctx, h.failure); !engine.IsLost(err) {
				failures[i] = err
			}
		})
	}
	stopping.Wait()
	o.release(open...)
	return errors.Join(failures...)
}
