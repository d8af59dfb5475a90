package sink

import (
	"context"
	"errors"

	"github.com/accrue-stream/accrue/internal/storage"
)

// Sweep removes the table's files that the head does not name. Readers hold links of their own, so none needs them.
// It must not run beside a flush. A later writer's files, and files that accrue did not write, are left alone.
func (w *Warehouse) Sweep(ctx context.Context) error {
	head, named := w.Head(), map[string]bool{}
	for _, p := range head.Partitions {
		for i := range p.Groups {
			named[p.Groups[i].File] = true
		}
	}
	for _, rejects := range head.Rejects {
		named[rejects.File] = true
	}
	for _, changes := range head.Outbox {
		named[changes.File] = true
	}
	err := errors.Join(w.sweep(ctx, w.main, dataFolder, named), w.sweep(ctx, w.main, outboxFolder, named), w.sweep(ctx, w.main, rejectFolder, named))
	if w.archive != nil {
		err = errors.Join(err, w.sweep(ctx, w.archive, dataFolder, named))
	}
	return err
}

func (w *Warehouse) sweep(ctx context.Context, store storage.Store, folder string, named map[string]bool) error {
	files, err := store.List(ctx, w.own(folder))
	for _, file := range files {
		if named[file] {
			continue
		}
		if epoch, own := w.epochOf(file); own && epoch <= w.Epoch() {
			err = errors.Join(err, store.Remove(ctx, w.own(folder, file)))
		}
	}
	return err
}
