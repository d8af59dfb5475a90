// Package folders points readers at a table on a local disk. Each partition is a folder of hard links
// to committed files, which gains a link or is exchanged whole, so a reader never sees half a version.
package folders

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const suffix = ".parquet"

// Tree is the visible part of one table's location.
type Tree struct {
	Root string
	// Data is the folder of the committed files.
	Data string
	// Stage is where a folder is put together. It is best outside Root, where no reader's pattern finds it;
	// if it is on another file system, a folder beside Data serves.
	Stage string
	// Owns tells the table's files from all others, which are never removed.
	Owns func(file string) bool

	changed map[string]bool // the folders that Sync is to make durable
}

// Point makes a partition's folder show exactly these files. With none, the folder goes.
func (t *Tree) Point(folder string, files []string) error {
	live := filepath.Join(t.Root, folder)
	entries, err := os.ReadDir(live)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var shown, foreign []string
	for _, entry := range entries {
		if file, ok := strings.CutSuffix(entry.Name(), suffix); ok && t.Owns(file) {
			shown = append(shown, file)
		} else {
			foreign = append(foreign, entry.Name())
		}
	}
	missing := slices.DeleteFunc(slices.Clone(files), func(file string) bool { _, ok := slices.BinarySearch(shown, file); return ok })
	onlyAdds := len(files)-len(missing) == len(shown)
	if !onlyAdds || len(missing) > 0 {
		t.noteChange(live)
	}
	switch {
	case onlyAdds && len(missing) == 0:
	case onlyAdds && len(missing) == 1 && err == nil:
		return os.Link(filepath.Join(t.Data, missing[0]), filepath.Join(live, missing[0]+suffix))
	default:
		if err := t.replace(live, files, foreign, err == nil); err != nil {
			return err
		}
	}
	if len(files) == 0 {
		// Each removal stops at the first folder that still holds something.
		for live != t.Root && os.Remove(live) == nil {
			live = filepath.Dir(live)
		}
	}
	return nil
}

func (t *Tree) noteChange(folder string) {
	if t.changed == nil {
		t.changed = map[string]bool{}
	}
	for ; len(folder) >= len(filepath.Dir(t.Root)) && !t.changed[folder]; folder = filepath.Dir(folder) {
		t.changed[folder] = true
	}
}

// Sync makes what Point did durable, so that no done signal outlasts it in a power cut.
// All the folders together cost about one write of the file system's journal.
func (t *Tree) Sync() error {
	for path := range t.changed {
		folder, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) replace(live string, files, foreign []string, exists bool) error {
	if err := os.MkdirAll(filepath.Dir(live), 0o777); err != nil {
		return err
	}
	err := t.stageAndSwap(t.Stage, live, files, foreign, exists)
	if errors.Is(err, syscall.EXDEV) {
		t.Stage = t.innerStage()
		err = t.stageAndSwap(t.Stage, live, files, foreign, exists)
	}
	return err
}

func (t *Tree) innerStage() string { return filepath.Join(filepath.Dir(t.Data), "stage") }

func (t *Tree) stageAndSwap(stage, live string, files, foreign []string, exists bool) error {
	if err := errors.Join(os.RemoveAll(stage), os.Mkdir(stage, 0o777), inherit(stage, filepath.Dir(live))); err != nil {
		return err
	}
	var err error
	for _, file := range files {
		err = errors.Join(err, os.Link(filepath.Join(t.Data, file), filepath.Join(stage, file+suffix)))
	}
	// Others' files are linked before the exchange, not moved after it, so that no crash can lose them.
	for _, name := range foreign {
		err = errors.Join(err, linkTree(filepath.Join(live, name), filepath.Join(stage, name)))
	}
	if err == nil && exists {
		err = exchange(stage, live)
	} else if err == nil {
		err = os.Rename(stage, live)
	}
	return errors.Join(err, os.RemoveAll(stage))
}

// inherit gives a staged folder the access that one made in place would have.
func inherit(stage, parent string) error {
	info, err := os.Stat(parent)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && info.Mode()&fs.ModeSetgid != 0 {
		_ = os.Chown(stage, -1, int(owner.Gid)) // only a member of the group may
	}
	return os.Chmod(stage, info.Mode()&(fs.ModePerm|fs.ModeSetgid)|0o700)
}

func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch target := to + strings.TrimPrefix(path, from); {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		default:
			return os.Link(path, target)
		}
	})
}

// Shown lists the partition folders, at a depth below Root, that exist now. It clears away what a crash left staged.
func (t *Tree) Shown(depth int) ([]string, error) {
	if err := os.RemoveAll(t.innerStage()); err != nil {
		return nil, err
	}
	folders := []string{""}
	for range depth {
		var below []string
		for _, folder := range folders {
			entries, err := os.ReadDir(filepath.Join(t.Root, folder))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			for _, entry := range entries {
				if entry.IsDir() && strings.Contains(entry.Name(), "=") {
					below = append(below, filepath.Join(folder, entry.Name()))
				}
			}
		}
		folders = below
	}
	return folders, nil
}
