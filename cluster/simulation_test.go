package cluster

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

var (
	simulations = flag.Uint64("simulations", 80, "how many seeds TestSimulation tries")
	firstSeed   = flag.Uint64("first-seed", 0, "where TestSimulation's seeds start")
)

// process is an instance whose router and owners move only when the simulation says.
type process struct {
	member
	disk    vfs.FS
	table   *engine.Table
	host    *engine.Host
	shards  map[int]*engine.Shard
	plan    *plan
	me      int
	router  *router
	next    []int // in each source partition
	unsent  [][]byte
	to      []int
	inboxes map[int]*inbox
	read    []int // in each partition of the internal topic
	// expelled says that it has missed a generation. It goes on with its old plan, as one that was paused does.
	expelled bool
}

type simulation struct {
	*world
	processes  []*process
	generation int32
	// current is the plan of that generation, and command the backfill that is under way.
	current    *plan
	command    *command
	unanswered []pending
}

type idleFeed struct{}

func (idleFeed) Healthy() error                                       { return nil }
func (idleFeed) ReportOffsets(context.Context, []intake.Offset) error { return nil }

func (s *simulation) start(disk vfs.FS) *process {
	p := &process{member: member{ID: fmt.Sprint(s.random.Uint32())}, disk: disk, shards: map[int]*engine.Shard{}}
	p.table = s.open("instance", disk)
	var err error
	p.table.Settings.StateDir += fmt.Sprintf("-%p", disk)
	p.host, err = p.table.NewHost(s.Context())
	s.must(err)
	return p
}

func (s *simulation) release(p *process, number int) {
	if in := p.inboxes[number]; in != nil {
		in.loads.close()
	}
	if shard := p.shards[number]; shard != nil {
		s.must(shard.Close())
	}
	delete(p.shards, number)
	delete(p.inboxes, number)
}

func (s *simulation) kill(p *process) {
	for number := range p.shards {
		s.release(p, number)
	}
	s.must(p.host.Close())
}

func (s *simulation) rebalance() {
	var members []member
	for _, p := range s.processes {
		p.Open = slices.Sorted(maps.Keys(p.shards))
		if !p.expelled {
			members = append(members, p.member)
		}
	}
	if len(members) == 0 {
		return
	}
	next := newPlan(s.random.Uint64(), members, s.shards)
	s.must(next.findStarts(s.Context(), s.reader.Checkpoint, s.world))
	s.generation, s.current = s.generation+1, next
	for _, p := range s.processes {
		if !p.expelled {
			s.begin(p, next)
		}
	}
}

func (s *simulation) begin(p *process, next *plan) {
	for _, in := range p.inboxes {
		in.loads.close()
	}
	p.plan, p.me, p.inboxes = next, slices.IndexFunc(next.Members, func(m member) bool { return m.ID == p.ID }), map[int]*inbox{}
	for number := range p.shards {
		if next.Owners[number] != p.me || p.Generation != s.generation-1 {
			s.release(p, number)
		}
	}
	p.Generation, p.next, p.read = s.generation, nil, nil
	for _, o := range next.Starts {
		p.next = append(p.next, int(o.Next))
	}
	for _, messages := range s.internal {
		p.read = append(p.read, len(messages))
	}
	p.router = newRouter(s.Context(), p.table.Table, next, func(_ context.Context, shard int, message []byte) error {
		p.unsent, p.to = append(p.unsent, slices.Clone(message)), append(p.to, shard)
		return nil
	})
}

// route reads up to n records of each of the process's source partitions. Like Kafka's reader, it stops at a new one.
func (s *simulation) route(p *process, n int) {
	plan, err := format.NewPlan(p.table.Table, nil)
	s.must(err)
	for number := range p.next {
		if p.plan.routerOf(number) != p.me || len(s.source) > len(p.next) {
			continue
		}
		var batch intake.Batch
		records := s.source[number]
		o := intake.Offset{Topic: "events", Partition: int32(number), End: int64(len(records)), Held: int64(len(records)), HeldAt: s.now.UnixMicro()}
		for end := min(p.next[number]+n, len(records)); p.next[number] < end; p.next[number]++ {
			r := records[p.next[number]]
			origin := format.Origin{Position: table.KafkaPosition(r.written/1000, int64(p.next[number]), int32(number))}
			s.must(plan.NewDecoder("events").Message(s.Context(), &batch, &origin, r.message()))
			o.Through = r.written
		}
		o.Next = int64(p.next[number])
		if o.Next == o.End {
			o.Through = s.now.UnixMicro()
		}
		batch.Offsets = []intake.Offset{o}
		p.host.Observe(&batch)
		s.must(p.router.route(&batch))
	}
}

// deliver stores up to n messages. With faults, the broker loses some, and a retry stores others again, perhaps late.
func (s *simulation) deliver(p *process, n int, faults bool) {
	n = min(n, len(p.unsent))
	for i, message := range p.unsent[:n] {
		messages := &s.internal[p.to[i]]
		if !faults || s.random.IntN(60) > 0 {
			*messages = append(*messages, message)
		}
		if faults && len(*messages) > 0 && s.random.IntN(6) == 0 {
			*messages = append(*messages, (*messages)[max(0, len(*messages)-1-s.random.IntN(4))])
		}
	}
	p.unsent, p.to = p.unsent[n:], p.to[n:]
}

// own claims a shard if need be, and gives it up to n messages.
func (s *simulation) own(p *process, number, n int) (err error) {
	if p.shards[number] == nil {
		shard, err := p.host.Claim(s.Context(), number, idleFeed{})
		if err != nil {
			return err
		}
		p.shards[number] = shard
	}
	if p.inboxes[number] == nil {
		loads := newServedLoads(p.shards[number], number, p.table.Checkpoint.Reader, len(p.plan.Members))
		p.inboxes[number], err = newInbox(p.shards[number], p.plan, loads)
		if err != nil {
			s.release(p, number)
			return err
		}
	}
	for end := min(p.read[number]+n, len(s.internal[number])); p.read[number] < end; p.read[number]++ {
		if err := p.inboxes[number].take(s.Context(), s.internal[number][p.read[number]]); err != nil {
			return err
		}
		s.awaitAnswer(p.inboxes[number], number)
	}
	return nil
}

// flush leaves readers where they are unless publishes is set, as when a publication has to wait.
func (s *simulation) flush(p *process, number int, publishes bool) error {
	err := p.shards[number].Flush()
	if err == nil && publishes {
		_, err = p.shards[number].Publish(true)
	}
	if engine.IsLost(err) {
		s.release(p, number)
	}
	return err
}

func (s *simulation) step() {
	r, i := s.random, s.random.IntN(len(s.processes))
	switch p, step := s.processes[i], r.IntN(100); {
	case step < 25:
		s.write()
	case step < 26 && len(s.source) < 4:
		s.source = append(s.source, nil)
	case step < 28:
		s.kill(p)
		s.processes[i] = s.start([]vfs.FS{p.disk, vfs.NewMem()}[r.IntN(2)])
	case step < 31:
		p.expelled = !p.expelled
	case step < 35 || p.plan == nil:
		s.rebalance()
	case step < 37 && s.command == nil:
		s.runBackfill()
	case step < 38 && r.IntN(3) == 0:
		s.flushOften(p)
	case step < 65:
		s.route(p, r.IntN(5))
		if r.IntN(2) == 0 {
			s.must(p.router.sendMarks(s.Context()))
		}
		s.deliver(p, r.IntN(20), true)
	default:
		s.ownSome(p)
	}
}

func (s *simulation) ownSome(p *process) {
	r, mine := s.random, p.plan.shardsOf(p.me)
	if len(mine) == 0 {
		return
	}
	s.arm(40)
	number := mine[r.IntN(len(mine))]
	err := s.own(p, number, r.IntN(30))
	if errors.Is(err, errDamagedPayload) {
		s.Fatal(err)
	}
	flushes := p.shards[number] != nil && r.IntN(2) == 0
	if flushes {
		_ = s.flush(p, number, r.IntN(3) > 0) // what a failure leaves is checked
	}
	s.failIn.Store(0)
	if flushes {
		s.checkPublished(false)
	}
	if err != nil {
		s.rebalance()
	}
}

// all is more records or messages than there ever are.
const all = 1 << 20

func (s *simulation) routeAll() {
	for _, p := range s.processes {
		if p.plan != nil {
			s.route(p, all)
			s.must(p.router.sendMarks(s.Context()))
			s.deliver(p, all, false)
		}
	}
}

// flushOften gives a shard enough small deltas for them to be merged.
func (s *simulation) flushOften(p *process) {
	mine := p.plan.shardsOf(p.me)
	if len(mine) == 0 {
		return
	}
	s.arm(50)
	for range 10 {
		for range 2 * s.shards {
			s.write()
		}
		s.routeAll()
		if s.own(p, mine[0], all) != nil || s.flush(p, mine[0], false) != nil {
			break
		}
	}
	s.failIn.Store(0)
	s.checkPublished(false)
}

// settle runs a session with no faults, which must reach the ends of the source.
func (s *simulation) settle() (err error) {
	s.rebalance()
	s.routeAll()
	for _, p := range s.processes {
		if p.plan == nil {
			continue
		}
		for _, number := range p.plan.shardsOf(p.me) {
			failure := s.own(p, number, all)
			if failure == nil {
				failure = s.flush(p, number, true)
			}
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Real routers, inboxes, plans, backfills and engines go through kills, lost disks, pauses past a takeover, new partitions,
// a failing warehouse, and messages that are lost, repeated or late.
func TestSimulation(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is small, and nearly all garbage
	seeds := *simulations
	if testing.Short() {
		seeds = 4
	}
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s := &simulation{world: newWorld(t, seed)}
			for range 1 + s.random.IntN(3) {
				s.processes = append(s.processes, s.start(vfs.NewMem()))
			}
			for range 200 {
				s.step()
			}
			for _, p := range s.processes {
				p.expelled = false
			}
			// An owner may learn only now that a paused one has claimed its shard late.
			if s.settle() != nil {
				s.must(s.settle())
			}
			s.checkPublished(true)
			for _, p := range s.processes {
				s.kill(p)
			}
		})
	}
}
