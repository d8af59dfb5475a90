package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
)

// Verify checks every published file, and what readers are pointed at. It needs no state folder, and takes no lock.
func (t *Table) Verify(ctx context.Context, settle time.Duration) (all *report.Verdict, err error) {
	if t.Whole.Head().TableID == "" {
		return nil, fmt.Errorf("no table is published at %s; check sink.location", t.Settings.Sink.Location)
	}
	for shard := range t.Whole.Shards {
		open := func(ctx context.Context) (*sink.Warehouse, *table.Table, error) {
			p, err := t.openPart(ctx, shard)
			return p.warehouse, cmp.Or(p.previous, t.Table), err
		}
		verdict, err := report.Verifier{Open: open, ScratchDir: os.TempDir(), Settle: settle}.Verify(ctx)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = verdict
		} else {
			all.Add(verdict)
		}
	}
	return all, nil
}
