package compactor

import (
	"context"
	"errors"
)

// ErrStateBehind says that a flush is committed, and that the state could not take it in. The next flush tries that again.
var ErrStateBehind = errors.New("the flush is committed, but the state folder could not follow")

// settle finishes a flush that an earlier call left in doubt. If that was not committed it is dropped, not retried,
// as its backfill has already reported a failure.
func (c *Compactor) settle(ctx context.Context) error {
	if c.unsettled == nil {
		return nil
	}
	if err := c.Checkpoint.Settle(ctx); err != nil {
		return err
	}
	return c.finishFlush()
}

// finishFlush ends the unsettled flush, whose commit is not in doubt.
func (c *Compactor) finishFlush() error {
	f := c.unsettled
	if c.Checkpoint.Head() == f.next {
		if err := f.ageOut(); err != nil {
			return err
		}
	}
	f.discard()
	c.unsettled = nil
	return nil
}

// ageOut has the state drop the changes that were committed, upsert the open rows, and keep only the place of finished ones.
// It comes after the commit: a crash in between costs some reading at the next start, never a row.
func (f *flush) ageOut() (err error) {
	if f.update == nil {
		if f.update, err = f.State.Prepare(stampOf(f.next, f.Table), f.edits); err != nil {
			return err
		}
	}
	if err := f.install(); err != nil {
		f.update.Discard()
		f.update = nil
		return err
	}
	if f.request.Input != nil {
		f.State.Live.Skip(f.request.Input.Offsets)
	}
	// A removal leaves no trace in the files, so a state that has missed one cannot catch up.
	if f.next.LastRemoval == f.next.Sequence {
		_ = f.State.Save() // without it, a start after a kill rebuilds the state
	}
	return nil
}

func (f *flush) install() error {
	groups := f.next.GroupsByID()
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.update.Install(); err != nil {
		return err
	}
	f.State.Live.Drop(f.live)
	f.head, f.groups, f.Change = f.next, groups, Change{}
	return nil
}
