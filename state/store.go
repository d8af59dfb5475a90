// Package state holds what a table needs between flushes: unflushed changes with their offsets, open rows,
// and where each published row lives. All of it can be made again from the warehouse and Kafka.
//
// Every write is the ingestion of sorted tables, which Pebble makes atomic and durable.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// The first byte of a key in Pebble.
const (
	generationSpace = 'c'
	stampSpace      = 'm'
	rowSpace        = 'r'
)

const (
	formatVersion   = 1
	backgroundPause = 250 * time.Millisecond
)

// ErrLocked says that another process is using the state folder.
var ErrLocked = errors.New("another accrue process is using the state folder")

// ErrDamaged says that the state cannot be used until the next start has rebuilt it.
var ErrDamaged = errors.New("the state is damaged; start again, which rebuilds it from the published table")

// Options say where and how to keep state. FS and BufferBytes are for tests.
type Options struct {
	Table       *table.Table
	Dir         string
	Log         *slog.Logger
	Budget      *Budget
	FS          vfs.FS
	BufferBytes int
}

// Store is an open state folder.
type Store struct {
	// Live holds the changes from Kafka. Call Resume before using it.
	Live *Changes

	options        Options
	pebbleOptions  *pebble.Options
	lock           io.Closer
	db             *pebble.DB
	stamp          Stamp
	lastGeneration uint64
	tables         atomic.Int64
}

// Stamp names the flush that the stored rows reflect. It is empty in a new folder.
type Stamp struct {
	Version int    `json:"version"`
	Flush   string `json:"flush"`
}

// Open locks and opens a state folder. One that is damaged is emptied, for the caller to rebuild.
func Open(options Options) (*Store, error) {
	if options.FS == nil {
		options.FS = vfs.Default
	}
	s := &Store{options: options}
	s.Live = newChanges(options.Table, s.bufferBytes, s.saveGeneration)
	var err error
	if s.lock, err = Lock(options.FS, options.Dir); err != nil {
		return nil, err
	}
	if err := s.openOrEmpty(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

// Lock makes a state folder, and keeps other processes out of it. disk is nil for the real one.
func Lock(disk vfs.FS, dir string) (io.Closer, error) {
	if disk == nil {
		disk = vfs.Default
	}
	err := disk.MkdirAll(dir, 0o700)
	if err != nil {
		return nil, explain(dir, err)
	}
	lock, err := disk.Lock(filepath.Join(dir, "lock"))
	if cannotOpen := (*fs.PathError)(nil); err != nil && !errors.As(err, &cannotOpen) {
		return nil, fmt.Errorf("%w %s; stop it first, or give this one its own state.dir", ErrLocked, dir)
	}
	return lock, explain(dir, err)
}

func (s *Store) bufferBytes() int {
	return cmp.Or(s.options.BufferBytes, s.options.Budget.part(bufferBytes))
}

func (s *Store) openOrEmpty() error {
	disk := s.options.FS
	if err := errors.Join(os.RemoveAll(s.ScratchDir()), os.MkdirAll(s.ScratchDir(), 0o700), disk.MkdirAll(s.ScratchDir(), 0o700)); err != nil {
		return s.explain(err)
	}
	err := errors.New("damage was found while it was last open")
	if _, marked := os.Stat(s.path("damaged")); marked != nil {
		err = s.open()
	}
	// A disk that is full, read-only or forbidden says nothing about what it holds.
	if errno := syscall.Errno(0); errors.As(err, &errno) && errno != syscall.ENOENT {
		return s.explain(err)
	} else if err != nil {
		s.options.Log.Warn("the state folder cannot be read, so it is rebuilt from the published table", "dir", s.options.Dir, "cause", err)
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

func (s *Store) open() (err error) {
	warnings := rate.Sometimes{Interval: time.Minute}
	s.pebbleOptions = &pebble.Options{
		FS: s.options.FS, FormatMajorVersion: pebble.FormatTableFormatV6, Cache: s.options.Budget.cache, Logger: pebbleLog{s.options.Log},
		// Nothing goes through the memtable, so the log would stay empty and the memtable can be small.
		DisableWAL: true, MemTableSize: 256 << 10,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				warnings.Do(func() { s.options.Log.Warn("tidying the state folder failed, and is being tried again", "cause", err) })
				time.Sleep(backgroundPause) // Pebble would try again at once, and spin on a full disk
			},
			// The read that met the damage fails too. By default Pebble would end the process here.
			DataCorruption: func(info pebble.DataCorruptionInfo) { _ = s.Damaged(info.Details) },
		},
	}
	for level := range s.pebbleOptions.Levels {
		s.pebbleOptions.Levels[level].BlockSize = 8 << 10
		s.pebbleOptions.Levels[level].FilterPolicy = bloom.FilterPolicy(10)
		s.pebbleOptions.Levels[level].Compression = func() *sstable.CompressionProfile { return compressed }
	}
	s.pebbleOptions.EnsureDefaults()
	if s.db, err = pebble.Open(s.path("pebble"), s.pebbleOptions); err != nil {
		return err
	}
	s.stamp = Stamp{}
	if err := s.getJSON([]byte{stampSpace}, &s.stamp); err != nil && !errors.Is(err, pebble.ErrNotFound) {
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

// Flush names the flush that the stored rows reflect.
func (s *Store) Flush() string { return s.stamp.Flush }

// DiskBytes is the room that the state takes.
func (s *Store) DiskBytes() uint64 { return s.db.Metrics().DiskSpaceUsage() }

// Close releases the folder. What is still in the buffer is lost with its offsets, and so is read again.
func (s *Store) Close() error {
	s.Live.mu.Lock()
	defer s.Live.mu.Unlock()
	s.Live.stop()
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
	l.log.Error("the state folder cannot be written; make room or mend the disk, then start again. Nothing is lost", "cause", fmt.Sprintf(format, args...))
	os.Exit(1)
}
