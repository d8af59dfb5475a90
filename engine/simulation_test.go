package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/parquet"
)

var (
	simulations = flag.Uint64("simulations", 120, "how many seeds TestSimulation tries")
	faultStride = flag.Int("fault-stride", 2, "TestEveryWriteInTurn tries each kind of fault at one write in so many")
	firstSeed   = flag.Uint64("first-seed", 0, "where TestSimulation's seeds start")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is small, and nearly all garbage
	// A closed table outlives one collection through its pools, so rare collections would let the heap grow without end.
	debug.SetMemoryLimit(1 << 30)
	m.Run()
}

// thinning is how many cases one stands for. The race detector's run is a short one.
func thinning() int {
	if testing.Short() {
		return 13
	}
	return 1
}

// simulation runs the real engine on a machine in memory, and checks the warehouse after every step.
type simulation struct {
	*world
	ledger      *ledger
	machine     *machine
	withCatalog bool
	// nextFault gives each new process its fault.
	nextFault func() fault
	process   *process
	running   *writer // nil while no process is up
	stateDir  string
	// promised is the last flush that a process reported as done. Only a restore may take it back.
	promised uint64
	backup   *machine
	// isDamaged says that a reader's file has been damaged, in the warehouse or its backup, and may not have been written again.
	isDamaged, wasDamaged bool
	writer                *parquet.Writer
	writes                int
	trace                 []string
	// verified and decoded spare the checks from doing the same work again.
	verified map[string]bool
	decoded  map[string][]map[string]string
}

func newSimulation(t *testing.T, seed uint64, records int) *simulation {
	w := newWorld(t, seed)
	w.log, w.keys, w.dropDays = w.log[:records], min(w.keys, 12), oneOf(w.random, 0, 4)
	w.clock, w.isIceberg = w.clock.AddDate(0, 0, w.random.IntN(8)), seed%3 == 2
	if w.isIceberg {
		w.keys = max(w.keys, 12)
	}
	if seed%2 == 0 {
		w.addErasures()
	}
	w.must(os.WriteFile(w.path("accrue.yaml"), []byte(w.yaml()), 0o600))
	s := &simulation{
		world: w, ledger: &ledger{world: w, entries: map[checkpoint.Flush]*ledgerEntry{{}: {}}}, machine: newMachine(),
		withCatalog: w.random.IntN(2) == 0, stateDir: "state", nextFault: func() fault { return fault{} },
		verified: map[string]bool{}, decoded: map[string][]map[string]string{},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, after: %q", seed, s.trace)
		}
		*s = simulation{} // the parent test keeps this function, and thousands of machines would fill the memory
	})
	return s
}

func (s *simulation) note(format string, args ...any) {
	s.trace = append(s.trace, fmt.Sprintf(format, args...))
}

// openOn opens the table as a process sees it.
func (s *simulation) openOn(p *process) (*engine.Table, error) {
	options := s.options()
	options.OpenStore, options.StateFS = p.openStore, p.fs()
	if s.withCatalog {
		options.Catalog = processCatalog{p}
	}
	d := s.definition()
	d.Settings.StateDir, d.Settings.Sink.Location = s.path(s.stateDir), "/warehouse"
	if s.archiveDays > 0 {
		d.Settings.Sink.ArchiveLocation = "/archive"
	}
	return engine.Open(s.Context(), d, options)
}

// do runs one action of the process, which its fault may strike, and deals with what comes of that.
func (s *simulation) do(name string, action func() error) error {
	p, done := s.process, make(chan error, 1)
	s.note("%s", name)
	go func() { done <- action() }()
	var err error
	select {
	case err = <-done:
	case <-p.frozen:
		return s.takeOver(p, done)
	}
	p.mu.Lock()
	after, struck := p.after, p.fault.at > 0 && p.writes >= p.fault.at
	p.mu.Unlock()
	if err != nil && !struck {
		s.Fatalf("%s failed with no fault: %v", name, err)
	}
	if after != nil {
		s.note("crashed")
		s.stop()
		err = errors.New("crashed")
	}
	return err
}

// takeOver starts a second writer while the first is frozen, lets it clean up, and then lets the first go on.
func (s *simulation) takeOver(frozen *process, done <-chan error) error {
	s.note("frozen")
	started, nextFault := s.running != nil, s.nextFault
	s.running, s.stateDir, s.nextFault = nil, s.stateDir+"-next", func() fault { return fault{} }
	s.start()
	for range oneOf(s.random, 0, 2, 2, 2, 2, 4, 4, 70) {
		s.must(s.consume(s.running, s.random.IntN(4)))
		s.flush()
	}
	frozen.disarm()
	<-done
	if started {
		if err := frozen.writer.flush(); !errors.Is(err, checkpoint.ErrSuperseded) {
			s.Fatalf("the old writer's flush gave %v", err)
		}
		s.flush()
		if own := frozen.writer.Checkpoint().Head().Flush(); !s.ledger.follows(s.running.Head().Flush(), own) {
			s.Fatal("the old writer takes a flush for committed that the table does not have")
		}
	} else {
		s.stop() // the first may have claimed the table only now
	}
	s.nextFault = nextFault
	if frozen.writer != nil {
		_ = frozen.writer.close()
	}
	return errors.New("superseded")
}

func (s *simulation) start() {
	p := &process{machine: s.machine, fault: s.nextFault(), frozen: make(chan struct{}), release: make(chan struct{})}
	p.committing = func(content []byte) {
		var filed []modelEvent
		if events := p.filing.Load(); events != nil {
			filed = *events
		}
		s.ledger.note(content, filed)
		if meanwhile := p.meanwhile.Swap(nil); meanwhile != nil {
			(*meanwhile)()
		}
	}
	s.process = p
	t, err := s.openOn(p)
	s.must(err)
	if s.do(fmt.Sprintf("start with %+v", p.fault), func() (err error) { p.writer, err = claim(s.Context(), t); return err }) == nil {
		s.running = p.writer
	}
}

func (s *simulation) stop() {
	if p := s.process; p != nil {
		p.disarm()
		if p.writer != nil {
			_ = p.writer.close() // what a failure leaves is checked at the next start
		}
		s.writes += p.writes
		if p.after != nil {
			s.machine = p.after
		}
	}
	s.running, s.process = nil, nil
}

func (s *simulation) flush() bool {
	running := s.running
	err := s.do("flush", running.flush)
	if err == nil {
		s.promised, s.isDamaged = running.Head().Sequence, false
		s.checkWarehouse(true)
		s.checkState()
	}
	return err == nil
}

// commit leaves readers where they are, as a flush does whose publication has to wait.
func (s *simulation) commit() bool {
	running := s.running
	err := s.do("commit", running.Flush)
	if err == nil {
		s.promised = running.Head().Sequence
		s.checkState()
	}
	return err == nil
}

// flushOften makes enough small deltas for them to be merged.
func (s *simulation) flushOften() {
	for range 10 {
		running, batch := s.running, s.nextBatch(s.running, 1)
		if s.do("consume", func() error { return running.apply(batch) }) != nil || !s.commit() {
			return
		}
	}
}

// publishSlowly has flushes replace the checkpoint's files, and sweep, while readers' files are being derived from them.
func (s *simulation) publishSlowly() {
	running, p, batches := s.running, s.process, s.nextBatches(4)
	if s.do("consume", func() error { return running.apply(batches[0]) }) != nil || !s.commit() {
		return
	}
	p.whilePublishing.Store(new(func() {
		for _, batch := range batches[1:] {
			if running.apply(batch) != nil || running.Flush() != nil {
				return
			}
		}
	}))
	_ = s.do("publish slowly", func() error { _, err := running.Publish(true); return err })
	p.whilePublishing.Store(nil)
}

func (s *simulation) nextBatches(n int) []*intake.Batch {
	batches := []*intake.Batch{s.nextBatch(s.running, 3)}
	for len(batches) < n {
		batches = append(batches, s.batchFrom(s.running, offsetOf(batches[len(batches)-1].Offsets), 3))
	}
	return batches
}

// damageAFile removes or overwrites a published file.
func (s *simulation) damageAFile() {
	if s.isDamaged {
		return
	}
	t, err := s.openOn(&process{machine: s.machine})
	s.must(err)
	files := s.liveFiles(t)
	if len(files) == 0 {
		return
	}
	disk, file := storage.OnDisk(s.machine.disk, "/warehouse"), strings.TrimPrefix(oneOf(s.random, files...), remoteScheme+"/warehouse/")
	s.isDamaged, s.wasDamaged = true, true
	if s.random.IntN(2) == 0 {
		s.must(errors.Join(disk.Remove(s.Context(), file), disk.Sync(path.Dir(file))))
	} else {
		s.must(disk.Replace(s.Context(), file, []byte("damaged")))
	}
}

// flushWhileConsuming has records arrive, and buffers drain, between the cut and the commit.
func (s *simulation) flushWhileConsuming() {
	running, p, batches := s.running, s.process, s.nextBatches(3)
	p.meanwhile.Store(new(func() {
		for _, batch := range batches {
			if running.apply(batch) != nil {
				return
			}
		}
	}))
	s.flush()
	p.meanwhile.Store(nil)
}

func (s *simulation) step() {
	if s.running == nil {
		s.stop()
		s.start()
		return
	}
	running := s.running
	switch step := s.random.IntN(24); {
	case step < 1:
		s.flushOften()
	case step < 2:
		s.publishSlowly()
	case step < 3:
		s.commit()
	case step < 9:
		batch := s.nextBatch(running, s.random.IntN(15))
		_ = s.do("consume", func() error { return running.apply(batch) })
	case step < 13:
		s.flush()
	case step < 15:
		s.flushWhileConsuming()
	case step < 16:
		if s.flush() {
			s.backfill(s.newFile())
		}
	case step < 20:
		if s.flush() {
			s.repair()
		}
	default:
		s.stop()
		s.disturb()
	}
}

// backfill runs a request, which the model knows as some events.
func (s *simulation) backfill(request backfill.Request, events []modelEvent) {
	running, p := s.running, s.process
	p.filing.Store(&events)
	next := checkpoint.Flush{Writer: running.Checkpoint().Writer(), Sequence: running.Head().Sequence + 1}
	var failure error
	_ = s.do("backfill", func() error { failure = running.backfill(s.Context(), request); return failure })
	p.filing.Store(nil)
	mayBeIn := errors.Is(failure, checkpoint.ErrInDoubt) || errors.Is(failure, checkpoint.ErrSuperseded) || strings.Contains(fmt.Sprint(failure), "committed and safe")
	if e := s.ledger.entry(next); failure != nil && !mayBeIn && e != nil && p.after == nil {
		e.failed = true
	}
}

// disturb does to a stopped machine what operators and hardware do.
func (s *simulation) disturb() {
	restore := func(folders ...string) {
		for _, folder := range folders {
			s.must(s.machine.disk.RemoveAll(folder))
			_, err := vfs.Clone(s.backup.disk, s.machine.disk, folder, folder, vfs.CloneSync)
			s.must(err)
			s.must(syncFolder(s.machine.disk, s.machine.disk.PathDir(folder)))
		}
	}
	what := oneOf(s.random, "restart", "power cut", "lose state", "back up", "back up", "stale state", "restore warehouse", "damage a file")
	s.note("%s", what)
	switch {
	case what == "power cut":
		s.machine = s.machine.crashed(0, 0)
	case what == "lose state":
		s.must(s.machine.disk.RemoveAll(s.path(s.stateDir)))
	case what == "damage a file":
		s.damageAFile()
	case what == "back up":
		s.backup = s.machine.crashed(0, 0)
	case what == "stale state" && s.backup != nil:
		s.must(s.machine.disk.MkdirAll(s.dir, 0o700))
		restore(s.path(s.stateDir))
	case what == "restore warehouse" && s.backup != nil:
		restore("/warehouse", "/archive")
		s.machine.catalog, s.promised, s.isDamaged = s.backup.crashed(0, 0).catalog, 0, s.wasDamaged
	}
}

func syncFolder(disk vfs.FS, path string) error {
	folder, err := disk.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// run takes some steps and then, with no more faults, must reach the table of the whole log.
func (s *simulation) run(steps int) {
	for range steps {
		s.step()
		s.checkWarehouse(false)
	}
	s.nextFault = func() fault { return fault{} }
	if s.process != nil {
		s.process.disarm()
	}
	if s.running == nil || s.process.after != nil {
		s.stop()
		s.start()
	}
	s.must(s.consume(s.running, len(s.log)))
	if !s.flush() || offsetOf(s.running.Head().Offsets) != len(s.log) {
		s.Fatal("the log was not published to its end")
	}
	s.stop()
}

func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*simulations; seed += uint64(thinning()) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed, 40)
			s.nextFault = func() fault {
				r := s.random
				return fault{kind: faultKind(r.IntN(int(faultKinds))), at: 1 + r.IntN(oneOf(r, 60, 200, 600)), lasts: oneOf(r, 0, 0, 5, 40), keptPercent: oneOf(r, 0, 0, 50, 100)}
			}
			s.run(20)
		})
	}
}

// One history, with a first start, drains, flushes that move, archive, erase and drop rows, a recovery and a rebuild, is struck at each of its writes.
func TestEveryWriteInTurn(t *testing.T) {
	t.Run("hive", func(t *testing.T) { strikeEveryWrite(t, false, *faultStride*thinning()) })
	t.Run("iceberg", func(t *testing.T) { strikeEveryWrite(t, true, *faultStride*2*thinning()) })
}

func strikeEveryWrite(t *testing.T, isIceberg bool, stride int) {
	history := func(t *testing.T, f fault) *simulation {
		s := newSimulation(t, 1, 12)
		s.archiveDays, s.dropDays, s.grain, s.byShop, s.milestones[0].final = 1, 4, "day", false, true
		s.isIceberg, s.hasErasures = isIceberg, true
		s.log[9] = s.erasureOf(s.log[0].key)
		s.must(os.WriteFile(s.path("accrue.yaml"), []byte(s.yaml()), 0o600))
		s.nextFault = func() fault { next := f; next.at = max(0, f.at-s.writes); return next }
		for round := range 3 {
			for s.running == nil {
				s.stop()
				s.start()
			}
			running := s.running
			batch := s.nextBatch(running, 6)
			if s.do("consume", func() error { return running.apply(batch) }) == nil {
				s.flush()
			}
			s.checkWarehouse(false)
			s.clock = s.clock.AddDate(0, 0, 3)
			if round == 1 {
				s.stop()
				s.must(s.machine.disk.RemoveAll(s.path(s.stateDir)))
			}
		}
		s.run(0)
		return s
	}
	writes := history(t, fault{}).writes
	for kind := range faultKinds {
		for at := 1 + int(kind)%stride; at <= writes; at += stride {
			t.Run(fmt.Sprint(kind, "@", at), func(t *testing.T) {
				t.Parallel()
				history(t, fault{kind: kind, at: at})
			})
		}
	}
}
