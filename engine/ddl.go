package engine

import (
	"context"

	"github.com/accrue-stream/accrue/sink/ddl"
)

// DDL gives the statements that let an engine read the table, and its archive, with the partitions that readers have now.
func (t *Table) DDL(ctx context.Context, options ddl.Options) (*ddl.Script, error) {
	if err := t.checkColumnsPublished(ctx); err != nil {
		return nil, err
	}
	describe := t.hive.Describe
	if t.iceberg != nil {
		describe = t.iceberg.Describe
	}
	tables, err := describe(ctx, t.Checkpoint)
	if err != nil {
		return nil, err
	}
	script, err := ddl.For(options, tables...)
	if err != nil {
		return nil, Refusal{err}
	}
	return script, nil
}

// checkColumnsPublished refuses while readers' files have other columns than the definition, as the DDL would misread them.
func (t *Table) checkColumnsPublished(ctx context.Context) error {
	stored, err := t.storedTable()
	if err != nil {
		return err
	}
	isPublished := t.Table.ColumnsSince(stored.ColumnsRevision) == stored.ColumnsSince(stored.ColumnsRevision)
	if isPublished && stored.ColumnsRevision > 0 {
		if isPublished, err = t.Sink.HaveColumns(ctx, stored.ColumnsRevision, -1); err != nil {
			return err
		}
	}
	if !isPublished {
		return Refuse("the table's files have other columns than the definition; publish those first, with `accrue run%s` or a backfill", t.Options.ConfigFlag)
	}
	return nil
}
