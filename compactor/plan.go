package compactor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/state"
)

// job merges what has arrived for one group.
type job struct {
	// Partition is the next manifest's, and Group is as the round found it.
	checkpoint.Located
	arrivals []*runs.Run
	// incoming is the size of the arrivals, and added that of the new rows among them.
	incoming, added size
	// folds says that every row of the group is merged, into a new base. Otherwise only the arrivals are, into the delta.
	folds bool

	// made replaces the group: none if no row is left, and several if it was split.
	made []checkpoint.Group
	// changed has the rows for the delta. It is nil if the job wrote a base.
	changed, outbox *runs.Run
	edits           *state.Edits
	moves           *routes
	// isVisible says that readers could tell the partition from before, and forgot that rows have left the table.
	isVisible, forgot bool
	erased            [][]byte
	// voided has the keys that join (true) or leave (false) the manifest's Voided.
	voided map[string]bool
}

type size struct{ rows, bytes int64 }

func sizeOf(run *runs.Run) size { return size{int64(run.Entries), int64(run.Bytes)} }

func (s size) plus(other size) size { return size{s.rows + other.rows, s.bytes + other.bytes} }

func (f *flush) fits(s size) bool {
	return s.rows <= int64(f.GroupRowsMax) && s.bytes <= groupStateBytesMax
}

func (j *job) size() size { return size{j.Rows, j.StateBytes}.plus(j.added) }

func (j *job) hasWork() bool { return j.folds || len(j.arrivals) > 0 }

// plan gives a job for each group of each partition that has work. The second round only takes in the rows that the first moved.
func (f *flush) plan(incoming *routes, secondRound bool) (plans [][]*job, err error) {
	fresh := maps.Clone(incoming.added)
	for _, p := range f.next.Partitions {
		t := incoming.added[targetID{p.Area, p.Folder}]
		delete(fresh, targetID{p.Area, p.Folder})
		isDue := !secondRound && f.mergesWhole(p)
		hasWork := func(g checkpoint.Group) bool { return incoming.known[g.ID] != nil || f.mustFold(g) }
		if t != nil || isDue || slices.ContainsFunc(p.Groups, hasWork) {
			plans = append(plans, f.planPartition(new(*p), incoming.known, t, isDue))
		}
	}
	for _, t := range slices.SortedFunc(maps.Values(fresh), func(a, b *target) int { return cmp.Compare(a.folder, b.folder) }) {
		if err := f.checkPartitions(len(f.next.Partitions)+len(fresh), t.folder); err != nil {
			return nil, err
		}
		f.next.LastPartition++
		p := &checkpoint.Partition{
			ID: f.next.LastPartition, Area: t.area, Folder: t.folder, FirstDay: t.firstDay, LastDay: t.lastDay, Shard: f.Checkpoint.Number,
		}
		plans = append(plans, f.planPartition(p, nil, t, false))
	}
	return plans, nil
}

// checkPartitions stops a column of many values from making a folder for each.
func (f *flush) checkPartitions(count int, example string) error {
	if count > f.PartitionsMax {
		return fmt.Errorf("the table would have more than %d partitions, such as %q; partition by a column with fewer values, or raise sink.partitions_max", f.PartitionsMax, example)
	}
	return nil
}

// mergesAll reports whether any row at all may change with no event.
func (f *flush) mergesAll() bool {
	m := &f.moment
	return f.convertsAll() || m.Known != 0 || m.NewDimensions && f.Table.FollowsDimensions()
}

// convertsAll reports whether the rows are stored under another definition, or in format 1.
func (f *flush) convertsAll() bool { return f.moment.Previous != nil || f.head.IsFormat1 }

// mergesWhole reports whether any row of a partition may change with no event.
func (f *flush) mergesWhole(p *checkpoint.Partition) bool {
	return f.mergesAll() || f.Table.AgesBetween(p.LastDay, f.moment.Since, f.moment.Clock) || f.request.Replace.covers(p.Area, p.FirstDay, p.LastDay)
}

func (f *flush) planPartition(p *checkpoint.Partition, known map[uint64][]*runs.Run, added *target, isDue bool) (jobs []*job) {
	for _, g := range checkpoint.GroupsOf(p) {
		j := &job{Located: g, arrivals: known[g.ID], folds: isDue || f.mustFold(*g.Group)}
		for _, run := range j.arrivals {
			j.incoming = j.incoming.plus(sizeOf(run))
		}
		jobs = append(jobs, j)
	}
	for _, run := range cmp.Or(added, &target{}).runs {
		// New rows go to the smallest group, which is also the cheapest to write again for readers.
		var j *job
		if len(jobs) > 0 {
			j = slices.MinFunc(jobs, func(a, b *job) int { return cmp.Compare(a.size().rows, b.size().rows) })
		}
		if j == nil || !f.fits(j.size().plus(sizeOf(run))) {
			j = &job{Located: checkpoint.Located{Partition: p, Group: &checkpoint.Group{ID: f.newGroupID()}}}
			jobs = append(jobs, j)
		}
		j.arrivals, j.incoming, j.added = append(j.arrivals, run), j.incoming.plus(sizeOf(run)), j.added.plus(sizeOf(run))
	}
	for _, j := range jobs {
		j.folds = j.folds || len(j.arrivals) > 0 && f.isWorthFolding(j)
	}
	return jobs
}

// isWorthFolding reports whether half of a group would be in deltas, so that a row is rewritten about twice for each change.
// A small group stays in them, or a flush over many small partitions would write a file for each.
func (f *flush) isWorthFolding(j *job) bool {
	inDeltas := size{j.DeltaRows, j.DeltaBytes}.plus(j.incoming)
	return inDeltas.rows >= max(j.Rows/2, int64(f.GroupRowsMax/64), 3) || inDeltas.bytes >= max(j.StateBytes/2, groupStateBytesMax/16) ||
		j.LastFold == f.next.Sequence // the first round folded it, and a delta of the same flush would be ignored
}

func (f *flush) newGroupID() uint64 { return atomic.AddUint64(&f.next.LastGroup, 1) }
