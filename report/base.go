package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// countedBase has the breakdowns of a group's base file. They outlast the flushes until the group is folded: the group's own
// are these, less the rows that its deltas replace, plus the deltas' rows.
type countedBase struct {
	// clock is what the rows were derived at. One that a later clock changes is in a delta by then.
	clock      int64
	breakdowns map[string]*breakdown // by counter.question
}

// errNeedsAllRows says that a breakdown cannot be made from its base's.
var errNeedsAllRows = errors.New("all rows must be counted")

func baseKey(f checkpoint.Located) string {
	return fmt.Sprint("base ", f.Partition.Shard, " ", f.Base.Name, " ", f.Base.CRC32)
}

// countBase caches a countedBase, unless there is one. The queries must have sums, so that they serve either kind.
func (r *Reader) countBase(ctx context.Context, head *checkpoint.Manifest, f checkpoint.Located, queries []SummaryQuery) error {
	withoutDeltas := *f.Group
	withoutDeltas.DeltaRows = 0
	_, err := cached(ctx, r, baseKey(f), baseKey(f), func() (base *countedBase, bytes int, err error) {
		base = &countedBase{clock: clockOf(head, f), breakdowns: map[string]*breakdown{}}
		counters := newCounters(r.Table, f, queries)
		err = r.countRows(ctx, head, checkpoint.Located{Partition: f.Partition, Group: &withoutDeltas}, counters)
		for _, c := range counters {
			if c.isWorthCaching() {
				base.breakdowns[c.question()], bytes = c.breakdown, bytes+c.bytes()
			}
		}
		return base, bytes, err
	})
	return err
}

// countChanges is countRows for a group whose base has been counted. It derives only the rows that the deltas touch.
func (r *Reader) countChanges(ctx context.Context, head *checkpoint.Manifest, f checkpoint.Located, all counters) error {
	t, clock := r.Table, clockOf(head, f)
	base, isCached := r.cache.Get(baseKey(f)).(*countedBase)
	if !isCached || base.clock > clock {
		return errNeedsAllRows
	}
	for _, c := range all {
		c.err = errNeedsAllRows
		if counted := base.breakdowns[c.question()]; counted != nil {
			c.err = c.add(counted)
		}
	}
	if all[0].err != nil || f.DeltaRows == 0 {
		return all[0].err
	}
	count := func(scanner *table.Scanner, key, stored []byte, sign int64) error {
		state, _ := checkpoint.SplitRow(stored)
		if state == nil {
			return nil
		}
		row, err := scanner.Read(key, state)
		if err != nil {
			return err
		}
		return all.count(t, row, sign)
	}
	before, now := all.newScanner(t, base.clock), all.newScanner(t, clock)
	var pace yielder
	layers := r.Checkpoint.Layers(ctx, head, f, 0)
	err := runs.Join(layers[0], checkpoint.Stack(layers[1:]), func(key, old, changed []byte) error {
		pace.step()
		if changed == nil {
			return nil
		}
		return cmp.Or(count(before, key, old, -1), count(now, key, changed, 1))
	})
	for _, c := range all {
		c.dropEmptyGroups()
		if c.err == nil && !c.hasFullPrecision() {
			c.err = errNeedsAllRows
		}
	}
	return cmp.Or(err, all[0].err)
}
