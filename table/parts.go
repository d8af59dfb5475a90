package table

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// A milestone with `each` is a set of parts, merged by id. They stay encoded: folding only lists them, and settling
// sorts the list, so a row costs one pass and one sort however many it has. Each part is decoded in turn into the
// milestone's own fact, by the code that merges any milestone. That fact is left with what the parts come to.

// PartBytesMax is the longest id of a part.
const PartBytesMax = 1024

// part is one event of a part, or the merge of several. Its time is value.NoTime if the part was cleared.
type part struct {
	id   []byte
	time int64
	body encoding // the rest of the rank, and the cells; empty unless the milestone is detailed
}

func comparePartIDs(a, b part) int { return bytes.Compare(a.id, b.id) }

// listPart reads a part's payload, and leaves it to settle.
func (r *Row) listPart(payload encoding, time int64, wanted uint64) (ok bool) {
	if wanted != allMilestones && wanted&r.parted == 0 {
		return true
	}
	m, p := r.readPart(payload, time)
	if m < 0 {
		return false
	}
	if wanted&(1<<m) != 0 {
		r.parts[m], r.unsettled = append(r.parts[m], p), r.unsettled|1<<m
	}
	return true
}

// readPart gives the milestone -1 for a payload that is damaged.
func (r *Row) readPart(payload encoding, time int64) (milestone int, _ part) {
	id, at := payload.uvarint(0)
	start, end := payload.sized(at)
	if end == damaged || id >= uint64(len(r.byID)) || r.byID[id] < 0 {
		return -1, part{}
	}
	milestone = r.byID[id]
	if r.parted&(1<<milestone) == 0 || end < len(payload) && r.detailed&(1<<milestone) == 0 {
		return -1, part{}
	}
	return milestone, part{payload[start:end], time, payload[end:]}
}

// foldPart merges a part into its milestone's fact, as if the milestone had no other.
func (r *Row) foldPart(milestone int, p *part) (ok bool) {
	rank := Rank{Time: p.time}
	if len(p.body) == 0 {
		r.mergeFact(milestone, &rank)
		return true
	}
	at := p.body.change(0, &rank)
	best := r.mergeFact(milestone, &rank)
	end, _ := r.foldCells(p.body, at, len(p.body), milestone, &rank, best)
	return end == len(p.body)
}

// settleParts leaves a milestone with one part for each id, in order, and with the time and values that they come to.
func (r *Row) settleParts(m int) (ok bool) {
	listed, f := r.parts[m], &r.facts[m]
	if len(listed) > 1 {
		slices.SortFunc(listed, comparePartIDs)
	}
	totals := r.totals[:len(f.cells)]
	clear(totals)
	merged, count, earliest, latest := listed[:0], int64(0), value.NoTime, value.NoTime
	for start, end := 0, 0; start < len(listed); start = end {
		p := listed[start]
		r.known &^= 1 << m
		for ; end == start || end < len(listed) && bytes.Equal(listed[end].id, p.id); end++ {
			if !r.foldPart(m, &listed[end]) {
				return false
			}
		}
		p.time = r.picked[m]
		if end-start > 1 && r.detailed&(1<<m) != 0 {
			size := len(r.bodies)
			r.bodies = f.appendCells(appendChange(r.bodies, &f.rank))
			p.body = r.bodies[size:]
		}
		merged = append(merged, p)
		if p.time == value.NoTime {
			continue
		}
		if count == 0 || p.time < earliest {
			earliest = p.time
		}
		count, latest = count+1, max(latest, p.time)
		for i := range totals {
			totals[i].add(&f.cells[i], p.time)
		}
	}
	r.parts[m], r.partCounts[m], r.picked[m], r.latestPart[m] = merged, count, earliest, latest
	for i := range totals {
		totals[i].finish(&f.cells[i])
	}
	return true
}

// findPart gives the part with an id, cleared or not, or nil.
func (r *Row) findPart(milestone int, id []byte) *part {
	if i, found := slices.BinarySearchFunc(r.parts[milestone], part{id: id}, comparePartIDs); found {
		return &r.parts[milestone][i]
	}
	return nil
}

// latestOf gives the latest time that a milestone has for some parts. It gives none if it lacks one, or there are none.
func (r *Row) latestOf(milestone int, parts []part) (latest int64) {
	own := r.parts[milestone]
	for i := range parts {
		if parts[i].time == value.NoTime {
			continue
		}
		for len(own) > 0 && bytes.Compare(own[0].id, parts[i].id) < 0 {
			own = own[1:]
		}
		if len(own) == 0 || own[0].time == value.NoTime || !bytes.Equal(own[0].id, parts[i].id) {
			return value.NoTime
		}
		latest = max(latest, own[0].time)
	}
	return latest
}

// Part is one part of a milestone. Its ID borrows the bytes that were folded.
type Part struct {
	ID   []byte
	Time int64
}

// Parts lists a milestone's parts, in order of time and then id.
func (r *Row) Parts(milestone int) []Part {
	parts := make([]Part, 0, r.partCounts[milestone])
	for _, p := range r.parts[milestone] {
		if p.time != value.NoTime {
			parts = append(parts, Part{p.id, p.time})
		}
	}
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(cmp.Compare(a.Time, b.Time), bytes.Compare(a.ID, b.ID)) })
	return parts
}

// copyParts copies the lists of parts, by milestone index, into the memory of earlier copies.
func (r *Row) copyParts(into [][]part) [][]part {
	if into == nil {
		into = make([][]part, len(r.parts))
	}
	for set := r.parted; set != 0; set &= set - 1 {
		m := bits.TrailingZeros64(set)
		into[m] = append(into[m][:0], r.parts[m]...)
	}
	return into
}

// lacksAny reports whether the row lacks a part that a copy has.
func (r *Row) lacksAny(copied [][]part) bool {
	for set := r.parted; set != 0; set &= set - 1 {
		m := bits.TrailingZeros64(set)
		hadAny := slices.ContainsFunc(copied[m], func(p part) bool { return p.time != value.NoTime })
		if hadAny && r.latestOf(m, copied[m]) == value.NoTime {
			return true
		}
	}
	return false
}

func (r *Row) checkPartsMax(key []byte) error {
	t := r.table
	for set := r.parted; set != 0 && t.PartsMax > 0; set &= set - 1 {
		if m := bits.TrailingZeros64(set); len(r.parts[m]) > t.PartsMax {
			return fmt.Errorf("key %q would have %d parts of milestone %q, and parts_max is %d; nothing is lost: raise it, "+
				"and check that `key` and `each` name the right fields", t.KeyText(key), len(r.parts[m]), t.Milestones[m].Name, t.PartsMax)
		}
	}
	return nil
}
