package cluster

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/intake"
)

// produce writes a message to a shard's partition of the internal topic, after those that it was given before.
type produce func(ctx context.Context, shard int, message []byte) error

// sender sends payloads to shards, in order. It is safe for concurrent use.
type sender struct {
	session, id uint64
	produce     produce
	payloads    sync.Pool

	mu      sync.Mutex
	sent    []uint64 // messages, by shard
	message []byte
}

func newSender(p *plan, produce produce) *sender {
	return &sender{
		session: p.Session, id: rand.Uint64(), produce: produce, sent: make([]uint64, len(p.Owners)),
		payloads: sync.Pool{New: func() any { return new([]byte) }},
	}
}

func (s *sender) sendBatch(ctx context.Context, shard int, marks []mark, batch *intake.Batch) (err error) {
	payload := s.payloads.Get().(*[]byte)
	defer s.payloads.Put(payload)
	*payload, err = appendBatch((*payload)[:0], marks, batch)
	if err != nil {
		return err
	}
	return s.send(ctx, shard, *payload)
}

// send splits a payload into messages. A failed one still uses up its sequence number, so the owner sees the gap.
func (s *sender) send(ctx context.Context, shard int, payload []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := len(payload)
	for piece := range slices.Chunk(payload, pieceBytesMax) {
		left -= len(piece)
		s.message = append(header{s.session, s.id, s.sent[shard], left == 0}.append(s.message[:0]), piece...)
		s.sent[shard]++
		if err := s.produce(ctx, shard, s.message); err != nil {
			return err
		}
	}
	return nil
}
