package iceberg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
)

// writer keeps one shard's part of one area's table.
type writer struct {
	*area
	shard *checkpoint.Shard
	// part is what the table last had of the shard. It is nil before the first look.
	part atomic.Pointer[part]
	// pending is a change whose commit has failed. It is tried again before any other, so that no files pile up in an outage.
	pending *change
	// hasCommitted says that no commit of an earlier writer's, nor one in doubt, can still take effect.
	hasCommitted bool
	written      atomic.Int64
	upkeep
}

// change is a snapshot whose files are written.
type change struct {
	snapshotID int64
	// base is the table that it was made for, and parts are those that it replaces, by shard.
	base  *view
	parts map[int]*part
	// head is the manifest that it publishes. It is nil in a restoration.
	head *checkpoint.Manifest
	// erases says that its manifests do not list the files that it deletes.
	erases bool
}

func newChange(base *view, head *checkpoint.Manifest) *change {
	return &change{snapshotID: 1 + rand.Int64N(math.MaxInt64), base: base, parts: map[int]*part{}, head: head}
}

// fits reports whether a change can be committed on a view. Other shards' commits do not matter to it.
func (c *change) fits(v *view) bool {
	for shard := range c.parts {
		if v.mark(shard).Snapshot != c.base.mark(shard).Snapshot {
			return false
		}
	}
	isSameTable := v.UUID == c.base.UUID && v.layout.columns == c.base.layout.columns
	if c.head == nil {
		return isSameTable && v.CurrentSnapshotID == c.base.CurrentSnapshotID
	}
	return isSameTable && v.isCurrent()
}

const (
	// triesMax allows for racing with other processes' commits, of which only one wins each round.
	triesMax = 40
	pauseMax = 250 * time.Millisecond
)

func (w *writer) publish(ctx context.Context, head *checkpoint.Manifest) error {
	err := catalog.ErrConflict
	for try := range triesMax {
		done, failure := w.step(ctx, head)
		switch {
		case errors.Is(failure, catalog.ErrConflict):
			err = failure
			if err := sleep.For(ctx, rand.N(min(time.Millisecond<<min(try, 10), pauseMax))); err != nil {
				return err
			}
		case failure != nil || done:
			return failure
		}
	}
	return fmt.Errorf("%s: %w", w.name(), err)
}

// step makes at most one commit, and reports whether readers now see the head.
func (w *writer) step(ctx context.Context, head *checkpoint.Manifest) (done bool, err error) {
	var v *view
	if w.pending == nil {
		if v, err = w.open(ctx, head.TableID); err != nil {
			return false, err
		}
		if v.isCurrent() {
			if w.pending, err = w.prepare(ctx, v, head); err != nil {
				return false, err
			} else if w.pending == nil {
				return w.expire(ctx, v)
			}
		}
	}
	if err := w.committing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	done, v, err = w.commitPending(ctx, v, head)
	w.committing.Release(1)
	if !done || err != nil {
		return false, err
	}
	return true, w.clean(ctx, v)
}

// prepare gives nil if readers see the head already.
func (w *writer) prepare(ctx context.Context, v *view, head *checkpoint.Manifest) (*change, error) {
	from, number := w.part.Load(), w.shard.Number
	if from == nil || from.Snapshot != v.mark(number).Snapshot {
		var err error
		if from, err = w.readPart(ctx, v, number); err != nil {
			return nil, err
		}
		w.part.Store(from)
		w.scheduleListing()
	}
	if from.Writer == w.shard.Writer() && from.Sequence > head.Sequence {
		return nil, nil // another shard's restoration has gone further
	}
	c := newChange(v, head)
	u := &update{writer: w, layout: v.layout, snapshotID: c.snapshotID, number: number, head: head, from: from}
	c.erases = u.erases()
	if c.erases {
		w.scheduleListing() // a listing saves the journal, so that a restart does not lengthen the old files' grace
	}
	if err := w.inspect(ctx); err != nil {
		return nil, err
	}
	u.lost = w.lost
	next, err := u.run(ctx)
	if err != nil {
		return nil, err
	}
	if next.Snapshot != c.snapshotID && w.hasCommitted && v.isDeclared() {
		w.part.Store(next)
		w.lost = nil
		return nil, nil
	}
	next.Snapshot, c.parts[number] = c.snapshotID, next
	return c, nil
}
