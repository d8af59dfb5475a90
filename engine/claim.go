package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/sink"
)

// Claim takes a shard from any earlier writer, and returns it ready for the feed's records.
func (h *Host) Claim(ctx context.Context, number int, feed Feed) (*Shard, error) {
	s, err := h.Open(ctx, number)
	if err != nil {
		return nil, err
	}
	err = s.takeOver(ctx)
	if err == nil && (s.fitted.change.Previous != nil || s.Head().IsFormat1) {
		// The new shape is stored before any record is read with it, so the state never holds what the manifest cannot explain.
		s.log.Info("the definition or the stored format has changed; bringing the table up to date")
		if _, err = s.flush(ctx, compactor.Request{}); err == nil {
			_, _ = s.publish(ctx, true) // Shard.Run reports a failure, and tries again
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if notice := h.table.EditsNotice(checkpoint.Union(s.Head().Edits, s.compactor.Change.Edits)); notice != "" && number == 0 {
		s.log.Warn(notice)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.feed, h.shards[number] = feed, s
	return s, nil
}

// takeOver claims the shard, and brings the state up to the last flush. It does nothing if the shard is claimed already.
// It leaves a changed definition for the next flush to store.
func (s *Shard) takeOver(ctx context.Context) error {
	if s.checkpoint.Epoch() > 0 {
		return nil
	}
	t, known := s.table, s.checkpoint.Head().Shape
	err := s.checkpoint.Claim(ctx, func(head *checkpoint.Manifest) (err error) {
		s.fitted, err = t.fit(head)
		if err == nil && !bytes.Equal(head.Shape, known) && (s.fitted.change.Previous != nil || s.fitted.isNew) {
			return errors.New("another process has changed the table's definition since this one started; try again")
		}
		return err
	})
	if err != nil {
		return err
	}
	hasOldArchive := hasFormat1Archive(s.checkpoint.Head())
	if s.fitted.isNew {
		err = s.commitFirst(ctx)
	}
	if err == nil {
		err = refuseIf(t.Sink.ClaimArchive(ctx, s.checkpoint.Head().TableID, hasOldArchive), sink.ErrForeign)
	}
	if err != nil {
		return err
	}
	return s.recoverState(ctx)
}

// commitFirst commits a new table's first manifest. That starts a new lineage, so any state left in the folder is discarded.
func (s *Shard) commitFirst(ctx context.Context) error {
	shape, err := json.Marshal(s.table.Shape)
	if err != nil {
		return err
	}
	first := s.checkpoint.Head().Next()
	first.Shape, first.Lineage, first.Outbox, first.Gaps, first.Edits = shape, nil, nil, nil, nil
	first.SetWriter(s.checkpoint.Writer())
	if first.TableID == "" {
		if first.TableID, err = s.table.Checkpoint.NewTableID(ctx); err != nil {
			return err
		}
	}
	return s.checkpoint.Commit(ctx, first)
}

// recoverState makes the state reflect the head. It writes nothing to the warehouse.
func (s *Shard) recoverState(ctx context.Context) error {
	t := s.table
	shape, err := json.Marshal(t.Shape)
	if err != nil {
		return err
	}
	s.compactor = compactor.New(compactor.Config{
		Table: t.Table, Shape: shape, Change: t.changeOf(s.fitted, s.checkpoint.Head()),
		Log: s.log, Checkpoint: s.checkpoint, State: s.state, RecentRows: s.host.recentRows, Dimensions: s.host.dimensions.Current, Now: t.Options.Now,
		TopicSet: t.Sink.TopicSet, KeepRejects: t.Settings.KeepRejects, PartitionsMax: t.Settings.Sink.PartitionsMax,
		HasOutbox: t.Settings.ChangesTopic != "", GroupRowsMax: t.Options.GroupRowsMax, Grace: t.Settings.Sink.Grace,
	})
	return s.host.inTurn(ctx, func() error {
		started := time.Now()
		rebuilt, err := s.compactor.Recover(ctx)
		if rebuilt && err == nil {
			s.log.Info("rebuilt the state from the checkpoint", "took", time.Since(started).Round(time.Millisecond))
		}
		return err
	})
}
