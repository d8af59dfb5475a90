package hive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

type mode int

const (
	withLinks mode = iota
	withCatalog
	withList
)

const grace = time.Hour

var errInjected = errors.New("injected")

// fixture is a location and a catalog that outlast their writers. Each change to either can be made to fail.
type fixture struct {
	*testing.T
	dir, stageDir string
	mode          mode
	isPartitioned bool
	now           time.Time
	locations     map[string]string
	// failIn counts down to the change that fails, which takes effect first if failLate is set.
	failIn   atomic.Int64
	failLate bool
}

func newSite(t *testing.T, m mode, isPartitioned bool) *fixture {
	return &fixture{T: t, dir: t.TempDir(), stageDir: t.TempDir(), mode: m, isPartitioned: isPartitioned, now: time.Unix(1e9, 0), locations: map[string]string{}}
}

func (s *fixture) must(err error) {
	if err != nil {
		s.Helper()
		s.Fatal(err)
	}
}

func (s *fixture) change(do func() error) error {
	if s.failIn.Add(-1) != 0 {
		return do()
	}
	if s.failLate {
		_ = do()
	}
	return errInjected
}

func (s *fixture) Check(context.Context, metastore.Table) error { return nil }

func (s *fixture) Declare(ctx context.Context, _ metastore.Table, _ metastore.Step, fence metastore.Fence) (bool, error) {
	return true, s.change(func() error { return fence(ctx) })
}

func (s *fixture) Publish(ctx context.Context, _ metastore.Table, change metastore.Change, fence metastore.Fence) error {
	if err := fence(ctx); err != nil {
		return err
	}
	return s.change(func() error {
		maps.DeleteFunc(s.locations, func(folder, _ string) bool { return change.IsExhaustive || slices.Contains(change.Dropped, folder) })
		maps.Copy(s.locations, change.Locations)
		return nil
	})
}

func (s *fixture) Differences(_ context.Context, _ metastore.Table, locations map[string]string) ([]string, error) {
	if !maps.Equal(s.locations, locations) {
		return []string{fmt.Sprint("the catalog has ", s.locations)}, nil
	}
	return nil, nil
}

const pretendRemote = "s3://bucket"

type siteStore struct {
	*storage.Folder
	*fixture
}

func (s siteStore) Path(name string) string {
	if s.mode == withList {
		return pretendRemote + s.Folder.Path(name)
	}
	return s.Folder.Path(name)
}

func (s siteStore) Create(ctx context.Context, name string, content []byte) error {
	return s.change(func() error { return s.Folder.Create(ctx, name, content) })
}

func (s siteStore) Replace(ctx context.Context, name string, content []byte) error {
	return s.change(func() error { return s.Folder.Replace(ctx, name, content) })
}

func (s siteStore) Copy(ctx context.Context, from, to string) error {
	return s.change(func() error { return s.Folder.Copy(ctx, from, to) })
}

func (s siteStore) Remove(ctx context.Context, name string) error {
	return s.change(func() error { return s.Folder.Remove(ctx, name) })
}

// siteWriter is one process that has claimed the table.
type siteWriter struct {
	*fixture
	publisher *Publisher
	shard     *checkpoint.Shard
}

func (s *fixture) start() *siteWriter {
	text := "{table: t, timezone: UTC, milestones: [{name: m, topic: in, time: at}], columns: [{name: id, key: true}, {name: at, milestone: m}]"
	if s.isPartitioned {
		text += ", partitions: [{name: dt, column: at, grain: day}]"
	}
	d, err := definition.Parse("/accrue.yaml", []byte(text+"}"), nil)
	s.must(err)
	store := siteStore{storage.Local(s.dir), s}
	d.Settings.Sink.Grace = grace
	t := New(&sink.Target{Table: d.Table, Settings: d.Settings.Sink, Main: store, Now: func() time.Time { return s.now }})
	if s.mode == withCatalog {
		t.NewCatalog = func() metastore.Catalog { return s }
	}
	shard, err := checkpoint.NewReader(store, d.Table).OpenShard(s.Context(), 0)
	s.must(err)
	s.must(shard.Claim(s.Context(), func(*checkpoint.Manifest) error { return nil }))
	first := shard.Head().Next()
	first.TableID = "abcdefghij"
	s.must(shard.Commit(s.Context(), first))
	return &siteWriter{s, t.NewPublisher(shard, s.stageDir), shard}
}

// commit keeps a partition's first groups, and adds new ones of a row each. With none left, the partition goes.
func (w *siteWriter) commit(id uint64, kept, added int) {
	next, p := w.shard.Head().Next(), checkpoint.Partition{ID: id, Area: table.Live}
	next.Sequence++
	p.Revision = next.Sequence
	if old := next.Partitions[id]; old != nil {
		p.Groups = slices.Clone(old.Groups[:min(kept, len(old.Groups))])
	}
	if w.isPartitioned {
		p.Folder = fmt.Sprint("dt=", id)
	}
	for range added {
		var rows checkpoint.FileWriter
		event := w.publisher.hive.Table.AppendEvent(nil, &table.Event{Rank: table.Rank{Time: value.Day}})
		rows.Add([]byte("key"), checkpoint.AppendRow(nil, event, false))
		content, base := rows.Finish()
		base.Name = w.shard.NewName()
		w.must(w.shard.WriteRows(w.Context(), base.Name, content))
		next.LastGroup++
		p.Groups = append(p.Groups, checkpoint.Group{ID: next.LastGroup, Base: base, Edition: w.shard.NewName()})
	}
	next.Partitions[id] = &p
	if len(p.Groups) == 0 {
		delete(next.Partitions, id)
	}
	w.must(w.shard.Commit(w.Context(), next))
}

func (w *siteWriter) publish() error {
	_, err := w.publisher.Publish(w.Context(), w.shard.Head())
	return err
}

func (w *siteWriter) wantDifferences(want ...string) {
	w.Helper()
	got, err := w.publisher.Differences(w.Context(), w.shard.Head(), w.shard.Head().Sequence)
	w.must(err)
	if !slices.EqualFunc(got, want, strings.Contains) {
		w.Fatalf("the differences are %q, want %q", got, want)
	}
}

// pointedAt gives the files that a query which starts now would read.
func (s *fixture) pointedAt() (files []string) {
	if s.mode == withList {
		list, _ := os.ReadFile(filepath.Join(s.dir, checkpoint.InShard(0, fileList)))
		return strings.Fields(strings.ReplaceAll(string(list), pretendRemote, ""))
	}
	for _, location := range s.locations {
		entries, err := os.ReadDir(location)
		s.must(err)
		for _, entry := range entries {
			files = append(files, filepath.Join(location, entry.Name()))
		}
	}
	return files
}

// visible gives every file outside accrue's own folder.
func (s *fixture) visible() (files []string) {
	s.must(filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "_accrue" {
			return fs.SkipDir
		} else if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func (s *fixture) wantOnly(files ...string) {
	s.Helper()
	if got := s.visible(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(files))) {
		s.Fatalf("the location holds %q, want %q", got, files)
	}
}

func TestAQueryKeepsItsFilesThroughFailuresAndRestarts(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r, partitions := rand.New(rand.NewPCG(seed, 0)), uint64(1)
			s := newSite(t, []mode{withCatalog, withList}[seed%2], false)
			if seed%3 > 0 {
				s.isPartitioned, partitions = true, 3
			}
			w, lastPointedAt := s.start(), map[string]time.Time{}
			for range 40 {
				if r.IntN(5) == 0 {
					w = s.start()
				}
				w.commit(1+r.Uint64N(partitions), r.IntN(3), r.IntN(3))
				s.now = s.now.Add(time.Duration(r.IntN(40)) * time.Minute)
				for _, file := range s.pointedAt() {
					lastPointedAt[file] = s.now
				}
				s.failLate = r.IntN(2) == 0
				s.failIn.Store(r.Int64N(14))
				err := w.publish()
				s.failIn.Store(0)
				if err == nil {
					w.wantDifferences()
				} else if !errors.Is(err, errInjected) {
					t.Fatal(err)
				}
				s.must(w.shard.Sweep(t.Context()))
				for file, at := range lastPointedAt {
					if _, err := os.Stat(file); err != nil && s.now.Sub(at) < grace {
						t.Fatalf("%v, %s after it was last published", err, s.now.Sub(at))
					}
				}
			}
			s.must(s.start().publish())
			s.now = s.now.Add(grace + time.Second)
			s.must(s.start().publish())
			s.wantOnly(s.pointedAt()...)
		})
	}
}

func TestAddingAFileAndRemovingItEachMakeANewFolder(t *testing.T) {
	s := newSite(t, withCatalog, true)
	w, seen := s.start(), map[string]bool{}
	for _, added := range []int{1, 1, 0} {
		w.commit(1, 1, added)
		s.must(w.publish())
		seen[s.locations["dt=1"]] = true
	}
	if len(seen) != 3 {
		t.Fatalf("the folders were %v", seen)
	}
}

func TestOthersFilesStay(t *testing.T) {
	s := newSite(t, withCatalog, true)
	w := s.start()
	w.commit(1, 0, 1)
	s.must(w.publish())
	old := s.locations["dt=1"]
	others := []string{
		old + "/notes.parquet", old + "/part-999999-000001-abcdefgh.parquet", old + "/part-000001-000001-zzzzzzzz.parquet",
		filepath.Dir(old) + "/_SUCCESS",
	}
	for _, file := range others {
		s.must(os.WriteFile(file, nil, 0o600))
	}
	w.commit(1, 0, 0)
	s.must(w.publish())
	s.now = s.now.Add(2 * grace)
	s.must(w.publish())
	s.wantOnly(others...)
	w.wantDifferences()
}

func TestAnOldWriterUndoesNothing(t *testing.T) {
	for _, m := range []mode{withCatalog, withList} {
		s := newSite(t, m, true)
		old := s.start()
		old.commit(1, 0, 1)
		next := s.start()
		next.commit(1, 0, 1)
		s.must(next.publish())
		if err := old.publish(); !errors.Is(err, checkpoint.ErrSuperseded) {
			t.Fatalf("the old writer got %v", err)
		}
		next.wantDifferences()
	}
}

func TestGainingAndLosingACatalog(t *testing.T) {
	for _, isPartitioned := range []bool{false, true} {
		s := newSite(t, withLinks, isPartitioned)
		restartIn := func(m mode, after time.Duration) {
			s.mode, s.now = m, s.now.Add(after)
			w := s.start()
			s.must(w.publish())
			w.wantDifferences()
		}
		s.start().commit(1, 0, 2)
		restartIn(withLinks, 0)
		plain := s.visible()
		for range 2 {
			restartIn(withCatalog, 2*grace)
			s.wantOnly(append(s.pointedAt(), plain...)...)
			restartIn(withLinks, 0)
			s.wantOnly(plain...)
		}
		restartIn(withCatalog, 0)
		restartIn(withCatalog, 2*grace)
		s.wantOnly(s.pointedAt()...)
	}
}

func TestEachFaultIsNamedAndThenRepaired(t *testing.T) {
	for _, m := range []mode{withLinks, withCatalog, withList} {
		s := newSite(t, m, true)
		w := s.start()
		w.commit(1, 0, 1)
		s.must(w.publish())
		file := s.visible()[0]
		good, err := os.ReadFile(file)
		s.must(err)
		wantRepair := func() {
			t.Helper()
			s.must(w.publish())
			if got, _ := os.ReadFile(file); !bytes.Equal(got, good) {
				t.Fatalf("mode %d: the file is not written again", m)
			}
			w.wantDifferences()
		}
		stray := filepath.Join(filepath.Dir(file), "stray")
		s.must(os.WriteFile(filepath.Join(s.dir, "dt=1", "_other"), nil, 0o600))
		w.wantDifferences()
		s.must(os.Rename(file, stray))
		w.wantDifferences(file+" is missing", stray+" is no part")
		s.must(os.Remove(stray))
		if intact, err := w.publisher.Maintain(t.Context()); intact || err != nil {
			t.Fatalf("mode %d: a missing file gives %v, %v", m, intact, err)
		}
		wantRepair()
		s.must(os.WriteFile(file, []byte("ROWS"), 0o600))
		w.wantDifferences(file + " has changed")
		wantRepair()

		// A disk that rots leaves the size and the time as they were.
		info, err := os.Stat(file)
		s.must(err)
		rotten := bytes.Clone(good)
		rotten[10] ^= 1
		s.must(errors.Join(os.WriteFile(file, rotten, 0o600), os.Chtimes(file, time.Time{}, info.ModTime())))
		w = s.start()
		wantRepair()
		w.commit(1, 0, 0)
		w.wantDifferences(map[mode]string{withLinks: file, withCatalog: "the catalog has", withList: file + ", which is not current"}[m])
	}
}

func TestOnlyWhatHasChangedIsWritten(t *testing.T) {
	for _, m := range []mode{withLinks, withCatalog} {
		s := newSite(t, m, true)
		w := s.start()
		w.commit(1, 0, 3)
		all, err := w.publisher.Publish(t.Context(), w.shard.Head())
		s.must(err)
		w = s.start()
		w.commit(1, 2, 1)
		if one, err := w.publisher.Publish(t.Context(), w.shard.Head()); err != nil || one != all/3 || w.publisher.Cost(w.shard.Head()) != 0 {
			t.Errorf("mode %d: three files took %d bytes, and replacing one %d: %v", m, all, one, err)
		}
	}
}

// A reader that opened a folder just before it was exchanged must not take the partition for empty.
func TestAReplacedFolderKeepsItsNamesThroughTheGrace(t *testing.T) {
	s := newSite(t, withLinks, true)
	w := s.start()
	w.commit(1, 0, 2)
	s.must(w.publish())
	opened, err := os.Open(filepath.Join(s.dir, "dt=1"))
	s.must(err)
	defer func() { _ = opened.Close() }()
	w.commit(1, 0, 1)
	s.must(w.publish())
	w = s.start()
	s.must(w.publish())
	if names, err := opened.Readdirnames(0); len(names) != 2 {
		t.Errorf("the reader lists %q: %v", names, err)
	}
	s.now = s.now.Add(grace + time.Second)
	s.must(w.publish())
	if left, err := os.ReadDir(s.stageDir); len(left) > 0 || err != nil {
		t.Errorf("after the grace, %v is left: %v", left, err)
	}
}

func TestAPartitionThatCannotBeReplacedHoldsUpNoOther(t *testing.T) {
	s := newSite(t, withLinks, true)
	w := s.start()
	for id := range uint64(5) {
		w.commit(id, 0, 1)
	}
	blocked := filepath.Join(s.dir, "dt=2")
	s.must(os.WriteFile(blocked, nil, 0o600))
	if err := w.publish(); err == nil || !strings.Contains(err.Error(), blocked) || len(s.visible()) != 5 {
		t.Fatalf("got %v, and the files %q", err, s.visible())
	}
	s.must(os.Remove(blocked))
	s.must(w.publish())
	w.wantDifferences()
}
