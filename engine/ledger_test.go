package engine_test

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
)

// ledger works out, with the model, what the table must hold after each flush that any process tries to commit.
// It follows the flushes' own chain, so it is right whichever of them a crash or a restore leaves as the head.
type ledger struct {
	*world
	mu      sync.Mutex
	entries map[checkpoint.Flush]*ledgerEntry
}

type ledgerEntry struct {
	prior checkpoint.Flush
	// failed says that it has a backfill which was reported as failed.
	failed bool
	offset int
	// events has, by key, all of a row's events, and counted those that are not ignored. A dropped row has neither.
	events, counted map[string][]modelEvent
	areas           map[string]map[string]modelRow
	written         map[string]time.Time
	erased          map[string]bool
}

func (e *ledgerEntry) row(key string) modelRow {
	for _, rows := range e.areas {
		if rows[key] != nil {
			return rows[key]
		}
	}
	return nil
}

// note takes a manifest, and the events of the backfill that is under way, if any.
func (l *ledger) note(content []byte, filed []modelEvent) {
	var file struct {
		Record struct{ Header *checkpoint.Header }
	}
	if err := json.Unmarshal(content, &file); err != nil {
		panic(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	header := file.Record.Header
	if header == nil {
		return
	}
	if header.Sequence == 0 {
		l.entries[header.Flush()] = l.entries[checkpoint.Flush{}]
		return
	}
	before := checkpoint.Flush{Writer: header.Flush().Writer, Sequence: header.Sequence - 1}
	if n := len(header.Lineage); n > 1 && header.Lineage[n-2].Sequence == before.Sequence {
		before = header.Lineage[n-2]
	}
	prior, clock := l.entries[before], time.UnixMicro(header.Clock)
	e := &ledgerEntry{
		prior: before, offset: offsetOf(header.Offsets), written: map[string]time.Time{},
		events: map[string][]modelEvent{}, counted: map[string][]modelEvent{}, erased: map[string]bool{},
	}
	maps.Copy(e.erased, prior.erased)
	maps.Copy(e.events, prior.events)
	maps.Copy(e.counted, prior.counted)
	begun := l.merge(e, prior, slices.Concat(l.log[prior.offset:e.offset], filed), clock)
	e.areas = l.table(slices.Concat(slices.Collect(maps.Values(e.counted))...), clock)
	for _, rows := range e.areas {
		for key, row := range rows {
			e.written[key], row["written"] = prior.written[key], prior.row(key)["written"]
			if begun[key] || !maps.Equal(row, prior.row(key)) {
				e.written[key], row["written"] = clock, l.wall(clock)
			}
			if l.isExpired(e.counted[key], e.written[key], clock) {
				delete(rows, key)
				delete(e.events, key)
				delete(e.counted, key)
			}
		}
	}
	l.entries[header.Flush()] = e
}

// merge adds a flush's events to its entry. It gives the keys whose rows begin again, as retention has dropped them.
func (l *ledger) merge(e, prior *ledgerEntry, flushed []modelEvent, clock time.Time) (begun map[string]bool) {
	arrived, begun := map[string][]modelEvent{}, map[string]bool{}
	for _, event := range flushed {
		if event.repair == erasesRow {
			e.erased[event.key] = true
		} else if event.repair != "" || event.values != nil && (!event.at.IsZero() || l.milestones[event.milestone].erases()) {
			event.old = l.isPast(event.at, event.milestone == l.partitionBy, clock)
			arrived[event.key] = append(arrived[event.key], event)
		}
	}
	for key, events := range arrived {
		e.events[key] = withEvents(e.events[key], events)
		e.counted[key] = l.counted(e.events[key], clock)
		isDropped := func() bool { return l.isExpired(e.counted[key], l.writtenAfter(key, e, prior, clock), clock) }
		switch stored := prior.counted[key]; {
		case stored == nil || !isDropped():
		case l.isExpired(stored, prior.written[key], clock):
			e.events[key], e.counted[key], begun[key] = events, l.counted(events, clock), true
		default: // only its age drops a stored row
			e.counted[key][0].unplaced = true
			if isDropped() {
				kept := modelEvent{key: key, repair: keepsRow, at: l.agesFrom(stored, prior.written[key])}
				e.events[key], e.counted[key] = append(e.events[key], kept), append(e.counted[key], kept)
			}
		}
	}
	for key := range e.erased {
		delete(e.events, key)
		delete(e.counted, key)
	}
	return begun
}

// writtenAfter gives a row's written_at once a flush has merged it.
func (l *ledger) writtenAfter(key string, e, prior *ledgerEntry, clock time.Time) time.Time {
	row, _ := l.row(key, e.counted[key], clock)
	row["written"] = prior.row(key)["written"]
	if maps.Equal(row, prior.row(key)) {
		return prior.written[key]
	}
	return clock
}

func (l *ledger) entry(flush checkpoint.Flush) *ledgerEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[flush]
}

// follows reports whether a flush is, or builds on, an earlier one.
func (l *ledger) follows(flush, earlier checkpoint.Flush) bool {
	for l.entry(flush) != l.entry(earlier) && flush != (checkpoint.Flush{}) {
		flush = l.entry(flush).prior
	}
	return l.entry(flush) == l.entry(earlier)
}

// everHeld reports whether a partition had exactly these rows after some flush.
func (l *ledger) everHeld(area string, rows []map[string]string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		held := maps.Clone(e.areas[area])
		maps.DeleteFunc(held, func(_ string, row modelRow) bool { return row["dt"] != rows[0]["dt"] || row["part"] != rows[0]["part"] })
		if sameRows(rows, held) {
			return true
		}
	}
	return false
}

func sameRows(got []map[string]string, want map[string]modelRow) bool {
	seen := map[string]bool{}
	for _, row := range got {
		seen[row["id"]] = true
		if !maps.Equal(row, want[row["id"]]) {
			return false
		}
	}
	return len(got) == len(want) && len(seen) == len(want)
}
