package sink

import (
	"context"
	"errors"
)

// mend is the last act of a writer that was superseded while it pointed readers. Neither a metastore nor the file list
// can refuse it, so it may just have undone its successor's work; it points them at the newest manifest instead.
// If this fails too, the successor's next comparison of every folder puts it right.
func (w *Warehouse) mend(ctx context.Context) {
	const tries = 5
	for range tries {
		newest, err := w.OpenShard(ctx, w.Shard)
		if err != nil || newest.Head().TableID != w.Head().TableID {
			return
		}
		newest.pointing = w.pointing
		if errors.Join(newest.announceHead(ctx), newest.CheckWriter(ctx)) == nil {
			return
		}
	}
}

func (w *Warehouse) announceHead(ctx context.Context) error {
	for _, area := range w.ShownAreas() {
		if !w.isVersioned(area) {
			continue
		}
		fresh, change := w.freshVersions(area, nil)
		if err := w.tree(area).Fill(ctx, fresh); err != nil {
			return err
		}
		if err := w.announce(ctx, area, change); err != nil {
			return err
		}
	}
	return nil
}
