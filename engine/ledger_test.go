package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/sink/manifest"
)

// ledger works out, with the model, what the table must hold after each flush that any process tries to commit.
// It follows the flushes' own chain, so it is right whichever of them a crash or a restore leaves as the head.
type ledger struct {
	*world
	mu      sync.Mutex
	entries map[string]*ledgerEntry // by flush id
}

type ledgerEntry struct {
	prior   string
	offset  int
	events  []modelEvent // without those of rows that retention has dropped
	areas   map[string]map[string]modelRow
	written map[string]time.Time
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
		Record struct{ Header *manifest.Header }
	}
	if err := json.Unmarshal(content, &file); err != nil {
		panic(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	header := file.Record.Header
	if header == nil || l.entries[header.Flush] != nil {
		return
	}
	prior, clock := l.entries[header.PriorFlush], time.UnixMicro(header.Clock)
	if header.PriorFlush == "" {
		l.entries[header.Flush] = prior
		return
	}
	e := &ledgerEntry{prior: header.PriorFlush, offset: offsetOf(header.Offsets), written: map[string]time.Time{}}
	read := slices.DeleteFunc(slices.Clone(l.log[prior.offset:e.offset]), func(e modelEvent) bool { return e.values == nil })
	e.events = slices.Concat(prior.events, read, filed)
	e.areas = l.table(e.events, clock)
	for _, rows := range e.areas {
		for key, row := range rows {
			e.written[key], row["written"] = prior.written[key], prior.row(key)["written"]
			if !maps.Equal(row, prior.row(key)) {
				e.written[key], row["written"] = clock, l.wall(clock)
			}
			if l.expired(key, e, clock) {
				delete(rows, key)
				e.events = slices.DeleteFunc(e.events, func(e modelEvent) bool { return e.key == key })
			}
		}
	}
	l.entries[header.Flush] = e
}

func (l *ledger) expired(key string, e *ledgerEntry, clock time.Time) bool {
	if l.dropDays == 0 {
		return false
	}
	times, _ := l.facts(slices.DeleteFunc(slices.Clone(e.events), func(e modelEvent) bool { return e.key != key }))
	lastDay := l.date(e.written[key])
	if at := times[l.partitionBy]; !at.IsZero() {
		_, next := l.period(l.date(at))
		lastDay = next.AddDate(0, 0, -1)
	} else if newest := slices.MaxFunc(times, time.Time.Compare); !newest.IsZero() {
		lastDay = l.date(newest)
	}
	return lastDay.Before(l.date(clock).AddDate(0, 0, -l.dropDays))
}

func (l *ledger) entry(flush string) *ledgerEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[flush]
}

// follows reports whether a flush is, or builds on, an earlier one.
func (l *ledger) follows(flush, earlier string) bool {
	for l.entry(flush) != l.entry(earlier) && flush != "" {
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
		if seen[row["id"]] = true; !maps.Equal(row, want[row["id"]]) {
			return false
		}
	}
	return len(got) == len(want) && len(seen) == len(want)
}
