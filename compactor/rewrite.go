package compactor

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/sink/manifest"
)

// writersMax bounds the memory of a flush on a machine with many cores.
const writersMax = 8

// rewrite writes the groups that have work into the next manifest, and gives the rows that left their partitions.
func (f *flush) rewrite(ctx context.Context, incoming *routes, secondRound bool) (*routes, error) {
	plans, err := f.plan(incoming, secondRound)
	if err != nil {
		return nil, err
	}
	due := slices.DeleteFunc(slices.Concat(plans...), func(j *job) bool { return !j.due })
	// The largest go first, so that the writers end together.
	slices.SortFunc(due, func(a, b *job) int { return cmp.Compare(b.size.rows, a.size.rows) })
	queue := make(chan *job, len(due))
	for _, j := range due {
		queue <- j
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for range min(len(due), runtime.GOMAXPROCS(0), writersMax) {
		group.Go(func() error {
			m := f.newMerger(secondRound)
			for j := range queue {
				if err := m.run(ctx, j); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	moves := f.newRoutes()
	for _, jobs := range plans {
		f.collect(jobs, moves)
	}
	return moves, nil
}

// collect puts one partition's new groups into the next manifest. A partition with no rows left goes.
func (f *flush) collect(jobs []*job, moves *routes) {
	p := jobs[0].partition
	var groups []manifest.Group
	for _, j := range jobs {
		if !j.due {
			groups = append(groups, j.groups...)
			continue
		}
		if j.made != nil {
			groups = append(groups, *j.made)
		}
		moves.absorb(j.moves)
		f.entries, f.forgot = append(f.entries, j.entries), f.forgot || j.forgot
		f.announced = append(f.announced, j.announced)
		f.result.Add(j.result)
	}
	if p.Groups = groups; len(groups) > 0 {
		f.next.Partitions[p.ID] = p
	} else {
		delete(f.next.Partitions, p.ID)
	}
}
