package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const allReplicas = -1

// batchBuilder gathers the records of one partition.
type batchBuilder struct {
	records               []byte
	count                 int32
	baseMillis, maxMillis int64
}

// add gives the number of bytes that the record takes.
func (b *batchBuilder) add(key, value []byte, timestampMillis int64) int {
	if b.count == 0 {
		b.baseMillis, b.maxMillis = timestampMillis, timestampMillis
	}
	b.maxMillis = max(b.maxMillis, timestampMillis)
	var scratch [5 * binary.MaxVarintLen64]byte
	head := binary.AppendVarint(scratch[:1], timestampMillis-b.baseMillis) // after the unused attributes
	head = appendLength(binary.AppendVarint(head, int64(b.count)), key)
	valueLength := appendLength(head[len(head):], value)
	before := len(b.records)
	b.records = binary.AppendVarint(b.records, int64(len(head)+len(key)+len(valueLength)+len(value)+1))
	b.records = append(append(b.records, head...), key...)
	b.records = append(append(b.records, valueLength...), value...)
	b.records = append(b.records, 0) // no headers
	b.count++
	return len(b.records) - before
}

func appendLength(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return binary.AppendVarint(dst, int64(len(field)))
}

// header gives the batch with its records as they are, from no particular producer.
func (b *batchBuilder) header() kmsg.RecordBatch {
	return kmsg.RecordBatch{PartitionLeaderEpoch: -1, Magic: batchMagic, LastOffsetDelta: b.count - 1, FirstTimestamp: b.baseMillis,
		MaxTimestamp: b.maxMillis, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: b.count, Records: b.records}
}

// seal encodes a batch, with its length and CRC.
func seal(header kmsg.RecordBatch) batch {
	header.Length = int32(atRecords - atLeaderEpoch + len(header.Records))
	b := header.AppendTo(make([]byte, 0, atRecords+len(header.Records)))
	binary.BigEndian.PutUint32(b[atCRC:], crc32.Checksum(b[atAttributes:], castagnoli))
	return b
}

// shipment is the batches on their way to the brokers. A producer has one at a time, which keeps the order.
type shipment struct {
	done   chan struct{}
	err    error
	layout *layout // handed on to the next shipment

	mu      sync.Mutex
	batches map[place]batch // those not stored yet
}

func (s *shipment) deliver(ctx context.Context, c *Client, builders map[place]batchBuilder) error {
	s.batches = map[place]batch{}
	topics := map[string]bool{}
	for p, builder := range builders {
		header := builder.header()
		header.Attributes, header.Records = codecSnappy, s2.EncodeSnappy(nil, header.Records)
		s.batches[p], topics[p.topic] = seal(header), true
		if s.layout != nil && s.layout.leader(p) == "" {
			s.layout = nil
		}
	}
	return retry(ctx, c.outOfPatience, func() (err error) {
		if s.layout == nil {
			if s.layout, err = c.describeExisting(ctx, slices.Collect(maps.Keys(topics))); err != nil {
				return err
			}
		}
		if err = s.produce(ctx, c); err != nil {
			s.layout = nil
		}
		return err
	})
}

func (s *shipment) produce(ctx context.Context, c *Client) error {
	byLeader := map[string]map[string][]kmsg.ProduceRequestTopicPartition{}
	for p, b := range s.batches {
		addr := s.layout.leader(p)
		if addr == "" {
			return fmt.Errorf("%s: %w", p, errNoLeader)
		}
		if byLeader[addr] == nil {
			byLeader[addr] = map[string][]kmsg.ProduceRequestTopicPartition{}
		}
		byLeader[addr][p.topic] = append(byLeader[addr][p.topic], kmsg.ProduceRequestTopicPartition{Partition: p.partition, Records: b})
	}
	var group errgroup.Group
	for addr, topics := range byLeader {
		request := kmsg.NewPtrProduceRequest()
		request.Acks, request.TimeoutMillis = allReplicas, int32(requestTimeout.Milliseconds()/2)
		for topic, partitions := range topics {
			request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: topic, Partitions: partitions})
		}
		group.Go(func() error {
			response, err := ask[*kmsg.ProduceResponse](ctx, c, addr, request)
			if err != nil {
				return err
			}
			return s.acknowledge(response)
		})
	}
	if err := group.Wait(); err != nil || len(s.batches) == 0 {
		return err
	}
	return errors.New("a Kafka broker did not say whether it had stored some records")
}

func (s *shipment) acknowledge(response *kmsg.ProduceResponse) (failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			p := place{topic.Topic, partition.Partition}
			if err := codeError(p, partition.ErrorCode); err != nil {
				failure = err
			} else {
				delete(s.batches, p)
			}
		}
	}
	return failure
}
