package state

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/runs"
)

// Update moves the state on to a flush. Preparing it is slow and changes nothing; installing it is quick and atomic.
type Update struct {
	store *Store
	stamp Stamp
	paths []string
}

// samplesPerTable keeps ingested tables to some megabytes, so that later compactions can take them one at a time.
const samplesPerTable = 256

// Prepare sorts entries into tables. Each key is in one run, with an Entry's stored form, or nothing to forget it.
func (s *Store) Prepare(flush string, entries []*runs.Run) (*Update, error) {
	u := &Update{store: s, stamp: Stamp{Version: formatVersion, Flush: flush}}
	var samples [][]byte
	for _, run := range entries {
		samples = append(samples, run.Samples()...)
	}
	spans := runs.Split(samples, max(len(samples)/samplesPerTable, min(len(samples)/8, runtime.GOMAXPROCS(0))))
	if !slices.ContainsFunc(entries, func(run *runs.Run) bool { return run.Entries > 0 }) {
		spans = nil
	}
	u.paths = make([]string, len(spans)+1)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for i, span := range spans {
		group.Go(func() (err error) {
			u.paths[i], err = s.writeTable(func(w *tableWriter) error { return writeEntries(w, runs.ReadAll(entries, span)) }, compressed)
			return err
		})
	}
	group.Go(func() (err error) {
		u.paths[len(spans)], err = s.writeTable(func(w *tableWriter) error { return w.setJSON([]byte{stampSpace}, u.stamp) }, uncompressed)
		return err
	})
	if err := group.Wait(); err != nil {
		u.Discard()
		return nil, s.explain(err)
	}
	return u, nil
}

func writeEntries(w *tableWriter, entries runs.Cursor) (err error) {
	for key, entry, ok := entries.Next(); ok && err == nil; key, entry, ok = entries.Next() {
		if len(entry) == 0 {
			err = w.Delete(w.joined(rowPrefix, key))
		} else {
			err = w.set(rowPrefix, key, entry)
		}
	}
	return errors.Join(err, entries.Close())
}

// Install stores the entries, and drops the changes that a cut of Live covered, and no later ones.
func (u *Update) Install(covered *Cut) error {
	live := u.store.Live
	var dropped pebble.KeyRange
	if n := len(covered.generations); n > 0 {
		dropped = pebble.KeyRange{Start: generationKey(0), End: generationKey(covered.generations[n-1].(*stored).number + 1)}
	}
	if err := u.ingest(dropped); err != nil {
		return err
	}
	live.mu.Lock()
	defer live.mu.Unlock()
	live.generations = slices.Clone(live.generations[len(covered.generations):])
	return nil
}

// CatchUp stores the entries, and drops all changes. It comes before Resume.
func (u *Update) CatchUp() error {
	return u.ingest(pebble.KeyRange{Start: []byte{generationSpace}, End: []byte{generationSpace + 1}})
}

// Rebuild stores the entries in place of all that the state holds. It comes before Resume.
func (u *Update) Rebuild() error {
	return u.ingest(pebble.KeyRange{Start: []byte{generationSpace}, End: []byte{rowSpace + 1}})
}

func (u *Update) ingest(dropped pebble.KeyRange) (err error) {
	if dropped.Valid() {
		_, err = u.store.db.IngestAndExcise(context.Background(), u.paths, nil, nil, dropped)
	} else {
		err = u.store.db.Ingest(context.Background(), u.paths)
	}
	if err == nil {
		u.store.stamp, u.paths = u.stamp, nil
	}
	return u.store.explain(err)
}

// Discard frees what an update holds if it was not installed.
func (u *Update) Discard() { u.store.removeTables(u.paths...) }
