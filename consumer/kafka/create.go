package kafka

import (
	"context"
	"errors"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CreateTopics makes those of the topics that do not exist, and waits until their partitions have leaders.
func (p *Producer) CreateTopics(ctx context.Context, names []string, partitions int32) error {
	c := p.client
	if err := retry(ctx, onlyThroughElections(), func() error { return c.createMissing(ctx, names, partitions) }); err != nil {
		return err
	}
	return retry(ctx, c.outOfPatience, func() error {
		_, err := c.survey(ctx, names)
		var missing fatalError
		if errors.As(err, &missing) {
			return missing.error // the news may not have reached this broker yet
		}
		return err
	})
}

func (c *Client) createMissing(ctx context.Context, names []string, partitions int32) error {
	found, err := c.describe(ctx, append([]string{}, names...))
	if err != nil {
		return err
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis = int32(requestTimeout.Milliseconds() / 2)
	for _, name := range names {
		// Asking only for the missing ones needs no right to create when all exist.
		if _, exists := found.topics[name]; !exists {
			request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{
				Topic: name, NumPartitions: partitions, ReplicationFactor: int16(min(found.brokers, 3))})
		}
	}
	if len(request.Topics) == 0 {
		return nil
	}
	response, err := ask[*kmsg.CreateTopicsResponse](ctx, c, found.controller, request)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		if kafkago.Error(topic.ErrorCode) != kafkago.TopicAlreadyExists {
			err = errors.Join(err, codeError(named("creating topic "+topic.Topic), topic.ErrorCode))
		}
	}
	return err
}
