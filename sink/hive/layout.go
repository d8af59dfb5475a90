package hive

import (
	"context"
	"path"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/hive/versions"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

const (
	// unpartitionedFolder holds the rows of a table without partitions, as the location itself cannot be exchanged.
	unpartitionedFolder = "rows"
	fileList            = "files.txt"
)

// base is the folder, within an area's location, that holds its partitions.
func (t *Table) base() string {
	if len(t.Table.Partitions) == 0 {
		return unpartitionedFolder
	}
	return ""
}

func (t *Table) isRemote(area table.Area) bool { return storage.IsRemote(t.Store(area).Path("")) }

// IsVersioned says that each version of an area's partitions has a folder of its own. Otherwise one folder is exchanged.
func (t *Table) IsVersioned(area table.Area) bool {
	return t.NewCatalog != nil || t.isRemote(area)
}

// Location is the folder that holds an area's partitions. For a table without any, readers need PartitionLocation.
func (t *Table) Location(area table.Area) string { return t.Store(area).Path(t.base()) }

// PartitionLocation is the folder that readers are given for a partition.
func (t *Table) PartitionLocation(p *checkpoint.Partition) string {
	return t.Store(p.Area).Path(t.readersFolder(p))
}

func (t *Table) readersFolder(p *checkpoint.Partition) string {
	if t.IsVersioned(p.Area) {
		return t.version(p).Folder
	}
	return t.version(p).Partition
}

func (t *Table) version(p *checkpoint.Partition) versions.Version {
	folder := p.Folder
	if t.Settings.SQLCommand != nil {
		folder = metastore.SettableFolder(folder)
	}
	return versions.Of(path.Join(t.base(), folder), p)
}

// FileList is the path of a text file that has the full path of each of a shard's current files in an area, one to a line.
// It is empty where readers have a catalog or plain folders.
func (t *Table) FileList(area table.Area, shard int) string {
	if t.NewCatalog != nil || !t.IsVersioned(area) {
		return ""
	}
	return t.Store(area).Path(checkpoint.InShard(shard, fileList))
}

// currentFiles gives the full path of each file in a manifest's versions, sorted.
func (t *Table) currentFiles(m *checkpoint.Manifest, area table.Area) (paths []string) {
	for _, p := range partitionsIn(area, m) {
		v := t.version(p)
		for _, file := range v.Files {
			paths = append(paths, t.Store(area).Path(v.Folder+"/"+file+versions.Suffix))
		}
	}
	slices.Sort(paths)
	return paths
}

func (p *Publisher) tree(area table.Area) *versions.Tree {
	return &versions.Tree{Store: p.hive.Store(area), Owns: p.shard.Owns}
}

// owns tells this shard's partitions from the others'.
func (p *Publisher) owns(partition string) bool {
	_, shard := p.hive.Table.SplitShard(partition)
	return shard == p.shard.Number
}

// ownFolders lists the folders of this shard's partitions that exist.
func (p *Publisher) ownFolders(ctx context.Context, area table.Area) ([]string, error) {
	found, err := p.tree(area).Partitions(ctx, p.hive.base(), len(p.hive.Table.Partitions))
	return slices.DeleteFunc(found, func(folder string) bool { return !p.owns(folder) }), err
}

func (p *Publisher) foundVersions(ctx context.Context, area table.Area) ([]string, error) {
	partitions, err := p.ownFolders(ctx, area)
	if err != nil {
		return nil, err
	}
	return p.tree(area).Found(ctx, partitions)
}
