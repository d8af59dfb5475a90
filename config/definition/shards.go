package definition

import (
	"slices"

	"github.com/accrue-stream/accrue/table"
)

const shardsMax = 1024

func (b *builder) buildShards() {
	t, doc := b.table, b.doc.Shards
	shards := b.wholeNumber("shards", doc, shardsMax)
	if shards == 0 {
		return
	}
	column, isColumn := b.columns.indexes[table.ShardLevel]
	isPartition := slices.ContainsFunc(t.Partitions, func(p table.Partition) bool { return p.Name == table.ShardLevel })
	if shards > 1 && (isPartition || isColumn && !t.Columns[column].Hidden) {
		b.add(doc.line, "with shards, the table gets a partition named %q, so no column or partition may have that name", table.ShardLevel)
	}
	t.SetShards(shards)
}
