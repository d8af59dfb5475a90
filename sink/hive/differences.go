package hive

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/hive/versions"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/sink/parquet"
	"github.com/accrue-stream/accrue/table"
)

// Differences implements sink.Publisher. Beside a running writer, a difference may be a publication under way.
func (p *Publisher) Differences(ctx context.Context, head *checkpoint.Manifest, published uint64) (differences []string, err error) {
	checks := []func(context.Context, *checkpoint.Manifest, table.Area) ([]string, error){p.checkFileList, p.checkLocations, p.checkGone}
	if published < head.Sequence {
		current := head.Next()
		maps.DeleteFunc(current.Partitions, func(_ uint64, partition *checkpoint.Partition) bool { return partition.Revision > published })
		head, checks = current, nil
	}
	for _, area := range p.hive.Areas() {
		for _, check := range append(checks, p.checkPartitions) {
			found, err := check(ctx, head, area)
			differences = append(differences, found...)
			if err != nil {
				return differences, err
			}
		}
	}
	return differences, nil
}

// checkGone looks at the plain folders of partitions that the table does not have, as readers take whatever is in any.
func (p *Publisher) checkGone(ctx context.Context, head *checkpoint.Manifest, area table.Area) (differences []string, err error) {
	if p.hive.IsVersioned(area) {
		return nil, nil
	}
	held := map[string]bool{}
	for _, partition := range partitionsIn(area, head) {
		held[p.hive.readersFolder(partition)] = true
	}
	existing, err := p.ownFolders(ctx, area)
	for _, folder := range existing {
		if err == nil && !held[folder] {
			var found []string
			found, err = p.checkFolder(ctx, p.hive.Store(area), folder, nil)
			differences = append(differences, found...)
		}
	}
	return differences, err
}

func (p *Publisher) checkPartitions(ctx context.Context, head *checkpoint.Manifest, area table.Area) (differences []string, err error) {
	var mu sync.Mutex
	err = storage.Each(ctx, partitionsIn(area, head), func(ctx context.Context, partition *checkpoint.Partition) error {
		found, err := p.checkFolder(ctx, p.hive.Store(area), p.hive.readersFolder(partition), partition.Groups)
		mu.Lock()
		defer mu.Unlock()
		differences = append(differences, found...)
		return err
	})
	slices.Sort(differences)
	return differences, err
}

func (p *Publisher) checkFolder(ctx context.Context, store storage.Store, folder string, groups []checkpoint.Group) (differences []string, err error) {
	names, err := store.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	for i := range groups {
		name := groups[i].Edition + versions.Suffix
		names = slices.DeleteFunc(names, func(other string) bool { return other == name })
		difference, err := p.checkFile(ctx, store, path.Join(folder, name), &groups[i])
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
	return differences, nil
}

// checkFile says what is wrong with the file that readers are given for a group, if anything.
func (p *Publisher) checkFile(ctx context.Context, store storage.Store, name string, g *checkpoint.Group) (string, error) {
	if err := p.hive.writing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer p.hive.writing.Release(1)
	content, err := storage.ReadAll(ctx, store, name)
	isFormat1 := g.Base.Format1Area != ""
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "is missing, so readers lack its rows until the next run or backfill writes it again", nil
	case err != nil:
		return "", err
	case isFormat1 && crc32.ChecksumIEEE(content) != g.Base.CRC32, !isFormat1 && parquet.Check(g.Edition, content) != nil:
		return "has changed since it was written; delete it, and the next run or backfill writes it again", nil
	}
	return "", nil
}

func (p *Publisher) checkFileList(ctx context.Context, head *checkpoint.Manifest, area table.Area) (differences []string, err error) {
	list := p.hive.FileList(area, p.shard.Number)
	if list == "" {
		return nil, nil
	}
	content, err := storage.ReadAll(ctx, p.hive.Store(area), p.own(fileList))
	if errors.Is(err, fs.ErrNotExist) {
		return []string{"the file list " + list + " is missing"}, nil
	} else if err != nil {
		return nil, err
	}
	unlisted := map[string]bool{}
	for _, file := range p.hive.currentFiles(head, area) {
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

func (p *Publisher) checkLocations(ctx context.Context, head *checkpoint.Manifest, area table.Area) ([]string, error) {
	if p.catalog == nil {
		return nil, nil
	}
	locations := map[string]string{}
	for _, partition := range p.partitionsToPublish(area, head, nil) {
		locations[partition.Folder] = p.hive.PartitionLocation(partition)
	}
	differences, err := p.catalog.Differences(ctx, p.catalogTable(head, area), locations)
	if errors.Is(err, metastore.ErrRefused) {
		return []string{err.Error()}, nil
	}
	return differences, err
}
