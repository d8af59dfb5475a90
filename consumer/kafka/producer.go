package kafka

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/accrue-stream/accrue/config"
)

const (
	batchBytesMax    = 512 << 10 // under a broker's default limit of 1 MB, even if it does not compress
	gatheredBytesMax = 4 << 20
	linger           = 10 * time.Millisecond
)

// Producer writes records, each partition's in order, and waits for all in-sync replicas. Keys are placed as the
// Java client places them. A retry may write a record twice. After one failure, every call fails.
type Producer struct {
	// Shorten may be set before the first Send. Without it, a record that is too large for its topic is a failure.
	Shorten Shorten

	client *Client
	ctx    context.Context // ends at Close
	cancel context.CancelFunc

	mu       sync.Mutex
	topics   map[string]*producedTopic
	gathered int // bytes
	timer    *time.Timer
	inFlight *inFlightBatches // the batches sent last, which may be done
}

type producedTopic struct {
	partitions []int // 0 to n-1, as the balancer wants them
	builders   []batchBuilder
}

// NewProducer does not connect yet.
func NewProducer(settings *config.Kafka) (*Producer, error) {
	client, err := NewClient(settings, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	p := &Producer{client: client, topics: map[string]*producedTopic{}, inFlight: &inFlightBatches{done: make(chan struct{})}}
	close(p.inFlight.done)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.timer = time.AfterFunc(linger, p.sendIfIdle)
	p.timer.Stop()
	return p, nil
}

// Send copies a record, which leaves within milliseconds. It waits while the brokers are behind. A nil value is a tombstone.
func (p *Producer) Send(ctx context.Context, topic string, key, value []byte, at time.Time) error {
	return p.send(ctx, topic, byKey, key, value, at)
}

// SendTo is Send for a record without a key, to one of the topic's partitions.
func (p *Producer) SendTo(ctx context.Context, topic string, partition int, value []byte) error {
	return p.send(ctx, topic, partition, nil, value, time.Now())
}

const byKey = -1

func (p *Producer) send(ctx context.Context, topic string, partition int, key, value []byte, at time.Time) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	t, err := p.topic(ctx, topic)
	switch {
	case err != nil:
		return err
	case partition == byKey:
		partition = kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: key}, t.partitions...)
	case partition >= len(t.builders):
		return fmt.Errorf("topic %s has no partition %d", topic, partition)
	}
	builder := &t.builders[partition]
	if p.gathered >= gatheredBytesMax || len(builder.records)+len(key)+len(value) > batchBytesMax {
		if err := p.startSending(ctx); err != nil {
			return err
		}
	}
	if p.gathered == 0 {
		if err := p.failure(); err != nil {
			return err
		}
		p.timer.Reset(linger)
	}
	p.gathered += builder.add(key, value, at.UnixMilli())
	return nil
}

// Flush returns once the brokers have stored every record that was sent.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.startSending(ctx); err != nil {
		return err
	}
	return p.await(ctx)
}

// Close drops what has not been flushed.
func (p *Producer) Close() {
	p.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer.Stop()
	<-p.inFlight.done
	p.client.Close()
}

func (p *Producer) topic(ctx context.Context, name string) (*producedTopic, error) {
	if t := p.topics[name]; t != nil {
		return t, nil
	}
	t := &producedTopic{}
	err := retry(ctx, giveUpUnlessElecting(), func() error {
		found, err := p.client.describeExisting(ctx, []string{name})
		if err != nil {
			return err
		}
		t.builders = make([]batchBuilder, len(found.topics[name].leaders))
		for partition := range t.builders {
			t.partitions = append(t.partitions, partition)
		}
		p.topics[name] = t
		return nil
	})
	return t, err
}

// failure gives the error of the last send if that has ended. It does not wait.
func (p *Producer) failure() error {
	select {
	case <-p.inFlight.done:
		return cmp.Or(p.inFlight.err, p.ctx.Err())
	default:
		return nil
	}
}

func (p *Producer) await(ctx context.Context) error {
	select {
	case <-p.inFlight.done:
		return p.failure()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Producer) sendIfIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.inFlight.done:
		if p.startSending(p.ctx) != nil {
			p.gathered = 0 // so that the next Send reports it
		}
	default:
		p.timer.Reset(linger)
	}
}

// startSending waits for the batches in flight, and starts to send what has been gathered.
func (p *Producer) startSending(ctx context.Context) error {
	if err := p.await(ctx); err != nil || p.gathered == 0 {
		return err
	}
	waiting := map[topicPartition][]batchBuilder{}
	for name, t := range p.topics {
		for partition, builder := range t.builders {
			if builder.count > 0 {
				waiting[topicPartition{name, int32(partition)}] = []batchBuilder{builder}
				t.builders[partition] = batchBuilder{records: make([]byte, 0, min(len(builder.records), batchBytesMax))}
			}
		}
	}
	next := &inFlightBatches{done: make(chan struct{}), layout: p.inFlight.layout, shorten: p.Shorten, waiting: waiting}
	p.gathered, p.inFlight = 0, next
	go func() {
		defer close(next.done)
		next.err = next.deliver(p.ctx, p.client)
	}()
	return nil
}
