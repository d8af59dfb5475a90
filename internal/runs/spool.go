package runs

import (
	"bytes"
	"fmt"
	"os"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/accrue-stream/accrue/internal/pages"
)

// spoolBlockBytes is about the memory that a run holds, while it is written and while it is read.
const spoolBlockBytes = 32 << 10

// slabBytes is the most memory that a spool takes at a time.
const slabBytes = 8 << 20

// Spool holds any number of runs: in memory at first, and then in one nameless temporary file.
type Spool struct {
	file func() (*os.File, error)
	size atomic.Int64 // of the file

	mu                    sync.Mutex
	slab                  []byte
	slabBytes, memoryLeft int
}

// NewSpool makes a spool that keeps about memoryBytes in memory, and whose file goes in dir.
func NewSpool(dir string, memoryBytes int) *Spool {
	return &Spool{memoryLeft: memoryBytes, file: sync.OnceValues(func() (*os.File, error) {
		file, err := os.CreateTemp(dir, "spool-")
		if err != nil {
			return nil, err
		}
		return file, os.Remove(file.Name())
	})}
}

// reserve gives room in memory, or nil. Slabs double, so that a small flush takes little.
func (s *Spool) reserve(size int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > len(s.slab) {
		s.slabBytes = max(size, min(2*s.slabBytes, slabBytes))
		if s.slabBytes > s.memoryLeft {
			return nil
		}
		s.slab, s.memoryLeft = pages.Large[byte](s.slabBytes), s.memoryLeft-s.slabBytes
	}
	room := s.slab[:size:size]
	s.slab = s.slab[size:]
	return room
}

// Close frees the disk space of all the runs.
func (s *Spool) Close() {
	if s.size.Load() > 0 {
		if file, err := s.file(); err == nil {
			go file.Close() //nolint:errcheck // nothing in it is wanted, and the system takes a while to free its pages
		}
	}
}

// Run is a sorted list of entries in a spool. One goroutine writes it; after that, any number may read it.
type Run struct {
	Entries, Bytes int
	spool          *Spool
	packer         Packer
	spilled        []spilledBlock
}

type spilledBlock struct {
	lastKey      []byte
	held         []byte // or else it is in the file
	offset, size int64
}

// NewRun starts a run.
func (s *Spool) NewRun() *Run {
	r := &Run{spool: s}
	r.packer = Packer{BlockBytes: spoolBlockBytes, Emit: r.spill}
	return r
}

// Add appends an entry, whose key is above all earlier ones.
func (r *Run) Add(key, value []byte) error {
	r.Entries++
	r.Bytes += len(key) + len(value)
	return r.packer.Add(key, value)
}

// Seal gives up the memory that writing a long run needed.
func (r *Run) Seal() error {
	if len(r.spilled) == 0 {
		return nil
	}
	err := r.packer.Flush()
	r.packer = Packer{}
	return err
}

func (r *Run) spill(lastKey, block []byte) error {
	size := int64(len(block))
	if room := r.spool.reserve(len(block)); room != nil {
		copy(room, block)
		r.spilled = append(r.spilled, spilledBlock{lastKey: bytes.Clone(lastKey), held: room})
		return nil
	}
	offset := r.spool.size.Add(size) - size
	file, err := r.spool.file()
	if err == nil {
		_, err = file.WriteAt(block, offset)
	}
	if err != nil {
		return fmt.Errorf("cannot write scratch data to the state folder: %w", err)
	}
	r.spilled = append(r.spilled, spilledBlock{lastKey: bytes.Clone(lastKey), offset: offset, size: size})
	return nil
}

// Samples gives keys that are spread evenly over the run's bytes.
func (r *Run) Samples() [][]byte {
	keys := make([][]byte, len(r.spilled))
	for i := range r.spilled {
		keys[i] = r.spilled[i].lastKey
	}
	return keys
}

// Read gives the entries in a span.
func (r *Run) Read(span Span) Cursor {
	first := sort.Search(len(r.spilled), func(i int) bool { return bytes.Compare(r.spilled[i].lastKey, span.From) >= 0 })
	return Unpack(&runBlocks{spool: r.spool, spilled: r.spilled[first:], tail: r.packer.block}, span)
}

// ReadAll merges the entries that several runs have in a span.
func ReadAll(all []*Run, span Span) Cursor {
	cursors := make([]Cursor, len(all))
	for i, run := range all {
		cursors[i] = run.Read(span)
	}
	return Merge(cursors)
}

type runBlocks struct {
	spool        *Spool
	spilled      []spilledBlock
	tail, buffer []byte
}

func (b *runBlocks) Next() ([]byte, error) {
	if len(b.spilled) == 0 {
		tail := b.tail
		b.tail, b.buffer = nil, nil
		return tail, nil
	}
	next := b.spilled[0]
	b.spilled = b.spilled[1:]
	if next.held != nil {
		return next.held, nil
	}
	if int64(cap(b.buffer)) < next.size {
		b.buffer = make([]byte, next.size+next.size/16)
	}
	file, err := b.spool.file()
	if err == nil {
		_, err = file.ReadAt(b.buffer[:next.size], next.offset)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read scratch data from the state folder: %w", err)
	}
	return b.buffer[:next.size], nil
}

func (*runBlocks) Close() error { return nil }
