// Package folders publishes a table on a local disk. Each partition is a folder that gains a link or is exchanged
// whole, so a reader never lists half a version.
package folders

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const suffix = ".parquet"

// link is replaced by tests, which cannot count on a second user or file system.
var link = os.Link

// Tree is the visible part of one table's location.
type Tree struct {
	Root string
	// Drafts is the folder of the new files.
	Drafts string
	// Stage is where a folder is put together, and where it is kept once it has been replaced. It is best outside Root,
	// where no reader's pattern finds it; if it is on another file system, a folder beside Drafts serves.
	Stage string
	// Owns tells the table's files from all others, which are never removed.
	Owns func(file string) bool
	Now  time.Time

	changed     map[string]bool // the folders that Sync is to make durable
	crossesDisk bool
}

// Set makes a partition's folder hold exactly these files of the table. Those in drafts are linked from t.Drafts,
// and the folder has the rest already. With no files, the folder is removed.
func (t *Tree) Set(folder string, files, drafts []string) error {
	live := filepath.Join(t.Root, folder)
	entries, err := os.ReadDir(live)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r := replacement{live: live, exists: err == nil, sources: map[string]string{}}
	for _, file := range files {
		r.sources[file+suffix] = filepath.Join(live, file+suffix)
	}
	for _, file := range drafts {
		r.sources[file+suffix] = filepath.Join(t.Drafts, file)
	}
	onlyAdds := true
	for _, entry := range entries {
		if file, ok := strings.CutSuffix(entry.Name(), suffix); ok && t.Owns(file) {
			onlyAdds = onlyAdds && slices.Contains(files, file) && !slices.Contains(drafts, file)
		} else {
			r.foreign = append(r.foreign, entry.Name())
		}
	}
	if !onlyAdds || len(drafts) > 0 {
		t.noteChange(live)
	}
	switch {
	case onlyAdds && len(drafts) == 0:
	case onlyAdds && len(drafts) == 1 && r.exists:
		return link(filepath.Join(t.Drafts, drafts[0]), filepath.Join(live, drafts[0]+suffix))
	default:
		if err := t.replace(&r); err != nil {
			return fmt.Errorf("cannot replace the folder %s: %w", live, err)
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

// Sync makes what Set did durable, so that no done signal outlasts it in a power cut.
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

// replacement is a folder's next content.
type replacement struct {
	live   string
	exists bool
	// sources has the path of each of the table's files, by its name in the folder.
	sources map[string]string
	foreign []string
}

// errUnlinkable says that the folder has a file of another user's, to which most systems allow no link.
var errUnlinkable = errors.New("another user's file cannot be linked")

func (t *Tree) replace(r *replacement) error {
	if err := os.MkdirAll(filepath.Dir(r.live), 0o777); err != nil {
		return err
	}
	if !t.crossesDisk {
		err := t.stageAndSwap(r, false)
		t.crossesDisk = errors.Is(err, syscall.EXDEV)
		if !t.crossesDisk && !errors.Is(err, errUnlinkable) {
			return err
		}
	}
	return t.stageAndSwap(r, true)
}

func (t *Tree) stageAndSwap(r *replacement, inLocation bool) error {
	stage, err := t.newStage(inLocation)
	if err != nil {
		return err
	}
	toMove, err := r.fill(stage, inLocation)
	if err == nil && !r.exists {
		err = os.Rename(stage, r.live)
	} else if err == nil {
		if err = exchange(stage, r.live); err == nil {
			for _, name := range toMove {
				err = errors.Join(err, os.Rename(filepath.Join(stage, name), filepath.Join(r.live, name)))
			}
			return errors.Join(err, blankFiles(stage, toMove, inLocation))
		}
	}
	return errors.Join(err, os.RemoveAll(stage))
}

// fill links the table's files into the stage, and any foreign ones too, so that no crash can lose those. It gives the foreign
// files that cannot be linked, and must be moved after the exchange. That is allowed only for a stage inside the table's
// location, where Expire leaves such files alone if a crash comes between.
func (r *replacement) fill(stage string, inLocation bool) (toMove []string, err error) {
	if err := inherit(stage, filepath.Dir(r.live)); err != nil {
		return nil, err
	}
	for name, source := range r.sources {
		if err := link(source, filepath.Join(stage, name)); err != nil {
			return nil, err
		}
	}
	for _, name := range r.foreign {
		err := linkTree(filepath.Join(r.live, name), filepath.Join(stage, name))
		info, _ := os.Lstat(filepath.Join(r.live, name))
		switch {
		case err == nil:
		case !errors.Is(err, fs.ErrPermission) || info == nil || info.IsDir():
			return nil, fmt.Errorf("%w; move %s elsewhere", err, name)
		case !inLocation:
			return nil, errUnlinkable
		default:
			toMove = append(toMove, name)
		}
	}
	return toMove, nil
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
		target := to + strings.TrimPrefix(path, from)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		default:
			return link(path, target)
		}
	})
}

// Partitions lists the partition folders, at a depth below Root, that exist now.
func (t *Tree) Partitions(depth int) ([]string, error) {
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
