package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/sink/manifest"
)

// claim makes a writer that is ready to consume.
func (t *Table) claim(ctx context.Context) (*writer, error) {
	w, err := t.newWriter(ctx)
	if err != nil {
		return nil, err
	}
	if err = w.takeOver(ctx); err == nil && w.change.Any {
		// The new shape is stored before any record is read with it, so the state never holds what the manifest cannot explain.
		w.log.Info("the definition has changed; bringing the table up to date")
		_, err = w.flush(ctx, compactor.Request{})
	}
	if err = w.unlessNotShown(err); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

// takeOver takes the table from any earlier writer, unless this one has it already, and finishes what that one left.
// A changed definition is stored by the next flush.
func (w *writer) takeOver(ctx context.Context) error {
	if w.warehouse.Epoch() > 0 {
		return nil
	}
	known := w.warehouse.Head().Shape
	own, err := json.Marshal(w.Shape)
	if err != nil {
		return err
	}
	err = w.warehouse.Claim(ctx, func(head *manifest.Manifest) error {
		if !bytes.Equal(head.Shape, known) && !bytes.Equal(head.Shape, own) {
			return errors.New("another process has changed the table's definition since this one started; try again")
		}
		return w.adopt(ctx, head)
	})
	if err == nil && w.isNew {
		err = w.commitFirst(ctx, own)
	}
	if err == nil {
		err = w.recoverState(ctx)
	}
	if err != nil {
		return err
	}
	return w.unlessNotShown(w.compactor.Show(ctx))
}

// commitFirst gives the table a flush id that no state has seen, so that any old state folder is emptied.
func (w *writer) commitFirst(ctx context.Context, shape []byte) error {
	first := w.warehouse.Head().Next()
	first.Shape, first.Flush, first.PriorFlush = shape, rand.Text(), ""
	if first.TableID == "" {
		first.TableID = strings.ToLower(rand.Text())
	}
	return w.warehouse.Commit(ctx, first)
}

// recoverState makes the state reflect the head. It writes nothing to the warehouse.
func (w *writer) recoverState(ctx context.Context) error {
	shape, err := json.Marshal(w.Shape)
	if err != nil {
		return err
	}
	w.compactor = compactor.New(compactor.Config{
		Table: w.Definition.Table, Shape: shape, Previous: w.previous, Warehouse: w.warehouse, State: w.state,
		Dimensions: w.dimensions.Current, KeepRejects: w.Settings.KeepRejects, Announce: w.Settings.ChangesTopic != "",
		Log: w.log, Now: w.options.Now, GroupRowsMax: w.options.GroupRowsMax,
	})
	w.reports = w.newReports(w.compactor.Head, w.state.ScratchDir())
	started := time.Now()
	rebuilt, err := w.compactor.Recover(ctx)
	if rebuilt && err == nil {
		w.log.Info("rebuilt the state from the published files", "took", time.Since(started).Round(time.Millisecond))
	}
	return err
}
