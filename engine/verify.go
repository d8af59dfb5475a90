package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
)

// Verify checks every file of the checkpoint, and what readers see. It needs no state folder, and takes no lock.
func (t *Table) Verify(ctx context.Context, settle time.Duration) (all *report.Verdict, err error) {
	if !t.Exists() {
		return nil, fmt.Errorf("no table is published at %s; check sink.location", t.Settings.Sink.Location)
	}
	for number := range t.Checkpoint.Heads() {
		shard := t.Checkpoint.Shard(number)
		verdict, err := report.Verifier{
			Checkpoint: shard.Reader, Shard: number, Head: shard.Newest, Publisher: t.readingPublisher(number),
			TableOf: func(head *checkpoint.Manifest) (*table.Table, error) {
				f, err := t.fit(head)
				return cmp.Or(f.change.Previous, t.Table), err
			},
			Publication: func(ctx context.Context, head *checkpoint.Manifest) (sink.Publication, error) {
				return t.Sink.PublicationOf(ctx, number, head)
			},
			ScratchDir: os.TempDir(), Settle: settle,
		}.Verify(ctx)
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
