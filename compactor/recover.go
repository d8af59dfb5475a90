package compactor

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// Recover makes the state reflect the head, from the published files if need be. rebuilt says that the state was of no use.
func (c *Compactor) Recover(ctx context.Context) (rebuilt bool, err error) {
	head := c.head
	switch reflects := c.State.Flush(); {
	case reflects == head.Flush:
	case reflects != "" && reflects == head.PriorFlush && !head.Forgot:
		err = c.reindex(ctx, func(g *manifest.Group) bool { return g.Flush == head.Flush }, (*state.Update).CatchUp)
	default:
		rebuilt = len(head.Partitions) > 0
		err = c.reindex(ctx, func(*manifest.Group) bool { return true }, (*state.Update).Rebuild)
	}
	if err != nil {
		return false, err
	}
	return rebuilt, c.State.Resume(state.Progress{Offsets: head.Offsets, Clock: head.Clock})
}

// reindex reads the state's entries back from some groups.
func (c *Compactor) reindex(ctx context.Context, wanted func(*manifest.Group) bool, install func(*state.Update) error) error {
	spool := c.State.NewSpool()
	defer spool.Close()
	var entries []*runs.Run
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), writersMax))
	for _, p := range c.head.Partitions {
		for i := range p.Groups {
			if wanted(&p.Groups[i]) {
				run := spool.NewRun()
				entries = append(entries, run)
				group.Go(func() error { return c.indexGroup(ctx, p, i, run) })
			}
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	update, err := c.State.Prepare(c.head.Flush, entries)
	if err != nil {
		return err
	}
	defer update.Discard()
	return install(update)
}

func (c *Compactor) indexGroup(ctx context.Context, p *manifest.Partition, index int, entries *runs.Run) error {
	group, row := p.Groups[index], cmp.Or(c.Previous, c.Table).NewRow()
	var entry []byte
	err := EachRow(ctx, c.Warehouse, p.Area, group, func(key, published []byte) (err error) {
		finished := group.Open == 0
		if !finished {
			finished, err = isFinished(row, published, c.head.Clock)
		}
		entry = entryOf(p, group.Number, published, finished).Append(entry[:0])
		return cmp.Or(err, entries.Add(key, entry))
	})
	return errors.Join(err, entries.Seal())
}

func isFinished(row *table.Row, published []byte, clock int64) (bool, error) {
	row.Reset()
	err := row.Fold(published)
	return clock >= row.FinishesAt(), err
}
