package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// sectionGroups is how many groups share their manifests. Groups that were made at about the same time also change together.
const sectionGroups = 32

// part is all that one shard has in a snapshot. It never changes once committed, and nil is an empty one.
type part struct {
	mark
	sections map[uint64]*section
}

// section is the groups with the same ID / sectionGroups. It has one manifest of their data files and one of their delete files.
type section struct {
	// The exported fields go into each manifest's header.
	Number    uint64   `json:"section"`
	Groups    []*group `json:"groups"`
	manifests []metadata.Manifest
}

// group is one edition of a checkpoint's group. Each of its rows is alive in exactly one file. Later files are smaller.
type group struct {
	ID      uint64     `json:"id"`
	Edition string     `json:"edition"`
	Folder  string     `json:"folder"`
	Files   []dataFile `json:"files"`
}

// dataFile has rows in order of key.
type dataFile struct {
	Name string `json:"name"`
	// Since is a flush after which the checkpoint stored all of its rows. It is zero if the file began as the whole group.
	Since       uint64 `json:"since,omitempty"`
	HasKeys     bool   `json:"keys,omitempty"`
	DeletesName string `json:"deletes,omitempty"`

	data, deletes *metadata.File
}

func (p *part) section(number uint64) *section {
	if p == nil {
		return nil
	}
	return p.sections[number]
}

func (p *part) group(id uint64) *group {
	if s := p.section(id / sectionGroups); s != nil {
		if i := slices.IndexFunc(s.Groups, func(g *group) bool { return g.ID == id }); i >= 0 {
			return s.Groups[i]
		}
	}
	return nil
}

func (p *part) groups(yield func(*group) bool) {
	if p == nil {
		return
	}
	for _, s := range p.sections {
		for _, g := range s.Groups {
			if !yield(g) {
				return
			}
		}
	}
}

func (f *dataFile) rows() int64 {
	if f.deletes == nil {
		return f.data.Rows
	}
	return f.data.Rows - f.deletes.Rows
}

func (g *group) hasDeletes() bool {
	return slices.ContainsFunc(g.Files, func(f dataFile) bool { return f.deletes != nil })
}

func (g *group) rows() (rows int64) {
	for i := range g.Files {
		rows += g.Files[i].rows()
	}
	return rows
}

func (g *group) bytes() (bytes int64) {
	for _, f := range g.Files {
		bytes += f.data.Bytes
		if f.deletes != nil {
			bytes += f.deletes.Bytes
		}
	}
	return bytes
}

func (g *group) parquetNames() (names []string) {
	for _, f := range g.Files {
		names = append(names, f.Name)
		if f.deletes != nil {
			names = append(names, f.DeletesName)
		}
	}
	return names
}

// stored is a file in the store. bytes is zero where the size is not known.
type stored struct {
	name  string
	bytes int64
}

func (g *group) stored(shard int) (files []stored) {
	for _, f := range g.Files {
		files = append(files, stored{parquetFile(shard, f.Name), f.data.Bytes})
		if f.deletes != nil {
			files = append(files, stored{parquetFile(shard, f.DeletesName), f.deletes.Bytes})
		}
		if f.HasKeys {
			files = append(files, stored{name: keyFolder(shard) + "/" + f.Name})
		}
	}
	return files
}

// storedOf gives all the files of the sections that p has and other does not.
func (a *area) storedOf(shard int, p, other *part) (files []stored) {
	for number, s := range p.sections {
		if other.section(number) == s {
			continue
		}
		for _, m := range s.manifests {
			files = append(files, stored{a.nameOf(m.Path), m.Bytes})
		}
		for _, g := range s.Groups {
			files = append(files, g.stored(shard)...)
		}
	}
	return files
}

// readPart reads a shard's manifests. If any is lost, the part has no sections and no flush, so that all is written again.
func (a *area) readPart(ctx context.Context, v *view, shard int) (*part, error) {
	p, files := &part{mark: v.mark(shard), sections: map[uint64]*section{}}, map[string]*metadata.File{}
	var mu sync.Mutex
	err := storage.Each(ctx, v.manifests[shard], func(ctx context.Context, m metadata.Manifest) error {
		if m.SpecID != v.layout.spec.ID {
			return errLost
		}
		return a.read(ctx, a.nameOf(m.Path), func(content []byte) error {
			listed, note, err := v.layout.manifests.Read(content, m)
			s := &section{}
			if err = errors.Join(err, json.Unmarshal(note, s)); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if p.sections[s.Number] == nil {
				p.sections[s.Number] = s
			}
			p.sections[s.Number].manifests = append(p.sections[s.Number].manifests, m)
			for _, file := range listed {
				files[a.nameOf(file.Path)] = file
			}
			return nil
		})
	})
	for g := range p.groups {
		for i := range g.Files {
			f := &g.Files[i]
			f.data, f.deletes = files[parquetFile(shard, f.Name)], files[parquetFile(shard, f.DeletesName)]
			if err == nil && (f.data == nil || f.deletes == nil && f.DeletesName != "") {
				err = errLost
			}
		}
	}
	if errors.Is(err, errLost) || v.manifests == nil {
		return &part{mark: mark{Snapshot: p.Snapshot}}, nil
	}
	return p, err
}

// entries gives a section's data files or delete files, and marks as deleted those that only old has. Either may be nil.
func (a *area) entries(content metadata.Content, s, old *section) (entries []metadata.Entry) {
	seen := map[*metadata.File]bool{}
	add := func(from *section, status metadata.Status) {
		if from == nil {
			return
		}
		for _, g := range from.Groups {
			partition := a.partitionOf(g.Folder)
			for _, f := range g.Files {
				e := metadata.Entry{File: f.data, Status: status, Partition: partition}
				if content == metadata.Deletes {
					e.File = f.deletes
				}
				if e.File == nil || seen[e.File] {
					continue
				} else if e.SequenceNumber == 0 {
					e.Status = metadata.Added
				}
				entries, seen[e.File] = append(entries, e), true
			}
		}
	}
	add(s, metadata.Existing)
	add(old, metadata.Deleted)
	return entries
}

func (u *update) writeManifests(ctx context.Context, s *section) error {
	note, err := json.Marshal(s)
	if err != nil {
		return err
	}
	old := u.from.section(s.Number)
	if u.erases() {
		old = nil
	}
	for _, content := range []metadata.Content{metadata.Data, metadata.Deletes} {
		entries := u.entries(content, s, old)
		if len(entries) == 0 {
			continue
		}
		file, described, err := u.layout.manifests.Write(content, entries, note, u.snapshotID)
		name := manifestFolder(u.number) + "/" + newName("manifest") + ".avro"
		if err == nil {
			err = u.create(ctx, name, file)
		}
		if err != nil {
			return err
		}
		described.Path = u.address(name)
		s.manifests = append(s.manifests, described)
	}
	return nil
}
