package compactor

import (
	"context"
	"encoding/binary"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// routes holds rows on their way to groups and partitions, as sorted runs. Each value is an arrival.
type routes struct {
	flush *flush
	// known has the changes to the rows that a group holds, by its ID.
	known map[uint64][]*runs.Run
	// added has the rows that are new to a partition.
	added   map[targetID]*target
	last    *target
	result  Result
	scratch []byte
}

type targetID struct {
	area   table.Area
	folder string
}

// target is the rows that one partition is to gain.
type target struct {
	targetID
	firstDay, lastDay int64
	runs              []*runs.Run // none holds more than a group can
}

// An arrival is the 4-byte offset of the entry's end, the entry (none for a row that is new to its group), and the changes.
func packArrival(room []byte, entry *state.Entry, changes []byte) []byte {
	room = append(room[:0], 0, 0, 0, 0)
	if entry != nil {
		room = entry.Append(room)
	}
	binary.LittleEndian.PutUint32(room, uint32(len(room)))
	return append(room, changes...)
}

// cutArrival reads the entry into room, and gives that or nil.
func cutArrival(arrival []byte, room *state.Entry) (entry *state.Entry, changes []byte) {
	const start = 4
	end := binary.LittleEndian.Uint32(arrival)
	if end == start {
		return nil, arrival[end:]
	}
	room.Decode(arrival[start:end])
	return room, arrival[end:]
}

func (f *flush) newRoutes() *routes {
	return &routes{flush: f, known: map[uint64][]*runs.Run{}, added: map[targetID]*target{}}
}

// add sends a row to a partition that does not hold it yet. Keys must ascend.
func (r *routes) add(place *table.Place, key, row []byte) error {
	t := r.last
	if t == nil || t.area != place.Area || t.folder != string(place.Folder) {
		t = r.added[targetID{place.Area, string(place.Folder)}]
		if t == nil {
			t = &target{targetID: targetID{place.Area, string(place.Folder)}, firstDay: place.FirstDay, lastDay: place.LastDay}
			r.added[t.targetID] = t
			if err := r.flush.checkPartitions(len(r.added), t.folder); err != nil {
				return err
			}
		}
		r.last = t
	}
	if n := len(t.runs); n == 0 || !r.flush.fits(sizeOf(t.runs[n-1]).plus(size{1, int64(len(row))})) {
		t.runs = append(t.runs, r.flush.spool.NewRun())
	}
	r.scratch = packArrival(r.scratch, nil, row)
	return t.runs[len(t.runs)-1].Add(key, r.scratch)
}

// absorb takes over another's runs, which are complete.
func (r *routes) absorb(other *routes) {
	for id, from := range other.added {
		if t := r.added[id]; t != nil {
			t.runs = append(t.runs, from.runs...)
		} else {
			r.added[id] = from
		}
	}
	for group, changed := range other.known {
		r.known[group] = append(r.known[group], changed...)
	}
	r.result.Add(other.result)
}

// dueKeys gives the keys whose rows may change with no event, as sorted runs.
func (f *flush) dueKeys() ([]*runs.Run, error) {
	m := &f.moment
	due, err := f.State.Due(f.spool, m.Since, m.Clock)
	if err != nil || !m.NewDimensions || f.mergesAll() {
		return due, err
	}
	resolved, err := f.State.Resolved(f.spool, func(missing []byte) bool { return f.Table.Resolves(m.Dimensions, missing) })
	return append(due, resolved), err
}

// route sends each changed or due key to the group that holds its row or, if it is new, to its partition.
func (f *flush) route(ctx context.Context) (*routes, error) {
	due, err := f.dueKeys()
	if err != nil {
		return nil, err
	}
	spans := f.cut.Split(cores.Count())
	parts := make([]*routes, len(spans))
	group, ctx := errgroup.WithContext(ctx)
	for i, span := range spans {
		parts[i] = f.newRoutes()
		group.Go(func() error { return parts[i].routeSpan(ctx, span, due) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	all := f.newRoutes()
	for _, part := range parts {
		all.absorb(part)
	}
	f.result.Add(all.result)
	return all, nil
}

func (r *routes) routeSpan(ctx context.Context, span runs.Span, due []*runs.Run) error {
	f := r.flush
	rows, err := f.State.Rows()
	if err != nil {
		return err
	}
	merger, n := f.Table.NewMerger(f.moment), 0
	err = runs.Join(f.cut.Changes(span), runs.ReadAll(due, span), func(key, events, isDue []byte) error {
		n++
		if n%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		entry, err := rows.Find(key)
		switch {
		case err != nil:
			return err
		case entry == nil && events != nil:
			return r.routeNew(merger, key, events)
		case entry == nil:
			return nil
		}
		g, err := f.locate(entry)
		if err == nil && events != nil && f.request.Replace != nil {
			events, err = r.admit(merger, g.Partition, key, events)
		}
		if err != nil || events == nil && (isDue == nil || !f.isDue(entry)) {
			return err
		}
		return r.routeKnown(entry, key, events)
	})
	return errors.Join(err, rows.Close())
}

// isDue filters out stale keys: the index of deadlines keeps a key after its deadline has moved.
func (f *flush) isDue(entry *state.Entry) bool {
	return entry.Deadline <= f.moment.Clock || entry.IsMissing && f.moment.NewDimensions
}

func (r *routes) routeNew(merger *table.Merger, key, events []byte) error {
	place, err := merger.Locate(key, events)
	switch replace := r.flush.request.Replace; {
	case err != nil:
		return err
	case r.flush.request.Fill.KnownKeysOnly && place.Area != table.Erased:
	case place.Area == table.Expired:
		r.result.Expired++
	case replace != nil && !replace.admits(&place):
		r.result.Ignored++
	default:
		return r.add(&place, key, events)
	}
	return nil
}

// admit gives a stored row's events, or nil if the row is outside the partitions to replace, before and after.
func (r *routes) admit(merger *table.Merger, p *checkpoint.Partition, key, events []byte) ([]byte, error) {
	replace := r.flush.request.Replace
	if replace.covers(p.Area, p.FirstDay, p.LastDay) {
		return events, nil
	}
	if place, err := merger.Locate(key, events); err != nil || !replace.admits(&place) {
		r.result.Ignored++
		return nil, err
	}
	return events, nil
}

func (r *routes) routeKnown(entry *state.Entry, key, events []byte) error {
	changed := r.known[entry.Group]
	if changed == nil {
		changed = []*runs.Run{r.flush.spool.NewRun()}
		r.known[entry.Group] = changed
	}
	r.scratch = packArrival(r.scratch, entry, events)
	return changed[0].Add(key, r.scratch)
}
