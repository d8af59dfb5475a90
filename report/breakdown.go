package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/accrue-stream/accrue/internal/sketch"
	"github.com/accrue-stream/accrue/table"
)

const (
	groupsMax         = 10_000
	sketchesMax       = 20_000 // of all groups together; one takes a few KB
	groupTextBytesMax = 1024
	// A group's name is empty for null, and otherwise its value after this mark.
	valueMark = "="
)

// group is the rows that share a value.
type group struct {
	tally    table.Tally
	sketches []sketch.Sketch
}

func (g *group) add(other *group) {
	g.tally.Add(&other.tally)
	for i := range other.sketches {
		g.sketches[i].Merge(&other.sketches[i])
	}
}

// breakdown is what a summary learns by reading rows. Without a column to group by, they are all in one group.
type breakdown struct {
	by     string
	timer  *timer
	groups map[string]*group
	stops  stops
}

func newBreakdown(t *table.Table, q SummaryQuery) *breakdown {
	timer := newTimer(t, q)
	return &breakdown{by: q.By, timer: timer, groups: map[string]*group{}, stops: newStops(timer.stages)}
}

func (b *breakdown) newGroup() *group {
	return &group{sketches: make([]sketch.Sketch, b.timer.sketches())}
}

// start adds an empty group.
func (b *breakdown) start(name string) (*group, error) {
	most := min(groupsMax, sketchesMax/max(1, b.timer.sketches()))
	if len(b.groups) == most {
		return nil, BadQueryf("%s has more than %d values in this range; choose a shorter range or another column", b.by, most)
	}
	if len(name) > len(valueMark)+groupTextBytesMax {
		return nil, BadQueryf("%s has a value of more than %d bytes in this range; choose another column", b.by, groupTextBytesMax)
	}
	b.groups[name] = b.newGroup()
	return b.groups[name], nil
}

func (b *breakdown) add(other *breakdown) (err error) {
	b.stops.add(other.stops)
	for name, more := range other.groups {
		own := b.groups[name]
		if own == nil {
			if own, err = b.start(name); err != nil {
				return err
			}
		}
		own.add(more)
	}
	return nil
}

func (b *breakdown) dropEmptyGroups() {
	maps.DeleteFunc(b.groups, func(_ string, g *group) bool { return g.tally.Rows == 0 })
}

// hasFullPrecision reports whether taking rows out has left every sketch as it would be had they never been in it.
func (b *breakdown) hasFullPrecision() bool {
	for _, g := range b.groups {
		for i := range g.sketches {
			if !g.sketches[i].HasFullPrecision() {
				return false
			}
		}
	}
	return true
}

func (b *breakdown) bytes() int {
	bytes := len(b.stops) * (48 + 8*len(b.stops))
	for name, g := range b.groups {
		bytes += len(name) + 160 + 24*len(g.tally.Stages) + 32*len(g.tally.Sums)
		for i := range g.sketches {
			bytes += g.sketches[i].Bytes()
		}
	}
	return bytes
}

// describe fills in a summary of the same rows. It lists the groups with the most rows, and adds up the rest.
func (b *breakdown) describe(s *Summary, t *table.Table, q SummaryQuery) {
	figuresOf := func(g *group) Figures {
		figures := FiguresOf(t, &g.tally)
		b.timer.describe(&figures, g.sketches)
		if q.WithoutSums {
			clear(figures.Sums)
		}
		return figures
	}
	names := slices.SortedFunc(maps.Keys(b.groups), func(x, y string) int {
		return cmp.Or(cmp.Compare(b.groups[y].tally.Rows, b.groups[x].tally.Rows), cmp.Compare(x, y))
	})
	listed, rest, all := []GroupFigures{}, b.newGroup(), b.newGroup()
	for i, name := range names {
		all.add(b.groups[name])
		if i >= q.Limit {
			rest.add(b.groups[name])
			continue
		}
		listed = append(listed, GroupFigures{Figures: figuresOf(b.groups[name])})
		if name != "" {
			listed[i].Value = new(name[len(valueMark):])
		}
	}
	b.timer.describe(&s.Total, all.sketches)
	s.Stops = b.stops.figures(t)
	if b.by == "" {
		return
	}
	s.By, s.Groups = b.by, listed
	if rest.tally.Rows > 0 {
		s.Other = new(figuresOf(rest))
	}
}
