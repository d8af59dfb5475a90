package engine

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/table"
)

// Committed answers look-ups from the checkpoint, as of the last flush. It needs no state folder, and so has no index:
// Postings reads every row. It is for one search at a time.
type Committed struct {
	table *Table
	// listed keeps the rows that the last call of Postings found, by key, so that Fetch need not read them again.
	listed map[string]table.Stored
}

// Committed returns a reader of the table as of its last flush.
func (t *Table) Committed() *Committed { return &Committed{table: t} }

// onShard calls read with a shard's newest manifest, and the moment at which to merge its rows.
func onShard[T any](ctx context.Context, t *Table, number int, read func(*checkpoint.Manifest, table.Moment) (T, error)) (result T, err error) {
	shard, err := t.Checkpoint.OpenShard(ctx, number)
	if err != nil {
		return result, err
	}
	return checkpoint.OnHead(ctx, shard.Newest, func(head *checkpoint.Manifest) (result T, err error) {
		fitted, err := t.fit(head)
		if err != nil {
			return result, err
		}
		return read(head, table.Moment{Clock: head.Clock, Since: head.Clock, Previous: fitted.change.Previous})
	})
}

// Fetch gives what is stored of a row.
func (c *Committed) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	if stored, found := c.listed[string(key)]; found {
		return stored, nil
	}
	t := c.table
	return onShard(ctx, t, t.Table.ShardOf(key), func(head *checkpoint.Manifest, moment table.Moment) (table.Stored, error) {
		state, err := t.Checkpoint.Search(ctx, head, key)
		if err != nil || state == nil {
			return table.Stored{}, err
		}
		row, err := t.Table.NewMerger(moment).Merge(key, state, nil)
		return table.Stored{Moment: moment, State: state, AgedOut: err == nil && row.Finished}, err
	})
}

// Postings scans every shard for the entries that an index would hold.
func (c *Committed) Postings(ctx context.Context, wanted table.IndexRange) (postings [][]byte, err error) {
	var newest []listedRow
	for number := range c.table.Checkpoint.Heads() {
		listed, err := onShard(ctx, c.table, number, func(head *checkpoint.Manifest, moment table.Moment) ([]listedRow, error) {
			return c.scan(ctx, head, moment, wanted)
		})
		if err != nil {
			return nil, err
		}
		newest = keepNewest(append(newest, listed...), wanted.Limit)
	}
	c.listed = map[string]table.Stored{}
	for _, row := range newest {
		postings = append(postings, row.posting)
		c.listed[string(row.posting[table.PostingTimeBytes:])] = row.stored
	}
	return postings, nil
}

type listedRow struct {
	posting []byte
	stored  table.Stored
}

func keepNewest(rows []listedRow, limit int) []listedRow {
	slices.SortFunc(rows, func(a, b listedRow) int { return bytes.Compare(b.posting, a.posting) })
	return rows[:min(len(rows), limit)]
}

// scan returns a shard's newest rows in the range, unsorted. There may be more than its limit.
func (c *Committed) scan(ctx context.Context, head *checkpoint.Manifest, moment table.Moment, wanted table.IndexRange) (listed []listedRow, err error) {
	t := c.table
	var mu sync.Mutex
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(cores.Count())
	for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
		scans.Go(func() error {
			merger, indexer := t.Table.NewMerger(moment), t.Table.NewIndexer()
			return t.Checkpoint.EachRow(ctx, head, g, func(key, state []byte) error {
				row, err := merger.Merge(key, state, nil)
				if err != nil || !slices.Contains(indexer.Terms(row), wanted.Term) {
					return err
				}
				posting := append(row.AppendPostingTime(nil), key...)
				if len(wanted.Before) > 0 && bytes.Compare(posting, wanted.Before) >= 0 {
					return nil
				}
				mu.Lock()
				defer mu.Unlock()
				listed = append(listed, listedRow{posting, table.Stored{Moment: moment, State: bytes.Clone(state), AgedOut: row.Finished}})
				if len(listed) > 2*wanted.Limit {
					listed = keepNewest(listed, wanted.Limit)
				}
				return nil
			})
		})
	}
	err = scans.Wait()
	return listed, err
}
