package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// statusPatience is how long a status waits for another instance, or for Kafka.
const statusPatience = 2 * time.Second

// Ready is nil while this instance is routing, and its shards are consuming and publishing. Otherwise it says why not.
func (in *Instance) Ready() error {
	if err := (feed{in}).Healthy(); err != nil {
		return err
	}
	s := in.latest.Load()
	if s.me < 0 {
		return errOutdated
	}
	if err := *s.waiting.Load(); err != nil {
		return err
	}
	for _, number := range s.shards {
		if err := in.owner.host.Shard(number).Ready(); err != nil {
			return fmt.Errorf("shard %d: %w", number, err)
		}
	}
	return nil
}

// serving returns the session that says who answers look-ups. An ended session does so until the next begins.
func (in *Instance) serving() (*session, error) {
	switch s := in.latest.Load(); {
	case s == nil:
		return nil, errJoining
	case s.me < 0:
		return nil, fmt.Errorf("%w: %w", timeline.ErrNotServing, errOutdated)
	default:
		return s, nil
	}
}

// Fetch gives what the row's owner has stored of it, as of the last record that has reached it.
func (in *Instance) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	s, err := in.serving()
	if err != nil {
		return table.Stored{}, err
	}
	shard := in.table.Table.ShardOf(key)
	if owner := s.plan.Owners[shard]; owner != s.me {
		var row settledRow
		err := in.peers.ask(ctx, s.plan.Members[owner], rowPath, url.Values{"key": {string(key)}}, &row)
		return table.Stored{Moment: table.Moment{Clock: row.Clock, Since: row.Clock}, State: row.State, AgedOut: row.AgedOut}, err
	}
	return in.owner.host.Shard(shard).Fetch(ctx, key)
}

// settledRow is an owner's answer to a look-up: the row's merge state, with its unflushed events merged in.
type settledRow struct {
	State   []byte
	Clock   int64
	AgedOut bool
}

// ownRow answers a peer's look-up. It never forwards, so two instances with different plans cannot ask each other in a circle.
func (in *Instance) ownRow(ctx context.Context, key []byte) (settledRow, error) {
	s, err := in.serving()
	shard := in.table.Table.ShardOf(key)
	if err != nil || s.plan.Owners[shard] != s.me {
		return settledRow{}, errJoining
	}
	stored, err := in.owner.host.Shard(shard).Fetch(ctx, key)
	if err == nil {
		stored, err = in.table.Table.MergeChanges(key, stored)
	}
	return settledRow{stored.State, stored.Moment.Clock, stored.AgedOut}, err
}

// health is an instance's problem or, if it has none, how far its least advanced shard has read.
type health struct {
	Problem string
	Clock   int64
	Offsets [][]intake.Offset // one list, or none if the instance owns no shard
}

func (in *Instance) ownHealth() health {
	if err := in.Ready(); err != nil {
		return health{Problem: err.Error()}
	}
	own := health{Clock: table.Never}
	for _, number := range in.latest.Load().shards {
		shard := in.owner.host.Shard(number)
		if shard == nil {
			return health{Problem: errJoining.Error()}
		}
		progress := shard.Progress()
		own.Clock, own.Offsets = min(own.Clock, progress.Clock), [][]intake.Offset{intake.LeastOffsets(append(own.Offsets, progress.Offsets))}
	}
	return own
}

// Status covers the whole table: totals from every shard's manifest, and lag and problems from every instance.
func (in *Instance) Status(ctx context.Context, withPartitions bool) (*report.Status, error) {
	s, err := in.serving()
	if err != nil {
		return nil, err
	}
	head, err := in.Head(ctx)
	if err != nil {
		return nil, err
	}
	published, err := in.table.Published(ctx, withPartitions)
	if err != nil {
		return nil, err
	}
	clock, instances := table.Never, make([]report.Instance, len(s.plan.Members))
	var offsets [][]intake.Offset
	var problem *string
	for i, st := range s.healths(ctx) {
		instances[i] = report.Instance{Address: s.plan.Members[i].Address, Shards: append([]int{}, s.plan.shardsOf(i)...)}
		clock, offsets = min(clock, st.Clock), append(offsets, st.Offsets...)
		if st.Problem != "" {
			instances[i].Problem, problem = &st.Problem, new(instances[i].Address+": "+st.Problem)
		}
	}
	status := in.Reader.Status(head, clock, published, withPartitions)
	status.Running, status.Instances, status.Problem = true, instances, cmp.Or(problem, status.Problem)
	if problem == nil && len(offsets) > 0 {
		ctx, cancel := context.WithTimeout(ctx, statusPatience)
		defer cancel()
		if lag, err := in.sources.Lag(ctx, intake.LeastOffsets(offsets)); err == nil {
			status.LagRecords = &lag
		}
	}
	return status, nil
}

func (s *session) healths(ctx context.Context) []health {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	healths := make([]health, len(s.plan.Members))
	var asking sync.WaitGroup
	for i, m := range s.plan.Members {
		asking.Go(func() {
			if i == s.me {
				healths[i] = s.instance.ownHealth()
			} else if err := s.instance.peers.ask(ctx, m, healthPath, url.Values{}, &healths[i]); err != nil {
				healths[i] = health{Problem: err.Error()}
			}
		})
	}
	asking.Wait()
	return healths
}
