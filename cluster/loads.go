package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/sleep"
)

// step is what a backfill asks of a shard, before and after it sends its batches.
type step struct {
	Do action
	// Question is a random id, under which the owner stores its answer.
	Question uint64
	Request  engine.LoadRequest
	Keys     [][]byte `json:",omitempty"`
}

type action string

const (
	beginLoad   action = "begin"
	fetchRows   action = "rows"
	previewLoad action = "preview"
	commitLoad  action = "commit"
	publishLoad action = "publish"
	closeLoad   action = "close"
	keepLoad    action = "keep" // says only that the backfill is alive
)

// answer is the owner's reply to a step.
type answer struct {
	Start   engine.LoadStart
	Outcome engine.Outcome
	Rows    []engine.Row `json:",omitempty"`
	Error   string
}

// quietMarksMax is how many marks from each router, a minute's worth or more, may pass without a step from a backfill before it is given up.
// Counting marks instead of time keeps an owner that lags in the topic from giving up a live backfill.
const quietMarksMax = 120

// servedLoads are one shard's parts in the backfills of one session. Only the inbox's goroutine may call its methods.
type servedLoads struct {
	shard     *engine.Shard
	number    int
	warehouse *checkpoint.Reader
	routers   int
	bySender  map[uint64]*servedLoad
	working   sync.WaitGroup
}

func newServedLoads(shard *engine.Shard, number int, warehouse *checkpoint.Reader, routers int) *servedLoads {
	return &servedLoads{shard: shard, number: number, warehouse: warehouse, routers: routers, bySender: map[uint64]*servedLoad{}}
}

// servedLoad is the owner's end of a remoteLoad.
type servedLoad struct {
	load   engine.Load
	steps  chan step
	cancel context.CancelFunc
	quiet  int // marks since the backfill last said that it is alive
	// question is the id of the last step that wanted an answer.
	question uint64

	// mu is held while the load begins, finishes or takes a batch.
	mu     sync.Mutex
	failed error
}

func (l *servedLoads) takeStep(ctx context.Context, sender uint64, encoded []byte) error {
	var s step
	if json.Unmarshal(encoded, &s) != nil {
		return errDamagedPayload
	}
	served := l.bySender[sender]
	if served == nil {
		// One place in steps is enough, as a backfill waits for each answer before it asks again.
		served = &servedLoad{load: l.shard.NewLoad(), steps: make(chan step, 1), failed: errors.New("it has not begun")}
		serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
		served.cancel, l.bySender[sender] = cancel, served
		l.working.Go(func() { l.serve(serving, served) })
	}
	served.question = cmp.Or(s.Question, served.question)
	switch {
	case l.hasGivenUp(served) && s.Do == closeLoad:
		_ = l.warehouse.DropAnswer(ctx, served.question, l.number) // at worst a small file stays
	case l.hasGivenUp(served):
		// Giving up removed the last answer, for which a backfill that was paused may still be waiting.
		l.answer(ctx, step{Question: served.question}, answer{Error: "the backfill was silent for a minute, so the instances gave it up; run it again"})
	case s.Do == closeLoad:
		served.cancel()
	case s.Do == keepLoad:
		served.quiet = 0
	default:
		select {
		case served.steps <- s:
		default:
		}
	}
	return nil
}

// takeBatch adds a batch to its sender's load. It returns false if the sender is a router, and no backfill.
func (l *servedLoads) takeBatch(sender uint64, batch *intake.Batch) bool {
	served := l.bySender[sender]
	if served == nil {
		return false
	}
	served.mu.Lock()
	defer served.mu.Unlock()
	if served.failed == nil {
		served.failed = served.load.Apply(batch)
	}
	return true
}

func (l *servedLoads) hasGivenUp(served *servedLoad) bool {
	return served.quiet > quietMarksMax*l.routers
}

// tick counts a router's mark, and gives up the backfills that have been silent for too long.
func (l *servedLoads) tick() {
	for _, served := range l.bySender {
		served.quiet++
		if l.hasGivenUp(served) {
			served.cancel()
		}
	}
}

// close cancels every load, which discards the input that is not committed.
func (l *servedLoads) close() {
	for _, served := range l.bySender {
		served.cancel()
	}
	l.working.Wait()
}

// serve does a backfill's steps beside the inbox, so that consuming goes on.
func (l *servedLoads) serve(ctx context.Context, served *servedLoad) {
	var s step
	for {
		select {
		case s = <-served.steps:
			l.answer(ctx, s, l.do(ctx, served, s))
		case <-ctx.Done():
			served.mu.Lock()
			served.load.Close()
			served.load, served.failed = nil, ctx.Err()
			served.mu.Unlock()
			_ = l.warehouse.DropAnswer(context.WithoutCancel(ctx), s.Question, l.number) // at worst a small file stays
			return
		}
	}
}

func (l *servedLoads) do(ctx context.Context, served *servedLoad, s step) (a answer) {
	served.mu.Lock()
	defer served.mu.Unlock()
	switch {
	case s.Do == beginLoad:
		if s.Request.Replace != nil {
			l.catchUp(ctx)
		}
		a.Start, served.failed = served.load.Begin(ctx, s.Request)
	case served.failed != nil:
	case s.Do == fetchRows:
		a.Rows, served.failed = served.load.Rows(ctx, s.Keys)
	case s.Do == previewLoad:
		a.Outcome, served.failed = served.load.Preview(ctx, s.Request)
	case s.Do == commitLoad:
		a.Outcome, served.failed = served.load.Commit(ctx, s.Request)
	case s.Do == publishLoad:
		served.failed = served.load.Publish(ctx)
	}
	if err := cmp.Or(served.failed, ctx.Err()); err != nil {
		a.Error = err.Error()
	}
	return a
}

// catchUp waits until the shard has all that Kafka holds now. Once every shard has committed that, no rewind can bring replaced events back.
func (l *servedLoads) catchUp(ctx context.Context) {
	for now := time.Now().UnixMicro(); l.shard.Progress().Complete < now && sleep.For(ctx, 100*time.Millisecond) == nil; {
	}
}

// answer stores the reply to a step. It retries through an outage of the store, as the backfill has no other way to hear.
func (l *servedLoads) answer(ctx context.Context, s step, a answer) {
	content, _ := json.Marshal(a) // plain data
	for l.warehouse.Answer(ctx, s.Question, l.number, content) != nil && sleep.For(ctx, time.Second) == nil {
	}
}
