package backfill

import (
	"context"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// retryRejects reads the rejects again with the sources of a definition that may have been fixed.
func retryRejects(ctx context.Context, t *engine.Table, files []checkpoint.RejectFile, plan *format.Plan, apply consumer.Apply) error {
	const batchRecords = 256
	var batch intake.Batch
	decoders := map[string]*format.Decoder{}
	err := t.ReadRejects(ctx, files, func(reject *intake.Reject) error {
		known := len(batch.Rejects)
		if !slices.ContainsFunc(t.Table.Topics, func(topic table.Topic) bool { return topic.Name == reject.Topic }) {
			// The definition no longer has its topic, so it stays a reject.
			batch.Rejects = append(batch.Rejects, *reject)
			batch.Counts.Rejected++
		} else {
			if decoders[reject.Topic] == nil {
				decoders[reject.Topic] = plan.NewDecoder(reject.Topic)
			}
			if err := decoders[reject.Topic].Retry(ctx, &batch, reject); err != nil {
				return err
			}
		}
		// Retrying does not lengthen the time for which a record is kept.
		for i := known; i < len(batch.Rejects); i++ {
			batch.Rejects[i].At = reject.At
		}
		if batch.Counts.Records() < batchRecords && !batch.IsFull() {
			return nil
		}
		defer batch.Reset()
		return apply(&batch)
	})
	if err != nil {
		return err
	}
	return apply(&batch)
}
