package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	replicas = 3
	// createWithDefaults is the first CreateTopics that can leave the number of replicas to the cluster.
	createWithDefaults = 4
)

// CreateTopics makes those of the topics that do not exist, and waits until their partitions have leaders.
func (p *Producer) CreateTopics(ctx context.Context, names []string, partitions int32) error {
	return p.client.CreateTopics(ctx, names, partitions, nil, nil)
}

// CreateTopics makes the missing topics with some settings, and waits for their leaders.
// The optional settings are left out if the cluster refuses them.
func (c *Client) CreateTopics(ctx context.Context, names []string, partitions int32, required, optional map[string]string) error {
	create := func(configs map[string]string) error {
		return retry(ctx, giveUpUnlessElecting(), func() error { return c.createMissing(ctx, names, partitions, configs) })
	}
	all := map[string]string{}
	maps.Copy(all, required)
	maps.Copy(all, optional)
	err := create(all)
	if isRefusedSetting(err) && len(optional) > 0 {
		c.log.Info("Kafka refused a new topic's settings; trying without those that it can do without", "without", optional, "cause", err)
		err = create(required)
	}
	if err != nil {
		return err
	}
	return retry(ctx, c.outOfPatience, func() error {
		_, err := c.survey(ctx, names)
		var missing fatalError
		if errors.As(err, &missing) {
			return missing.error // retry: this broker may not know of the new topic yet
		}
		return err
	})
}

func (c *Client) createMissing(ctx context.Context, names []string, partitions int32, configs map[string]string) error {
	found, err := c.describe(ctx, append([]string{}, names...))
	if err != nil {
		return err
	}
	// Asking only for the missing ones needs no right to create when all exist.
	missing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, exists := found.topics[name]; return exists })
	if len(missing) == 0 {
		return nil
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis = int32(requestTimeout.Milliseconds() / 2)
	if err := c.negotiate(ctx, found.controller, request); err != nil {
		return err
	}
	topic := kmsg.CreateTopicsRequestTopic{NumPartitions: partitions, ReplicationFactor: int16(min(found.brokers, replicas))}
	if found.brokers < replicas && request.Version >= createWithDefaults {
		topic.ReplicationFactor = -1 // metadata lists only live brokers, so the cluster may be larger than it looks
	}
	for name, value := range configs {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	for _, topic.Topic = range missing {
		request.Topics = append(request.Topics, topic)
	}
	done, err := c.send(ctx, found.controller, request)
	if err != nil {
		return err
	}
	for _, topic := range done.response.(*kmsg.CreateTopicsResponse).Topics {
		if kafkago.Error(topic.ErrorCode) != kafkago.TopicAlreadyExists {
			err = errors.Join(err, withReason(codeError(named("creating topic "+topic.Topic), topic.ErrorCode), topic.ErrorMessage))
		}
	}
	if isRefusedSetting(err) {
		return fatalError{err}
	}
	return err
}

func isRefusedSetting(err error) bool {
	return errors.Is(err, kafkago.InvalidConfiguration) || errors.Is(err, kafkago.InvalidRequest) || errors.Is(err, kafkago.PolicyViolation)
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
