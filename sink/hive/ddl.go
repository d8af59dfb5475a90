package hive

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/table"
)

// Describe gives what the statements for readers need to know of the table, and of its archive.
func (t *Table) Describe(ctx context.Context, stored *checkpoint.Table) (tables []ddl.Published, err error) {
	for _, area := range t.Areas() {
		described := ddl.Published{
			Table: t.Table, Name: t.Name(area), Layout: t.Settings.Timestamps, IsNew: stored.Head().TableID == "", Location: t.Location(area),
		}
		switch {
		case t.NewCatalog != nil:
			described.Discovery = ddl.Catalog
		case t.IsVersioned(area):
			described.Discovery = ddl.Versions
			for shard := range stored.Heads() {
				described.FileLists = append(described.FileLists, t.FileList(area, shard))
			}
		default:
			_, err := os.Stat(described.Location)
			described.LacksFolder = errors.Is(err, fs.ErrNotExist)
		}
		if described.Partitions, err = t.describePartitions(ctx, area, stored.Head(), described.FileLists); err != nil {
			return nil, err
		}
		if described.Discovery == ddl.Versions && len(t.Table.Partitions)+len(described.Partitions) == 0 {
			// The table's own folder may hold old versions, which an engine that reads subfolders would show.
			described.Location = t.PartitionLocation(&checkpoint.Partition{Area: area})
		}
		tables = append(tables, described)
	}
	return tables, nil
}

// describePartitions takes version folders from the file lists, as the head's may not have been published yet.
func (t *Table) describePartitions(ctx context.Context, area table.Area, head *checkpoint.Manifest, lists []string) (partitions []ddl.Partition, err error) {
	locations := map[string]string{}
	if len(lists) == 0 {
		for _, p := range partitionsIn(area, head) {
			locations[p.Folder] = t.PartitionLocation(p)
		}
	}
	store := t.Store(area)
	for shard := range lists {
		content, err := storage.ReadAll(ctx, store, checkpoint.InShard(shard, fileList))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for file := range strings.Lines(string(content)) {
			// A path ends in the partition's levels, the version and the file.
			levels, depth := strings.Split(file, "/"), len(t.Table.Partitions)
			if len(levels) > depth+2 {
				levels = levels[:len(levels)-1]
				locations[path.Join(levels[len(levels)-1-depth:len(levels)-1]...)] = strings.Join(levels, "/")
			}
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(locations)) {
		partitions = append(partitions, ddl.Partition{Values: table.PartitionValues(folder), Location: locations[folder]})
	}
	return partitions, nil
}
