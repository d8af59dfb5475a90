package engine

import (
	"errors"
	"io/fs"
	"os"

	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/table"
)

// DDL gives the statements that let an engine read the table, and its archive, with the partitions that exist now.
func (t *Table) DDL(options ddl.Options) (*ddl.Script, error) {
	var tables []ddl.Published
	for _, area := range t.warehouse.ShownAreas() {
		tables = append(tables, t.published(area))
	}
	script, err := ddl.For(options, tables...)
	if err != nil {
		return nil, Refusal{err}
	}
	return script, nil
}

func (t *Table) published(area table.Area) ddl.Published {
	published := ddl.Published{
		Table: t.Table, Name: t.Table.Name, Layout: t.Settings.Sink.Timestamps, IsNew: t.Whole.Head().TableID == "",
		Location: t.warehouse.TableLocation(area),
	}
	if area == table.Archived {
		published.Name = t.Table.Retention.ArchiveTable
	}
	if t.Settings.Sink.HasCatalog() {
		published.Pointing = ddl.Catalog
	} else if t.warehouse.FileList(area) != "" {
		published.Pointing = ddl.Versions
		for _, shard := range t.Whole.Shards {
			published.FileLists = append(published.FileLists, shard.FileList(area))
		}
	} else {
		_, err := os.Stat(published.Location)
		published.LacksFolder = errors.Is(err, fs.ErrNotExist)
	}
	for _, p := range t.Whole.Head().Sorted() {
		if p.Area == area {
			published.Partitions = append(published.Partitions, ddl.Partition{Values: table.PartitionValues(p.Folder), Location: t.warehouse.PartitionLocation(p)})
		}
	}
	if published.Pointing == ddl.Versions && len(t.Table.Partitions)+len(published.Partitions) == 0 {
		// The table's own folder may hold old versions, which an engine that reads subfolders would show.
		published.Location = t.warehouse.PartitionLocation(&manifest.Partition{Area: area})
	}
	return published
}
