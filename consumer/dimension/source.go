// Package dimension reads a table's reference data and keeps it current. Found values are frozen for good,
// so it never shows a file that may be half written: until a change is whole, the previous reading stays.
package dimension

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const (
	// stillFor is how long changed files must rest before they are read.
	stillFor = 2 * time.Second
	// openAttempts bounds how often Open starts again on files that change under it.
	openAttempts = 5
)

var errChanged = errors.New("it changed while it was being read; try again once it is written")

// Source gives the current reading of a table's dimensions.
type Source struct {
	now     func() time.Time
	current atomic.Pointer[reading]

	refreshing sync.Mutex
	watches    []*watch
}

// watch follows the files of one view.
type watch struct {
	view    *view
	history *history
	// seen is the latest listing, and seenAt when it was first seen.
	seen   listing
	seenAt time.Time
}

// Open reads the dimensions that the table's look-up columns use.
func Open(t *table.Table) (*Source, error) { return open(t, time.Now) }

func open(t *table.Table, now func() time.Time) (*Source, error) {
	s := &Source{now: now}
	for _, v := range viewsOf(t) {
		w := &watch{view: v}
		err := errChanged
		for attempt := 0; attempt < openAttempts && errors.Is(err, errChanged); attempt++ {
			if w.seen, err = list(v.Path, now()); err == nil {
				w.history, err = readHistory(v, w.seen, nil, now())
			}
		}
		if err != nil {
			return nil, fmt.Errorf("dimension %s: %w", v.Name, err)
		}
		w.seenAt = now()
		s.watches = append(s.watches, w)
	}
	s.publish(len(t.Columns))
	return s, nil
}

// Current gives the latest reading, which never changes.
func (s *Source) Current() table.Dimensions { return s.current.Load() }

// Refresh reads the dimensions that have changed and come to rest. One that fails keeps its previous reading.
func (s *Source) Refresh() error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	var failures []error
	changed := false
	for _, w := range s.watches {
		before := w.history
		if err := w.refresh(s.now()); err != nil && !errors.Is(err, errChanged) {
			failures = append(failures, fmt.Errorf("dimension %s: %w", w.view.Name, err))
		}
		changed = changed || w.history != before
	}
	if changed {
		s.publish(len(s.current.Load().columns))
	}
	return errors.Join(failures...)
}

func (w *watch) refresh(now time.Time) error {
	found, err := list(w.view.Path, now)
	if !found.equal(w.seen) {
		w.seen, w.seenAt = found, now
	}
	if err != nil {
		return err
	}
	before := w.history
	if found.equal(before.listing) && before.atRest && before.failure.Load() == nil {
		return nil
	}
	// Modification times say nothing of a file that has gone, or when the writer's clock is ahead.
	if now.Sub(w.seenAt) < stillFor && (!found.atRest(now) || found.lacksFilesOf(before.listing)) {
		return nil
	}
	next, err := readHistory(w.view, found, before, now)
	if err == nil {
		next.atRest, w.history = true, next
	}
	return err
}

func (s *Source) publish(columns int) {
	r := &reading{columns: make([]lookup, columns)}
	version := xxhash.New()
	for _, w := range s.watches {
		r.histories = append(r.histories, w.history)
		_, _ = fmt.Fprintln(version, w.history.version)
		for field, f := range w.view.fields {
			r.columns[f.column] = lookup{w.history, field, f.Type.Kind}
		}
	}
	r.version = fmt.Sprintf("%016x", version.Sum64())
	s.current.Store(r)
}

// reading implements table.Dimensions.
type reading struct {
	columns   []lookup // by the table's index
	histories []*history
	version   string
}

type lookup struct {
	history *history
	field   int
	kind    value.Kind
}

func (r *reading) Find(column int, key []byte, day int64) []byte {
	l := &r.columns[column]
	key = trim(key)
	fields := l.history.find(key, day)
	if fields == nil && l.history.view.keyType.Kind == value.String {
		fields = l.history.findRespelled(key, day)
	}
	return fields
}

func (r *reading) Read(found *value.Value, column int, record []byte) {
	readField(found, record, r.columns[column].field, r.columns[column].kind)
}

func (r *reading) Version() string { return r.version }

func (r *reading) Err() error {
	if i := slices.IndexFunc(r.histories, func(h *history) bool { return h.failure.Load() != nil }); i >= 0 {
		return *r.histories[i].failure.Load()
	}
	return nil
}
