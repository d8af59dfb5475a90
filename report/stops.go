package report

import (
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// stop counts the rows that got no further than one milestone, a final one aside. StopFigures explains the counts.
type stop struct {
	moving, stuck, closed int64
	ended                 []int64 // by the index of the final milestone
}

// stops has one for each milestone.
type stops []stop

func newStops(milestones int) stops {
	s := make(stops, milestones)
	for i := range s {
		s[i].ended = make([]int64, milestones)
	}
	return s
}

func (s stops) count(t *table.Table, row *table.Merged, sign int64) {
	if len(s) == 0 {
		return
	}
	at, final := lastReached(row, len(s)), -1
	if row.Finished {
		for final = at; final >= 0 && !t.Milestones[final].Final; {
			final = lastReached(row, final)
		}
	}
	if final >= 0 {
		at = lastReached(row, final)
		if at < 0 {
			at = final
		}
	}
	switch {
	case at < 0: // all that it had is undone, or waits for more parts
	case final >= 0:
		s[at].ended[final] += sign
	case row.Finished:
		s[at].closed += sign
	case row.OverdueSince != value.NoTime:
		s[at].stuck += sign
	default:
		s[at].moving += sign
	}
}

// lastReached gives the furthest milestone that a row has reached before another, or -1.
func lastReached(row *table.Merged, before int) int {
	i := before - 1
	for i >= 0 && row.Row.Time(i) == value.NoTime {
		i--
	}
	return i
}

func (s stops) add(other stops) {
	for i, more := range other {
		own := &s[i]
		own.moving, own.stuck, own.closed = own.moving+more.moving, own.stuck+more.stuck, own.closed+more.closed
		for final, rows := range more.ended {
			own.ended[final] += rows
		}
	}
}

func (s stops) figures(t *table.Table) (all []StopFigures) {
	for i, own := range s {
		ended := map[string]int64{}
		for final, rows := range own.ended {
			if rows > 0 {
				ended[t.Milestones[final].Name] = rows
			}
		}
		all = append(all, StopFigures{Milestone: t.Milestones[i].Name, Moving: own.moving, Stuck: own.stuck, Closed: own.closed, Ended: ended})
	}
	return all
}
