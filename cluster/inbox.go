package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
)

var errGap = errors.New("the internal topic has lost messages")

// inbox applies one session's messages to one shard. It is not safe for concurrent use.
type inbox struct {
	shard   *engine.Shard
	plan    *plan
	starts  map[partition]int
	streams map[uint64]*stream // by sender
	loads   *servedLoads
	// reached holds, for each of the plan's Starts, the offset up to which the shard has every record. A session's rewind does not lower it.
	reached []intake.Offset
	batch   intake.Batch
}

// stream is what has come from one sender.
type stream struct {
	next    uint64
	payload []byte // the pieces so far
}

func newInbox(shard *engine.Shard, p *plan, loads *servedLoads) (*inbox, error) {
	in := &inbox{shard: shard, plan: p, starts: indexStarts(p), streams: map[uint64]*stream{}, loads: loads}
	saved, offsets := intake.ByLog(shard.Progress().Offsets), slices.Clone(p.Starts)
	for i := range offsets {
		o := &offsets[i]
		// An instance that was paused may claim a shard by a plan from before the partition was added.
		following := intake.Log{Topic: o.Topic, TopicID: o.TopicID, Partition: o.Partition + 1}
		_, isPlanned := in.starts[partition{following.Topic, following.Partition}]
		if _, begun := saved[following]; begun && !isPlanned && !p.Lost {
			return nil, kafka.ErrNewPartition
		}
		switch own, begun := saved[o.Log()]; {
		case begun && own.Next < o.Next && !p.Lost:
			return nil, fmt.Errorf("a shard needs %s/%d from offset %d, and the session starts at %d", o.Topic, o.Partition, own.Next, o.Next)
		case begun:
			in.keepAhead(o, own)
		}
		in.reached = append(in.reached, *o)
	}
	shard.StartAt(offsets)
	return in, nil
}

// keepAhead moves o up to what the shard has reached, unless the partition was truncated below that and the loss is accepted.
func (in *inbox) keepAhead(o *intake.Offset, reached intake.Offset) {
	isAhead := reached.Next > o.Next || reached.Next == o.Next && o.Epoch == 0
	if isAhead && (reached.Next <= o.End || !in.plan.AcceptsLoss) {
		o.MoveTo(reached)
	}
}

// take handles one message. It skips those of other sessions, and those that a producer's retry has written twice.
func (in *inbox) take(ctx context.Context, message []byte) error {
	h, piece, ok := cutHeader(message)
	if !ok || h.session != in.plan.Session {
		return nil
	}
	s := in.streams[h.sender]
	if s == nil {
		s = &stream{}
		in.streams[h.sender] = s
	}
	switch {
	case h.sequence < s.next:
		return nil
	case h.sequence > s.next:
		return errGap
	}
	s.next++
	if !h.last {
		s.payload = append(s.payload, piece...)
		return nil
	}
	if s.payload != nil {
		piece, s.payload = append(s.payload, piece...), nil
	}
	switch {
	case len(piece) > 0 && piece[0] == batchPayload:
		return in.takeBatch(ctx, h.sender, piece[1:])
	case len(piece) > 0 && piece[0] == stepPayload:
		return in.loads.takeStep(ctx, h.sender, piece[1:])
	}
	return errDamagedPayload
}

func (in *inbox) takeBatch(ctx context.Context, sender uint64, payload []byte) error {
	batch := &in.batch
	defer batch.Reset()
	marks, err := readBatch(payload, batch)
	if err != nil || in.loads.takeBatch(sender, batch) {
		return err
	}
	if len(marks) > 0 && len(batch.Rejects) == 0 {
		in.loads.tick()
	}
	// Drop the rejects that the shard stored before the session rewound.
	batch.Rejects = slices.DeleteFunc(batch.Rejects, func(r intake.Reject) bool {
		_, offset, number, _ := r.Position.Kafka()
		return offset < in.reached[in.starts[partition{r.Topic, number}]].Next
	})
	for _, m := range marks {
		if m.start < 0 || m.start >= len(in.reached) {
			return errDamagedPayload
		}
		o, start := m.offset, in.plan.Starts[m.start]
		o.Topic, o.TopicID, o.Partition = start.Topic, start.TopicID, start.Partition
		in.keepAhead(&o, in.reached[m.start])
		in.reached[m.start] = o
		batch.Offsets = append(batch.Offsets, o)
	}
	return in.shard.Apply(ctx, batch)
}
