package folders

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A folder that has been replaced keeps its names for a while. A reader that had opened it, and lists it only now,
// would otherwise find it empty, and count the partition as having no rows. This way it fails on a missing file instead.

// stageRoot is the usual place for stages, or with inLocation the fallback inside the table's location.
func (t *Tree) stageRoot(inLocation bool) string {
	if inLocation {
		return filepath.Join(filepath.Dir(t.Drafts), "stage")
	}
	return t.Stage
}

// newStage makes an empty folder whose name starts with the time.
func (t *Tree) newStage(inLocation bool) (string, error) {
	if err := os.MkdirAll(t.stageRoot(inLocation), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(t.stageRoot(inLocation), strconv.FormatInt(t.Now.Unix(), 10)+"-")
}

// blankFiles frees the disk space of a replaced folder's files, and keeps their names. Within the table's location a reader's
// pattern may find them, so there they become links to nothing, which readers pass over.
func blankFiles(folder string, moved []string, inLocation bool) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		path, blank := filepath.Join(folder, entry.Name()), folder+".blank"
		switch {
		case slices.Contains(moved, entry.Name()):
		case !entry.Type().IsRegular() || !strings.HasSuffix(path, suffix):
			_ = os.RemoveAll(path) // the new folder has links to all of it
		case inLocation:
			err = errors.Join(err, os.Symlink("replaced", blank), os.Rename(blank, path))
		default:
			err = errors.Join(err, os.WriteFile(blank, nil, 0o600), os.Rename(blank, path))
		}
	}
	return err
}

// Expire removes the folders that were replaced more than a grace period ago.
func (t *Tree) Expire(grace time.Duration) (err error) {
	for _, inLocation := range []bool{false, true} {
		entries, _ := os.ReadDir(t.stageRoot(inLocation)) // most often there is none
		for _, entry := range entries {
			seconds, _, _ := strings.Cut(entry.Name(), "-")
			made, _ := strconv.ParseInt(seconds, 10, 64)
			path, isOld := filepath.Join(t.stageRoot(inLocation), entry.Name()), t.Now.Sub(time.Unix(made, 0)) > grace
			if inLocation && entry.IsDir() {
				err = errors.Join(err, t.expireInLocation(path, isOld))
			} else if isOld {
				err = errors.Join(err, os.RemoveAll(path))
			}
		}
	}
	return err
}

// expireInLocation expires a stage inside the table's location. Files that a crash left there go at once, as readers'
// patterns would find them. The last link to a foreign file stays.
func (t *Tree) expireInLocation(folder string, isOld bool) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		info, gone := entry.Info()
		if gone != nil {
			continue
		}
		stat, _ := info.Sys().(*syscall.Stat_t)
		isBlank := entry.Type() == fs.ModeSymlink
		if isBlank && isOld || !isBlank && (entry.IsDir() || t.Owns(strings.TrimSuffix(entry.Name(), suffix)) || stat != nil && stat.Nlink > 1) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, entry.Name())))
		}
	}
	if isOld {
		_ = os.Remove(folder) // unless something stays
	}
	return err
}
