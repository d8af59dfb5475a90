package sink

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/sink/versions"
	"github.com/accrue-stream/accrue/table"
)

// CheckPointed gives a sentence for each difference between the head and what readers are pointed at. It changes nothing.
// Beside a running writer, a difference may be a flush under way.
func (w *Warehouse) CheckPointed(ctx context.Context) (differences []string, err error) {
	for _, area := range w.ShownAreas() {
		for _, check := range []func(context.Context, table.Area) ([]string, error){w.checkFolders, w.checkFileList, w.checkLocations} {
			found, err := check(ctx, area)
			if differences = append(differences, found...); err != nil {
				return differences, err
			}
		}
	}
	return differences, nil
}

func (w *Warehouse) checkFolders(ctx context.Context, area table.Area) (differences []string, err error) {
	store, wanted := w.store(area), map[string][]manifest.Group{}
	if !w.isVersioned(area) {
		// Without a catalog or a list, readers take whatever is in any partition's folder.
		existing, err := w.ownFolders(ctx, area)
		if err != nil {
			return nil, err
		}
		for _, folder := range existing {
			wanted[folder] = nil
		}
	}
	for _, p := range differing(area, w.Head(), nil) {
		wanted[w.readersFolder(p)] = p.Groups
	}
	for folder, groups := range wanted {
		names, err := store.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		for i := range groups {
			name := groups[i].File + versions.Suffix
			names = slices.DeleteFunc(names, func(other string) bool { return other == name })
			difference, err := checkCopy(ctx, store, path.Join(folder, name), &groups[i])
			if err != nil {
				return nil, err
			} else if difference != "" {
				differences = append(differences, store.Path(path.Join(folder, name))+" "+difference)
			}
		}
		for _, name := range names {
			// Hive and Spark skip hidden names, and DuckDB takes whatever matches *.parquet.
			if !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, ".") || strings.HasSuffix(name, versions.Suffix) {
				differences = append(differences, store.Path(path.Join(folder, name))+" is no part of the table, and readers take it for one")
			}
		}
	}
	slices.Sort(differences)
	return differences, nil
}

// checkCopy says what is wrong with the file that readers are given for a group, if anything.
func checkCopy(ctx context.Context, store storage.Store, name string, group *manifest.Group) (string, error) {
	file, err := store.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "is missing, so readers lack its rows", nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	if file.Size() != group.Bytes {
		return fmt.Sprintf("has %d bytes, and was written with %d", file.Size(), group.Bytes), nil
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, group.Bytes), make([]byte, min(group.Bytes, 4<<20))); err != nil {
		return "", err
	} else if sum.Sum32() != group.CRC32 {
		return "has changed since it was written", nil
	}
	return "", nil
}

func (w *Warehouse) checkFileList(ctx context.Context, area table.Area) (differences []string, err error) {
	list := w.FileList(area)
	if list == "" {
		return nil, nil
	}
	content, err := storage.ReadAll(ctx, w.store(area), w.own(fileList))
	if errors.Is(err, fs.ErrNotExist) {
		return []string{"the file list " + list + " is missing"}, nil
	} else if err != nil {
		return nil, err
	}
	unlisted := map[string]bool{}
	for _, file := range w.currentFiles(area) {
		unlisted[file] = true
	}
	for line := range strings.Lines(string(content)) {
		file := strings.TrimSuffix(line, "\n")
		if !unlisted[file] {
			differences = append(differences, fmt.Sprintf("the file list %s has %s, which is not current or is listed twice", list, file))
		}
		delete(unlisted, file)
	}
	for _, file := range slices.Sorted(maps.Keys(unlisted)) {
		differences = append(differences, fmt.Sprintf("the file list %s lacks %s", list, file))
	}
	return differences, nil
}

func (w *Warehouse) checkLocations(ctx context.Context, area table.Area) ([]string, error) {
	if w.catalog == nil {
		return nil, nil
	}
	locations := map[string]string{}
	for _, p := range w.shownPartitions(area, w.Head(), nil) {
		locations[p.Folder] = w.PartitionLocation(p)
	}
	differences, err := w.catalog.Differences(ctx, w.catalogTable(area), locations)
	if errors.Is(err, metastore.ErrRefused) {
		return []string{err.Error()}, nil
	}
	return differences, err
}
