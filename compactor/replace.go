package compactor

import (
	"context"
	"errors"

	"github.com/accrue-stream/accrue/table"
)

// Replace names the time partitions to rebuild. Every key that is in them, before or after, gets its row from the input alone.
type Replace struct {
	// All chooses the whole table, with its pending rows.
	All bool
	// FirstDay and LastDay choose the partitions whose periods lie within them.
	FirstDay, LastDay int64
	// Default adds the rows that wait in the time partition's default.
	Default bool
	// AllowLoss lets rows, and their milestones, go.
	AllowLoss bool
}

// ErrLoses says that a replacement was not made, as it would lose rows or milestones.
var ErrLoses = errors.New("the replacement would lose rows or milestones")

func (r *Replace) covers(area table.Area, firstDay, lastDay int64) bool {
	switch {
	case r == nil || area == table.Expired || area == table.Erased:
		return false
	case r.All:
		return true
	case area == table.Pending:
		return false
	case lastDay == 0:
		return r.Default
	}
	return firstDay >= r.FirstDay && lastDay <= r.LastDay
}

// admits reports whether the input's events count for a row that they would put in a place. An erasure always does.
func (r *Replace) admits(place *table.Place) bool {
	return place.Area == table.Erased || r.covers(place.Area, place.FirstDay, place.LastDay)
}

// Loses reports whether a result has a loss that is not allowed.
func (r *Replace) Loses(would Result) bool { return would.Lost+would.Shortened > 0 && !r.AllowLoss }

// approve checks the loss again at the commit, as Kafka may have added rows since the preview.
func (r *Replace) approve(result Result) error {
	if r != nil && r.Loses(result) {
		return ErrLoses
	}
	return nil
}

// Preview counts what a replacement would change. It writes nothing to the checkpoint, which so need not be claimed.
func (c *Compactor) Preview(ctx context.Context, request Request) (Result, error) {
	f := c.newFlush(request)
	defer f.discard()
	f.previewing = true
	_, err := f.mergeChanges(ctx)
	return f.result, err
}
