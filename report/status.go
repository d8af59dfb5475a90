package report

import (
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Status gives what the newest manifest knows, and reads no file. clock is that of a running consumer, or value.NoTime.
func (r *Reader) Status(clock int64, withPartitions bool) *table.Status {
	t, head := r.table, r.Head()
	age := func(instant int64) *float64 {
		if instant == value.NoTime {
			return nil
		}
		return new(max(0, r.Now().Sub(time.UnixMicro(instant))).Round(time.Millisecond).Seconds())
	}
	clock = max(clock, head.Clock)
	s := &table.Status{
		Table: t.Name, Clock: t.LocalTime(clock), ClockDelaySeconds: age(clock),
		AsOf: t.LocalTime(head.Clock), FreshnessSeconds: age(head.Clock), Rejects: rejectsIn(head),
	}
	if withPartitions {
		s.Partitions = []table.PartitionFigures{}
	}
	var total table.Tally
	for _, p := range head.Sorted() {
		tally := tallyOf(p)
		switch p.Area {
		case table.Pending:
			s.Pending += tally.Rows
			continue
		case table.Archived:
			s.Archived += tally.Rows
		default:
			total.Add(&tally)
		}
		if withPartitions {
			figures := table.PartitionFigures{Partition: p.Folder, Archived: p.Area == table.Archived, Files: len(p.Groups), Figures: t.Figures(&tally)}
			for i := range p.Groups {
				figures.Bytes += p.Groups[i].Bytes
			}
			s.Partitions = append(s.Partitions, figures)
		}
	}
	s.Total = t.Figures(&total)
	return s
}
