package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/sleep"
)

const (
	watchEvery = 2 * time.Second
	// rebalancePatience is how long a backfill waits for the instances to settle.
	rebalancePatience = 2 * time.Minute
)

var errSessionEnded = errors.New("an instance joined or left during the backfill, so some shards may have committed their part, and others not; run the command again")

// Backfill reads the input in this process. If instances are running it routes to them, and otherwise it writes every shard itself.
func Backfill(ctx context.Context, t *engine.Table, request backfill.Request, progress func(backfill.Progress)) (backfill.Summary, error) {
	tableID, err := t.Checkpoint.TableID(ctx)
	if err != nil {
		return backfill.Summary{}, err
	}
	if tableID == "" {
		return backfill.Run(ctx, t, request, progress)
	}
	conn, err := connect(t)
	if err != nil {
		return backfill.Summary{}, err
	}
	defer conn.client.Close()
	for group := conn.groupOf(tableID); ; {
		p, err := awaitPlan(ctx, group)
		switch {
		case err != nil:
			return backfill.Summary{}, err
		case p == nil:
			return backfillAlone(ctx, t, request, progress)
		case p.Fingerprint.Shape != conn.fingerprint.Shape:
			return backfill.Summary{}, engine.Refuse("the running instances have another definition of the table, or another release of accrue; restart them first")
		}
		b := &remoteBackfill{table: t}
		summary, err := b.run(ctx, conn, group, p, request, progress)
		if !errors.Is(err, errSessionEnded) || b.hasRead.Load() {
			return summary, err
		}
	}
}

// backfillAlone is a backfill with no instance running. It refuses a replacement in a table that has read from Kafka:
// the next session rewinds to the least advanced shard's offsets, which could bring the replaced events back.
func backfillAlone(ctx context.Context, t *engine.Table, request backfill.Request, progress func(backfill.Progress)) (backfill.Summary, error) {
	if request.Replace != nil && !request.Replace.DryRun {
		saved, err := t.Checkpoint.SavedOffsets(ctx)
		if err == nil && len(slices.Concat(saved...)) > 0 {
			err = engine.Refuse("with shards, --replace needs the table to have caught up with Kafka; start `accrue run`, and run this beside it")
		}
		if err != nil {
			return backfill.Summary{}, err
		}
	}
	return backfill.Run(ctx, t, request, progress)
}

// awaitPlan returns the running instances' plan, once they have settled on one. It returns nil if none is running.
func awaitPlan(ctx context.Context, group *kafka.Group) (*plan, error) {
	for began := time.Now(); ; {
		p, err := currentPlan(ctx, group)
		if !errors.Is(err, kafka.ErrRebalancing) || time.Since(began) > rebalancePatience || sleep.For(ctx, watchEvery/4) != nil {
			return p, cmp.Or(ctx.Err(), err)
		}
	}
}

func currentPlan(ctx context.Context, group *kafka.Group) (*plan, error) {
	packed, err := group.Assignment(ctx)
	if err != nil || packed == nil {
		return nil, err
	}
	return unpack[*plan](packed)
}

// remoteBackfill is a backfill that acts as one more router in a session.
type remoteBackfill struct {
	table  *engine.Table
	sender *sender
	// pause waits between two polls for an answer. Tests replace it.
	pause func(context.Context, time.Duration) error
	// hasRead is set once the input has been touched. The backfill cannot start over after that, as a pipe can be read only once.
	hasRead atomic.Bool
}

func (b *remoteBackfill) run(ctx context.Context, conn *connection, group *kafka.Group, p *plan, request backfill.Request, progress func(backfill.Progress)) (backfill.Summary, error) {
	producer, err := kafka.NewProducer(b.table.Settings.Kafka)
	if err != nil {
		return backfill.Summary{}, err
	}
	defer producer.Close()
	b.sender, b.pause = newSender(p, conn.producing(producer)), sleep.For
	running, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { cancel(b.watch(running, group)) })
	loads := make([]engine.Load, len(p.Owners))
	for shard := range loads {
		loads[shard] = remoteLoad{b, running, shard}
	}
	summary, err := backfill.Into(running, b.table, request, loads, func(p backfill.Progress) { b.hasRead.Store(true); progress(p) })
	if err != nil && running.Err() != nil {
		err = context.Cause(running)
	}
	cancel(nil)
	watching.Wait()
	closing, stop := context.WithTimeout(context.WithoutCancel(ctx), watchEvery)
	defer stop()
	_ = cmp.Or(b.tellAll(closing, closeLoad), producer.Flush(closing)) // or the owners notice the silence
	return summary, err
}

// watch tells the owners that the backfill is alive, until the session or ctx ends.
func (b *remoteBackfill) watch(ctx context.Context, group *kafka.Group) error {
	for sleep.For(ctx, watchEvery) == nil {
		// Ignore other errors: they mean an outage, and the producer fails if that lasts.
		if p, err := currentPlan(ctx, group); errors.Is(err, kafka.ErrRebalancing) || err == nil && (p == nil || p.Session != b.sender.session) {
			return errSessionEnded
		}
		if err := b.tellAll(ctx, keepLoad); err != nil {
			return err
		}
	}
	return nil
}

func (b *remoteBackfill) tellAll(ctx context.Context, do action) (err error) {
	for shard := 0; shard < b.table.Table.Shards && err == nil; shard++ {
		err = b.tell(ctx, shard, step{Do: do})
	}
	return err
}

func (b *remoteBackfill) tell(ctx context.Context, shard int, s step) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return b.sender.send(ctx, shard, append([]byte{stepPayload}, encoded...))
}

// remoteLoad is the Load of a shard that an instance owns.
type remoteLoad struct {
	backfill *remoteBackfill
	ctx      context.Context // Apply is given none
	shard    int
}

func (l remoteLoad) Begin(ctx context.Context, request engine.LoadRequest) (engine.LoadStart, error) {
	a, err := l.ask(ctx, step{Do: beginLoad, Request: request})
	return a.Start, err
}

func (l remoteLoad) Rows(ctx context.Context, keys [][]byte) ([]engine.Row, error) {
	a, err := l.ask(ctx, step{Do: fetchRows, Keys: keys})
	return a.Rows, err
}

func (l remoteLoad) Apply(batch *intake.Batch) error {
	l.backfill.hasRead.Store(true)
	return l.backfill.sender.sendBatch(l.ctx, l.shard, nil, batch)
}

func (l remoteLoad) Preview(ctx context.Context, request engine.LoadRequest) (engine.Outcome, error) {
	a, err := l.ask(ctx, step{Do: previewLoad, Request: request})
	return a.Outcome, err
}

func (l remoteLoad) Commit(ctx context.Context, request engine.LoadRequest) (engine.Outcome, error) {
	a, err := l.ask(ctx, step{Do: commitLoad, Request: request})
	return a.Outcome, err
}

func (l remoteLoad) Publish(ctx context.Context) error {
	_, err := l.ask(ctx, step{Do: publishLoad})
	return err
}

// Close leaves the work to the end of the run, which tells every shard at once.
func (remoteLoad) Close() {}

// ask sends a step through the internal topic, and polls the checkpoint for the owner's answer.
func (l remoteLoad) ask(ctx context.Context, s step) (a answer, err error) {
	s.Question = rand.Uint64() | 1 // zero is for a step that wants no answer
	err = l.backfill.tell(ctx, l.shard, s)
	var content []byte
	for pause := 10 * time.Millisecond; err == nil && content == nil; pause = min(pause*5/4, time.Second) {
		if err := l.backfill.pause(ctx, pause); err != nil {
			return a, err
		}
		content, err = l.backfill.table.Checkpoint.TakeAnswer(ctx, s.Question, l.shard)
	}
	if err == nil {
		err = json.Unmarshal(content, &a)
	}
	if err == nil && a.Error != "" {
		err = errors.New(a.Error)
	}
	return a, err
}
