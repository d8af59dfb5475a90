package iceberg

import (
	"context"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink/ddl"
)

// Describe gives what the statements for readers need to know of the table, and of its archive.
func (t *Table) Describe(_ context.Context, stored *checkpoint.Table) (tables []ddl.Published, err error) {
	unsharded := *t.Table
	unsharded.Partitions, unsharded.Shards = levels(t.Table), 1
	for _, a := range t.areas {
		described := ddl.Published{Table: &unsharded, Name: a.name(), Location: t.Location(a.id), Discovery: ddl.IcebergCatalog, IsNew: stored.Head().TableID == ""}
		if a.folder != nil {
			described.Discovery = ddl.IcebergFolder
		}
		tables = append(tables, described)
	}
	return tables, nil
}
