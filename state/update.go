package state

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/internal/runs"
)

// Update moves the state on to a flush. Preparing it is slow and changes nothing; installing it is quick and atomic.
//
// A small one goes to Pebble's memtable, which gathers many before anything is written. No log backs that, since the
// checkpoint has the same rows. A large one is ingested as sorted tables.
type Update struct {
	store *Store
	stamp Stamp
	batch *pebble.Batch
	// memtableBytes is about the room that the batch takes there.
	memtableBytes int
	paths         []string
	replacesAll   bool
}

const (
	// memtableEntryBytes is what Pebble's memtable takes for an entry, besides its key and value.
	memtableEntryBytes = 64
	// samplesPerTable keeps ingested tables to some megabytes, so that later compactions can take them one at a time.
	samplesPerTable = 256
)

// Prepare makes an update from edits that are sealed. Each key is in one of them.
func (s *Store) Prepare(stamp Stamp, edits []*Edits) (*Update, error) {
	stamp.Version = formatVersion
	u := &Update{store: s, stamp: stamp}
	spaces, err := u.spaces(edits)
	if err != nil {
		return nil, err
	}
	for _, space := range spaces {
		for _, run := range space.runs {
			u.memtableBytes += run.Bytes + run.Entries*memtableEntryBytes
		}
	}
	u.memtableBytes += 2 * memtableEntryBytes // the stamp
	isLarge := u.memtableBytes > s.memtableBytes/4
	// Pebble would otherwise wait for the memtable itself, for ever if the disk is full.
	if isLarge || s.unsavedBytes+u.memtableBytes > s.memtableBytes {
		if err := s.Save(); err != nil {
			return nil, err
		}
	}
	if isLarge {
		return u, u.writeTables(spaces)
	}
	return u, u.fillBatch(spaces)
}

// Rebuild stores some edits in place of all that the state holds.
func (s *Store) Rebuild(stamp Stamp, edits []*Edits) error {
	stamp.Version = formatVersion
	u := &Update{store: s, stamp: stamp, replacesAll: true}
	defer u.Discard()
	if err := s.Save(); err != nil {
		return err
	}
	spaces, err := u.spaces(edits)
	if err != nil {
		return err
	}
	if err := u.writeTables(spaces); err != nil {
		return err
	}
	return u.Install()
}

func (u *Update) spaces(edits []*Edits) ([]space, error) {
	indexed, err := u.indexSpaces(edits)
	return append(spacesOf(edits), indexed...), err
}

func (u *Update) writeStamp(set func(key, value []byte) error) error {
	encoded, err := json.Marshal(u.stamp)
	if err != nil {
		return err
	}
	return set([]byte{stampSpace}, encoded)
}

func (u *Update) fillBatch(spaces []space) error {
	u.batch = u.store.db.NewBatchWithSize(u.memtableBytes)
	set := func(key, value []byte) error { return u.batch.Set(key, value, nil) }
	err := u.writeStamp(set)
	for _, space := range spaces {
		err = errors.Join(err, space.write(runs.Span{}, set, func(key []byte) error { return u.batch.Delete(key, nil) }))
	}
	return u.store.explain(err)
}

func (u *Update) writeTables(spaces []space) error {
	var group errgroup.Group
	group.SetLimit(cores.Count() + 1)
	write := func(prefix byte, fill func(*sstable.Writer) error) {
		path := u.store.newTablePath()
		u.paths = append(u.paths, path)
		group.Go(func() error { return u.store.writeTable(path, prefix, fill) })
	}
	for _, space := range spaces {
		if len(space.runs) == 0 {
			continue
		}
		var samples [][]byte
		for _, run := range space.runs {
			samples = append(samples, run.Samples()...)
		}
		for _, span := range runs.Split(samples, max(len(samples)/samplesPerTable, min(len(samples)/8, cores.Count()))) {
			write(space.prefix, func(w *sstable.Writer) error { return space.write(span, w.Set, w.Delete) })
		}
	}
	write(stampSpace, func(w *sstable.Writer) error { return u.writeStamp(w.Set) })
	err := group.Wait()
	if err != nil {
		u.Discard()
	}
	return u.store.explain(err)
}

// Install makes the update take effect.
func (u *Update) Install() (err error) {
	s := u.store
	switch {
	case u.batch != nil:
		err = u.batch.Commit(pebble.NoSync)
		s.unsavedBytes += u.memtableBytes
	case u.replacesAll:
		_, err = s.db.IngestAndExcise(context.Background(), u.paths, nil, nil, pebble.KeyRange{Start: []byte{0}, End: []byte{0xff}})
	default:
		err = s.db.Ingest(context.Background(), u.paths)
	}
	if err == nil {
		s.stamp, u.paths = u.stamp, nil
	}
	return s.explain(err)
}

// Discard frees what an update still holds.
func (u *Update) Discard() {
	if u.batch != nil {
		_ = u.batch.Close() // it fails only if it is closed
	}
	u.store.removeTables(u.paths...)
	u.batch, u.paths = nil, nil
}

// Save makes what has been installed outlast a crash, which spares the next start from catching up.
func (s *Store) Save() (err error) {
	for s.saving != nil || s.unsavedBytes > 0 {
		if s.saving == nil {
			if err := s.startSaving(); err != nil {
				return s.explain(err)
			}
		}
		select {
		case <-s.saving:
			s.saving = nil
		case err := <-s.backgroundErr:
			return s.explain(err)
		}
	}
	return nil
}

func (s *Store) startSaving() (err error) {
	select {
	case <-s.backgroundErr: // from earlier work
	default:
	}
	if s.hasSpentDeadlines {
		if err := s.db.DeleteRange(deadlineKey(0), deadlineKey(s.stamp.Clock+1), pebble.NoSync); err != nil {
			return err
		}
	}
	if s.saving, err = s.db.AsyncFlush(); err == nil {
		s.unsavedBytes, s.hasSpentDeadlines = 0, false
	}
	return err
}
