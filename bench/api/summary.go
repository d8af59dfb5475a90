package main

import (
	"context"
	"errors"
	"time"
)

// pagePaths are what the page asks for when it opens.
var pagePaths = []string{
	"/v1/table", "/v1/status", "/v1/summary", "/v1/overdue?limit=15", "/v1/rejects?limit=3",
	"/v1/summary?stages=true", "/v1/summary?by=cate_level1_name&limit=500&sums=false",
}

// firstRequests are timed in this order. An earlier one caches nothing that a later one uses.
var firstRequests = []struct {
	name  string
	paths []string
}{
	{"Summary by province", []string{"/v1/summary?by=province_name"}},
	{"The whole page", pagePaths},
}

// compareSummaries times first requests in three states: just started, left alone, and after a flush of later events.
func (b *bench) compareSummaries(ctx context.Context) error {
	for round := range b.rounds {
		err := b.inTurns(round, func(each *build) error {
			err := errors.Join(each.settle(ctx), each.stop(), each.start(ctx))
			if err == nil {
				err = b.timeFirstRequests(ctx, each, "at once after a start")
			}
			if err == nil {
				err = errors.Join(each.stop(), each.settle(ctx))
			}
			if err != nil {
				return err
			}
			cpu, err := each.running.api.cpuSeconds(ctx)
			b.note(each, "From a start until idle, CPU s", cpu)
			return errors.Join(err, b.timeFirstRequests(ctx, each, "once idle"))
		})
		if err == nil {
			b.sentUntil = b.sentUntil.Add(b.later)
			_, err = b.feed.SendUntil(ctx, b.sentUntil)
		}
		if err == nil {
			err = b.settleAll(ctx)
		}
		if err == nil {
			err = b.inTurns(round, func(each *build) error { return b.timeFirstRequests(ctx, each, "after more events") })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) timeFirstRequests(ctx context.Context, of *build, when string) error {
	a := of.running.api
	for _, request := range firstRequests {
		cpuBefore, beforeErr := a.cpuSeconds(ctx)
		started := time.Now()
		err := a.getAll(ctx, request.paths)
		took := time.Since(started)
		if errors.Is(err, errBadQuery) {
			continue // an older build has another page
		}
		cpuAfter, afterErr := a.cpuSeconds(ctx)
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return err
		}
		b.note(of, request.name+", "+when+", ms", milliseconds(took))
		b.note(of, request.name+", "+when+", CPU ms", 1000*(cpuAfter-cpuBefore))
	}
	return nil
}
