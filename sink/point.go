package sink

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/accrue-stream/accrue/sink/folders"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/table"
)

// unpartitionedFolder holds the rows of a table without partitions, as the location itself cannot be exchanged.
const unpartitionedFolder = "rows"

// TableLocation is the folder that readers are given for an area's table.
func (w *Warehouse) TableLocation(area table.Area) string {
	if len(w.Table.Partitions) == 0 {
		return w.store(area).Path(unpartitionedFolder)
	}
	return w.store(area).Path("")
}

// ShownAreas are the areas that readers see, each as a table.
func (w *Warehouse) ShownAreas() []table.Area {
	if w.archive != nil {
		return []table.Area{table.Live, table.Archived}
	}
	return []table.Area{table.Live}
}

// Point shows readers the head's files. Given the manifest that they were last shown, it visits only the partitions
// that differ; given nil, it compares every folder. It is safe to repeat. stageDir is scratch space.
func (w *Warehouse) Point(ctx context.Context, shown *manifest.Manifest, stageDir string) (err error) {
	lock, err := folders.Lock(w.main.Path(shardFolder + "/lock"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := w.CheckWriter(ctx); err != nil {
		return err
	}
	for _, area := range w.ShownAreas() {
		if err := w.pointArea(area, shown, stageDir); err != nil {
			return fmt.Errorf("cannot show readers the newest files: %w", err)
		}
	}
	return nil
}

func (w *Warehouse) pointArea(area table.Area, shown *manifest.Manifest, stageDir string) error {
	head := w.Head()
	tree := folders.Tree{
		Root: w.TableLocation(area), Data: w.store(area).Path(dataFolder), Stage: filepath.Join(stageDir, "stage"),
		Owns: func(file string) bool { _, ok := w.epochOf(file); return ok },
	}
	wanted := map[string][]string{}
	if shown == nil {
		existing, err := tree.Shown(len(w.Table.Partitions))
		if err != nil {
			return err
		}
		for _, folder := range existing {
			wanted[folder] = nil
		}
		shown = &manifest.Manifest{}
	}
	for id, p := range shown.Partitions {
		if p.Area == area && head.Partitions[id] == nil {
			wanted[p.Folder] = nil
		}
	}
	for id, p := range head.Partitions {
		if p.Area == area && shown.Partitions[id] != p {
			for i := range p.Groups {
				wanted[p.Folder] = append(wanted[p.Folder], p.Groups[i].File)
			}
		}
	}
	for folder, files := range wanted {
		if err := tree.Point(folder, files); err != nil {
			return err
		}
	}
	return nil
}
