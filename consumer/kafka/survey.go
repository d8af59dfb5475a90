package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/config"
)

const (
	checkTimeout    = 10 * time.Second
	readUncommitted = 0 // the isolation level that ends at the high watermark
	readCommitted   = 1 // the isolation level that ends at the last stable offset
)

// survey is the state of some topics at one moment.
type survey struct {
	*layout
	partitions  []topicPartition
	first, ends map[topicPartition]int64 // the earliest offset there is, and the last stable one
	held        map[topicPartition]int64 // the high watermarks
	takenAt     time.Time
	truncations truncations // of the saved offsets, after surveySaved
}

// TopicInfo describes a topic that exists.
type TopicInfo struct {
	Name       string
	Partitions int
	// Records is the number of offsets held. Transactions and compaction make it more than the number of records.
	Records int64
}

// Check makes sure, within about ten seconds, that every topic exists and that all of its leaders can be reached.
func (c *Client) Check(ctx context.Context, topics []string) ([]TopicInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found, err := c.surveyWithRetry(ctx, topics, giveUpUnlessElecting())
	if err != nil {
		return nil, err
	}
	infos := make([]TopicInfo, len(topics))
	for i, topic := range topics {
		infos[i] = TopicInfo{Name: topic, Partitions: len(found.topics[topic].leaders)}
		for partition := range int32(infos[i].Partitions) {
			infos[i].Records += found.ends[topicPartition{topic, partition}] - found.first[topicPartition{topic, partition}]
		}
	}
	return infos, nil
}

func (c *Client) surveyWithRetry(ctx context.Context, topics []string, giveUp func(error, time.Duration) bool) (found *survey, err error) {
	err = retry(ctx, giveUp, func() (err error) {
		found, err = c.survey(ctx, topics)
		return err
	})
	return found, err
}

func (c *Client) survey(ctx context.Context, topics []string) (s *survey, err error) {
	s = &survey{takenAt: time.Now()}
	s.layout, err = c.describeExisting(ctx, topics)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		for partition := range int32(len(s.topics[topic].leaders)) {
			s.partitions = append(s.partitions, topicPartition{topic, partition})
		}
	}
	// In this order, retention between the two cannot put the first offset past the end.
	s.first, err = c.listOffsets(ctx, s.layout, s.partitions, config.StartEarliest, readCommitted)
	if err != nil {
		return nil, err
	}
	s.held, err = c.listOffsets(ctx, s.layout, s.partitions, config.StartLatest, readUncommitted)
	if err != nil {
		return nil, err
	}
	s.ends, err = c.listOffsets(ctx, s.layout, s.partitions, config.StartLatest, readCommitted)
	return s, err
}

// describeExisting is describe, with an error that names every missing topic.
func (c *Client) describeExisting(ctx context.Context, topics []string) (*layout, error) {
	found, err := c.describe(ctx, append([]string{}, topics...))
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return len(found.topics[topic].leaders) > 0 })
	if len(missing) == 0 {
		return found, nil
	}
	if all, _ := c.describe(ctx, nil); all != nil { // only for hints
		names := slices.Sorted(maps.Keys(all.topics))
		for i, topic := range missing {
			if near := nearest(topic, names); near != "" {
				missing[i] = fmt.Sprintf("%s (did you mean %s?)", topic, near)
			}
		}
	}
	return nil, fatalf("Kafka at %s has no topic %s; create what is missing, or correct the name in the definition",
		strings.Join(c.settings.Brokers, ","), strings.Join(missing, ", no topic "))
}

// offsetsAt gives for each partition the offset of a start: config.StartEarliest, config.StartLatest or an instant.
func (c *Client) offsetsAt(ctx context.Context, s *survey, start int64) (map[topicPartition]int64, error) {
	switch start {
	case config.StartEarliest:
		return s.first, nil
	case config.StartLatest:
		return s.ends, nil
	}
	offsets, err := c.listOffsets(ctx, s.layout, s.partitions, millisFrom(max(start, 0)), readCommitted)
	for p, offset := range offsets {
		if offset < 0 || offset > s.ends[p] { // no record was that late when the survey was taken
			offsets[p] = s.ends[p]
		}
	}
	return offsets, err
}

// millisFrom is the first Kafka timestamp that is not before an instant in microseconds.
func millisFrom(micros int64) int64 { return (micros + 999) / 1000 }

// listOffsets asks the leaders for the first offset at or after a timestamp.
// config.StartEarliest and config.StartLatest are the special timestamps that Kafka has for the two ends.
func (c *Client) listOffsets(ctx context.Context, l *layout, partitions []topicPartition, timestampMillis int64, isolation int8) (map[topicPartition]int64, error) {
	found, err := c.listOffsetsWithTimes(ctx, l, partitions, timestampMillis, isolation)
	offsets := make(map[topicPartition]int64, len(found))
	for p, listedOffset := range found {
		offsets[p] = listedOffset.Offset
	}
	return offsets, err
}

// HeldSince gives the instant after which some topics have lost no record to retention, or zero if they have lost none.
func (c *Client) HeldSince(ctx context.Context, topics []string) (since int64, err error) {
	err = retry(ctx, c.outOfPatience, func() error {
		found, err := c.survey(ctx, topics)
		if err != nil {
			return err
		}
		trimmed := slices.DeleteFunc(slices.Clone(found.partitions), func(p topicPartition) bool { return found.first[p] == 0 })
		firsts, err := c.listOffsetsWithTimes(ctx, found.layout, trimmed, 0, readUncommitted)
		for _, first := range firsts {
			if first.Offset < 0 { // the partition is empty
				first.Timestamp = found.takenAt.UnixMilli()
			}
			since = max(since, first.Timestamp*1000, 1)
		}
		return err
	})
	return since, err
}

type listedOffset = kmsg.ListOffsetsResponseTopicPartition

func (c *Client) listOffsetsWithTimes(ctx context.Context, l *layout, partitions []topicPartition, timestampMillis int64, isolation int8) (map[topicPartition]listedOffset, error) {
	requests := map[string]*kmsg.ListOffsetsRequest{}
	for _, p := range partitions {
		addr := l.leader(p)
		if addr == "" {
			return nil, fmt.Errorf("%s: %w", p, errNoLeader)
		}
		if requests[addr] == nil {
			requests[addr] = kmsg.NewPtrListOffsetsRequest()
			requests[addr].IsolationLevel = isolation
		}
		request := requests[addr]
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != p.topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic})
		}
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = p.partition, timestampMillis
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, partition)
	}
	var mu sync.Mutex
	offsets := map[topicPartition]listedOffset{}
	group, ctx := errgroup.WithContext(ctx)
	for addr, request := range requests {
		group.Go(func() error {
			response, err := ask[*kmsg.ListOffsetsResponse](ctx, c, addr, request)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			for _, topic := range response.Topics {
				for _, partition := range topic.Partitions {
					p := topicPartition{topic.Topic, partition.Partition}
					if err := codeError(p, partition.ErrorCode); err != nil {
						return err
					}
					offsets[p] = partition
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(offsets) != len(partitions) {
		return nil, fmt.Errorf("asked Kafka for the offsets of %d partitions and got %d", len(partitions), len(offsets))
	}
	return offsets, nil
}
