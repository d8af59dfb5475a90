package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// cost is what a catch-up took.
type cost struct{ seconds, cpuSeconds float64 }

func (b *bench) compareCatchUps(ctx context.Context) error {
	for round := range b.rounds {
		err := b.inTurns(round, func(each *build) (err error) {
			costs := map[bool]cost{}
			for _, withPages := range []bool{round%2 == 1, round%2 == 0} {
				if costs[withPages], err = b.catchUp(ctx, each, withPages); err != nil {
					return err
				}
			}
			alone, watched := costs[false], costs[true]
			b.note(each, "Catch-up alone, s", alone.seconds)
			b.note(each, "Catch-up alone, CPU s", alone.cpuSeconds)
			b.note(each, "Five pages add to its time, %", 100*(watched.seconds/alone.seconds-1))
			b.note(each, "Five pages add to its CPU, %", 100*(watched.cpuSeconds/alone.cpuSeconds-1))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp times a new table from its start until it has published all that the topics hold.
func (b *bench) catchUp(ctx context.Context, of *build, withPages bool) (cost, error) {
	if err := errors.Join(os.RemoveAll(filepath.Join(of.dir, "state")), os.RemoveAll(filepath.Join(of.dir, "warehouse"))); err != nil {
		return cost{}, err
	}
	started := time.Now()
	if err := of.start(ctx); err != nil {
		return cost{}, err
	}
	p := of.running
	group, running := errgroup.WithContext(ctx)
	behind, caughtUp := context.WithCancel(running)
	if withPages {
		group.Go(func() error { return b.keepPagesOpen(behind, p.api) })
	}
	group.Go(func() error {
		defer caughtUp()
		return p.api.awaitFlush(running, started)
	})
	if err := errors.Join(group.Wait(), of.stop()); err != nil {
		return cost{}, err
	}
	return cost{time.Since(started).Seconds(), (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()}, nil
}

// keepPagesOpen is five pages that each follow an order, until ctx ends. They ask for everything at every refresh,
// where a real one asks for its reports only after a flush.
func (b *bench) keepPagesOpen(ctx context.Context, a *api) error {
	const pages, refreshEvery = 5, 2 * time.Second
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return every(ctx, refreshEvery/pages, func() error { return a.getAll(ctx, pagePaths) })
	})
	group.Go(func() error {
		// Each page asks for its order once a second.
		return every(ctx, time.Second/time.Duration(pages+b.lookUpsPerSecond), func() error {
			if _, err := a.get(ctx, fmt.Sprint("/v1/rows/", 1+rand.N(b.orders))); !errors.Is(err, errNoRow) {
				return err
			}
			return nil
		})
	})
	return group.Wait()
}
