package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

type partition struct {
	topic  string
	number int32
}

func indexStarts(p *plan) map[partition]int {
	indexes := make(map[partition]int, len(p.Starts))
	for i, o := range p.Starts {
		indexes[partition{o.Topic, o.Partition}] = i
	}
	return indexes
}

// router sends what is read of some source partitions to the shards, for one session.
type router struct {
	sender *sender
	starts map[partition]int
	spread func(*intake.Batch) error

	mu    sync.Mutex
	marks map[int]mark // those that have moved since they were last sent
}

func newRouter(ctx context.Context, t *table.Table, p *plan, produce produce) *router {
	r := &router{sender: newSender(p, produce), starts: indexStarts(p), marks: map[int]mark{}}
	r.spread = intake.Spread(t, func(shard int, part *intake.Batch) error {
		switch {
		case len(part.Rejects) > 0: // they go with their marks, so that a rewind cannot keep one twice
			return r.sender.sendBatch(ctx, shard, r.marksOf(part.Offsets), part)
		case part.Updates.Len() > 0:
			return r.sender.sendBatch(ctx, shard, nil, part)
		}
		return nil
	})
	return r
}

func (r *router) marksOf(offsets []intake.Offset) []mark {
	marks := make([]mark, len(offsets))
	for i, o := range offsets {
		marks[i] = mark{r.starts[partition{o.Topic, o.Partition}], o}
	}
	return marks
}

// route may be called concurrently.
func (r *router) route(batch *intake.Batch) error {
	if err := r.spread(batch); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.marksOf(batch.Offsets) {
		r.marks[m.start] = m
	}
	return nil
}

// sendMarks tells every shard up to which offsets it has been sent all of its records.
func (r *router) sendMarks(ctx context.Context) (err error) {
	r.mu.Lock()
	marks := slices.Collect(maps.Values(r.marks))
	clear(r.marks)
	r.mu.Unlock()
	for shard := 0; shard < len(r.sender.sent) && len(marks) > 0 && err == nil; shard++ {
		err = r.sender.sendBatch(ctx, shard, marks, &intake.Batch{})
	}
	return err
}
