package compactor

import (
	"cmp"
	"context"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
)

// round does the jobs for some rows and puts their groups into the next manifest. It gives the rows that left their partitions.
func (f *flush) round(ctx context.Context, incoming *routes, secondRound bool) (*routes, error) {
	plans, err := f.plan(incoming, secondRound)
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(slices.Concat(plans...), func(j *job) bool { return !j.hasWork() })
	if len(jobs) > 0 {
		// The second round may read what the first wrote.
		if err := f.uploads.wait(); err != nil {
			return nil, err
		}
	}
	// The largest go first, so that the workers end together.
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(b.size().rows, a.size().rows) })
	if err := inParallel(ctx, jobs, func() func(context.Context, *job) error { return f.newWorker(secondRound).run }); err != nil {
		return nil, err
	}
	moves := f.newRoutes()
	for _, jobs := range plans {
		f.collect(jobs, moves)
	}
	f.result.Add(moves.result)
	return moves, nil
}

// collect puts one partition's groups into the next manifest. A partition with no rows left goes.
func (f *flush) collect(jobs []*job, moves *routes) {
	p := jobs[0].Partition
	var groups []checkpoint.Group
	for _, j := range jobs {
		if !j.hasWork() {
			groups = append(groups, *j.Group)
			continue
		}
		groups = append(groups, j.made...)
		moves.absorb(j.moves)
		f.edits, f.outbox = append(f.edits, j.edits), append(f.outbox, j.outbox)
		if j.changed == nil || len(j.made) == 0 {
			delete(f.changed, j.ID)
		} else if j.changed.Entries > 0 {
			f.changed[j.ID] = append(f.changed[j.ID], j.changed)
		}
		if j.forgot {
			f.next.LastRemoval, f.purged = f.next.Sequence, append(f.purged, j.ID)
		}
		for key, isVoided := range j.voided {
			f.next.SetVoided([]byte(key), isVoided)
		}
		f.erased = append(f.erased, j.erased...)
		if len(j.erased) > 0 && p.Area != table.Erased {
			f.tracedGroups[j.ID] = true
		}
		if j.isVisible {
			p.Revision = f.next.Sequence
		}
	}
	slices.SortFunc(groups, func(a, b checkpoint.Group) int { return cmp.Compare(a.ID, b.ID) })
	p.Groups = groups
	if len(groups) > 0 {
		f.next.Partitions[p.ID] = p
	} else {
		delete(f.next.Partitions, p.ID)
	}
}
