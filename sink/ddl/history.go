package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// endOfTime closes the current status, so that one comparison finds the status at any time.
const endOfTime = "9999-12-31 00:00:00"

// history adds a view with a row for each milestone reached. The status at a time is that of the furthest milestone
// reached by then, as in the status column. So a status lasts until the first of the further milestones, and one
// that was overtaken on or before its own time lasts no time at all. A key's periods neither overlap nor leave gaps.
func (s *Script) history(e engine, t *table.Table, sources []string, name string) error {
	key := t.Columns[t.Key]
	if key.Hidden && !slices.Contains(levelsOf(t), key.Name) {
		return fmt.Errorf("a history needs the key, but the column %q is hidden", key.Name)
	}
	times, err := s.milestoneTimes(e, t)
	if err != nil {
		return err
	}
	keyColumn, levels := carried(e, t, key.Name), ""
	for _, level := range levelsOf(t) {
		if level != key.Name {
			levels += ", " + carried(e, t, level)
		}
	}
	end := fmt.Sprintf("CAST('%s' AS %s)", endOfTime, e.wallClockType())
	var selects []string
	for i, from := range times {
		var further []string
		for _, at := range times[i+1:] {
			further = append(further, fmt.Sprintf("COALESCE(%s, %s)", at, end))
		}
		to := end
		if len(further) > 0 {
			to = further[0]
			if len(further) > 1 {
				to = "LEAST(\n    " + strings.Join(further, ",\n    ") + ")"
			}
			to = fmt.Sprintf("GREATEST(%s, %s)", from, to)
		}
		m := &t.Milestones[i]
		for _, source := range sources {
			selects = append(selects, fmt.Sprintf("SELECT %s, %s AS milestone, %s AS status, %s AS valid_from,\n  %s AS valid_to%s\nFROM %s WHERE %[4]s IS NOT NULL",
				keyColumn, e.text(m.Name), e.text(m.Status), from, to, levels, source))
		}
	}
	s.createView(e, name, strings.Join(selects, "\nUNION ALL\n"))
	s.note("The history is the view %s.", name)
	return nil
}

// milestoneTimes gives each milestone's time, from the most exact column that shows it.
func (s *Script) milestoneTimes(e engine, t *table.Table) ([]string, error) {
	exactness := map[value.Kind]int{value.Date: 1, value.String: 2, value.Timestamp: 3}
	best := make([]*table.Column, len(t.Stages()))
	for i := range t.Columns {
		c := &t.Columns[i]
		if c.Kind == table.MilestoneColumn && !c.Hidden && (best[c.From] == nil || exactness[c.Type.Kind] > exactness[best[c.From].Type.Kind]) {
			best[c.From] = c
		}
	}
	var times []string
	var missing strings.Builder
	for i, c := range best {
		switch {
		case c == nil:
			fmt.Fprintf(&missing, "\n  - {name: milestone_%d_time, milestone: %s}", i+1, t.Milestones[i].Name)
		case c.Type.Kind == value.Timestamp:
			times = append(times, e.identifier(c.Name))
		default:
			if c.Type.Kind == value.Date {
				s.note("The column %s is a date, so the history takes its milestone to be reached at midnight.", c.Name)
			}
			times = append(times, fmt.Sprintf("CAST(%s AS %s)", e.identifier(c.Name), e.wallClockType()))
		}
	}
	if missing.Len() > 0 {
		return nil, fmt.Errorf("a history needs a visible column with each milestone's time; add these, under any names, to columns:%s", missing.String())
	}
	return times, nil
}

// carried selects a column of the table for the history, under another name if the history uses its own.
func carried(e engine, t *table.Table, column string) string {
	if !slices.Contains([]string{"milestone", "status", "valid_from", "valid_to"}, column) {
		return e.identifier(column)
	}
	alias := "row_" + column
	for alias == t.Columns[t.Key].Name || slices.Contains(levelsOf(t), alias) {
		alias = "row_" + alias
	}
	return e.identifier(column) + " AS " + e.identifier(alias)
}
