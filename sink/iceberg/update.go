package iceberg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// update writes the files that bring one shard's part up to date with a manifest of its checkpoint. No reader sees them until a commit.
type update struct {
	*writer
	layout     *layout
	snapshotID int64
	// number is the shard's, which in a restoration need not be the writer's.
	number int
	head   *checkpoint.Manifest
	from   *part
	lost   map[string]bool

	mu      sync.Mutex
	created []string
}

// canReuseFiles reports whether the head descends from the part's flush, with the same columns. Equal editions are not
// enough: after a restore from a backup, an edition's name can come again with other rows.
func (u *update) canReuseFiles() bool {
	return u.head.Follows(u.from.Flush) && u.from.Columns == u.layout.columns
}

// erases reports whether rows have been erased since the part was published. No manifest may then list a file that has left the table,
// as its entry has the bounds of its columns.
func (u *update) erases() bool { return u.head.LastErasure > u.from.Sequence }

// run gives the next part, which shares the sections that stay as they are.
func (u *update) run(ctx context.Context) (*part, error) {
	next := &part{mark: mark{Flush: u.head.Flush(), Snapshot: u.snapshotID, Columns: u.layout.columns}, sections: map[uint64]*section{}}
	groups, canReuseFiles := u.groupsOf(u.head), u.canReuseFiles()
	slices.SortFunc(groups, func(a, b checkpoint.Located) int { return cmp.Compare(a.ID, b.ID) })
	var jobs []*job
	for _, g := range groups {
		old := u.from.group(g.ID)
		if !canReuseFiles || old != nil && !u.isUsable(old) {
			old = nil
		}
		made := old
		// Dead rows go with a fold, even one that changes no row. An erasure counts on that.
		if old == nil || old.Edition != g.Edition || g.LastFold > u.from.Sequence && old.hasDeletes() {
			made = &group{ID: g.ID, Edition: g.Edition, Folder: g.Partition.Folder}
			jobs = append(jobs, &job{update: u, source: g, old: old, made: made})
		}
		number := g.ID / sectionGroups
		if next.sections[number] == nil {
			next.sections[number] = &section{Number: number}
		}
		next.sections[number].Groups = append(next.sections[number].Groups, made)
	}
	// A section that has lost its last group stays for one snapshot, to say which files that has deleted.
	for number, old := range u.from.sections {
		if next.sections[number] == nil && len(old.Groups) > 0 {
			next.sections[number] = &section{Number: number}
		}
	}
	var changed []*section
	for number, s := range maps.Clone(next.sections) {
		old := u.from.section(number)
		if old != nil && slices.Equal(old.Groups, s.Groups) && !slices.ContainsFunc(old.manifests, u.mustRewrite) {
			next.sections[number] = old
		} else {
			changed = append(changed, s)
		}
	}
	if len(changed) == 0 && canReuseFiles {
		unchanged := *u.from
		unchanged.Flush = next.Flush
		return &unchanged, nil
	}
	err := storage.Each(ctx, jobs, func(ctx context.Context, j *job) error { return j.run(ctx) })
	if err == nil {
		err = storage.Each(ctx, changed, u.writeManifests)
	}
	if err != nil {
		u.discard(ctx)
		return nil, err
	}
	for g := range next.groups {
		next.Rows, next.Bytes = next.Rows+g.rows(), next.Bytes+g.bytes()
	}
	return next, nil
}

// mustRewrite reports whether a manifest is lost, or may still show the bounds of erased rows.
func (u *update) mustRewrite(m metadata.Manifest) bool {
	return u.lost[u.nameOf(m.Path)] || u.erases() && m.DeletedFiles > 0
}

func (u *update) isUsable(g *group) bool {
	if u.Settings.Deletes == config.Rewrite && g.hasDeletes() {
		return false
	}
	return len(u.lost) == 0 || !slices.ContainsFunc(g.stored(u.number), func(f stored) bool { return u.lost[f.name] })
}

// create uses Replace, as a name is never used twice and an answer that was lost must not fail the next try.
func (u *update) create(ctx context.Context, name string, content []byte) error {
	u.mu.Lock()
	u.created = append(u.created, name)
	u.mu.Unlock()
	u.written.Add(int64(len(content)))
	return u.store.Replace(ctx, name, content)
}

func (u *update) storeParquet(ctx context.Context, name string, content []byte, d metadata.Description) (*metadata.File, error) {
	name = parquetFile(u.number, name)
	if err := u.create(ctx, name, content); err != nil {
		return nil, err
	}
	d.Path, d.Bytes = u.address(name), int64(len(content))
	return u.layout.manifests.Describe(d, u.snapshotID)
}

// discard keeps a failure that comes at every flush, such as a full disk, from piling up files. A later listing finds what it leaves.
func (u *update) discard(ctx context.Context) {
	_ = storage.Each(ctx, u.created, u.store.Remove)
}
