package engine_test

import (
	"context"
	"errors"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/timeline"
)

// writer is a process that has claimed a table of one shard, and that a test feeds and flushes itself.
type writer struct {
	*engine.Shard
	table *engine.Table
	host  *engine.Host
}

func claim(ctx context.Context, t *engine.Table) (*writer, error) {
	host, err := t.NewHost(ctx)
	if err != nil {
		return nil, err
	}
	s, err := host.Claim(ctx, 0, nil)
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	return &writer{s, t, host}, nil
}

func (w *writer) close() error { return errors.Join(w.Close(), w.host.Close()) }

// apply fails where Apply would wait.
func (w *writer) apply(batch *intake.Batch) error {
	w.host.Observe(batch)
	return w.State().Live.Apply(batch)
}

// flush commits and publishes.
func (w *writer) flush() error {
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := w.Publish(true)
	return err
}

func (w *writer) backfill(ctx context.Context, request backfill.Request) error {
	_, err := backfill.Into(ctx, w.table, request, []engine.Load{w.NewLoad()}, func(backfill.Progress) {})
	return err
}

func (w *writer) find(ctx context.Context, key []byte) (*timeline.Timeline, error) {
	stored, err := w.Fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	return timeline.NewTracker(w.table.Table).Track(key, stored)
}
