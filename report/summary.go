package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const defaultPeriods = 30

// While a table catches up, every flush changes most files. A summary that read them is then reused for a while,
// so that open pages take at most a fiftieth of the time.
const (
	catchUpReuseMin    = 30 * time.Second
	catchUpReuseFactor = 50
)

// reusedSummary is given again, in place of a newer one, until some time.
type reusedSummary struct {
	*Summary
	until time.Time
}

// Summary adds up a range of partitions. It reads files only for stages, a duration, or to group by a column.
// The result may be shared, and must not be changed.
func (r *Reader) Summary(ctx context.Context, q SummaryQuery) (*Summary, error) {
	if err := q.check(r.Table); err != nil {
		return nil, err
	}
	return checkpoint.OnHead(ctx, r.Head, func(head *checkpoint.Manifest) (*Summary, error) {
		s, covered := r.summarize(head, q)
		if q.By == "" && q.Duration == "" && !q.Stages {
			return s, nil
		}
		// An erasure ends the reuse, as a group may be named for an erased value.
		name, started := fmt.Sprint("summary ", head.LastErasure, " ", q.text()), r.Now()
		isCatchingUp := r.IsCatchingUp(head)
		last, isCached := r.cache.Get(name).(reusedSummary)
		if isCached && isCatchingUp && started.Before(last.until) {
			return last.Summary, nil
		}
		found, err := r.breakDown(ctx, head, checkpoint.GroupsOf(covered...), q)
		if err != nil {
			return nil, err
		}
		found.describe(s, r.Table, q)
		if isCatchingUp {
			span := max(catchUpReuseMin, catchUpReuseFactor*r.Now().Sub(started))
			r.cache.Put(name, reusedSummary{s, started.Add(span)}, (1+len(s.Periods)+len(s.Groups))*(512+96*len(s.Total.Stages)))
		}
		return s, nil
	})
}

func (q *SummaryQuery) check(t *table.Table) error {
	switch {
	case t.TimePartition() < 0 && (q.From != nil || q.To != nil):
		return BadQueryf("%s has no time partition, so from and to do not apply", t.Name)
	case q.From != nil && q.To != nil && *q.From > *q.To:
		return BadQueryf("from is after to")
	case q.By != "" && !slices.Contains(t.GroupNames(), q.By):
		return BadQueryf("cannot group by %q; the choices are: %s", q.By, strings.Join(t.GroupNames(), ", "))
	case q.Duration != "" && !slices.Contains(durationNames(t), q.Duration):
		return BadQueryf("%q is not a duration column; the table has: %s", q.Duration, cmp.Or(strings.Join(durationNames(t), ", "), "none"))
	}
	return nil
}

func (q *SummaryQuery) text() string {
	text, _ := json.Marshal(q) // numbers and strings always encode
	return string(text)
}

func durationNames(t *table.Table) (names []string) {
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Kind == table.DurationColumn && !c.Hidden {
			names = append(names, c.Name)
		}
	}
	return names
}

// summarize gives the part of a summary that the manifest has, and the partitions that its total covers.
func (r *Reader) summarize(head *checkpoint.Manifest, q SummaryQuery) (s *Summary, covered []*checkpoint.Partition) {
	t, level := r.Table, r.Table.TimePartition()
	s = &Summary{AsOf: t.LocalTime(head.Clock), Periods: []PeriodFigures{}}
	var total table.Tally
	periods := map[int64][]*checkpoint.Partition{}
	for _, p := range head.Partitions {
		switch {
		case p.Area == table.Erased:
		case p.Area == table.Pending:
			s.Pending += tallyOf(p).Rows
		case level >= 0 && p.LastDay == 0 && !q.Undated:
			s.Undated += tallyOf(p).Rows
		case p.LastDay == 0:
			// A default such as 9999-12-31 holds the rows that have yet to end, and a funnel without them would mislead.
			covered = append(covered, p)
			total.Add(new(tallyOf(p)))
		case (q.From == nil || p.LastDay >= *q.From) && (q.To == nil || p.FirstDay <= *q.To):
			periods[p.FirstDay] = append(periods[p.FirstDay], p)
		}
	}
	firstDays := slices.Sorted(maps.Keys(periods))
	if q.From == nil && q.To == nil {
		firstDays = firstDays[max(0, len(firstDays)-defaultPeriods):]
	}
	for _, day := range firstDays {
		var tally table.Tally
		for _, p := range periods[day] {
			tally.Add(new(tallyOf(p)))
		}
		total.Add(&tally)
		covered = append(covered, periods[day]...)
		p := periods[day][0]
		s.Periods = append(s.Periods, PeriodFigures{
			Period: table.PartitionValues(p.Folder)[level], From: dateText(p.FirstDay), To: dateText(p.LastDay), Figures: FiguresOf(t, &tally),
		})
	}
	s.Total = FiguresOf(t, &total)
	if len(s.Periods) > 0 {
		s.From, s.To = &s.Periods[0].From, &s.Periods[len(s.Periods)-1].To
	}
	return s, covered
}

func dateText(day int64) string {
	return string(value.Append(nil, value.Type{Kind: value.Date}, &value.Value{Lo: day, Valid: true}, nil))
}
