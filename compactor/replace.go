package compactor

import (
	"context"

	"github.com/accrue-stream/accrue/table"
)

// Replace names the time partitions to rebuild. Every key that is in them, before or after, gets its row from the input alone.
type Replace struct {
	// FirstDay and LastDay choose the partitions whose periods lie within them.
	FirstDay, LastDay int64
	// Default adds the rows that wait in the time partition's default.
	Default bool
	// Approve sees what would change, and stops the flush by returning an error.
	Approve func(Result) error
}

func (r *Replace) covers(area table.Area, firstDay, lastDay int64) bool {
	switch {
	case r == nil || area == table.Expired || area == table.Pending:
		return false
	case lastDay == 0:
		return r.Default
	}
	return firstDay >= r.FirstDay && lastDay <= r.LastDay
}

// Preview counts what a replacement would change. It writes nothing to the warehouse, so the table need not be claimed.
func (c *Compactor) Preview(ctx context.Context, request Request) (Result, error) {
	f := c.newFlush(request, nil)
	defer f.discard()
	f.previewing = true
	_, err := f.mergeChanges(ctx)
	return f.result, err
}

func (r *Replace) approve(result Result) error {
	if r == nil {
		return nil
	}
	return r.Approve(result)
}
