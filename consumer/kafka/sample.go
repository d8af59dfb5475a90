package kafka

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/intake"
)

// sampleBytesMax bounds one topic's sample. A single larger record is still kept.
const sampleBytesMax = 16 << 20

// Sample gives up to perTopic of the newest records of each topic, oldest first. They own their memory.
func (c *Client) Sample(ctx context.Context, topics []string, perTopic int) (map[string][]Record, error) {
	found, err := c.surveyWithRetry(ctx, topics, c.outOfPatience)
	if err != nil {
		return nil, err
	}
	s := &sampler{perTopic: max(perTopic, 0), newest: map[string][]Record{}, bytes: map[string]int{}}
	froms := map[topicPartition]int64{}
	for _, p := range found.partitions {
		// Twice as many offsets as records, since each record may have a transaction's marker after it.
		froms[p] = max(found.first[p], found.ends[p]-2*int64(s.perTopic))
	}
	if err := c.readToEnds(found, topics, froms, func() Handler { return s }).run(ctx); err != nil {
		return nil, err
	}
	for topic := range s.newest {
		s.trim(topic)
	}
	return s.newest, nil
}

// sampler is a handler that all workers share.
type sampler struct {
	perTopic int
	mu       sync.Mutex
	newest   map[string][]Record
	bytes    map[string]int
}

func (s *sampler) Record(_ context.Context, record *Record) error {
	kept := *record
	kept.Key, kept.Value, kept.headers = bytes.Clone(record.Key), bytes.Clone(record.Value), bytes.Clone(record.headers)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newest[kept.Topic] = append(s.newest[kept.Topic], kept)
	s.bytes[kept.Topic] += len(kept.Key) + len(kept.Value)
	if len(s.newest[kept.Topic]) > 2*s.perTopic || s.bytes[kept.Topic] > 2*sampleBytesMax {
		s.trim(kept.Topic)
	}
	return nil
}

func (*sampler) Flush([]intake.Offset) error { return nil }

func (s *sampler) trim(topic string) {
	records := s.newest[topic]
	slices.SortFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.TimestampMillis, b.TimestampMillis), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Partition, b.Partition))
	})
	dropped := 0
	for len(records)-dropped > s.perTopic || len(records)-dropped > 1 && s.bytes[topic] > sampleBytesMax {
		s.bytes[topic] -= len(records[dropped].Key) + len(records[dropped].Value)
		dropped++
	}
	s.newest[topic] = slices.Delete(records, 0, dropped)
}
