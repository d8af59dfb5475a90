package backfill

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/table"
)

// Effects is what a copy's definition makes of a table's rows.
type Effects struct {
	Rows, Pending, Archived int64
	// NewlyPending counts the rows that readers had, and for which the copy has no partition.
	NewlyPending int64
	// Changed counts, for each column's name, the rows in which its value differs.
	Changed map[string]int64
	Loss    engine.Loss
}

// copier reads a snapshot of a table as the input of a backfill into another.
type copier struct {
	from, to *engine.Table
	// previous is the old table, if its rows must be derived again.
	previous   *table.Table
	snapshot   *checkpoint.Reader
	clock      int64
	total      int64
	dimensions table.Dimensions
	offsets    []intake.Offset

	mu      sync.Mutex
	done    int64
	effects Effects
}

func newCopier(ctx context.Context, from, to *engine.Table, change definition.Change, dir string) (*copier, error) {
	dimensions, err := to.OpenDimensions()
	if err != nil {
		return nil, err
	}
	c := &copier{from: from, to: to, dimensions: dimensions.Current(), effects: Effects{Changed: map[string]int64{}}}
	if !change.KeepsValues {
		c.previous = change.Previous
	}
	if c.snapshot, err = from.Checkpoint.Snapshot(ctx, dir); err != nil {
		return nil, err
	}
	// Check again, as the snapshot may hold flushes that came after the first check.
	if err := from.CheckApplied(); err != nil {
		return nil, err
	}
	saved, err := from.Checkpoint.SavedOffsets(ctx)
	totals := from.Checkpoint.Head().Totals()
	c.offsets, c.total = intake.LeastOffsets(saved), totals.AllRows()
	for _, head := range from.Checkpoint.Heads() {
		c.clock = max(c.clock, head.Clock)
	}
	return c, err
}

func (c *copier) read(ctx context.Context, apply consumer.Apply, progress func(Progress)) error {
	groups, groupCtx := errgroup.WithContext(ctx)
	groups.SetLimit(cores.Count())
	for _, head := range c.from.Checkpoint.Heads() {
		for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
			groups.Go(func() error { return c.readGroup(groupCtx, head, g, apply, progress) })
		}
	}
	if err := groups.Wait(); err != nil {
		return err
	}
	if err := c.dimensions.Err(); err != nil {
		return err
	}
	batch, snapshot := &intake.Batch{}, *c.from
	snapshot.Checkpoint = &checkpoint.Table{Reader: c.snapshot}
	err := snapshot.ReadRejects(ctx, c.from.Checkpoint.Head().Rejects, func(reject *intake.Reject) error {
		if !c.willBeReadAgain(reject) {
			batch.Rejects = append(batch.Rejects, *reject)
		}
		return applyIfFull(batch, apply)
	})
	if err != nil {
		return err
	}
	batch.Offsets = c.offsets
	return apply(batch)
}

func applyIfFull(batch *intake.Batch, apply consumer.Apply) error {
	if !batch.IsFull() {
		return nil
	}
	defer batch.Reset()
	return apply(batch)
}

// readGroup converts one group's rows to the copy's definition and clock, applies them, and counts the effects.
func (c *copier) readGroup(ctx context.Context, head *checkpoint.Manifest, g checkpoint.Located, apply consumer.Apply, progress func(Progress)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t, batch, wasPublished := c.to.Table, &intake.Batch{}, g.Partition.Area.IsPublished()
	merger := t.NewMerger(table.Moment{
		Clock: c.clock, Since: head.Clock, Dimensions: c.dimensions, NewDimensions: c.dimensions.Version() != head.Dimensions, Previous: c.previous, IsCopy: true,
	})
	areas, changed := map[table.Area]int64{}, make([]int64, len(t.Columns))
	err := c.snapshot.EachRow(ctx, head, g, func(key, state []byte) error {
		if g.Partition.Area == table.Erased && c.from.Table.ShardOf(key) != g.Partition.Shard {
			return nil // shard 0 keeps a duplicate of every erasure
		}
		row, err := merger.Merge(key, state, nil)
		if err != nil {
			return fmt.Errorf("a row of %s: %w", g, err)
		}
		areas[row.Area]++
		if row.Area == table.Expired {
			return nil
		}
		for column := 0; row.IsVisibleChange && column < len(changed); column++ {
			if merger.DiffersIn(column) {
				changed[column]++
			}
		}
		batch.Updates.AddEncoded(key, row.State)
		return applyIfFull(batch, apply)
	})
	if err == nil {
		err = apply(batch)
	}
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	e := &c.effects
	e.Rows += areas[table.Live]
	e.Pending += areas[table.Pending]
	e.Archived += areas[table.Archived]
	e.Loss.Rows += areas[table.Expired]
	e.Loss.Values = merger.Losses(e.Loss.Values)
	if wasPublished {
		e.NewlyPending += areas[table.Pending]
	}
	for column, rows := range changed {
		if rows > 0 {
			e.Changed[t.Columns[column].Name] += rows
		}
	}
	c.done = min(c.done+g.Rows, c.total)
	progress(Progress{Done: c.done, Total: c.total})
	return nil
}

// willBeReadAgain reports whether the copy will consume a reject's record, as it starts from the least advanced shard's offsets.
func (c *copier) willBeReadAgain(reject *intake.Reject) bool {
	_, offset, partition, isKafka := reject.Position.Kafka()
	return isKafka && slices.ContainsFunc(c.offsets, func(o intake.Offset) bool {
		return o.Topic == reject.Topic && o.Partition == partition && o.Next <= offset
	})
}
