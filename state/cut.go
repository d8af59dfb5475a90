package state

import (
	"slices"

	"github.com/accrue-stream/accrue/internal/runs"
)

// Cut is the changes up to one point, with the progress that they complete. It never changes.
type Cut struct {
	Progress
	generations []*generation
}

// Then gives a cut that holds both.
func (c *Cut) Then(later *Cut) *Cut {
	return &Cut{Progress: c.Progress.Then(later.Progress), generations: slices.Concat(c.generations, later.generations)}
}

// Split gives at most n spans of keys that hold about as many changes each.
func (c *Cut) Split(n int) []runs.Span {
	var samples [][]byte
	for _, g := range c.generations {
		samples = append(samples, g.changed.Samples()...)
	}
	return runs.Split(samples, n)
}

// Changes gives each changed key in a span, in order, with its joined events.
func (c *Cut) Changes(span runs.Span) runs.Cursor {
	cursors := make([]runs.Cursor, len(c.generations))
	for i, g := range c.generations {
		cursors[i] = g.changed.Read(span)
	}
	return runs.Merge(cursors)
}

// Rejects calls each with every rejected record, as the JSON of an intake.Reject.
func (c *Cut) Rejects(each func(reject []byte) error) error {
	for _, g := range c.generations {
		if err := runs.Each(g.rejected.Read(runs.Span{}), func(_, reject []byte) error { return each(reject) }); err != nil {
			return err
		}
	}
	return nil
}
