package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/storage"
)

// What the shards of one table must agree on is in files that are created once.
const (
	idFile    = "_accrue/id.json"
	startFile = "_accrue/start.json"
	copyFile  = "_accrue/copy-of.json"
)

// NewTableID gives the id for a shard's first manifest.
func (t *Table) NewTableID(ctx context.Context) (string, error) {
	id := strings.ToLower(rand.Text())
	if !t.table.IsSharded() {
		return id, nil
	}
	return agree(ctx, t.Store, idFile, id)
}

// TableID gives the id of a table with several shards, or nothing if no process has begun to write it.
func (t *Table) TableID(ctx context.Context) (string, error) {
	if !t.table.IsSharded() {
		return "", nil
	}
	return agreed[string](ctx, t.Store, idFile)
}

// Start gives the offsets at which the shards started, or nil if Kafka has never been followed.
func (t *Table) Start(ctx context.Context) ([]intake.Offset, error) {
	return agreed[[]intake.Offset](ctx, t.Store, startFile)
}

// SetStart stores where the shards start, unless that is settled, and gives what is stored.
func (t *Table) SetStart(ctx context.Context, offsets []intake.Offset) ([]intake.Offset, error) {
	return agree(ctx, t.Store, startFile, offsets)
}

// SavedOffsets gives where each shard goes on from, as last read. That is nil for one that has yet to start.
func (t *Table) SavedOffsets(ctx context.Context) ([][]intake.Offset, error) {
	heads := t.Heads()
	saved := make([][]intake.Offset, len(heads))
	start := sync.OnceValues(func() ([]intake.Offset, error) { return t.Start(ctx) })
	for i, head := range heads {
		saved[i] = head.Offsets
		if len(head.Offsets) == 0 {
			var err error
			if saved[i], err = start(); err != nil {
				return nil, err
			}
		}
	}
	return saved, nil
}

// BeginCopy notes which table this one is a copy of, unless that is settled, and gives what is noted.
func (t *Table) BeginCopy(ctx context.Context, tableID string) (string, error) {
	return agree(ctx, t.Store, copyFile, tableID)
}

// CopyOf gives what BeginCopy has noted, or nothing.
func (t *Table) CopyOf(ctx context.Context) (string, error) {
	return agreed[string](ctx, t.Store, copyFile)
}

// IsUnfinishedCopy reports whether a copy has begun, and has not reached every shard.
// A copy is each shard's first flush, so a shard at sequence 0 lacks it.
func (t *Table) IsUnfinishedCopy(ctx context.Context) (bool, error) {
	if !slices.ContainsFunc(t.Heads(), func(head *Manifest) bool { return head.Sequence == 0 }) {
		return false, nil
	}
	source, err := t.CopyOf(ctx)
	return source != "", err
}

// agree gives the first value that anyone proposed.
func agree[T any](ctx context.Context, store storage.Store, name string, proposed T) (none T, err error) {
	content, err := json.Marshal(proposed)
	if err == nil {
		err = store.Create(ctx, name, content)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return none, err
	}
	return agreed[T](ctx, store, name)
}

func agreed[T any](ctx context.Context, store storage.Store, name string) (stored T, err error) {
	content, err := storage.ReadAll(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err == nil && json.Unmarshal(content, &stored) != nil {
		err = fmt.Errorf("%s is damaged; restore it from a backup", store.Path(name))
	}
	return stored, err
}
