package report

import (
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// unaskedBytesMax keeps a column with many values, which nobody has asked for yet, from filling the cache.
const unaskedBytesMax = 256 << 10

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

// question names what is counted, sums aside.
func (c *counter) question() string { return fmt.Sprint(c.by, " ", c.timer.stages, c.timer.column) }

func (c *counter) cacheKey(f checkpoint.Located, withSums bool) string {
	return fmt.Sprint("groups ", version(f), " ", c.question(), " ", withSums)
}

func (c *counter) isWorthCaching() bool { return c.err == nil && c.bytes() <= unaskedBytesMax }

// count adds a row if sign is 1, and takes it out if sign is -1.
func (c *counter) count(t *table.Table, row *table.Merged, sign int64) (err error) {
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
	if sign > 0 {
		g.tally.Count(t, row)
	} else {
		g.tally.Remove(t, row)
	}
	if len(g.sketches) > 0 {
		c.timer.count(g.sketches, row, sign)
		c.stops.count(t, row, sign)
	}
	return nil
}

// counters share one reading of a file. The first is the one that was asked for, and only its failure ends the reading.
type counters []*counter

func newCounters(t *table.Table, f checkpoint.Located, queries []SummaryQuery) (all counters) {
	for _, q := range queries {
		all = append(all, newCounter(t, f, q))
	}
	return all
}

func (all counters) newScanner(t *table.Table, clock int64) *table.Scanner {
	var columns []int
	newScanner := t.NewScannerWithoutSums
	for _, c := range all {
		columns = append(columns, c.column, c.timer.column)
		if c.needsSums {
			newScanner = t.NewScanner
		}
	}
	return newScanner(clock, slices.DeleteFunc(columns, func(column int) bool { return column < 0 })...)
}

func (all counters) count(t *table.Table, row *table.Merged, sign int64) error {
	for _, c := range all {
		if c.err == nil {
			c.err = c.count(t, row, sign)
		}
	}
	return all[0].err
}

// columnNamed gives a column's index, or -1.
func columnNamed(t *table.Table, name string) int {
	return slices.IndexFunc(t.Columns, func(c table.Column) bool { return c.Name == name })
}
