package compactor

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// locate gives the group that an entry leads to.
func (c *Compactor) locate(m *manifest.Manifest, entry state.Entry) (*manifest.Partition, *manifest.Group, error) {
	if p := m.Partitions[entry.Partition]; p != nil {
		if i := p.Holder(entry.Group); i >= 0 {
			return p, &p.Groups[i], nil
		}
	}
	return nil, nil, c.State.Damaged(errors.New("it names a file that the table does not have"))
}

// Fetch gives all that is stored of a row, as of the last record read.
// A file is read without the lock, so that a slow store holds up neither a flush nor other look-ups.
func (c *Compactor) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	for {
		stored, entry, head, err := c.fetchHeld(key)
		if err != nil || !stored.AgedOut {
			return stored, err
		}
		p, group, err := c.locate(head, entry)
		if err != nil {
			return stored, err
		}
		// A flush may have replaced the file meanwhile.
		if stored.State, err = findInGroup(ctx, c.Warehouse, p.Area, group, key); !errors.Is(err, fs.ErrNotExist) || c.Head() == head {
			return stored, err
		}
	}
}

// fetchHeld gives what the state holds of a row, and the manifest that its entry belongs to.
func (c *Compactor) fetchHeld(key []byte) (stored table.Stored, entry state.Entry, head *manifest.Manifest, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	// The clock is read first, so that the row holds every record up to it.
	stored.Moment = c.moment(c.State.Live.Clock())
	if stored.Changes, err = c.State.Live.Of(key); err != nil {
		return stored, entry, nil, err
	}
	entry, found, err := c.State.Row(key)
	stored.State, stored.AgedOut = entry.Open, found && len(entry.Open) == 0
	return stored, entry, c.head, err
}

// Search gives a row's published state from the files alone, or nil. It opens each file whose keys span the key.
func Search(ctx context.Context, w *sink.Warehouse, key []byte) ([]byte, error) {
	for _, p := range w.Head().Partitions {
		for i := range p.Groups {
			group := &p.Groups[i]
			if bytes.Compare(key, group.MinKey) < 0 || bytes.Compare(key, group.MaxKey) > 0 {
				continue
			}
			if published, err := findInGroup(ctx, w, p.Area, group, key); err != nil || published != nil {
				return published, err
			}
		}
	}
	return nil, nil
}
