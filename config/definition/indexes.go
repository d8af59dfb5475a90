package definition

import (
	"slices"

	"github.com/accrue-stream/accrue/table"
)

// buildIndexes marks the indexed columns and milestones. Indexes are not in the shape, as no stored row depends on them.
func (b *builder) buildIndexes() {
	var names []string
	declare := func(name text) {
		switch {
		case name.value == "limit" || name.value == "cursor":
			b.add(name.line, "%q cannot have an index, as /v1/find pages its answers with that name; choose another", name.value)
		case slices.Contains(names, name.value):
			b.add(name.line, "a column and a milestone are both named %q, so only one of them can have an index", name.value)
		}
		names = append(names, name.value)
	}
	for c, doc := range b.doc.Columns {
		if !doc.Index {
			continue
		}
		column := &b.table.Columns[c]
		if !slices.Contains([]table.ColumnKind{table.KeyColumn, table.ValueColumn, table.LookupColumn}, column.Kind) {
			b.add(doc.Line, `column %q: "index" goes with "key", "from" or "lookup"`, column.Name)
		}
		column.Indexed = true
		declare(doc.Name)
	}
	for m, doc := range b.doc.Milestones {
		if !doc.Index {
			continue
		}
		milestone := &b.table.Milestones[m]
		if !milestone.HasParts {
			b.add(doc.Name.line, `milestone %q has "index", so it needs an "each" whose ids are indexed; or put "index" on a column`, milestone.Name)
		}
		milestone.Indexed = true
		declare(doc.Name)
	}
}
