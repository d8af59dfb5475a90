package hive

import (
	"bytes"
	"context"
	"errors"

	"github.com/accrue-stream/accrue/internal/storage"
)

// publishSuccessor is the last act of a writer that was superseded while it published. Neither a metastore nor the
// file list can refuse it, so it may just have undone its successor's work; it publishes the newest manifest instead.
// If this fails too, the successor's next comparison of every folder puts it right.
func (u *update) publishSuccessor(ctx context.Context) {
	if len(u.changing) > 0 {
		return // the catalog may still have the old columns
	}
	const tries = 5
	for range tries {
		newest, err := u.shard.OpenShard(ctx, u.shard.Number)
		// Its rows cannot be derived with another definition than its own.
		if err != nil || newest.Head().TableID != u.head.TableID || !bytes.Equal(newest.Head().Shape, u.head.Shape) {
			return
		}
		next := &update{Publisher: &Publisher{hive: u.hive, shard: newest, catalog: u.catalog}, head: newest.Head()}
		if errors.Join(next.publishAllLocations(ctx), newest.CheckWriter(ctx)) == nil {
			return
		}
	}
}

func (u *update) publishAllLocations(ctx context.Context) error {
	if err := u.loadInventory(ctx); err != nil {
		return err
	}
	for _, area := range u.hive.Areas() {
		if !u.hive.IsVersioned(area) {
			continue
		}
		all := u.partitionsToPublish(area, u.head, nil)
		if err := storage.Each(ctx, all, u.fill); err != nil {
			return err
		}
		if err := u.publishLocations(ctx, area, u.changeFor(all)); err != nil {
			return err
		}
	}
	return nil
}
