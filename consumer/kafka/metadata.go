package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topicPartition names a partition.
type topicPartition struct {
	topic     string
	partition int32
}

func (p topicPartition) String() string { return fmt.Sprintf("%s/%d", p.topic, p.partition) }

// topicID tells a re-created topic from the old one. It is zero before Kafka 2.8.
type topicID [16]byte

// String spells the id as Kafka's tools do, and is empty for none.
func (id topicID) String() string {
	if id == (topicID{}) {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// layout is the cluster's metadata: its topics and their leaders.
type layout struct {
	topics     map[string]topicLayout // those that exist
	brokers    int
	controller string // or any broker, while there is none
}

type topicLayout struct {
	id      topicID
	leaders []string // an address for each partition, empty while it has no leader
	epochs  []int64  // the leader's epoch plus one for each partition, or zero if unknown
}

// trustedEpochs is the first Metadata whose leader epochs are not stale during a reassignment.
const trustedEpochs = 9

func (l *layout) epoch(p topicPartition) int64 {
	if epochs := l.topics[p.topic].epochs; int(p.partition) < len(epochs) {
		return epochs[p.partition]
	}
	return 0
}

func (l *layout) leader(p topicPartition) string {
	if leaders := l.topics[p.topic].leaders; int(p.partition) < len(leaders) {
		return leaders[p.partition]
	}
	return ""
}

// describe gives the layout of the named topics. As in Kafka's protocol, nil asks for all topics and an empty list for none.
func (c *Client) describe(ctx context.Context, topics []string) (*layout, error) {
	response, err := c.askAnyBroker(ctx, topics)
	if err != nil {
		return nil, err
	}
	addrs := map[int32]string{}
	var advertised []string
	for _, broker := range response.Brokers {
		addrs[broker.NodeID] = joinAddr(broker.Host, broker.Port)
		advertised = append(advertised, addrs[broker.NodeID])
	}
	c.mu.Lock()
	c.brokers = advertised
	c.mu.Unlock()

	result := &layout{topics: map[string]topicLayout{}, brokers: len(addrs), controller: cmp.Or(addrs[response.ControllerID], advertised[0])}
	var failures []error
	for _, topic := range response.Topics {
		if topic.Topic == nil || kafkago.Error(topic.ErrorCode) == kafkago.UnknownTopicOrPartition {
			continue
		}
		failures = append(failures, codeError(named("topic "+*topic.Topic), topic.ErrorCode))
		leaders, epochs := make([]string, len(topic.Partitions)), make([]int64, len(topic.Partitions))
		for _, partition := range topic.Partitions {
			if uint(partition.Partition) >= uint(len(leaders)) {
				continue
			}
			leaders[partition.Partition] = addrs[partition.Leader]
			if response.Version >= trustedEpochs {
				epochs[partition.Partition] = int64(partition.LeaderEpoch) + 1
			}
		}
		result.topics[*topic.Topic] = topicLayout{topic.TopicID, leaders, epochs}
	}
	return result, errors.Join(failures...)
}

func joinAddr(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// askAnyBroker asks the broker that answered last time, and failing that all the brokers it knows of at once.
func (c *Client) askAnyBroker(ctx context.Context, topics []string) (*kmsg.MetadataResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.mu.Lock()
	metadataAddr, addrs := c.metadataAddr, slices.Concat(c.settings.Brokers, c.brokers)
	c.metadataAddr = ""
	c.mu.Unlock()
	if metadataAddr != "" {
		if response, err := c.askMetadata(ctx, metadataAddr, topics); err == nil {
			return response, nil
		}
	}
	slices.Sort(addrs)
	addrs = slices.Compact(addrs)
	type answer struct {
		response *kmsg.MetadataResponse
		err      error
	}
	answers := make(chan answer, len(addrs))
	for _, addr := range addrs {
		go func() {
			response, err := c.askMetadata(ctx, addr, topics)
			answers <- answer{response, err}
		}()
	}
	failure := fatalf("kafka.brokers is empty; give the host and port of a broker")
	for i := range addrs {
		answer := <-answers
		if answer.err == nil {
			return answer.response, nil
		}
		if i == 0 || isRefusedLogin(answer.err) {
			failure = answer.err
		}
	}
	return nil, failure
}

func (c *Client) askMetadata(ctx context.Context, addr string, topics []string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false // a mistyped name must be reported, not created
	if topics != nil {
		request.Topics = make([]kmsg.MetadataRequestTopic, len(topics))
	}
	for i := range topics {
		request.Topics[i].Topic = &topics[i]
	}
	response, err := ask[*kmsg.MetadataResponse](ctx, c, addr, request)
	if err != nil {
		return nil, err
	}
	if len(response.Brokers) == 0 {
		return nil, fmt.Errorf("the Kafka broker at %s has not joined its cluster yet", addr)
	}
	c.mu.Lock()
	c.metadataAddr = addr
	c.mu.Unlock()
	return response, nil
}
