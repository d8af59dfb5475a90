package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/timeline"
)

const (
	// acceptLossFor is how long after its start an instance's --accept-data-loss holds, which covers the restart of the others.
	acceptLossFor = 10 * time.Minute
	pauseMax      = 10 * time.Second
)

var (
	errOutdated = errors.New("an instance that started later has another definition of the table, so this one stands by; restart it with that definition")
	errJoining  = fmt.Errorf("%w: the instances are sharing out the shards", timeline.ErrNotServing)
)

// Instance is one of the processes that share a table. Its methods, except Run, may be called at any time.
type Instance struct {
	*report.Reader
	conn       *connection
	table      *engine.Table
	sources    *consumer.Kafka
	peers      *peers
	metrics    prometheus.Registerer
	acceptLoss bool
	self       member
	group      *kafka.Group
	owner      *owner

	// latest is the last session that began. problem says why it is over, if it is.
	latest  atomic.Pointer[session]
	problem atomic.Pointer[error]
}

// New makes an Instance. acceptLoss lets the table go on from what Kafka still holds, where offsets are gone.
func New(t *engine.Table, access Access, metrics prometheus.Registerer, acceptLoss bool) (_ *Instance, err error) {
	in := &Instance{table: t, Reader: t.NewReports(t.RefreshApplied), peers: newPeers(access), metrics: metrics, acceptLoss: acceptLoss}
	in.sources, err = t.NewKafka(t.Table)
	if err != nil {
		return nil, err
	}
	in.conn, err = connect(t)
	if err != nil {
		return nil, err
	}
	in.self = member{ID: rand.Text(), Address: access.Address, Seal: access.seal(access.Address), Started: time.Now().UnixMicro(), Fingerprint: in.conn.fingerprint}
	in.problem.Store(&errJoining)
	return in, nil
}

// Run takes part in the cluster until ctx ends or it cannot go on. Either way it publishes what it has taken in, and leaves the group.
func (in *Instance) Run(ctx context.Context) (err error) {
	defer in.sources.Close()
	defer in.conn.client.Close()
	host, err := in.start(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	in.owner = &owner{host: host, feed: feed{in}, log: in.table.Options.Log, held: map[int]*runningShard{}, lost: make(chan lostShard)}
	in.metrics.MustRegister(host.Collectors()...)
	running, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { control.Serve(running, in.table, in) })
	err = in.keepJoining(running)
	cancel()
	serving.Wait()
	in.problem.Store(&timeline.ErrNotServing)
	err = errors.Join(err, in.owner.stop(ctx), host.Close())
	in.group.Leave(context.WithoutCancel(ctx))
	return err
}

// start runs every check that can refuse the start. It comes before joining, which disturbs the other instances.
func (in *Instance) start(ctx context.Context) (*engine.Host, error) {
	if err := in.table.CheckLoss(ctx, in.table.Options.Now().UnixMicro()); err != nil {
		return nil, err
	}
	if _, err := in.sources.Check(ctx); err != nil {
		return nil, err
	}
	host, err := in.table.NewHost(ctx)
	if err != nil {
		return nil, err
	}
	var tableID string
	if err = in.conn.prepareTopic(ctx); err == nil {
		tableID, err = in.table.Checkpoint.NewTableID(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	in.group = in.conn.groupOf(tableID)
	return host, nil
}

// isLasting reports whether joining again would meet the same error.
func isLasting(err error) bool { return kafka.IsFatal(err) || errors.As(err, new(engine.Refusal)) }

// planFailure is a lasting error that the leader met while planning. It stops every member.
type planFailure struct{ error }

func (in *Instance) keepJoining(ctx context.Context) error {
	for pause := time.Duration(0); sleep.For(ctx, pause) == nil; {
		began := time.Now()
		err := in.join(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case isLasting(err), errors.As(err, new(planFailure)):
			return err
		case errors.Is(err, kafka.ErrRebalancing), errors.Is(err, kafka.ErrNewPartition):
			pause, err = 0, errJoining
		case errors.Is(err, errOutdated):
			// This instance is the leader, and cannot plan for topics that it does not know. Kafka chooses another only once it has left.
			in.group.Leave(ctx)
			pause = time.Second
		default:
			if time.Since(began) > pauseMax && in.problem.Load() == nil {
				pause = 0
			}
			pause = min(max(2*pause, markEvery), pauseMax)
			in.table.Options.Log.Warn("joining the other instances again; nothing is lost", "cause", err, "in", pause)
		}
		in.problem.Store(&err)
	}
	return nil
}

// join takes part in one session.
func (in *Instance) join(ctx context.Context) error {
	me := &in.self
	me.Joins, me.Open, me.Kept = me.Joins+1, in.owner.open(), in.owner.kept(in.table.Table.Shards)
	me.AcceptsLoss = in.acceptLoss && time.Since(time.UnixMicro(me.Started)) < acceptLossFor
	metadata, err := pack(me)
	if err != nil {
		return err
	}
	generation, err := in.group.Join(ctx, metadata, func(ctx context.Context, members [][]byte) ([]byte, error) {
		return in.conn.lead(ctx, in.sources, members)
	})
	if err != nil {
		return err
	}
	p, err := unpack[*plan](generation.Assignment)
	if err != nil {
		return err
	} else if p.Failure != "" {
		return planFailure{errors.New(p.Failure)}
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer in.group.Stay(context.WithoutCancel(ctx), end)()
	// In a generation that this instance missed, others may have claimed its shards.
	if generation.Number != me.Generation+1 {
		in.owner.release(me.Open...)
	}
	me.Generation = generation.Number
	s := &session{instance: in, plan: p, me: slices.IndexFunc(p.Members, func(m member) bool { return m.ID == me.ID })}
	s.shards = p.shardsOf(s.me)
	if s.me < 0 {
		in.table.Options.Log.Warn(errOutdated.Error())
	}
	s.waiting.Store(&errJoining)
	in.latest.Store(s)
	in.problem.Store(nil)
	err = s.run(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

// feed is the instance as its shards see it.
type feed struct{ instance *Instance }

func (f feed) Healthy() error {
	if problem := f.instance.problem.Load(); problem != nil {
		return *problem
	}
	return cmp.Or(f.instance.sources.Healthy(), f.instance.conn.client.Healthy())
}

// ReportOffsets reports the offsets that every shard has committed, not those of shard 0 that it is given.
func (f feed) ReportOffsets(ctx context.Context, _ []intake.Offset) error {
	head, err := f.instance.Head(ctx)
	if err != nil {
		return err
	}
	return f.instance.sources.ReportOffsets(ctx, head.Offsets)
}
