package compactor

import (
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// locate gives the group that an entry leads to.
func (c *Compactor) locate(entry *state.Entry) (checkpoint.Located, error) {
	g, found := c.groups[entry.Group]
	if !found {
		return g, c.State.Damaged(errors.New("it names a group that the table does not have"))
	}
	return g, nil
}

// readAgedOut gives the merge state of a row of which the state has only the place.
func (c *Compactor) readAgedOut(ctx context.Context, m *checkpoint.Manifest, g checkpoint.Located, key []byte, written uint64) ([]byte, error) {
	found, err := c.Checkpoint.Find(ctx, m, g, key, written)
	if err == nil && found == nil {
		err = c.State.Damaged(errors.New("it names a file that does not have the row"))
	}
	return found, err
}

// Fetch gives all that is stored of a row, as of the last record read.
// A file is read without the lock, so that a slow store holds up neither a flush nor other look-ups.
func (c *Compactor) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	held, err := c.fetchHeld(key)
	if err != nil || !held.AgedOut {
		return held.Stored, err
	}
	refresh := func(context.Context) (_ *checkpoint.Manifest, err error) {
		held, err = c.fetchHeld(key)
		return held.head, err
	}
	return checkpoint.OnHeadFrom(ctx, held.head, refresh, func(*checkpoint.Manifest) (_ table.Stored, err error) {
		if held.AgedOut {
			held.State, err = c.readRecent(ctx, &held, key)
		}
		return held.Stored, err
	})
}

// readRecent spares a stream, which asks for its row again and again, from reading a file each time.
func (c *Compactor) readRecent(ctx context.Context, held *heldRow, key []byte) ([]byte, error) {
	// A row that changes goes to a later delta, or to a new base.
	version := fmt.Sprintf("%s %d %d %s", c.Checkpoint.Writer(), held.group.LastFold, held.written, key)
	if recent, found := c.RecentRows.Get(version).([]byte); found {
		return recent, nil
	}
	read, err := c.readAgedOut(ctx, held.head, held.group, key, held.written)
	if err == nil {
		c.RecentRows.Put(version, read, len(version)+len(read))
	}
	return read, err
}

// heldRow is what the state holds of a row, and where the rest is.
type heldRow struct {
	table.Stored
	head    *checkpoint.Manifest
	group   checkpoint.Located
	written uint64
}

func (c *Compactor) fetchHeld(key []byte) (held heldRow, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	// The clock is read first, so that the row holds every record up to it.
	held.Moment, held.head = c.moment(c.State.Live.Clock()), c.head
	if held.Changes, err = c.State.Live.Of(key); err != nil {
		return held, err
	}
	entry, found, err := c.State.Row(key)
	held.State, held.AgedOut, held.written = entry.Open, found && len(entry.Open) == 0, entry.WrittenIn
	if err == nil && held.AgedOut {
		held.group, err = c.locate(&entry)
	}
	return held, err
}
