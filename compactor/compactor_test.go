package compactor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/cache"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const testDefinition = `
table: t
timezone: UTC
retention: {drop_after: 30d}
milestones:
  - {name: sent,   topic: in, time: sent, pick: latest}
  - {name: signed, topic: in, time: signed, pick: latest, final: true}
columns:
  - {name: id,     type: bigint, key: true, index: true}
  - {name: sent,   milestone: sent}
  - {name: signed, milestone: signed}
  - {name: late,   overdue: {from: sent, to: signed, after: 72h}}
partitions:
  - {name: dt, column: sent, grain: day}
`

const firstDay = 20_000 * value.Day

// countingStore notes the row files that are opened and created.
type countingStore struct {
	*storage.Folder
	opened, created atomic.Int64
}

func (s *countingStore) Open(ctx context.Context, name string) (storage.File, error) {
	if strings.Contains(name, "/rows/") {
		s.opened.Add(1)
	}
	return s.Folder.Open(ctx, name)
}

func (s *countingStore) Create(ctx context.Context, name string, content []byte) error {
	if strings.Contains(name, "/rows/") {
		s.created.Add(1)
	}
	return s.Folder.Create(ctx, name, slices.Clone(content))
}

type noDimensions struct{}

func (noDimensions) Find(int, []byte, int64) []byte { return nil }
func (noDimensions) Read(*value.Value, int, []byte) {}
func (noDimensions) Version() string                { return "" }
func (noDimensions) Err() error                     { return nil }

// rig is a compactor in memory, beside a plain model: each key's latest time of each milestone.
type rig struct {
	*testing.T
	table     *table.Table
	store     *countingStore
	groupRows int
	c         *Compactor
	model     map[int64][2]int64
}

func newRig(t *testing.T, groupRows int) *rig {
	r := &rig{T: t, store: &countingStore{Folder: storage.OnDisk(vfs.NewMem(), "/t")}, groupRows: groupRows, model: map[int64][2]int64{}}
	d, err := definition.Parse("/accrue.yaml", []byte(testDefinition), os.LookupEnv)
	r.must(err)
	r.table = d.Table
	shard, err := checkpoint.NewReader(r.store, r.table).OpenShard(t.Context(), 0)
	r.must(err)
	r.must(shard.Claim(t.Context(), func(*checkpoint.Manifest) error { return nil }))
	first := shard.Head().Next()
	first.TableID = "testtable"
	first.SetWriter(shard.Writer())
	r.must(shard.Commit(t.Context(), first))
	r.c = r.on(shard, r.newState())
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) newState() *state.Store {
	s, err := state.Open(state.Options{Table: r.table, Dir: r.TempDir(), FS: vfs.NewMem(), Log: slog.New(slog.DiscardHandler), Budget: state.NewBudget(), BufferBytes: 1 << 16})
	r.must(err)
	r.Cleanup(func() { r.must(s.Close()) })
	return s
}

func (r *rig) on(shard *checkpoint.Shard, s *state.Store) *Compactor {
	c := New(Config{
		Table: r.table, Log: slog.New(slog.DiscardHandler), Checkpoint: shard, State: s, RecentRows: cache.New(1 << 20), Now: time.Now,
		Dimensions: func() table.Dimensions { return noDimensions{} }, PartitionsMax: 100, GroupRowsMax: r.groupRows,
	})
	_, err := c.Recover(r.Context())
	r.must(err)
	return c
}

func (r *rig) key(id int64) []byte { return r.table.AppendKey(nil, &value.Value{Lo: id}) }

func (r *rig) add(id int64, milestone int, at int64) {
	var batch intake.Batch
	batch.Updates.Add(r.table, r.key(id), &table.Event{Milestone: milestone, Rank: table.Rank{Time: at}})
	r.must(r.c.State.Live.Apply(&batch))
	times := r.model[id]
	times[milestone] = max(times[milestone], at)
	r.model[id] = times
}

func (r *rig) flush(clock int64) Result {
	result, err := r.c.Flush(r.Context(), Request{Clock: clock})
	r.must(err)
	return result
}

func (r *rig) postings(c *Compactor, id int64) [][]byte {
	postings, err := c.State.Postings(table.IndexRange{Term: r.table.Indexes()[0].Term(fmt.Append(nil, id)), Limit: 10})
	r.must(err)
	return postings
}

// check holds both the checkpoint and look-ups to the model.
func (r *rig) check() {
	head, row := r.c.Head(), r.table.NewRow()
	timesOf := func(stored []byte) [2]int64 {
		row.Reset()
		r.must(row.Fold(stored))
		return [2]int64{row.Time(0), row.Time(1)}
	}
	rows := 0
	for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
		r.must(r.c.Checkpoint.EachRow(r.Context(), head, g, func(key, stored []byte) error {
			rows++
			id := r.table.KeyValue(key).Lo
			fetched, err := r.c.Fetch(r.Context(), key)
			if want := r.model[id]; timesOf(stored) != want || !bytes.Equal(fetched.State, stored) || g.Partition.FirstDay != want[0]/value.Day {
				r.Fatalf("flush %d: row %d is %v in %s, and a look-up gives %v; want %v", head.Sequence, id, timesOf(stored), g, timesOf(fetched.State), want)
			}
			times := r.model[id]
			earliest := min(cmp.Or(times[0], times[1]), cmp.Or(times[1], times[0]))
			if got := r.postings(r.c, id); len(got) != 1 || int64(binary.BigEndian.Uint64(got[0])) != earliest {
				r.Fatalf("flush %d: row %d has the postings %x, want one at %x", head.Sequence, id, got, earliest)
			}
			return err
		}))
	}
	if totals := head.Totals(); rows != len(r.model) || totals.Rows+totals.Pending != int64(rows) {
		r.Fatalf("flush %d: %d rows are stored and counted as %+v, want %d", head.Sequence, rows, totals, len(r.model))
	}
}

// Rows wait, move, age out and come back, while groups fold and deltas merge.
func TestManyFlushesGiveTheModelInFewDeltas(t *testing.T) {
	flushes := 300
	if testing.Short() {
		flushes = 80
	}
	for _, groupRows := range []int{16, 0} {
		r, random := newRig(t, groupRows), rand.New(rand.NewPCG(1, 1))
		// This state stays behind, as one does that a kill has cost its last updates.
		behind := r.newState()
		r.on(r.c.Checkpoint, behind)
		tier, hasFolded := 0, false
		for flush := range flushes {
			for range 5 {
				r.add(random.Int64N(200), random.IntN(2), firstDay+random.Int64N(4*86400)*1e6)
			}
			r.flush(firstDay + 4*value.Day + int64(flush)*1e9)
			head := r.c.Head()
			for _, d := range head.Deltas {
				tier = max(tier, d.Tier)
			}
			for _, g := range head.GroupsByID() {
				hasFolded = hasFolded || g.LastFold > 0
			}
			files, err := r.store.List(t.Context(), checkpoint.InShard(0, storage.Private, "rows"))
			r.must(err)
			if len(head.Deltas) > 3*(mergeAtOnce-1) || len(files) != len(head.FileNames()) {
				t.Fatalf("flush %d leaves %d deltas, and %d files of which it names %d", flush, len(head.Deltas), len(files), len(head.FileNames()))
			}
			if flush%37 == 0 {
				r.check()
				r.checkRecovery(behind)
			}
		}
		r.check()
		if groupRows == 0 && tier < 2 || groupRows > 0 && !hasFolded {
			t.Errorf("with groups of %d rows, deltas reached tier %d, and folding is %v", groupRows, tier, hasFolded)
		}
	}
}

func (r *rig) checkRecovery(behind *state.Store) {
	caughtUp, rebuilt := r.on(r.c.Checkpoint, behind), r.on(r.c.Checkpoint, r.newState())
	for id := range r.model {
		var got [3]string
		for i, c := range []*Compactor{r.c, caughtUp, rebuilt} {
			entry, found, err := c.State.Row(r.key(id))
			r.must(err)
			fetched, err := c.Fetch(r.Context(), r.key(id))
			r.must(err)
			got[i] = fmt.Sprintf("%t %d %d %x %x %x", found, entry.Group, entry.Deadline, entry.Open, fetched.State, r.postings(c, id))
		}
		if got[0] != got[1] || got[0] != got[2] {
			r.Fatalf("row %d as flushed, caught up and rebuilt: %q", id, got)
		}
	}
}

func TestAFlushCostsOnlyItsRows(t *testing.T) {
	r := newRig(t, 1000)
	for id := range int64(5000) {
		r.add(id, 0, firstDay+id*1e6)
	}
	r.flush(firstDay + value.Day)
	expect := func(what string, clock, rows int64) {
		r.store.opened.Store(0)
		r.store.created.Store(0)
		result := r.flush(clock)
		if opened, created := r.store.opened.Load(), r.store.created.Load(); opened != 0 || created != 1 || result.Changed != rows {
			t.Errorf("%s: %d files read, %d written and %d rows changed; want 0, 1 and %d", what, opened, created, result.Changed, rows)
		}
	}
	for id := range int64(10) {
		r.add(400*id+100, 1, firstDay+value.Day)
	}
	expect("ten events", firstDay+value.Day, 10)
	expect("five deadlines", firstDay+3*value.Day+5*value.Second, 5)
	r.check()
}

func TestAFinishedRowIsReadOnceUntilItChanges(t *testing.T) {
	r := newRig(t, 0)
	r.add(1, 0, firstDay)
	r.add(1, 1, firstDay+value.Second)
	r.flush(firstDay + value.Day)
	r.check()
	// A reader with nothing cached must open any file that it reads.
	r.c.Checkpoint.Reader = checkpoint.NewReader(r.store, r.table)
	r.store.opened.Store(0)
	stored, err := r.c.Fetch(t.Context(), r.key(1))
	if opened := r.store.opened.Load(); err != nil || !stored.AgedOut || opened != 0 {
		t.Errorf("a second look-up opened %d files, and gave %+v, %v", opened, stored, err)
	}
	r.add(1, 1, firstDay+2*value.Second)
	r.flush(firstDay + value.Day)
	r.check()
}

func TestADroppedPartitionLeavesTheFiles(t *testing.T) {
	r := newRig(t, 0)
	for id := range int64(20) {
		r.add(id, 0, firstDay+id%2*10*value.Day)
		r.flush(firstDay + 11*value.Day)
	}
	r.flush(firstDay + 32*value.Day)
	maps.DeleteFunc(r.model, func(id int64, _ [2]int64) bool { return id%2 == 0 })
	r.check()
	if left := r.postings(r.c, 0); left != nil {
		t.Errorf("a dropped row has the postings %x", left)
	}
	groups := r.c.Head().GroupsByID()
	for _, d := range r.c.Head().Deltas {
		for _, file := range d.Files {
			if file.FirstGroup != file.LastGroup || groups[file.FirstGroup].Group == nil {
				t.Errorf("%s still has rows of the groups %d to %d", file.Name, file.FirstGroup, file.LastGroup)
			}
		}
	}
}

func TestAFillClosesOnlyTheGapsThatItCovers(t *testing.T) {
	open := []checkpoint.Gap{{Milestone: 2, NeedsReplay: true, NeedsHistory: true}}
	for _, c := range []struct {
		fill  Fill
		left  []checkpoint.Gap
		known uint64
		since int64
	}{
		{Fill{Replayed: []int{1}}, open, 0, 0},
		{Fill{Replayed: []int{2}}, nil, 2, 0},
		{Fill{Replayed: []int{2}, HeldSince: 9}, []checkpoint.Gap{{Milestone: 2, NeedsHistory: true}}, 2, 9},
		{Fill{Loaded: []int{2}}, []checkpoint.Gap{{Milestone: 2, NeedsReplay: true}}, 0, 0},
	} {
		if left, known, since := c.fill.apply(open); !slices.Equal(left, c.left) || known != c.known || since != c.since {
			t.Errorf("%+v leaves %+v, with %b known since %d", c.fill, left, known, since)
		}
	}
}

// cities is a dimension that knows the shops up to a number.
type cities int

func (c cities) Find(_ int, key []byte, _ int64) []byte {
	if shop, _ := strconv.Atoi(string(key)); shop < int(c) {
		return fmt.Append(nil, "city ", shop)
	}
	return nil
}
func (cities) Read(found *value.Value, _ int, record []byte) { found.SetText(record) }
func (c cities) Version() string                             { return fmt.Sprint(int(c)) }
func (cities) Err() error                                    { return nil }

// redefine gives a rig without rows another table.
func (r *rig) redefine(columns string) {
	text := strings.Replace(testDefinition, "partitions:", columns+"\ndimensions: {shops: {path: shops.csv, key: id}}\npartitions:", 1)
	d, err := definition.Parse("/accrue.yaml", []byte(text), os.LookupEnv)
	r.must(err)
	r.table = d.Table
	r.c = r.on(r.c.Checkpoint, r.newState())
}

func TestAChangedDimensionTouchesOnlyTheRowsThatItAnswers(t *testing.T) {
	r := newRig(t, 1000)
	r.redefine("  - {name: city, lookup: shops, by: id}")
	known := cities(2990)
	r.c.Dimensions = func() table.Dimensions { return known }
	for id := range int64(3000) {
		r.add(id, 0, firstDay)
		r.add(id, 1, firstDay) // so that they age out
	}
	r.flush(firstDay + value.Day)
	for _, step := range []struct{ known, changed int64 }{{2994, 4}, {2994, 0}, {5000, 6}, {6000, 0}} {
		known = cities(step.known)
		r.store.created.Store(0)
		if changed, created := r.flush(firstDay+value.Day).Changed, r.store.created.Load(); changed != step.changed || created != min(changed, 1) {
			t.Errorf("with %d shops, %d rows changed and %d files were written; want %d rows", known, changed, created, step.changed)
		}
	}
	r.check()
}

func TestAGroupSplitsAsItsRowsGrow(t *testing.T) {
	const rows = 40
	r := newRig(t, 0)
	r.redefine("  - {name: city, lookup: shops, by: id}\n  - {name: note, from: signed}")
	for id := range int64(rows) {
		r.add(id, 0, firstDay)
	}
	r.flush(firstDay + value.Day)
	note := table.Cell{Value: value.Value{Text: make([]byte, 2*groupStateBytesMax/rows), Valid: true}, Known: true}
	for id := range int64(rows) {
		var batch intake.Batch
		batch.Updates.Add(r.table, r.key(id), &table.Event{Milestone: 1, Rank: table.Rank{Time: firstDay}, Cells: []table.Cell{note}})
		r.must(r.c.State.Live.Apply(&batch))
		r.model[id] = [2]int64{firstDay, firstDay}
	}
	r.flush(firstDay + value.Day)
	groups := r.c.Head().GroupsByID()
	for _, g := range groups {
		if g.StateBytes > groupStateBytesMax || len(groups) != 3 {
			t.Errorf("%s has %d bytes, and is one of %d", g, g.StateBytes, len(groups))
		}
	}
	r.check()
}

func TestAKeyIsListedAsVoidedOnlyWhileItsRowHasAVoid(t *testing.T) {
	r := newRig(t, 0)
	void := r.table.AppendCorrection(nil, &table.Correction{
		Kind: table.Void, Target: table.Target{Column: -1}, Value: value.Value{Lo: firstDay + value.Day, Valid: true}, At: 1,
	})
	change := func(id int64, event []byte) {
		var batch intake.Batch
		batch.Updates.AddEncoded(r.key(id), event)
		r.must(r.c.State.Live.Apply(&batch))
	}
	expect := func(clock int64, want ...[]byte) {
		t.Helper()
		r.flush(clock)
		if got := r.c.Head().Voided; !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("the voided keys are %x, want %x", got, want)
		}
	}
	for id := range int64(3) {
		r.add(id, 0, firstDay)
		change(id, void)
	}
	expect(firstDay+2*value.Day, r.key(0), r.key(1), r.key(2))
	change(0, r.table.AppendCorrection(nil, &table.Correction{Kind: table.Undo, At: 2}))
	change(1, table.AppendErasure(nil))
	r.add(2, 0, firstDay+2*value.Day) // it moves to another partition
	expect(firstDay+2*value.Day, r.key(2))
	expect(firstDay + 40*value.Day)
}
