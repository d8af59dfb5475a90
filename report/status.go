package report

import (
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Published is what readers see.
type Published struct {
	sink.Publication
	Sizes map[sink.Place]sink.Size
	// SizesErr is why Sizes is incomplete, such as a catalog's outage.
	SizesErr error
	// IsHeld says that a backfill has not ended in every shard.
	IsHeld bool
}

// Status gives what a manifest knows, and reads no file. clock is that of a running consumer, or value.NoTime.
func (r *Reader) Status(head *checkpoint.Manifest, clock int64, published Published, withPartitions bool) *Status {
	t := r.Table
	age := func(instant int64) *float64 {
		if instant == value.NoTime {
			return nil
		}
		return new(max(0, r.Now().Sub(time.UnixMicro(instant))).Round(time.Millisecond).Seconds())
	}
	clock = max(clock, head.Clock)
	s := &Status{
		Table: t.Name, Clock: t.LocalTime(clock), ClockDelaySeconds: age(clock),
		AsOf: t.LocalTime(head.Clock), Rejects: rejectsIn(head),
		PublishedAsOf: t.LocalTime(published.Clock), FreshnessSeconds: age(published.Clock),
	}
	if !published.NextDue.IsZero() {
		s.NextPublication = t.LocalTime(published.NextDue.Truncate(time.Second).UnixMicro())
	}
	if published.SizesErr != nil {
		s.Problem = new("cannot tell the sizes of readers' files: " + published.SizesErr.Error())
	}
	if published.IsHeld {
		s.Problem = new("a backfill is under way, or failed in some shards, so no partition gets _SUCCESS; if it failed, run it again")
	}
	var total table.Tally
	for _, p := range head.Partitions {
		switch tally := tallyOf(p); p.Area {
		case table.Pending:
			s.Pending += tally.Rows
		case table.Archived:
			s.Archived += tally.Rows
		case table.Live:
			total.Add(&tally)
		}
	}
	s.Total = FiguresOf(t, &total)
	if withPartitions {
		s.Partitions = partitionFigures(t, head, published.Sizes)
	}
	return s
}

func partitionFigures(t *table.Table, head *checkpoint.Manifest, sizes map[sink.Place]sink.Size) []PartitionFigures {
	all := []PartitionFigures{}
	var tally table.Tally
	for _, p := range head.Sorted() {
		if !p.Area.IsPublished() {
			continue
		}
		folder, _ := t.SplitShard(p.Folder)
		if n := len(all); n == 0 || all[n-1].Partition != folder || all[n-1].Archived != (p.Area == table.Archived) {
			all, tally = append(all, PartitionFigures{Partition: folder, Archived: p.Area == table.Archived}), table.Tally{}
		}
		figures := &all[len(all)-1]
		for i := range p.Groups {
			tally.Add(&p.Groups[i].Tally)
			figures.Files++
		}
		size := sizes[sink.Place{Area: p.Area, Folder: p.Folder}]
		figures.Bytes, figures.Files = figures.Bytes+size.Bytes, figures.Files+size.MoreFiles
		figures.Figures = FiguresOf(t, &tally)
	}
	return all
}
