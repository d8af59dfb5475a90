package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

func keyOf(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// install upserts some rows. Each has its number for a deadline, and the odd ones wait for a look-up.
func install(t *testing.T, s *Store, rows int) (wasIngested bool) {
	spool := s.NewSpool()
	defer spool.Close()
	edits := NewEdits(spool, &table.Table{})
	for n := 1; n <= rows; n++ {
		check(t, edits.Set(keyOf(n), &Entry{Group: 7, WrittenIn: 3, Deadline: int64(n), Open: keyOf(n)}, nil, make([]byte, n%2)))
	}
	check(t, edits.Seal())
	update, err := s.Prepare(Stamp{Sequence: 3}, []*Edits{edits})
	check(t, err)
	defer update.Discard()
	check(t, update.Install())
	return update.batch == nil
}

func TestSmallAndLargeUpdatesGiveEntriesAndIndexes(t *testing.T) {
	for rows, isLarge := range map[int]bool{10: false, 6000: true} {
		options := testOptions(t, "bigint")
		s := open(t, options)
		if install(t, s, rows) != isLarge {
			t.Errorf("an update of %d rows took the wrong way in", rows)
		}
		check(t, s.Close())
		s = open(t, options)
		entry, _, err := s.Row(keyOf(5))
		check(t, err)
		if want := (Entry{Group: 7, WrittenIn: 3, Deadline: 5, IsMissing: true, Open: keyOf(5)}); !reflect.DeepEqual(entry, want) || s.Stamp().Sequence != 3 {
			t.Errorf("the entry is %+v as of %+v", entry, s.Stamp())
		}
		spool := s.NewSpool()
		due, err := s.Due(spool, 2, 4)
		check(t, err)
		var keys []byte
		check(t, runs.Each(runs.ReadAll(due, runs.Span{}), func(key, _ []byte) error { keys = append(keys, key[7]); return nil }))
		resolved, err := s.Resolved(spool, func([]byte) bool { return true })
		check(t, err)
		if !bytes.Equal(keys, []byte{3, 4}) || resolved.Entries != rows/2 {
			t.Errorf("of %d rows, %v are due and %d resolved", rows, keys, resolved.Entries)
		}
		spool.Close()
		check(t, s.Close())
	}
}

func TestSavingFailsOnAFullDiskAndWorksOnceThereIsRoom(t *testing.T) {
	var isFull atomic.Bool
	options := testOptions(t, "bigint")
	options.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isFull.Load() && op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst") {
			return syscall.ENOSPC
		}
		return nil
	}))
	s := open(t, options)
	install(t, s, 10)
	isFull.Store(true)
	if err := s.Save(); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Errorf("got %v", err)
	}
	isFull.Store(false)
	if s.Save() != nil { // the failure may be that of a try from before there was room
		check(t, s.Save())
	}
	check(t, s.Close())
}

func TestDamageThatALaterReadMeetsEmptiesTheFolder(t *testing.T) {
	options := testOptions(t, "bigint")
	s := open(t, options)
	install(t, s, 6000)
	check(t, s.Close())
	tables, err := filepath.Glob(filepath.Join(options.Dir, "pebble", "*.sst"))
	check(t, err)
	content, err := os.ReadFile(tables[0]) // the first has rows
	check(t, err)
	content[20] ^= 1
	check(t, os.WriteFile(tables[0], content, 0o600))
	s = open(t, options)
	if _, _, err := s.Row(keyOf(1)); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
	check(t, s.Close())
	s = open(t, options)
	if s.Stamp() != (Stamp{}) {
		t.Errorf("the next start trusts the folder, as of %+v", s.Stamp())
	}
	check(t, s.Close())
}

func TestGenerationsMergeThroughAnOutage(t *testing.T) {
	options := testOptions(t, "bigint")
	s, row := open(t, options), options.Table.NewRow()
	defer func() { check(t, s.Close()) }()
	for n := range 100 {
		batch := intake.Batch{Rejects: []intake.Reject{{Topic: "in"}}}
		batch.Updates.Add(options.Table, keyOf(n), &table.Event{Rank: table.Rank{Time: value.Day + int64(n)}})
		check(t, s.Live.Apply(&batch))
		_, err := s.Live.Cut()
		check(t, errors.Join(err, s.Live.Merge(&Cut{})))
	}
	for n := range 100 {
		events, err := s.Live.Of(keyOf(n))
		row.Reset()
		check(t, errors.Join(err, row.Fold(events)))
		if row.Time(0) != value.Day+int64(n) {
			t.Fatalf("row %d has the time %d", n, row.Time(0))
		}
	}
	cut, err := s.Live.Cut()
	check(t, err)
	rejects := 0
	check(t, cut.Rejects(func([]byte) error { rejects++; return nil }))
	if rejects != 100 || len(cut.generations) != 1+4+4 { // 100 is 144 in base 8
		t.Errorf("%d rejects in %d generations", rejects, len(cut.generations))
	}
}

func TestOnlyAnEmptyFolderOrAStateFolderIsTaken(t *testing.T) {
	for names, want := range map[string]error{"": nil, ".hidden": nil, "accrue-state scratch": nil, "lock shard-0": nil, "scratch": ErrForeign, "lock notes": ErrForeign} {
		dir := t.TempDir()
		for name := range strings.FieldsSeq(names) {
			check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		}
		if err := CheckFolder(nil, dir); !errors.Is(err, want) {
			t.Errorf("a folder with %q gives %v", names, err)
		}
	}
}
