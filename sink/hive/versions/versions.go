// Package versions gives each version of a partition a folder of its own, whose files never change, and removes
// a version once a grace period has passed since it was replaced. It removes only the table's own files.
package versions

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
)

// Suffix ends the name that a file has for readers.
const Suffix = ".parquet"

// emptyMarker is a file that keeps the folder of a version without rows from vanishing, as some readers fail on a missing one.
const emptyMarker = "_empty"

var versionName = regexp.MustCompile(`^v-[0-9a-f]{16}$`)

// Version is one state of a partition.
type Version struct {
	// Partition is the folder that holds all the partition's versions, and Folder this one's.
	Partition, Folder string
	Files             []string
}

// Of gives a partition's present version, within a folder.
func Of(folder string, p *checkpoint.Partition) Version {
	v := Version{Partition: folder}
	for i := range p.Groups {
		v.Files = append(v.Files, p.Groups[i].Edition)
	}
	// Revision keeps an old name from coming back when a file is added and then emptied.
	sum := sha256.Sum256(fmt.Append(nil, p.Revision, v.Files))
	v.Folder = path.Join(v.Partition, fmt.Sprintf("v-%x", sum[:8]))
	return v
}

// IsVersion tells a version's folder from its partition's.
func IsVersion(folder string) bool { return versionName.MatchString(path.Base(folder)) }

// PartitionOf gives the partition's folder for one that Found gave.
func PartitionOf(folder string) string {
	if IsVersion(folder) {
		return path.Dir(folder)
	}
	return folder
}

// Tree is the visible part of one table's location.
type Tree struct {
	Store storage.Store
	// Owns tells the files that may be removed from all others.
	Owns func(file string) bool
}

// owns reports whether a name is one of the table's files, or the draft that an interrupted write of one has left.
func (t *Tree) owns(name string) bool {
	return strings.Contains(name, Suffix) && t.Owns(strings.Replace(name, Suffix, "", 1))
}

// Prepare makes a version's folder hold none of the table's files but its own.
func (t *Tree) Prepare(ctx context.Context, v Version) error {
	names, err := t.Store.List(ctx, v.Folder)
	if err != nil {
		return err
	}
	if len(v.Files) == 0 && len(names) == 0 {
		return t.Store.Create(ctx, path.Join(v.Folder, emptyMarker), nil)
	}
	if disk, isLocal := t.Store.(interface{ Sync(folder string) error }); isLocal && len(names) > 0 {
		err = disk.Sync(v.Folder)
	}
	for _, name := range names {
		if t.owns(name) && !slices.Contains(v.Files, strings.TrimSuffix(name, Suffix)) {
			err = errors.Join(err, t.Store.Remove(ctx, path.Join(v.Folder, name)))
		}
	}
	return err
}

// Partitions lists the partition folders that exist, at a depth below base.
func (t *Tree) Partitions(ctx context.Context, base string, depth int) (folders []string, err error) {
	folders = []string{base}
	for ; depth > 0 && err == nil; depth-- {
		folders, err = t.below(ctx, folders, func(folder, name string) string {
			if strings.Contains(name, "=") {
				return path.Join(folder, name)
			}
			return ""
		})
	}
	return folders, err
}

// Found lists the versions in some partition folders. A partition folder that has the table's files
// directly in it, from before the table had a catalog, counts as a version too.
func (t *Tree) Found(ctx context.Context, partitions []string) ([]string, error) {
	return t.below(ctx, partitions, func(folder, name string) string {
		if IsVersion(name) {
			return path.Join(folder, name)
		} else if t.owns(name) {
			return folder
		}
		return ""
	})
}

// below lists some folders, and gives the non-empty results of pick for their entries, sorted and without repeats.
func (t *Tree) below(ctx context.Context, folders []string, pick func(folder, name string) string) ([]string, error) {
	var mu sync.Mutex
	var picked []string
	err := storage.Each(ctx, folders, func(ctx context.Context, folder string) error {
		names, err := t.Store.List(ctx, folder)
		mu.Lock()
		defer mu.Unlock()
		for _, name := range names {
			if found := pick(folder, name); found != "" {
				picked = append(picked, found)
			}
		}
		return err
	})
	slices.Sort(picked)
	return slices.Compact(picked), err
}

// Remove removes the table's files from some versions, and then the folders that this leaves empty.
func (t *Tree) Remove(ctx context.Context, folders []string) error {
	return storage.Each(ctx, folders, func(ctx context.Context, folder string) error {
		names, err := t.Store.List(ctx, folder)
		for _, name := range names {
			if err == nil && (t.owns(name) || name == emptyMarker && IsVersion(folder)) {
				err = t.Store.Remove(ctx, path.Join(folder, name))
			}
		}
		for ; err == nil && folder != "."; folder = path.Dir(folder) {
			err = t.Store.RemoveFolder(ctx, folder)
		}
		return err
	})
}
