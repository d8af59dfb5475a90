package kafka

import (
	"context"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/accrue-stream/accrue/intake"
)

// Commit stores offsets for a consumer group without joining it. It gives up within about ten seconds.
func (c *Client) Commit(ctx context.Context, group string, offsets []intake.Offset) error {
	if len(offsets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	indexes := map[string]int{}
	for _, offset := range offsets {
		if _, seen := indexes[offset.Topic]; !seen {
			indexes[offset.Topic] = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: offset.Topic})
		}
		partition := kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset = offset.Partition, offset.Next
		topic := &request.Topics[indexes[offset.Topic]]
		topic.Partitions = append(topic.Partitions, partition)
	}
	return retry(ctx, giveUpUnlessElecting(), func() error { return c.commit(ctx, request) })
}

func (c *Client) commit(ctx context.Context, request *kmsg.OffsetCommitRequest) error {
	group := named("consumer group " + request.Group)
	coordinator, err := c.findCoordinator(ctx, request.Group)
	if err != nil {
		return err
	}
	response, err := ask[*kmsg.OffsetCommitResponse](ctx, c, coordinator, request)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if kafkago.Error(partition.ErrorCode) == kafkago.UnknownMemberId {
				return groupInUseError(group)
			}
			if err := codeError(topicPartition{topic.Topic, partition.Partition}, partition.ErrorCode); err != nil {
				return fmt.Errorf("%s: %w", group, err)
			}
		}
	}
	return nil
}
