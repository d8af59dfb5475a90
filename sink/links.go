package sink

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/accrue-stream/accrue/sink/folders"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/sink/versions"
	"github.com/accrue-stream/accrue/table"
)

// pointLinks makes each partition's own folder hold its files.
func (w *Warehouse) pointLinks(ctx context.Context, area table.Area, shown *manifest.Manifest, stageDir string) error {
	tree := folders.Tree{
		Root: w.TableLocation(area), Data: w.store(area).Path(w.own(dataFolder)), Stage: filepath.Join(stageDir, "stage"),
		Owns: func(file string) bool { _, ok := w.epochOf(file); return ok },
	}
	wanted := map[string][]string{}
	if shown == nil {
		// What a catalog's readers were pointed away from is current again, so its time must not count later.
		journal, err := w.journal(ctx, area, true)
		if err != nil {
			return err
		}
		journal.Keep(nil)
		if err := journal.Save(ctx); err != nil {
			return err
		}
		existing, err := tree.Shown(len(w.Table.Partitions))
		if err != nil {
			return err
		}
		for _, folder := range existing {
			if w.owns(folder) {
				wanted[folder] = nil
			}
		}
	}
	for _, p := range differing(area, shown, w.Head()) {
		wanted[p.Folder] = nil
	}
	for _, p := range differing(area, w.Head(), shown) {
		wanted[p.Folder] = w.version(p).Files
	}
	for folder, files := range wanted {
		if err := tree.Point(folder, files); err != nil {
			return err
		}
	}
	if err := tree.Sync(); err != nil || shown != nil {
		return err
	}
	// Versions from when the table had a catalog get no grace, as readers of the folders would see their rows twice.
	found, err := w.foundVersions(ctx, area)
	if err != nil {
		return err
	}
	return w.tree(area).Remove(ctx, slices.DeleteFunc(found, func(folder string) bool { return !versions.IsVersion(folder) }))
}
