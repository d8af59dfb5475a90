package cluster

import (
	"context"

	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/intake"
)

// receiver buffers the messages that one worker has fetched. Workers get records in any order, and only their Flush calls are ordered.
type receiver struct {
	ctx      context.Context // Flush is given none
	inboxes  map[int32]*inbox
	messages []byte
	ends     []messageEnd
}

type messageEnd struct {
	shard int32
	at    int
}

func (r *receiver) Record(_ context.Context, record *kafka.Record) error {
	r.messages = append(r.messages, record.Value...)
	r.ends = append(r.ends, messageEnd{record.Partition, len(r.messages)})
	return nil
}

// Flush hands the messages to the inboxes. It waits for a call with offsets, as only then is no other worker in the same partitions.
func (r *receiver) Flush(offsets []intake.Offset) error {
	if len(offsets) == 0 {
		return nil
	}
	start := 0
	for _, end := range r.ends {
		if err := r.inboxes[end.shard].take(r.ctx, r.messages[start:end.at]); err != nil {
			return err
		}
		start = end.at
	}
	r.messages, r.ends = r.messages[:0], r.ends[:0]
	return nil
}
