package report

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
)

// breakDown adds up the breakdowns of some of the checkpoint's groups, here called files to tell them from a summary's groups.
func (r *Reader) breakDown(ctx context.Context, head *checkpoint.Manifest, files []checkpoint.Located, q SummaryQuery) (*breakdown, error) {
	var mu sync.Mutex
	all, queries := newBreakdown(r.Table, q), withCompanion(r.Table, q)
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(scansAtOnce())
	for _, f := range files {
		scans.Go(func() error {
			own, err := r.breakDownFile(ctx, head, f, queries)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			return all.add(own)
		})
	}
	return all, scans.Wait()
}

// breakDownFile answers the first query for one file. If it has to read rows, it caches the answers to the others too,
// as counting a row costs far less than reading it.
func (r *Reader) breakDownFile(ctx context.Context, head *checkpoint.Manifest, f checkpoint.Located, queries []SummaryQuery) (*breakdown, error) {
	asked := newCounter(r.Table, f, queries[0])
	if asked.column < 0 && asked.timer.sketches() == 0 {
		asked.groups[string(asked.name)] = &group{tally: f.Tally}
		return asked.breakdown, nil
	}
	if withSums, isCached := r.cache.Get(asked.cacheKey(f, true)).(*breakdown); isCached {
		return withSums, nil
	}
	return cached(ctx, r, "groups "+version(f), asked.cacheKey(f, asked.needsSums), func() (*breakdown, int, error) {
		all := newCounters(r.Table, f, queries)
		err := r.countChanges(ctx, head, f, all)
		// Groups that the deltas have emptied may be why there were too many.
		if errors.Is(err, errNeedsAllRows) || errors.As(err, new(BadQuery)) {
			all = newCounters(r.Table, f, queries)
			err = r.countRows(ctx, head, f, all)
		}
		for _, c := range all[1:] {
			if err == nil && c.isWorthCaching() {
				r.cache.Put(c.cacheKey(f, c.needsSums), c.breakdown, c.bytes())
			}
		}
		return all[0].breakdown, all[0].bytes(), err
	})
}

func (r *Reader) countRows(ctx context.Context, head *checkpoint.Manifest, f checkpoint.Located, all counters) error {
	return r.readRows(ctx, head, f, all.newScanner(r.Table, clockOf(head, f)), func(_ []byte, row *table.Merged) error {
		return all.count(r.Table, row, 1)
	})
}
