package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/sink/parquet"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
	"github.com/accrue-stream/accrue/table"
)

// read gives the rows of some files of one partition, as a query engine would read them.
func (s *simulation) read(folder string, files []string) []map[string]string {
	s.Helper()
	var rows []map[string]string
	for _, file := range files {
		content, err := storage.ReadAll(s.Context(), storage.OnDisk(s.machine.disk, "/"), strings.TrimPrefix(file, remoteScheme))
		s.must(err)
		rows = append(rows, s.decode(folder, content)...)
	}
	return rows
}

func (s *simulation) decode(folder string, content []byte) []map[string]string {
	id := folder + string(content)
	if s.decoded[id] == nil {
		var err error
		_, s.decoded[id], err = parquettest.ReadFS(fstest.MapFS{folder + "/rows.parquet": {Data: content}})
		s.must(err)
	}
	return s.decoded[id]
}

// published gives the published files, by partition.
func (s *simulation) published(t *engine.Table, area table.Area) map[string][]string {
	disk, files := storage.OnDisk(s.machine.disk, "/"), map[string][]string{}
	if s.withCatalog {
		name := map[table.Area]string{table.Live: t.Table.Name, table.Archived: t.Table.Retention.ArchiveTable}[area]
		s.machine.mu.Lock()
		locations := maps.Clone(s.machine.catalog[name])
		s.machine.mu.Unlock()
		for folder, location := range locations {
			names, err := disk.List(s.Context(), strings.TrimPrefix(location, remoteScheme))
			s.must(err)
			if len(names) == 0 {
				s.Fatalf("%s is published, and is empty", location)
			}
			for _, name := range names {
				files[folder] = append(files[folder], location+"/"+name)
			}
		}
		return files
	}
	list, err := storage.ReadAll(s.Context(), disk, strings.TrimPrefix(t.Hive().FileList(area, 0), remoteScheme))
	if !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	for _, file := range strings.Fields(string(list)) {
		folder := path.Dir(path.Dir(file[strings.Index(file, "dt="):]))
		files[folder] = append(files[folder], file)
	}
	return files
}

// checkWarehouse checks that the head is the model's table at its offsets, and that each partition which readers see
// is a whole version of it. With current set, readers must see the head itself.
func (s *simulation) checkWarehouse(current bool) {
	s.Helper()
	t, err := s.openOn(&process{machine: s.machine})
	s.must(err)
	head := t.Checkpoint.Head()
	if head.Sequence < s.promised {
		s.Fatalf("flush %d was reported as done, and the head is flush %d", s.promised, head.Sequence)
	}
	want, flush := s.ledger.entry(head.Flush()), fmt.Sprint(head.Flush())
	if want.failed {
		s.Fatalf("flush %d has a backfill that was reported as failed", head.Sequence)
	}
	for name := range head.FileNames() {
		_, notRows := s.machine.disk.Stat("/warehouse/_accrue/shard-0/_private/rows/" + name)
		_, err := s.machine.disk.Stat("/warehouse/_accrue/shard-0/_private/rejects/" + name)
		if notRows != nil {
			s.must(err)
		}
	}
	for _, area := range t.Sink.Areas() {
		committed := map[string][]string{}
		var rows []map[string]string
		for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
			if g.Partition.Area != area {
				continue
			}
			committed[g.Partition.Folder] = append(committed[g.Partition.Folder], g.Edition)
			if !s.verified[flush] {
				rows = append(rows, s.decode(g.Partition.Folder, s.derive(t, g))...)
			}
		}
		if !s.verified[flush] && !sameRows(rows, want.areas[string(area)]) {
			s.Fatalf("the %s rows are\n%v\nwant\n%v\n%s", area, rows, want.areas[string(area)], s.yaml())
		}
		if !s.isDamaged && s.isIceberg {
			s.checkIceberg(t, area, current)
		} else if !s.isDamaged {
			s.checkReaders(t, area, committed, current)
		}
	}
	if got := head.Totals().Pending; got != int64(len(want.areas["pending"])) {
		s.Fatalf("%d rows are pending, want %v", got, want.areas["pending"])
	}
	s.checkRejects(t, want.erased)
	if !s.verified[flush] {
		s.checkErased(t, want.erased)
	}
	s.verified[flush] = true
}

// derive gives a group's rows as Parquet, whether or not readers have them yet. It also checks the group's counts.
func (s *simulation) derive(t *engine.Table, g checkpoint.Located) []byte {
	var content bytes.Buffer
	var tally table.Tally
	if s.writer == nil {
		s.writer = parquet.NewWriter(t.Table, t.Settings.Sink.Timestamps)
	}
	s.writer.Reset(&content, "")
	scanner := t.Table.NewFullScanner(t.Checkpoint.Head().Clock)
	s.must(t.Checkpoint.EachRow(s.Context(), t.Checkpoint.Head(), g, func(key, state []byte) error {
		row, err := scanner.Read(key, state)
		s.must(err)
		tally.Count(t.Table, row)
		return s.writer.Append(row.Values)
	}))
	s.must(s.writer.Close())
	if got, want := report.FiguresOf(t.Table, &g.Tally), report.FiguresOf(t.Table, &tally); !reflect.DeepEqual(got, want) {
		s.Fatalf("%s is counted as %+v, and its rows give %+v", g, got, want)
	}
	return content.Bytes()
}

func (s *simulation) checkReaders(t *engine.Table, area table.Area, committed map[string][]string, current bool) {
	s.Helper()
	published := s.published(t, area)
	var all []map[string]string
	for folder, files := range published {
		rows := s.read(folder, files)
		if id := strings.Join(files, " "); !s.verified[id] && !s.ledger.everHeld(string(area), rows) {
			s.Fatalf("readers see %s as it never was: %v", folder, rows)
		} else {
			s.verified[id], all = true, append(all, rows...)
		}
	}
	if !current {
		return
	}
	sameNames := maps.EqualFunc(published, committed, func(a, b []string) bool { return slices.Equal(fileNames(a), fileNames(b)) })
	if want := s.ledger.entry(t.Checkpoint.Head().Flush()).areas[string(area)]; !sameNames || !sameRows(all, want) {
		s.Fatalf("after a publication readers see %v in %v, and the head has %v in %v", all, published, want, committed)
	}
}

func fileNames(paths []string) (names []string) {
	for _, file := range paths {
		names = append(names, strings.TrimSuffix(path.Base(file), ".parquet"))
	}
	slices.Sort(names)
	return names
}

// checkState checks, after a flush, that the state holds the open rows whole, and of the rest only their places.
func (s *simulation) checkState() {
	s.Helper()
	want := s.ledger.entry(s.running.Head().Flush())
	for _, e := range s.log {
		key, err := s.running.table.Table.ParseKey(e.key)
		s.must(err)
		entry, found, err := s.running.State().Row(key)
		s.must(err)
		if row := want.row(e.key); found != (row != nil || want.erased[e.key]) || (len(entry.Open) > 0) != (row["finished"] == "0") {
			s.Fatalf("the state has %s: %v, with %d bytes; the row is %v", e.key, found, len(entry.Open), row)
		}
	}
}
