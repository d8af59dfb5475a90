package checkpoint

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// callsMax bounds the calls to the store that are under way at once.
const callsMax = 16

// Table reads the manifests of all of a table's shards, which others write. It is safe for concurrent use.
type Table struct {
	*Reader

	mu     sync.Mutex
	logs   []*Log
	heads  []*Manifest
	joined *Manifest
}

// OpenTable reads each shard's newest manifest.
func (r *Reader) OpenTable(ctx context.Context) (*Table, error) {
	t := &Table{Reader: r, logs: make([]*Log, max(r.table.Shards, 1))}
	_, err := t.Refresh(ctx)
	return t, err
}

// Refresh reads the manifests that have been committed since, and gives them as one.
func (t *Table) Refresh(ctx context.Context) (*Manifest, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var loads errgroup.Group
	loads.SetLimit(callsMax)
	for shard, log := range t.logs {
		loads.Go(func() error {
			if log != nil {
				return log.Refresh(ctx)
			}
			log, err := Load(ctx, t.Store, InShard(shard, manifestFolder))
			if err == nil {
				t.logs[shard] = log
			}
			return err
		})
	}
	if err := loads.Wait(); err != nil {
		return t.joined, err
	}
	heads := make([]*Manifest, len(t.logs))
	for i, log := range t.logs {
		heads[i] = log.Head()
	}
	if !slices.Equal(heads, t.heads) {
		t.heads, t.joined = heads, Join(heads)
	}
	return t.joined, nil
}

// Shard gives a shard that shares its manifests with the Table. It is not for claiming.
func (t *Table) Shard(number int) *Shard {
	return &Shard{Log: t.logs[number], Reader: t.Reader, Number: number}
}

// Heads gives each shard's manifest, as last read.
func (t *Table) Heads() []*Manifest {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.heads
}

// Head gives the manifests as one, as last read.
func (t *Table) Head() *Manifest {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.joined
}
