package kafka

import (
	"context"
	"errors"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CreateTopics makes those of the topics that do not exist, and waits until their partitions have leaders.
func (p *Producer) CreateTopics(ctx context.Context, names []string, partitions int32) error {
	return p.client.CreateTopics(ctx, names, partitions, nil)
}

// CreateTopics is the Producer's, with settings for the new topics.
func (c *Client) CreateTopics(ctx context.Context, names []string, partitions int32, configs map[string]string) error {
	if err := retry(ctx, onlyThroughElections(), func() error { return c.createMissing(ctx, names, partitions, configs) }); err != nil {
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

func (c *Client) createMissing(ctx context.Context, names []string, partitions int32, configs map[string]string) error {
	found, err := c.describe(ctx, append([]string{}, names...))
	if err != nil {
		return err
	}
	topic := kmsg.CreateTopicsRequestTopic{NumPartitions: partitions, ReplicationFactor: int16(min(found.brokers, 3))}
	for name, value := range configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis = int32(requestTimeout.Milliseconds() / 2)
	for _, topic.Topic = range names {
		// Asking only for the missing ones needs no right to create when all exist.
		if _, exists := found.topics[topic.Topic]; !exists {
			request.Topics = append(request.Topics, topic)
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

// TopicConfig gives one of a topic's settings, or nothing if the brokers will not say.
func (c *Client) TopicConfig(ctx context.Context, topic, name string) (string, error) {
	found, err := c.describe(ctx, []string{})
	if err != nil {
		return "", err
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}}}
	response, err := ask[*kmsg.DescribeConfigsResponse](ctx, c, found.controller, request)
	if err != nil {
		return "", err
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if config.Name == name && config.Value != nil {
				return *config.Value, nil
			}
		}
	}
	return "", nil
}
