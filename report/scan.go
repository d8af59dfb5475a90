package report

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// unaskedBytesMax keeps a column with many values, which nobody has asked for yet, from filling the cache.
const unaskedBytesMax = 256 << 10

// breakDown adds up the breakdowns of some of the checkpoint's groups, here called files to tell them from a summary's groups.
func (r *Reader) breakDown(ctx context.Context, head *checkpoint.Manifest, files []checkpoint.Located, q SummaryQuery) (*breakdown, error) {
	var mu sync.Mutex
	all, companions := newBreakdown(r.Table, q), companionsOf(r.Table, q)
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(scansAtOnce())
	for _, f := range files {
		scans.Go(func() error {
			own, err := r.breakDownFile(ctx, head, f, q, companions)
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

// breakDownFile answers a query for one file. If it has to read the rows, it caches the answers to the companions too,
// as counting a row costs far less than reading it.
func (r *Reader) breakDownFile(ctx context.Context, head *checkpoint.Manifest, f checkpoint.Located, q SummaryQuery, companions []SummaryQuery) (*breakdown, error) {
	asked := newCounter(r.Table, f, q)
	if asked.column < 0 && asked.timer.sketches() == 0 {
		asked.groups[string(asked.name)] = &group{tally: f.Tally}
		return asked.breakdown, nil
	}
	if withSums, isCached := r.cache.Get(asked.cacheKey(f, true)).(*breakdown); isCached {
		return withSums, nil
	}
	return cached(ctx, r, "groups "+version(f), asked.cacheKey(f, asked.needsSums), func() (*breakdown, int, error) {
		counters := []*counter{asked}
		for _, companion := range companions {
			counters = append(counters, newCounter(r.Table, f, companion))
		}
		err := r.count(ctx, head, f, counters)
		for _, c := range counters[1:] {
			if err == nil && c.err == nil && c.bytes() <= unaskedBytesMax {
				r.cache.Put(c.cacheKey(f, c.needsSums), c.breakdown, c.bytes())
			}
		}
		return asked.breakdown, asked.bytes(), err
	})
}

// count gives each of a file's rows to the counters. Only the first counter's failure ends the reading.
func (r *Reader) count(ctx context.Context, head *checkpoint.Manifest, f checkpoint.Located, counters []*counter) error {
	var columns []int
	newScanner := r.Table.NewScannerWithoutSums
	for _, c := range counters {
		columns = append(columns, c.column, c.timer.column)
		if c.needsSums {
			newScanner = r.Table.NewScanner
		}
	}
	columns = slices.DeleteFunc(columns, func(column int) bool { return column < 0 })
	return r.readRows(ctx, head, f, newScanner(clockOf(head, f), columns...), func(_ []byte, row *table.Merged) error {
		for _, c := range counters {
			if c.err == nil {
				c.err = c.count(r.Table, row)
			}
		}
		return counters[0].err
	})
}

// counter fills one query's breakdown of one file.
type counter struct {
	*breakdown
	// column is the one to group by, or -1 if all of the file's rows are in one group.
	column int
	// name is that of the last row's group.
	name      []byte
	needsSums bool
	err       error
}

func newCounter(t *table.Table, f checkpoint.Located, q SummaryQuery) *counter {
	// The manifest has the sums of the total.
	c := &counter{breakdown: newBreakdown(t, q), column: columnNamed(t, q.By), needsSums: q.By != "" && !q.WithoutSums}
	if level := slices.IndexFunc(t.Partitions, func(p table.Partition) bool { return p.Name == q.By }); level >= 0 {
		c.name, c.column = []byte(valueMark+table.PartitionValues(f.Partition.Folder)[level]), -1
	}
	return c
}

func (c *counter) cacheKey(f checkpoint.Located, withSums bool) string {
	return fmt.Sprint("groups ", version(f), " ", c.by, " ", withSums, c.timer.stages, c.timer.column)
}

func (c *counter) count(t *table.Table, row *table.Merged) (err error) {
	if c.column >= 0 {
		c.name = c.name[:0]
		if v := &row.Values[c.column]; v.Valid {
			c.name = value.Append(append(c.name, valueMark...), t.Columns[c.column].Type, v, t.Zone)
		}
	}
	g := c.groups[string(c.name)]
	if g == nil {
		if g, err = c.start(string(c.name)); err != nil {
			return err
		}
	}
	g.tally.Count(t, row)
	if len(g.sketches) > 0 {
		c.timer.count(g.sketches, row)
		c.stops.count(t, row)
	}
	return nil
}

// columnNamed gives a column's index, or -1.
func columnNamed(t *table.Table, name string) int {
	return slices.IndexFunc(t.Columns, func(c table.Column) bool { return c.Name == name })
}
