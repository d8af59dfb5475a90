package cluster

import (
	"context"
	"errors"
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
	*engine.Shard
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

func (o *owner) claim(ctx context.Context, number int) error {
	shard, err := o.host.Claim(ctx, number, o.feed)
	if err != nil {
		return err
	}
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	h := &held{Shard: shard, stop: stop, ended: make(chan struct{})}
	o.held[number] = h
	go func() {
		h.failure = shard.Keep(keeping)
		if close(h.ended); h.failure != nil {
			select {
			case o.lost <- loss{number, h.failure}:
			case <-keeping.Done():
			}
		}
	}()
	return nil
}

// release publishes nothing: the session's plan has counted on no more than was published, and another may have claimed the shard.
func (o *owner) release(number int) {
	if h := o.held[number]; h != nil {
		h.stop()
		<-h.ended
		if err := h.Close(); err != nil {
			o.log.Warn("cannot close a shard's state", "shard", number, "cause", err)
		}
		delete(o.held, number)
	}
}

// keepOnly releases the other shards, and removes their state, which their new owners' flushes outdate.
func (o *owner) keepOnly(mine []int, shards int) {
	for _, number := range slices.Concat(o.open(), o.kept(shards)) {
		if !slices.Contains(mine, number) {
			o.release(number)
			if err := os.RemoveAll(o.host.StateDir(number)); err != nil {
				o.log.Warn("cannot remove a shard's state", "cause", err)
			}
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
			if err := h.Stop(ctx, h.failure); !engine.IsLost(err) {
				failures[i] = err
			}
		})
	}
	stopping.Wait()
	for _, number := range open {
		o.release(number)
	}
	return errors.Join(failures...)
}
