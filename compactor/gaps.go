package compactor

import (
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
)

// Fill says which milestones a backfill has the past events of, by their IDs.
type Fill struct {
	// Replayed are those whose topics it has read from their starts. The topics had lost nothing after HeldSince.
	Replayed  []int
	HeldSince int64
	// Loaded are those that it has files for, which are taken for their history.
	Loaded []int
	// KnownKeysOnly leaves out the events of keys that the table does not have.
	KnownKeysOnly bool
}

// WithGaps adds new gaps, each in place of its milestone's old one.
func WithGaps(gaps, added []checkpoint.Gap) []checkpoint.Gap {
	gaps = slices.Clone(gaps)
	for _, gap := range added {
		if i := slices.IndexFunc(gaps, func(g checkpoint.Gap) bool { return g.Milestone == gap.Milestone }); i >= 0 {
			gap.IsNew = gap.IsNew || gaps[i].IsNew
			gaps = slices.Delete(gaps, i, i+1)
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// apply gives the gaps that are left, and the milestones that are now known for the rows from some instant on.
func (f *Fill) apply(gaps []checkpoint.Gap) (left []checkpoint.Gap, known uint64, since int64) {
	for _, was := range gaps {
		gap := was
		if slices.Contains(f.Replayed, gap.Milestone) {
			gap.NeedsReplay, gap.NeedsHistory = false, gap.NeedsHistory && f.HeldSince != 0
		}
		gap.NeedsHistory = gap.NeedsHistory && !slices.Contains(f.Loaded, gap.Milestone)
		if gap != was && !gap.NeedsReplay {
			known |= 1 << (gap.Milestone - 1)
			if gap.NeedsHistory {
				since = f.HeldSince
			}
		}
		left = append(left, gap)
	}
	// The merge takes one KnownSince for all milestones. If that excludes older rows, each filled one still needs its history.
	for i := range left {
		left[i].NeedsHistory = left[i].NeedsHistory || since != 0 && known&(1<<(left[i].Milestone-1)) != 0
	}
	return slices.DeleteFunc(left, func(g checkpoint.Gap) bool { return !g.NeedsReplay && !g.NeedsHistory }), known, since
}
