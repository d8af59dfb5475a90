package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/iceberg/icebergtest"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
	"github.com/accrue-stream/accrue/sink/sinktest"
)

// miscounts fails a test in which a group had to be written again for the number of its rows, which would hide a bug.
type miscounts struct{ testing.TB }

func (m miscounts) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("rows in Iceberg")) {
		m.Errorf("%s", line)
	}
	return len(line), nil
}

var format = sinktest.Format{
	New: func(s *sinktest.Fixture, target *sink.Target) func(*checkpoint.Shard) sink.Publisher {
		t := New(target, slog.New(slog.NewTextHandler(miscounts{s}, nil)))
		t.SmallRows = 3
		return func(shard *checkpoint.Shard) sink.Publisher { return t.NewPublisher(shard) }
	},
	Read: func(_ *sinktest.Fixture, location string) ([]map[string]string, error) {
		_, rows, err := icebergtest.ReadTable(location)
		return rows, err
	},
}

// fixture is a published table of about keys rows.
type fixture struct {
	*sinktest.Process
	random *rand.Rand
}

const keys = 600

func newFixture(t testing.TB, more string) *fixture {
	return fill(sinktest.New(t, format, "sink: {format: iceberg}\n"+more))
}

func fill(s *sinktest.Fixture) *fixture {
	f := &fixture{s.Start(), rand.New(rand.NewPCG(1, 2))}
	f.change(4 * keys)
	f.Settle()
	return f
}

func (f *fixture) change(rows int) { f.Flush(f.Random(f.random, rows, keys)...) }

func (f *fixture) restart() { f.Process = f.Start() }

func (f *fixture) writer() *writer { return f.Shards[0].Publisher.(*Publisher).writers[0] }

func (f *fixture) view() *view {
	f.Helper()
	v, err := f.writer().load(f.Context(), f.Shards[0].Head().TableID)
	f.Must(err)
	return v
}

// query is one that starts now.
func (f *fixture) query() *icebergtest.Table {
	content, err := f.view().Encode()
	f.Must(err)
	t, err := icebergtest.Parse(content, os.ReadFile)
	f.Must(err)
	return t
}

func (f *fixture) files() (data, deletes []icebergtest.File) {
	files, err := f.query().Files()
	f.Must(err)
	slices.SortFunc(files, func(a, b icebergtest.File) int { return strings.Compare(a.Path, b.Path) })
	for _, file := range files {
		if file.Content == 0 {
			data = append(data, file)
		} else {
			deletes = append(deletes, file)
		}
	}
	return data, deletes
}

func (f *fixture) expectIn(query *icebergtest.Table, want []string) {
	f.Helper()
	_, rows, err := query.Rows()
	if err != nil || !slices.Equal(sinktest.Lines(rows), want) {
		f.Fatalf("an earlier query gets %d rows, want %d; %v", len(rows), len(want), err)
	}
}

// commitForeign adds another engine's snapshot. It has the same files, which accrue never looks at.
func (f *fixture) commitForeign(operation string, summary map[string]string) int64 {
	v := f.view()
	s := *v.Snapshot(v.CurrentSnapshotID)
	s.ID, s.ParentID, s.SequenceNumber, s.Summary = f.random.Int64(), s.ID, v.LastSequenceNumber+1, map[string]string{"operation": operation}
	for name, text := range summary {
		s.Summary[name] = text
	}
	f.Must(f.writer().catalog.Commit(f.Context(), v.Version, metadata.Change{Snapshot: &s, Millis: v.LastUpdatedMillis}))
	return s.ID
}

// edit commits what no Change can spell.
func (f *fixture) edit(edit func(*metadata.Table)) {
	v := f.view()
	edit(v.Table)
	f.Must(f.writer().catalog.Commit(f.Context(), v.Version, metadata.Change{Millis: v.LastUpdatedMillis}))
}

func keepOnlyCurrent(t *metadata.Table) {
	t.Snapshots = []metadata.Snapshot{*t.Snapshot(t.CurrentSnapshotID)}
}

func (f *fixture) wantFailure(want string) {
	f.Helper()
	if err := f.Publish(); err == nil || !strings.Contains(err.Error(), want) {
		f.Fatalf("publishing gives %v, want %q", err, want)
	}
}

func TestAChangeCostsItsRowAndADeletedPosition(t *testing.T) {
	f := newFixture(t, "")
	before, _ := f.files()
	f.Flush(sinktest.Row{ID: "key-00007", Note: "moved", Day: 5})
	f.Settle()
	data, deletes := f.files()
	v := f.view()
	summary := v.Snapshot(v.CurrentSnapshotID).Summary
	if len(data) != len(before)+1 || len(deletes) != 1 || len(v.Snapshots) != 2 ||
		summary["added-records"] != "1" || summary["added-position-deletes"] != "1" || summary["operation"] != "overwrite" {
		t.Fatalf("%d data files became %d, with %d delete files: %v", len(before), len(data), len(deletes), v.Snapshots)
	}
	f.Flush()
	f.Settle()
	if f.view().CurrentSnapshotID != v.CurrentSnapshotID {
		t.Fatal("a flush that changed nothing made a snapshot")
	}
}

// Every snapshot has the rows of one flush, and stays readable for the grace, however many come after it.
func TestFilesAndMetadataStayBounded(t *testing.T) {
	t.Parallel()
	type started struct {
		query *icebergtest.Table
		want  []string
	}
	const step, inGrace = 30 * time.Second, 120
	commits := 260
	if testing.Short() {
		commits = inGrace + 1
	}
	f, queries, mostDeletes := newFixture(t, ""), map[int]started{}, 0
	for i := range commits {
		if i%97 == 96 {
			f.restart()
		}
		f.Now = f.Now.Add(step)
		f.change(1 + f.random.IntN(6))
		f.Must(f.Publish())
		if q, isDue := queries[i-inGrace]; isDue {
			f.expectIn(q.query, q.want)
		}
		if i%20 == 0 {
			queries[i] = started{f.query(), f.Want(0, 9)}
			data, deletes := f.files()
			mostDeletes = max(mostDeletes, len(deletes))
			if groups := len(f.Shards[0].Head().GroupsByID()); len(data) > 4*groups || len(deletes) > len(data) {
				t.Fatalf("%d groups have %d data files and %d delete files", groups, len(data), len(deletes))
			}
		}
	}
	v := f.view()
	if mostDeletes == 0 || len(v.Snapshots) > snapshotsMax || len(v.SnapshotLog) > snapshotsMax || len(f.Files(".json")) > metadata.VersionsKept+8 {
		t.Fatalf("%d delete files, %d snapshots and %d versions", mostDeletes, len(v.Snapshots), len(f.Files(".json")))
	}
	f.expectOnlyCurrentFiles()
}

func (f *fixture) expectOnlyCurrentFiles() {
	f.Helper()
	for range 3 {
		f.Now = f.Now.Add(time.Hour + time.Second)
		f.Settle()
	}
	v, w := f.view(), f.writer()
	want, err := w.filesOf(f.Context(), v.Snapshot(v.CurrentSnapshotID))
	f.Must(err)
	got := append(f.Files(".parquet"), f.Files(".avro")...)
	if len(got) != len(want) || len(v.Snapshots) != 1 {
		f.Fatalf("%d snapshots need %d files, and there are %d", len(v.Snapshots), len(want), len(got))
	}
	data, _ := f.files()
	if keyFiles, _ := filepath.Glob(f.Location() + "/_accrue/*/_private/keys/*"); len(keyFiles) > len(data) {
		f.Fatalf("%d data files have %d key files", len(data), len(keyFiles))
	}
}

func TestFailuresLeaveWholeSnapshotsAndNoOrphans(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	published := [][]string{f.Want(0, 9)}
	for i := range int64(32) {
		f.change(5)
		published, f.FailLate = append(published, f.Want(0, 9)), i%2 == 0
		f.FailIn.Store(1 + i/2%16)
		if err := f.Publish(); err != nil && !errors.Is(err, sinktest.ErrInjected) {
			t.Fatal(err)
		}
		f.FailIn.Store(0)
		rows, err := f.Read(f.Fixture, f.Location())
		f.Must(err)
		seen := slices.IndexFunc(published, func(want []string) bool { return slices.Equal(sinktest.Lines(rows), want) })
		if seen < 0 {
			t.Fatalf("after failure %d, readers get rows that no flush had, or older ones than before", i)
		}
		published = published[seen:]
		if i%11 == 10 {
			f.restart()
		}
	}
	stranger := filepath.Join(f.Location(), dataFolder(0), "00000-0-someone-elses.orc")
	f.Must(os.WriteFile(stranger, nil, 0o600))
	f.expectOnlyCurrentFiles()
	f.Must(os.Remove(stranger))
}

func TestAnyLostFileIsWrittenAgain(t *testing.T) {
	for _, pattern := range []string{
		"iceberg/data/*/deletes-*", "_accrue/*/_private/keys/*", "iceberg/metadata/*/manifest-*", "iceberg/metadata/*/snap-*",
		"iceberg/metadata/version-hint.text", "iceberg/metadata/v*.json", "iceberg",
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprint(pattern, restarts), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, "shards: 2")
				f.change(10)
				f.Settle()
				lost, _ := filepath.Glob(filepath.Join(f.Location(), pattern))
				for _, file := range lost {
					f.Must(os.RemoveAll(file))
				}
				if restarts {
					f.restart()
					f.change(10)
				}
				f.Settle()
				if len(lost) == 0 {
					t.Fatal("there was no such file")
				}
			})
		}
	}
}

func TestDamagedKeysCostARewriteAndNoRow(t *testing.T) {
	f := newFixture(t, "")
	files, _ := filepath.Glob(f.Location() + "/_accrue/*/_private/keys/*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		f.Must(err)
		content[len(content)/2] ^= 1
		f.Must(os.WriteFile(file, content, 0o600))
	}
	f.change(30)
	f.Settle()
	if _, deletes := f.files(); len(deletes) > 0 {
		t.Fatal("damaged keys were used")
	}
}

func TestOneShardRestoresAllAfterAnotherEnginesUpkeep(t *testing.T) {
	for _, expires := range []bool{false, true} {
		f := newFixture(t, "shards: 3")
		before, _ := f.files()
		f.commitForeign("replace", nil)
		if expires {
			f.commitForeign("replace", map[string]string{"total-records": fmt.Sprint(len(f.Want(0, 9)))})
			f.edit(keepOnlyCurrent)
			for _, file := range append(f.Files(".parquet"), f.Files(".avro")...) {
				f.Must(os.Remove(file))
			}
		}
		if found := f.Differences(); len(found) == 0 || !strings.Contains(found[0], "was rewritten") {
			t.Fatalf("the differences are %q", found)
		}
		_, err := f.Shards[1].Publish(f.Context(), f.Shards[1].Head())
		f.Must(err)
		f.Expect(f.Location(), f.Want(0, 9))
		if after, _ := f.files(); !expires && !slices.EqualFunc(before, after, func(a, b icebergtest.File) bool { return a.Path == b.Path }) {
			t.Fatal("files that were intact were written again")
		}
		f.change(10)
		f.expectOnlyCurrentFiles()
	}
}

func TestAnotherEnginesWriteStopsPublishingUntilItIsRolledBack(t *testing.T) {
	f := newFixture(t, "")
	ours, files := f.view().CurrentSnapshotID, f.Files(".parquet")
	theirs := f.commitForeign("delete", map[string]string{"engine-name": "trino"})
	optimized := f.commitForeign("replace", map[string]string{"total-records": "3"})
	f.change(10)
	want := fmt.Sprintf("trino changed the rows of shop.notes in snapshot %d (delete)", theirs)
	f.wantFailure(want)
	f.wantFailure(fmt.Sprint("roll the table back to snapshot ", ours))
	if found := f.Differences(); len(found) != 1 || !strings.Contains(found[0], want) || f.view().CurrentSnapshotID != optimized || !slices.Equal(files, f.Files(".parquet")) {
		t.Fatalf("the differences are %q, or the table has changed", found)
	}
	f.edit(func(t *metadata.Table) { t.CurrentSnapshotID = ours })
	f.Settle()

	f.commitForeign("append", nil)
	f.commitForeign("replace", map[string]string{"total-records": "3"})
	f.edit(keepOnlyCurrent)
	f.wantFailure("changed the number of rows")
}

func TestATagKeepsItsFiles(t *testing.T) {
	f := newFixture(t, "")
	query, want := f.query(), f.Want(0, 9)
	f.edit(func(t *metadata.Table) { t.Refs["audit"] = metadata.Ref{SnapshotID: t.CurrentSnapshotID, Type: "tag"} })
	for range 3 {
		f.change(keys)
		f.Now = f.Now.Add(2 * time.Hour)
		f.Settle()
	}
	f.expectIn(query, want)
	if f.view().Snapshot(query.CurrentSnapshotID) == nil {
		t.Fatal("the tagged snapshot has expired")
	}
	f.edit(func(t *metadata.Table) { delete(t.Refs, "audit") })
	f.expectOnlyCurrentFiles()
}

func TestColumnsKeepTheirIDs(t *testing.T) {
	f := newFixture(t, "")
	first := f.Text
	for _, step := range []struct{ text, want string }{
		{strings.Replace(first, "milestone: noted}\n", "milestone: noted}\n  - {name: status, is: status}\n", 1), "id 1, note 2, at 3, status 5, dt 4, "},
		{strings.Replace(first, "milestone: noted}\n", "milestone: noted, hidden: true}\n  - {name: status, is: status}\n", 1), "id 1, note 2, status 5, dt 4, "},
		{strings.Replace(first, "milestone: noted}\n", "milestone: noted}\n  - {name: status, is: status}\n", 1), "id 1, note 2, at 3, status 5, dt 4, "},
	} {
		f.Text = step.text
		f.restart()
		f.Flush()
		f.Settle()
		v, got := f.view(), ""
		for _, field := range v.Schema(v.CurrentSchemaID).Fields {
			got += fmt.Sprint(field.Name, " ", field.ID, ", ")
		}
		rows, err := f.Read(f.Fixture, f.Location())
		if got != step.want || err != nil || rows[0]["status"] != "noted" {
			t.Fatalf("the columns are %s and a row is %v; %v", got, rows[0], err)
		}
	}
}

func TestAShardThatLagsShowsItsValuesUnderTheirNewNames(t *testing.T) {
	f := newFixture(t, "shards: 2")
	change := func(old, now, want string) {
		t.Helper()
		f.Text = strings.Replace(f.Text, old, now, 1)
		f.restart()
		f.Flush()
		_, err := f.Shards[0].Publish(f.Context(), f.Shards[0].Head())
		f.Must(err)
		rows, err := f.Read(f.Fixture, f.Location())
		f.Must(err)
		for _, row := range rows {
			if got := fmt.Sprintf("%.4s %.4s", row["note"], row["status"]); got != want {
				t.Fatalf("with %s, a row has %q, want %q", now, got, want)
			}
		}
		f.Must(f.Publish())
	}
	change("name: note, ", "name: status, was: note, ", " note")
	change("  - {name: at,", "  - {name: note, from: noted, field: other}\n  - {name: at,", `\N note`)
	change("{name: status, was: note,   type: string, from: noted}", "{name: other, is: status}", `\N `)
	change("  - {name: at,", "  - {name: status, from: noted}\n  - {name: at,", `\N \N`)
}

func TestAHiddenKeyStaysPrivate(t *testing.T) {
	s := sinktest.New(t, format, "sink: {format: iceberg}")
	s.Text = strings.Replace(s.Text, "key: true", "key: true, hidden: true", 1)
	f := &fixture{s.Start(), rand.New(rand.NewPCG(1, 2))}
	for _, rows := range []int{4 * keys, 10} {
		f.change(rows)
		f.Must(f.Publish())
	}
	var want []string
	for _, line := range f.Want(0, 9) {
		want = append(want, line[strings.Index(line, "|"):])
	}
	f.Expect(f.Location(), slices.Sorted(slices.Values(want)))
	for _, file := range f.Files("") {
		if content, err := os.ReadFile(file); err != nil || bytes.Contains(content, []byte("key-0")) {
			t.Fatalf("%s has a key, or %v", file, err)
		}
	}
	if _, deletes := f.files(); len(deletes) == 0 {
		t.Fatal("no position was deleted")
	}
}

func TestChangingToRewriteRemovesDeleteFilesAndIsPaced(t *testing.T) {
	f := newFixture(t, "")
	f.change(10)
	cost := f.Shards[0].Cost(f.Shards[0].Head())
	f.Settle()
	f.Text = strings.Replace(f.Text, "iceberg}", "iceberg, deletes: rewrite}", 1)
	f.restart()
	f.Settle()
	f.change(1)
	if _, deletes := f.files(); len(deletes) > 0 || cost != 0 || f.Shards[0].Cost(f.Shards[0].Head()) == 0 {
		t.Fatalf("there are %d delete files, and positions cost %d", len(deletes), cost)
	}
}

func TestACopyLeavesTheOriginalAlone(t *testing.T) {
	f := newFixture(t, "")
	original, want := f.Location(), f.Want(0, 9)
	f.Dir = t.TempDir()
	f.Must(os.CopyFS(f.Location(), os.DirFS(original)))
	f.restart()
	f.change(10)
	f.expectOnlyCurrentFiles()
	f.Expect(original, want)
	f.Must(os.RemoveAll(original))
	f.Settle()
}

func TestARestoredCheckpointTakesTheTableBack(t *testing.T) {
	f, backup := newFixture(t, ""), t.TempDir()
	f.Must(os.CopyFS(backup, os.DirFS(f.Location()+"/_accrue")))
	f.restart()
	f.Flush(sinktest.Row{ID: "new", Note: "lost"})
	f.Settle()
	f.Must(errors.Join(os.RemoveAll(f.Location()+"/_accrue"), os.CopyFS(f.Location()+"/_accrue", os.DirFS(backup))))
	f.restart()
	// This has the same sequence, edition and number of rows as the flush that was lost.
	f.Flush(sinktest.Row{ID: "new", Note: "found"})
	f.Settle()
}

func TestKeysGiveTheirPositions(t *testing.T) {
	for _, count := range []int{1, restartEvery, 1000} {
		var w keyWriter
		key := func(i int) []byte { return fmt.Appendf(nil, "%04d%s", i, strings.Repeat("x", i%200)) }
		for i := range count {
			w.add(key(2*i + 1))
		}
		file, err := parseKeys(w.finish())
		for i := 0; i <= 2*count && err == nil; i++ {
			if position, found := file.find(key(i)); found != (i%2 == 1) || found && position != i/2 {
				err = fmt.Errorf("key %d gives %d, %v", i, position, found)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Run it with -benchtime 100000x to see that nothing grows. The short grace makes that take minutes.
func BenchmarkCommits(b *testing.B) {
	f := fill(sinktest.New(b, format, "sink: {format: iceberg, grace: 1m}\n"))
	for b.Loop() {
		f.Now = f.Now.Add(5 * time.Second)
		f.change(1)
		f.Must(f.Publish())
	}
	f.Settle()
	content, err := f.view().Encode()
	f.Must(err)
	b.ReportMetric(float64(len(content)), "JSON-bytes")
	b.ReportMetric(float64(len(f.Files(""))), "files")
}
