package hive

import (
	"context"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

func (p *Publisher) catalogTable(head *checkpoint.Manifest, area table.Area) metastore.Table {
	t := p.hive
	return metastore.Table{Definition: t.Table, Name: t.Name(area), ID: head.TableID, Shard: p.shard.Number, Location: t.Location(area)}
}

// Check implements sink.Publisher.
func (p *Publisher) Check(ctx context.Context, head *checkpoint.Manifest) error {
	if p.catalog == nil {
		return nil
	}
	for _, area := range p.hive.Areas() {
		if err := p.catalog.Check(ctx, p.catalogTable(head, area)); err != nil {
			return err
		}
	}
	return nil
}

// declare creates or alters the metastore's table, taking turns with this process's other shards. Losing a race with
// another process shows as any of many errors, so a sharded table gets a second try after any failure.
func (p *Publisher) declare(ctx context.Context, head *checkpoint.Manifest, area table.Area, step metastore.Step) error {
	if err := p.hive.altering.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.hive.altering.Release(1)
	isComplete, err := p.catalog.Declare(ctx, p.catalogTable(head, area), step, p.shard.CheckWriter)
	if err != nil && p.hive.Table.IsSharded() {
		isComplete, err = p.catalog.Declare(ctx, p.catalogTable(head, area), step, p.shard.CheckWriter)
	}
	switch {
	case err != nil:
	case isComplete:
		delete(p.changing, area)
	default:
		p.changing[area] = true
	}
	return err
}

// completeColumns gives the catalog's tables their changed columns, unless some shard has yet to publish its files.
func (p *Publisher) completeColumns(ctx context.Context) error {
	if len(p.changing) == 0 {
		return nil
	}
	if have, err := p.hive.HaveColumns(ctx, p.hive.Table.ColumnsRevision, p.shard.Number); !have {
		return err
	}
	for area := range p.changing {
		if err := p.declare(ctx, p.published, area, metastore.Complete); err != nil {
			return err
		}
	}
	return nil
}

// publishInCatalog takes turns with this process's other shards: alterations of one table's partitions can deadlock in
// the metastore's database, and then outlast a call's timeout. With a sql_command they do not take turns, as it is too slow.
func (u *update) publishInCatalog(ctx context.Context, area table.Area, change metastore.Change) error {
	if u.hive.Settings.SQLCommand == nil {
		if err := u.hive.altering.Acquire(ctx, 1); err != nil {
			return err
		}
		defer u.hive.altering.Release(1)
	}
	return u.catalog.Publish(ctx, u.catalogTable(u.head, area), change, u.shard.CheckWriter)
}
