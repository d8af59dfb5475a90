package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/accrue-stream/accrue/intake"
)

// An unclean election makes a leader of a replica that lacks the newest records, and it reuses their offsets for new ones.
// So a position keeps the leader epoch of its last record, and each later leader is asked where that epoch ends in its log.
// Epochs are held plus one, as in intake.Offset, so that zero is none.

// logPosition is the next offset to read, with the leader epoch of the record before it.
type logPosition struct {
	topicPartition
	next, epoch int64
}

func positionOf(o intake.Offset) logPosition {
	return logPosition{topicPartition{o.Topic, o.Partition}, o.Next, o.Epoch}
}

// truncations holds the positions that are no longer in the leader's log, each with the offset from which the logs may differ.
type truncations map[logPosition]int64

// loss describes the truncation, or is empty for a position that is still in the log.
func (t truncations) loss(p logPosition) string {
	from, truncated := t[p]
	if !truncated {
		return ""
	}
	return fmt.Sprintf("%s: read up to offset %d, but an unclean leader election has cut the log back, so offsets from %d on may hold other records now", p.topicPartition, p.next, from)
}

// findTruncations asks the leaders, but only about partitions that have had an election since they were read.
func (c *Client) findTruncations(ctx context.Context, l *layout, positions []logPosition) (truncations, error) {
	type question struct {
		addr  string
		epoch int64
	}
	questions := map[question]map[topicPartition][]logPosition{} // a request can name a partition only once
	for _, p := range positions {
		if p.epoch > 0 && p.epoch < l.epoch(p.topicPartition) {
			q := question{l.leader(p.topicPartition), p.epoch}
			if questions[q] == nil {
				questions[q] = map[topicPartition][]logPosition{}
			}
			questions[q][p.topicPartition] = append(questions[q][p.topicPartition], p)
		}
	}
	found := truncations{}
	for q, asked := range questions {
		byTopic := map[string][]kmsg.OffsetForLeaderEpochRequestTopicPartition{}
		for p := range asked {
			byTopic[p.topic] = append(byTopic[p.topic], kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: p.partition, CurrentLeaderEpoch: int32(l.epoch(p) - 1), LeaderEpoch: int32(q.epoch - 1)})
		}
		request := kmsg.NewPtrOffsetForLeaderEpochRequest()
		request.ReplicaID = -1 // a consumer
		for topic, partitions := range byTopic {
			request.Topics = append(request.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: topic, Partitions: partitions})
		}
		response, err := ask[*kmsg.OffsetForLeaderEpochResponse](ctx, c, q.addr, request)
		if errors.Is(err, errUnsupportedRequest) {
			continue // a service that only imitates Kafka, and has no elections to speak of
		} else if err != nil {
			return nil, err
		}
		if err := found.take(response, asked); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (t truncations) take(response *kmsg.OffsetForLeaderEpochResponse, asked map[topicPartition][]logPosition) error {
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			at := topicPartition{topic.Topic, answer.Partition}
			if err := codeError(at, answer.ErrorCode); err != nil {
				return err
			}
			for _, p := range asked[at] {
				switch epoch := int64(answer.LeaderEpoch) + 1; {
				case epoch == p.epoch && answer.EndOffset < p.next:
					t[p] = answer.EndOffset
				case epoch > 0 && epoch < p.epoch: // the leader never had that epoch, so the logs diverge somewhere before it
					t[p] = 0
				}
			}
		}
	}
	return nil
}

// checkLeaders makes sure that each new leader has what a fetch's cursors have read. The fetch then names the same
// leader epochs, so an election in between fails it.
func (r *read) checkLeaders(ctx context.Context, f *fetch) error {
	var positions []logPosition
	for _, c := range f.cursors {
		if c.checkedEpoch != f.layout.epoch(c.topicPartition) {
			positions = append(positions, logPosition{c.topicPartition, c.next, c.epoch})
		}
	}
	if positions == nil {
		return nil
	}
	found, err := r.client.findTruncations(ctx, f.layout, positions)
	if err != nil {
		return err
	}
	for _, p := range positions {
		if loss := found.loss(p); loss != "" {
			return r.lost(loss)
		}
	}
	for _, c := range f.cursors {
		c.checkedEpoch = f.layout.epoch(c.topicPartition)
	}
	return nil
}
