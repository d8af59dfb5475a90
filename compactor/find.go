package compactor

import (
	"bytes"
	"context"
	"errors"

	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// locate gives the group that an entry leads to.
func locate(m *manifest.Manifest, entry state.Entry) (*manifest.Partition, *manifest.Group, error) {
	if p := m.Partitions[entry.Partition]; p != nil {
		if i := p.Holder(entry.Group); i >= 0 {
			return p, &p.Groups[i], nil
		}
	}
	return nil, nil, errors.New("the state folder names a file that the table does not have; delete the folder to have it rebuilt")
}

// Find gives a row as of the last record read, or nil.
func (c *Compactor) Find(ctx context.Context, key []byte) (*table.Timeline, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	// The clock is read first, so that the row holds every record up to it.
	moment := c.moment(c.State.Live.Clock())
	changes, err := c.State.Live.Of(key)
	if err != nil {
		return nil, err
	}
	published, err := c.findPublished(ctx, key)
	if err != nil {
		return nil, err
	}
	return c.Table.Timeline(moment, key, published, changes)
}

func (c *Compactor) findPublished(ctx context.Context, key []byte) ([]byte, error) {
	rows, err := c.State.Rows()
	if err != nil {
		return nil, err
	}
	entry, found, err := rows.Find(key)
	open := bytes.Clone(entry.Open)
	if err = errors.Join(err, rows.Close()); err != nil || !found || len(open) > 0 {
		return open, err
	}
	p, group, err := locate(c.head, entry)
	if err != nil {
		return nil, err
	}
	return findInGroup(ctx, c.Warehouse, p.Area, group, key)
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
