package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/broker"
)

// longAgo is the time of test records that need no other.
var longAgo = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// rig is a broker and a client with short waits.
type rig struct {
	*broker.Broker
	t      testing.TB
	client *Client
	topics []string
	logged logBuffer
}

func newRig(t testing.TB, topics map[string]int32, options ...kfake.Opt) *rig {
	b, err := broker.Start(topics, options...)
	must(t, err)
	t.Cleanup(b.Close)
	r := &rig{Broker: b, t: t}
	for topic := range topics {
		r.topics = append(r.topics, topic)
	}
	slices.Sort(r.topics)
	r.client = r.connect(config.Kafka{})
	return r
}

func (r *rig) connect(settings config.Kafka) *Client {
	if settings.Brokers == nil {
		settings.Brokers = []string{r.Addr()}
	}
	client, err := NewClient(&settings, slog.New(slog.NewTextHandler(&r.logged, nil)))
	must(r.t, err)
	client.timing = timing{longPoll: 40 * time.Millisecond, metadataEvery: 50 * time.Millisecond, outageAfter: 30 * time.Millisecond,
		topicGrace: 200 * time.Millisecond, patience: 20 * time.Second}
	r.t.Cleanup(client.Close)
	return client
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(part string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), part)
}

// writer is an independent client, so that the reader is not checked against this package's own producer alone.
func (r *rig) writer(options ...kgo.Opt) *kgo.Client {
	w, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond))...)
	must(r.t, err)
	r.t.Cleanup(w.Close)
	return w
}

// write stores each value in a batch of its own.
func (r *rig) write(topic string, partition int32, values ...string) {
	r.writeWith(r.writer(), topic, partition, values...)
}

func (r *rig) writeWith(w *kgo.Client, topic string, partition int32, values ...string) {
	for _, v := range values {
		must(r.t, w.ProduceSync(r.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: []byte(v), Timestamp: longAgo}).FirstErr())
	}
}

func (r *rig) subscription(saved ...intake.Offset) Subscription {
	return Subscription{Topics: r.topics, Saved: saved, Start: config.StartEarliest}
}

// sink is what a read has flushed.
type sink struct {
	mu      sync.Mutex
	records []Record
	flushes []flushed
	offsets map[topicPartition]intake.Offset
	onFlush func() error
	ended   chan error
}

type flushed struct {
	records int
	offsets []intake.Offset
}

func newSink() *sink {
	return &sink{offsets: map[topicPartition]intake.Offset{}, ended: make(chan error, 1)}
}

type sinkHandler struct {
	*sink
	pending []Record
}

func (s *sink) handler() Handler { return &sinkHandler{sink: s} }

func (h *sinkHandler) Record(_ context.Context, record *Record) error {
	kept := *record
	kept.Key, kept.Value = slices.Clone(record.Key), slices.Clone(record.Value)
	h.pending = append(h.pending, kept)
	return nil
}

// Flush fails the read if an offset goes back, or if a record comes after an offset that covers it.
func (h *sinkHandler) Flush(offsets []intake.Offset) error {
	if h.onFlush != nil {
		if err := h.onFlush(); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, record := range h.pending {
		if told := h.offsets[topicPartition{record.Topic, record.Partition}]; record.Offset < told.Next && told.Next != h.announced(told) {
			return fmt.Errorf("record %d came after offset %+v", record.Offset, told)
		}
	}
	for _, offset := range offsets {
		p := topicPartition{offset.Topic, offset.Partition}
		if before, seen := h.offsets[p]; offset.Next < before.Next || offset.Through > time.Now().UnixMicro() || !seen && offset.Through != 0 {
			return fmt.Errorf("offset %+v came after %+v", offset, before)
		}
		h.offsets[p] = offset
	}
	h.records, h.flushes = append(h.records, h.pending...), append(h.flushes, flushed{len(h.pending), slices.Clone(offsets)})
	h.pending = nil
	return nil
}

// announced is the first offset told of a partition. A replay may read records before it.
func (s *sink) announced(of intake.Offset) int64 {
	for _, o := range s.flushes[0].offsets {
		if o.Topic == of.Topic && o.Partition == of.Partition {
			return o.Next
		}
	}
	return 0
}

func (s *sink) values() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var values []string
	for _, record := range s.records {
		values = append(values, string(record.Value))
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

func (s *sink) offset(topic string, partition int32) intake.Offset {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offsets[topicPartition{topic, partition}]
}

// await waits until the sorted values are these.
func (s *sink) await(t testing.TB, want string) {
	t.Helper()
	eventually(t, "records "+want, func() bool {
		t.Helper()
		got := s.values()
		if len(s.ended) > 0 || len(got) >= len(want) && got != want {
			t.Fatalf("got records %q, want %q; the read's end: %v", got, want, s.endIfAny())
		}
		return got == want
	})
}

func (s *sink) endIfAny() error {
	if len(s.ended) > 0 {
		return <-s.ended
	}
	return nil
}

func (s *sink) end(t testing.TB) error {
	t.Helper()
	eventually(t, "the read to end", func() bool { return len(s.ended) > 0 })
	return <-s.ended
}

func (r *rig) follow(sub Subscription) *sink { return r.followInto(newSink(), sub) }

func (r *rig) followInto(s *sink, sub Subscription) *sink {
	var running sync.WaitGroup
	running.Go(func() { s.ended <- r.client.Follow(r.t.Context(), sub, s.handler) })
	r.t.Cleanup(func() {
		running.Wait()
		if err := s.endIfAny(); err != nil {
			r.t.Errorf("following ended with %v", err)
		}
	})
	return s
}

func (r *rig) replay(sub Subscription, within Range) *sink {
	r.t.Helper()
	s := newSink()
	must(r.t, r.client.Replay(r.t.Context(), sub, within, s.handler, nil))
	return s
}
