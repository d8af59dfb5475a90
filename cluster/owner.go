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

// owner holds an instance's shards, which outlast sessions. It is not safe for concurrent use.
type owner struct {
	host *engine.Host
	feed engine.Feed
	log  *slog.Logger
	held map[int]*runningShard
	// lost receives each shard that has stopped, and must be claimed again.
	lost chan lostShard
}

type lostShard struct {
	shard int
	cause error
}

// runningShard is a claimed shard whose Run goes on in the background.
type runningShard struct {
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

// isRunning reports whether a shard is held, and its Run has not ended.
func (o *owner) isRunning(number int) bool {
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
		shard, err := o.host.Claim(ctx, number, o.feed)
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("shard %d: %w", number, err))
			continue
		}
		o.start(ctx, number, shard)
		claimed = append(claimed, number)
	}
	return claimed, failure
}

func (o *owner) start(ctx context.Context, number int, shard *engine.Shard) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	h := &runningShard{shard: shard, stop: stop, ended: make(chan struct{})}
	o.held[number] = h
	go func() {
		h.failure = shard.Run(running)
		close(h.ended)
		if h.failure != nil {
			select {
			case o.lost <- lostShard{number, h.failure}:
			case <-running.Done():
			}
		}
	}()
}

// release closes shards without a flush. The new plan starts from what was committed, and another instance may have claimed them.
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

// removeState deletes the state folders of shards that have moved to other instances, whose flushes make them stale.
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
