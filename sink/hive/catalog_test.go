package hive

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

// narrowCatalog fails a change that comes while another is under way.
type narrowCatalog struct {
	metastore.Catalog
	busy sync.Mutex
}

func (c *narrowCatalog) Publish(context.Context, metastore.Table, metastore.Change, metastore.Fence) error {
	if !c.busy.TryLock() {
		return errors.New("deadlock")
	}
	defer c.busy.Unlock()
	time.Sleep(20 * time.Millisecond)
	return nil
}

func TestShardsTakeTurnsAtTheMetastore(t *testing.T) {
	w, catalog := newSite(t, withCatalog, true).start(), &narrowCatalog{}
	var shards errgroup.Group
	for range switchingMax {
		u := &update{Publisher: &Publisher{hive: w.publisher.hive, shard: w.shard, catalog: catalog}, head: w.shard.Head()}
		shards.Go(func() error { return u.publishLocations(t.Context(), table.Live, metastore.Change{}) })
	}
	w.must(shards.Wait())
}
