package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/sleep"
)

const allReplicas = -1

// batchBuilder gathers the records of one partition.
type batchBuilder struct {
	records               []byte
	count                 int32
	baseMillis, maxMillis int64
	hangUps               int // how often a broker closed the connection on being sent this batch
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

// header describes the batch, uncompressed and without a producer id.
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

// inFlightBatches are the batches on their way to the brokers. A producer has one set at a time, which keeps the order.
type inFlightBatches struct {
	done    chan struct{}
	err     error
	layout  *layout // handed on to the next ones
	shorten Shorten

	mu      sync.Mutex
	waiting map[topicPartition][]batchBuilder // those not stored yet; only each partition's first is on its way
}

func (s *inFlightBatches) deliver(ctx context.Context, c *Client) error {
	topics := map[string]bool{}
	for p := range s.waiting {
		topics[p.topic] = true
		if s.layout != nil && s.layout.leader(p) == "" {
			s.layout = nil
		}
	}
	for len(s.waiting) > 0 {
		err := retry(ctx, c.outOfPatience, func() (err error) {
			if s.layout == nil {
				s.layout, err = c.describeExisting(ctx, slices.Collect(maps.Keys(topics)))
				if err != nil {
					return err
				}
			}
			if err = s.produce(ctx, c); err != nil {
				s.layout = nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// produce sends the first batch of each partition.
func (s *inFlightBatches) produce(ctx context.Context, c *Client) error {
	var requests []*produceRequest
	filling := map[string]*produceRequest{} // by leader
	compress := !c.refusesCompression.Load()
	for p, builders := range s.waiting {
		addr := s.layout.leader(p)
		if addr == "" {
			return fmt.Errorf("%s: %w", p, errNoLeader)
		}
		header := builders[0].header()
		if compress {
			header.Attributes, header.Records = codecSnappy, s2.EncodeSnappy(nil, header.Records)
		}
		b := seal(header)
		size := len(b) + len(p.topic) + partitionOverheadBytes
		r := filling[addr]
		if r == nil || r.bytes+size > requestBytesMax {
			r = &produceRequest{addr: addr, batches: map[topicPartition]batch{}}
			filling[addr], requests = r, append(requests, r)
		}
		r.batches[p] = b
		r.bytes += size
	}
	var group errgroup.Group
	for _, r := range requests {
		group.Go(func() error { return s.produceAt(ctx, c, r) })
	}
	return group.Wait()
}

// partitionOverheadBytes is more than a request needs for a partition besides its batch and its topic's name.
const partitionOverheadBytes = 32

// produceRequest holds batches for one broker. Only one with a single batch is larger than requestBytesMax.
type produceRequest struct {
	addr    string
	batches map[topicPartition]batch
	bytes   int
}

func (s *inFlightBatches) produceAt(ctx context.Context, c *Client, r *produceRequest) (failure error) {
	byTopic := map[string][]kmsg.ProduceRequestTopicPartition{}
	for p, b := range r.batches {
		byTopic[p.topic] = append(byTopic[p.topic], kmsg.ProduceRequestTopicPartition{Partition: p.partition, Records: b})
	}
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = allReplicas, int32(requestTimeout.Milliseconds()/2)
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: topic, Partitions: partitions})
	}
	if err := c.negotiate(ctx, r.addr, request); err != nil {
		return err
	}
	done, err := c.send(ctx, r.addr, request)
	if isHangUp(err) && r.bytes > requestBytesMax {
		for p := range r.batches {
			err = s.settleHangUp(p, err)
		}
		return err
	} else if err != nil {
		return err
	}
	response := done.response.(*kmsg.ProduceResponse)
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			p := topicPartition{topic.Topic, partition.Partition}
			b := r.batches[p]
			delete(r.batches, p)
			switch refusal := withReason(codeError(p, partition.ErrorCode), partition.ErrorMessage); {
			case b == nil:
			case b.codec() == codecSnappy && isRefusedCompression(refusal):
				c.refusesCompression.Store(true) // and the batch is still waiting
			default:
				failure = cmp.Or(s.settle(p, refusal), failure)
			}
		}
	}
	if failure == nil && len(r.batches) > 0 {
		return errors.New("a Kafka broker did not say whether it had stored some records")
	}
	// A broker that enforces a quota ignores the connection for the throttle time, so an earlier request could time out.
	_ = sleep.For(ctx, time.Duration(response.ThrottleMillis)*time.Millisecond) // the records are stored, even if this is cancelled
	return failure
}

// isRefusedCompression also knows the code that Event Hubs gives, which takes no Snappy.
func isRefusedCompression(err error) bool {
	return errors.Is(err, kafkago.UnsupportedCompressionType) || errors.Is(err, kafkago.UnsupportedForMessageFormat)
}

// settleHangUp counts a closed connection against a partition's first batch. After hangUpsMax, the batch is taken to be too large.
func (s *inFlightBatches) settleHangUp(p topicPartition, hangUp error) error {
	s.mu.Lock()
	first := &s.waiting[p][0]
	first.hangUps++
	isRefusal := first.hangUps >= hangUpsMax
	s.mu.Unlock()
	if !isRefusal {
		return hangUp
	}
	return s.settle(p, codeError(p, int16(kafkago.MessageSizeTooLarge)))
}

// settle removes a partition's first batch if the broker stored it, or splits it if it was too large. It returns any other refusal.
func (s *inFlightBatches) settle(p topicPartition, refusal error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var instead []batchBuilder
	if isTooLarge(refusal) {
		instead = s.waiting[p][0].shrink(s.shorten)
	}
	if refusal != nil && instead == nil {
		return refusal
	}
	s.waiting[p] = slices.Concat(instead, s.waiting[p][1:])
	if len(s.waiting[p]) == 0 {
		delete(s.waiting, p)
	}
	return nil
}
