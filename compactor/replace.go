package compactor

import "github.com/accrue-stream/accrue/table"

// Replace names the time partitions to rebuild. Every key that is in them, before or after, gets its row from the input alone.
type Replace struct {
	// FirstDay and LastDay choose the partitions whose periods lie within them.
	FirstDay, LastDay int64
	// Approve sees what would change, and stops the flush by returning an error.
	Approve func(Result) error
}

func (r *Replace) covers(area table.Area, firstDay, lastDay int64) bool {
	return r != nil && area != table.Expired && lastDay != 0 && firstDay >= r.FirstDay && lastDay <= r.LastDay
}

func (r *Replace) approve(result Result) error {
	if r == nil {
		return nil
	}
	return r.Approve(result)
}
