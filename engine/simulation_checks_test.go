package engine

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/rowfile/rowfiletest"
	"github.com/accrue-stream/accrue/table"
)

// read gives the rows of some files of one partition, as a query engine would read them.
func (s *simulation) read(folder string, files []string) []map[string]string {
	s.Helper()
	var rows []map[string]string
	for _, file := range files {
		content, err := storage.ReadAll(s.Context(), storage.OnDisk(s.machine.disk, "/"), strings.TrimPrefix(file, remoteScheme))
		s.must(err)
		id := folder + string(content)
		if s.decoded[id] == nil {
			_, s.decoded[id], err = rowfiletest.ReadFS(fstest.MapFS{folder + "/rows.parquet": {Data: content}})
			s.must(err)
		}
		rows = append(rows, s.decoded[id]...)
	}
	return rows
}

// shown gives the files that readers are pointed at, by partition.
func (s *simulation) shown(t *Table, area table.Area) map[string][]string {
	disk, files := storage.OnDisk(s.machine.disk, "/"), map[string][]string{}
	if s.withCatalog {
		name := map[table.Area]string{table.Live: t.Table.Name, table.Archived: t.Table.Retention.ArchiveTable}[area]
		s.machine.mu.Lock()
		locations := maps.Clone(s.machine.catalog[name])
		s.machine.mu.Unlock()
		for folder, location := range locations {
			names, err := disk.List(s.Context(), strings.TrimPrefix(location, remoteScheme))
			if s.must(err); len(names) == 0 {
				s.Fatalf("readers are pointed at %s, which is empty", location)
			}
			for _, name := range names {
				files[folder] = append(files[folder], location+"/"+name)
			}
		}
		return files
	}
	list, err := storage.ReadAll(s.Context(), disk, strings.TrimPrefix(t.warehouse.FileList(area), remoteScheme))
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
	head := t.warehouse.Head()
	if head.Sequence < s.promised {
		s.Fatalf("flush %d was reported as done, and the head is flush %d", s.promised, head.Sequence)
	}
	want := s.ledger.entry(head.Flush)
	for _, area := range t.warehouse.ShownAreas() {
		committed, data := map[string][]string{}, map[table.Area]string{table.Live: "/warehouse", table.Archived: "/archive"}[area]+"/_accrue/shard-0/data/"
		var rows []map[string]string
		for _, p := range head.Partitions {
			for _, group := range p.Groups {
				if _, err := s.machine.disk.Stat(data + group.File); p.Area == area {
					s.must(err)
					committed[p.Folder] = append(committed[p.Folder], data+group.File)
				}
			}
			if p.Area == area && !s.verified[head.Flush] {
				rows = append(rows, s.read(p.Folder, committed[p.Folder])...)
			}
		}
		if !s.verified[head.Flush] && !sameRows(rows, want.areas[string(area)]) {
			s.Fatalf("the %s rows are\n%v\nwant\n%v\n%s", area, rows, want.areas[string(area)], s.yaml())
		}
		shown := s.shown(t, area)
		for folder, files := range shown {
			if id := strings.Join(files, " "); !s.verified[id] && !s.ledger.everHeld(string(area), s.read(folder, files)) {
				s.Fatalf("readers see %s as it never was: %v", folder, s.read(folder, files))
			} else {
				s.verified[id] = true
			}
		}
		if current && !maps.EqualFunc(shown, committed, func(a, b []string) bool { return slices.Equal(fileNames(a), fileNames(b)) }) {
			s.Fatalf("after a flush readers see %v, and the head has %v", shown, committed)
		}
	}
	if got := head.Totals().Pending; got != int64(len(want.areas["pending"])) {
		s.Fatalf("%d rows are pending, want %v", got, want.areas["pending"])
	}
	s.checkRejects(t)
	s.verified[head.Flush] = true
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
	want := s.ledger.entry(s.running.compactor.Head().Flush)
	for _, e := range s.log {
		key, err := s.running.Definition.Table.ParseKey(e.key)
		s.must(err)
		entry, found, err := s.running.state.Row(key)
		s.must(err)
		if row := want.row(e.key); found != (row != nil) || (len(entry.Open) > 0) != (row["finished"] == "0") {
			s.Fatalf("the state has %s: %v, with %d bytes; the row is %v", e.key, found, len(entry.Open), row)
		}
	}
}
