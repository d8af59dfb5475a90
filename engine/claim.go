package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/sink/manifest"
)

// Claim takes a shard from any earlier writer, and gives it ready to consume from a feed.
func (h *Host) Claim(ctx context.Context, number int, feed Feed) (*Shard, error) {
	s, err := h.open(ctx, number)
	if err != nil {
		return nil, err
	}
	if err = s.takeOver(ctx); err == nil && s.change.Any {
		// The new shape is stored before any record is read with it, so the state never holds what the manifest cannot explain.
		s.log.Info("the definition has changed; bringing the table up to date")
		_, err = s.flush(ctx, compactor.Request{})
	}
	if err = s.unlessNotShown(err); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.feed, h.shards[number] = feed, s
	return s, nil
}

// takeOver takes the shard from any earlier writer, unless this one has it already, and finishes what that one left.
// A changed definition is stored by the next flush.
func (s *Shard) takeOver(ctx context.Context) error {
	if s.warehouse.Epoch() > 0 {
		return nil
	}
	known := s.warehouse.Head().Shape
	own, err := json.Marshal(s.Shape)
	if err != nil {
		return err
	}
	err = s.warehouse.Claim(ctx, func(head *manifest.Manifest) error {
		if !bytes.Equal(head.Shape, known) && !bytes.Equal(head.Shape, own) {
			return errors.New("another process has changed the table's definition since this one started; try again")
		}
		return s.fit(head)
	})
	if err == nil && s.isNew {
		err = s.commitFirst(ctx, own)
	}
	if err == nil {
		err = s.recoverState(ctx)
	}
	// Shards are claimed one after another, so each leaves pointing readers to its first flush.
	if err != nil || s.Definition.Table.IsSharded() {
		return err
	}
	return s.unlessNotShown(s.compactor.Show(ctx))
}

// commitFirst gives the shard a flush id that no state has seen, so that any old state folder is emptied.
func (s *Shard) commitFirst(ctx context.Context, shape []byte) (err error) {
	first := s.warehouse.Head().Next()
	first.Shape, first.Flush, first.PriorFlush = shape, rand.Text(), ""
	if first.TableID == "" {
		if first.TableID, err = s.warehouse.NewTableID(ctx); err != nil {
			return err
		}
	}
	return s.warehouse.Commit(ctx, first)
}

// recoverState makes the state reflect the head. It writes nothing to the warehouse.
func (s *Shard) recoverState(ctx context.Context) error {
	shape, err := json.Marshal(s.Shape)
	if err != nil {
		return err
	}
	s.compactor = compactor.New(compactor.Config{
		Table: s.Definition.Table, Shape: shape, Previous: s.previous, Warehouse: s.warehouse, State: s.state,
		Dimensions: s.host.dimensions.Current, KeepRejects: s.Settings.KeepRejects, Announce: s.Settings.ChangesTopic != "",
		Log: s.log, Now: s.options.Now, GroupRowsMax: s.options.GroupRowsMax,
	})
	return s.host.inTurn(ctx, func() error {
		started := time.Now()
		rebuilt, err := s.compactor.Recover(ctx)
		if rebuilt && err == nil {
			s.log.Info("rebuilt the state from the published files", "took", time.Since(started).Round(time.Millisecond))
		}
		return err
	})
}
