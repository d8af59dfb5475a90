// Package state holds what a table needs between flushes: unflushed changes with their offsets, open rows, where each
// committed row lives, and indexes of the rows that change with no event. All of it can be made again from the
// checkpoint and Kafka.
package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// Key prefixes in Pebble. Rows sort first, so that with ascending keys a memtable spans only the newest rows and the
// indexes, and old rows are not compacted again.
const (
	rowSpace      = 'k'
	stampSpace    = 'm'
	deadlineSpace = 't'
	missingSpace  = 'u'
	erasedSpace   = 'v'
	termsSpace    = 'w'
	postingSpace  = 'x'
)

const (
	formatVersion   = 2
	backgroundPause = 250 * time.Millisecond
)

// ErrDamaged says that the state cannot be used until the next start has rebuilt it.
var ErrDamaged = errors.New("the state is damaged; start again, which rebuilds it from the checkpoint")

// Options say where and how to keep state. FS and BufferBytes are for tests.
type Options struct {
	Table  *table.Table
	Dir    string
	Log    *slog.Logger
	Budget *Budget
	// IsVoided names the keys whose events must not be condensed: one that is struck out could hide the next best. It may be nil.
	IsVoided    func(key []byte) bool
	FS          vfs.FS
	BufferBytes int
}

// Store is an open state folder. Row and Live may be used beside the one goroutine that flushes.
type Store struct {
	// Live holds the changes from Kafka.
	Live *Changes

	options       Options
	pebbleOptions *pebble.Options
	lock          io.Closer
	db            *pebble.DB
	stamp         Stamp
	tables        atomic.Int64

	// unsavedBytes is how much of memtableBytes has been used since Pebble was last told to write.
	unsavedBytes, memtableBytes int
	saving                      <-chan struct{}
	backgroundErr               chan error
	hasSpentDeadlines           bool
}

// Stamp names the flush that the entries reflect. It is empty in a new folder, and in one of an older format.
type Stamp struct {
	Version  int    `json:"version"`
	Writer   string `json:"writer"`
	Sequence uint64 `json:"sequence"`
	Clock    int64  `json:"clock"`
	// Indexes is the signature of the indexes that the rows are listed in.
	Indexes string `json:"indexes,omitempty"`
}

// Open locks and opens a state folder. One that is damaged is emptied, for the caller to rebuild.
func Open(options Options) (*Store, error) {
	if options.FS == nil {
		options.FS = vfs.Default
	}
	s := &Store{options: options, backgroundErr: make(chan error, 1)}
	s.Live, s.memtableBytes = s.newChanges(), cmp.Or(8*options.BufferBytes, options.Budget.part(memtableBytes))
	var err error
	if s.lock, err = Lock(options.FS, options.Dir); err != nil {
		return nil, err
	}
	if err := s.openOrEmpty(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

func (s *Store) bufferBytes() int {
	return cmp.Or(s.options.BufferBytes, s.options.Budget.part(bufferBytes))
}

func (s *Store) openOrEmpty() error {
	disk := s.options.FS
	if err := errors.Join(os.RemoveAll(s.ScratchDir()), os.MkdirAll(s.ScratchDir(), 0o700), disk.MkdirAll(s.ScratchDir(), 0o700)); err != nil {
		return s.explain(err)
	}
	err := s.openUnlessDamaged()
	// A disk that is full, read-only or forbidden says nothing about what it holds.
	if errno := syscall.Errno(0); errors.As(err, &errno) && errno != syscall.ENOENT {
		return s.explain(err)
	} else if err != nil {
		s.options.Log.Warn("the state folder cannot be read, so it is rebuilt from the checkpoint", "dir", s.options.Dir, "cause", err)
		if err := errors.Join(disk.RemoveAll(s.path("pebble")), os.RemoveAll(s.path("damaged"))); err != nil {
			return s.explain(err)
		}
		if err := s.open(); err != nil {
			return s.explain(err)
		}
	}
	if s.stamp.Version > formatVersion {
		return errors.Join(fmt.Errorf("the state folder %s has format version %d, and this build reads version %d; upgrade accrue, or delete the folder to have it rebuilt",
			s.options.Dir, s.stamp.Version, formatVersion), s.db.Close())
	}
	return nil
}

func (s *Store) openUnlessDamaged() error {
	if _, err := os.Stat(s.path("damaged")); err == nil {
		return errors.New("damage was found while it was last open")
	}
	return s.open()
}

func (s *Store) open() (err error) {
	warnings := rate.Sometimes{Interval: time.Minute}
	s.pebbleOptions = &pebble.Options{
		FS: s.options.FS, FormatMajorVersion: pebble.FormatTableFormatV6, Cache: s.options.Budget.cache, Logger: pebbleLog{s.options.Log},
		// Update says when the memtable is written. These leave room for that, so that no write stalls.
		DisableWAL: true, MemTableSize: uint64(max(s.memtableBytes, 256<<10)), MemTableStopWritesThreshold: 8,
		// Each compaction of level 0 rewrites most open rows, so it waits for four memtables.
		L0CompactionThreshold: 8, L0StopWritesThreshold: 1 << 20,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				warnings.Do(func() { s.options.Log.Warn("tidying the state folder failed, and is being tried again", "cause", err) })
				select {
				case s.backgroundErr <- err:
				default:
				}
				time.Sleep(backgroundPause) // Pebble would try again at once, and spin on a full disk
			},
			// The read that met the damage fails too. By default Pebble would end the process here.
			DataCorruption: func(info pebble.DataCorruptionInfo) { _ = s.Damaged(info.Details) },
		},
	}
	for level := range s.pebbleOptions.Levels {
		s.pebbleOptions.Levels[level].BlockSize = 4 << 10
		s.pebbleOptions.Levels[level].FilterPolicy = bloom.FilterPolicy(10)
		s.pebbleOptions.Levels[level].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	}
	s.pebbleOptions.EnsureDefaults()
	if s.db, err = pebble.Open(s.path("pebble"), s.pebbleOptions); err != nil {
		return err
	}
	s.stamp = Stamp{}
	stamp, closer, err := s.db.Get([]byte{stampSpace})
	if err == nil {
		err = errors.Join(json.Unmarshal(stamp, &s.stamp), closer.Close())
	}
	if err != nil && !errors.Is(err, pebble.ErrNotFound) {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

func (s *Store) path(name string) string { return filepath.Join(s.options.Dir, name) }

// ScratchDir is a folder that every start empties.
func (s *Store) ScratchDir() string { return ScratchDir(s.options.Dir) }

// ScratchDir is Store.ScratchDir, for a state folder that another process holds.
func ScratchDir(stateDir string) string { return filepath.Join(stateDir, "scratch") }

// NewSpool makes room for sorted runs in the state folder.
func (s *Store) NewSpool() *runs.Spool { return runs.NewSpool(s.ScratchDir(), spoolMemoryBytes) }

// Stamp names the flush that the entries reflect.
func (s *Store) Stamp() Stamp { return s.stamp }

// DiskBytes is the room that the state takes.
func (s *Store) DiskBytes() uint64 { return s.db.Metrics().DiskSpaceUsage() }

// Close releases the folder. Unflushed changes are lost with their offsets, and so are read again.
func (s *Store) Close() error {
	s.Live.Close()
	if err := s.Save(); err != nil {
		s.options.Log.Warn("the state folder cannot be written, so the next start catches up from the checkpoint", "cause", err)
	}
	return s.explain(errors.Join(s.db.Close(), s.lock.Close()))
}

// Damaged marks the folder for rebuilding, and gives an ErrDamaged.
func (s *Store) Damaged(cause error) error {
	_ = os.WriteFile(s.path("damaged"), nil, 0o600) // without the mark, the same read finds the damage again
	return fmt.Errorf("%w (%s: %w)", ErrDamaged, s.options.Dir, cause)
}

func (s *Store) explain(err error) error {
	if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, syscall.ENOSPC) && pebble.IsCorruptionError(err) {
		return s.Damaged(err)
	}
	return explain(s.options.Dir, err)
}

func explain(dir string, err error) error {
	switch {
	case err == nil || errors.Is(err, ErrDamaged):
		return err
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("the disk of the state folder %s is full; make room: %w", dir, err)
	}
	return fmt.Errorf("state folder %s: %w", dir, err)
}

type pebbleLog struct{ log *slog.Logger }

func (l pebbleLog) Infof(string, ...any) {}
func (l pebbleLog) Errorf(format string, args ...any) {
	l.log.Warn("pebble: " + fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble calls it when it cannot tell what is on disk.
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.log.Error("the state folder cannot be written; make room or fix the disk, then start again. Nothing is lost", "cause", fmt.Sprintf(format, args...))
	os.Exit(1)
}
