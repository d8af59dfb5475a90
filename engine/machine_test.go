package engine_test

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/metastore"
)

// machine is all that outlasts a process: a disk in memory, with the state folders and the warehouse, and a metastore.
type machine struct {
	disk *vfs.MemFS
	// mu guards the catalog. It also keeps a crash out of MemFS.Link, which takes its own read lock twice.
	mu      sync.Mutex
	catalog map[string]map[string]string // by table and partition
}

func newMachine() *machine {
	return &machine{disk: vfs.NewCrashableMem(), catalog: map[string]map[string]string{}}
}

// crashed gives the machine as it comes back after losing power, with some share of what was not synced.
func (m *machine) crashed(keptPercent int, seed uint64) *machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	after := newMachine()
	after.disk = m.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: keptPercent, RNG: rand.New(rand.NewPCG(seed, 0))})
	for name, partitions := range m.catalog {
		after.catalog[name] = maps.Clone(partitions)
	}
	return after
}

type faultKind int

const (
	crash   faultKind = iota // the power fails just before the write
	failure                  // the write fails, and so do some after it
	lie                      // the write succeeds and reports a failure
	pause                    // the process freezes just before the write
	faultKinds
)

func (k faultKind) String() string { return [...]string{"crash", "failure", "lie", "pause"}[k] }

// fault strikes at a process's write of some number, counted from 1.
type fault struct {
	kind        faultKind
	at, lasts   int
	keptPercent int
}

// process is one process's view of a machine, through which every write is counted.
type process struct {
	*machine
	// committing sees each manifest before it is stored.
	committing      func(content []byte)
	meanwhile       atomic.Pointer[func()]       // runs just before the next commit
	whilePublishing atomic.Pointer[func()]       // runs just before the next file for readers is stored
	filing          atomic.Pointer[[]modelEvent] // the backfill that is under way

	mu      sync.Mutex
	writes  int
	fault   fault
	lied    bool
	after   *machine // set by a crash. The process runs on, but on a machine that no one looks at
	frozen  chan struct{}
	release chan struct{}
	thaw    sync.Once
	writer  *writer // once it has started
}

// write is told of each write before it happens. canFail is false where Pebble would end the process, which is a crash.
func (p *process) write(canFail bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writes++
	switch f := p.fault; {
	case f.at == 0 || p.writes < f.at:
	case f.kind == crash && p.writes == f.at:
		p.after = p.crashed(f.keptPercent, uint64(f.at))
	case f.kind == pause:
		if p.writes == f.at {
			close(p.frozen)
		}
		p.mu.Unlock()
		<-p.release
		p.mu.Lock()
	case f.kind == failure && canFail && p.writes <= f.at+f.lasts:
		return syscall.ENOSPC
	}
	return nil
}

// disarm ends the fault, and lets a frozen process go on.
func (p *process) disarm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.frozen = fault{}, nil // Pebble may have frozen it in the background, between two steps
	p.thaw.Do(func() { close(p.release) })
}

// answer turns the success of the first whole operation since the fault's write into an error.
func (p *process) answer(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f := &p.fault; err == nil && f.kind == lie && f.at > 0 && p.writes >= f.at && !p.lied {
		p.lied = true
		return syscall.ETIMEDOUT
	}
	return err
}

func (p *process) MaybeError(op errorfs.Op) error {
	switch op.Kind {
	case errorfs.OpCreate, errorfs.OpLink, errorfs.OpRemove, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData:
		return p.write(!strings.Contains(op.Path, "state") || strings.Contains(op.Path, "/scratch/"))
	}
	return nil
}

func (p *process) String() string { return "process" }

func (p *process) fs() vfs.FS { return errorfs.Wrap(linkingDisk{p.disk, p.machine}, p) }

type linkingDisk struct {
	vfs.FS
	machine *machine
}

func (d linkingDisk) Link(from, to string) error {
	d.machine.mu.Lock()
	defer d.machine.mu.Unlock()
	return d.FS.Link(from, to)
}

// remoteScheme makes the warehouse publish through the Store, as it does on S3, and not through the real disk.
const remoteScheme = "sim://"

// processStore is the real local store on the machine's disk. Under the race detector, that disk spoils the bytes that it is given.
type processStore struct {
	*storage.Folder
	process *process
}

func (p *process) openStore(_ context.Context, location string) (storage.Store, error) {
	return processStore{storage.OnDisk(p.fs(), location), p}, nil
}

func (s processStore) Path(name string) string { return remoteScheme + s.Folder.Path(name) }

func (s processStore) Create(ctx context.Context, name string, content []byte) error {
	if strings.Contains(name, "/manifests/") {
		s.process.committing(content)
	}
	return s.process.answer(s.Folder.Create(ctx, name, slices.Clone(content)))
}

func (s processStore) Replace(ctx context.Context, name string, content []byte) error {
	if strings.HasSuffix(name, ".parquet") {
		if meanwhile := s.process.whilePublishing.Swap(nil); meanwhile != nil {
			(*meanwhile)()
		}
	}
	return s.process.answer(s.Folder.Replace(ctx, name, slices.Clone(content)))
}

func (s processStore) Copy(ctx context.Context, from, to string) error {
	return s.process.answer(s.Folder.Copy(ctx, from, to))
}

func (s processStore) Remove(ctx context.Context, name string) error {
	return s.process.answer(s.Folder.Remove(ctx, name))
}

// processCatalog alters a partition at a time.
type processCatalog struct{ *process }

func (processCatalog) Check(context.Context, metastore.Table) error { return nil }

func (c processCatalog) alter(ctx context.Context, fence metastore.Fence, name string, change func(map[string]string)) error {
	if err := fence(ctx); err != nil {
		return err
	}
	if err := c.write(true); err != nil {
		return err
	}
	c.machine.mu.Lock()
	if c.catalog[name] == nil {
		c.catalog[name] = map[string]string{}
	}
	change(c.catalog[name])
	c.machine.mu.Unlock()
	return c.answer(nil)
}

func (c processCatalog) Declare(ctx context.Context, t metastore.Table, _ metastore.Step, fence metastore.Fence) (bool, error) {
	return true, c.alter(ctx, fence, t.Name, func(map[string]string) {})
}

func (c processCatalog) Publish(ctx context.Context, t metastore.Table, change metastore.Change, fence metastore.Fence) error {
	err := c.alter(ctx, fence, t.Name, func(partitions map[string]string) { maps.Copy(partitions, change.Locations) })
	if err != nil {
		return err
	}
	return c.alter(ctx, fence, t.Name, func(partitions map[string]string) {
		for _, folder := range change.Dropped {
			delete(partitions, folder)
		}
		maps.DeleteFunc(partitions, func(folder, _ string) bool { return change.IsExhaustive && change.Locations[folder] == "" })
	})
}

func (processCatalog) Differences(context.Context, metastore.Table, map[string]string) ([]string, error) {
	panic("the simulation reads the catalog itself")
}
