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
	"github.com/accrue-stream/accrue/table/definition"
)

// Verify checks every published file, and what readers are pointed at. It needs no state folder, and takes no lock.
func Verify(ctx context.Context, d *definition.Definition, options Options, settle time.Duration) (*report.Verdict, error) {
	open := func(ctx context.Context) (*sink.Warehouse, *table.Table, error) {
		t, err := Open(ctx, d, options)
		if err != nil {
			return nil, nil, err
		}
		if t.warehouse.Head().TableID == "" {
			return nil, nil, fmt.Errorf("no table is published at %s; check sink.location", d.Settings.Sink.Location)
		}
		return t.warehouse, cmp.Or(t.previous, d.Table), nil
	}
	return report.Verifier{Open: open, ScratchDir: os.TempDir(), Settle: settle}.Verify(ctx)
}
