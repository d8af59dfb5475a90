package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/accrue-stream/accrue/internal/sleep"
)

const (
	groupProtocol = "accrue"
	// sessionTimeout is how long a member may be silent before its work goes to others.
	sessionTimeout   = 10 * time.Second
	rebalanceTimeout = time.Minute
	heartbeatEvery   = 500 * time.Millisecond
)

// ErrRebalancing says that a group's generation has ended, or that the next has yet to begin.
var ErrRebalancing = errors.New("an instance has joined or left")

// Group is a consumer group whose members all get the same assignment. It is for one goroutine at a time.
type Group struct {
	client      *Client
	name        string
	coordinator string // empty while it is not known
	member      string
	generation  int32
}

// Generation is a stretch of time in which a group's members stay the same.
type Generation struct {
	// Number is one more than the last, unless the member has missed some.
	Number     int32
	Assignment []byte
}

// Lead works out the assignment from every member's metadata.
type Lead func(ctx context.Context, members [][]byte) ([]byte, error)

// Group names a consumer group. It does not connect yet.
func (c *Client) Group(name string) *Group { return &Group{client: c, name: name} }

func (g *Group) String() string { return "consumer group " + g.name }

func groupInUseError(group fmt.Stringer) error {
	return fatalf("%s is in use by other consumers; set kafka.group to a name of this table's own", group)
}

// askCoordinator sends a request to the group's coordinator, and turns the response's code into an error.
func askCoordinator[R kmsg.Response](ctx context.Context, g *Group, request kmsg.Request, codeOf func(R) int16) (response R, err error) {
	if g.coordinator == "" {
		// A cluster's first group waits for its coordinators to be chosen.
		err = retry(ctx, giveUpUnlessElecting(), func() (err error) { g.coordinator, err = g.client.findCoordinator(ctx, g.name); return err })
		if err != nil {
			return response, err
		}
	}
	response, err = ask[R](ctx, g.client, g.coordinator, request)
	if err != nil {
		g.coordinator = ""
		return response, err
	}
	switch code := codeOf(response); kafkago.Error(code) {
	case kafkago.UnknownMemberId:
		g.member = ""
		return response, ErrRebalancing
	case kafkago.RebalanceInProgress, kafkago.IllegalGeneration:
		return response, ErrRebalancing
	case kafkago.InconsistentGroupProtocol:
		return response, groupInUseError(g)
	case kafkago.InvalidSessionTimeout:
		return response, fatalf("%s: the brokers refuse a session timeout of %s; see their group.min.session.timeout.ms", g, sessionTimeout)
	case kafkago.NotCoordinatorForGroup, kafkago.GroupCoordinatorNotAvailable:
		g.coordinator = ""
		fallthrough
	default:
		return response, codeError(g, code)
	}
}

func (c *Client) findCoordinator(ctx context.Context, group string) (string, error) {
	found, err := c.describe(ctx, []string{})
	if err != nil {
		return "", err
	}
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorKey = group
	response, err := ask[*kmsg.FindCoordinatorResponse](ctx, c, found.controller, request)
	if err == nil {
		err = codeError(named("consumer group "+group), response.ErrorCode)
	}
	if err != nil {
		return "", err
	}
	return joinAddr(response.Host, response.Port), nil
}

// Join waits for the next generation. Joining with changed metadata starts a rebalance.
// lead is called only on the member that the coordinator makes the leader.
func (g *Group) Join(ctx context.Context, metadata []byte, lead Lead) (Generation, error) {
	var joined *kmsg.JoinGroupResponse
	err := retry(ctx, giveUpUnlessElecting(), func() (err error) { joined, err = g.join(ctx, metadata); return err })
	if err != nil {
		return Generation{}, err
	}
	request := kmsg.NewPtrSyncGroupRequest()
	request.Group, request.MemberID, request.Generation = g.name, g.member, g.generation
	if joined.LeaderID == g.member {
		assignment, err := g.lead(ctx, joined.Members, lead)
		if err != nil {
			return Generation{}, err
		}
		for _, m := range joined.Members {
			request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: assignment})
		}
	}
	synced, err := askCoordinator(ctx, g, request, func(r *kmsg.SyncGroupResponse) int16 { return r.ErrorCode })
	if err != nil {
		return Generation{}, err
	}
	return Generation{g.generation, synced.MemberAssignment}, nil
}

func (g *Group) join(ctx context.Context, metadata []byte) (*kmsg.JoinGroupResponse, error) {
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group, request.MemberID, request.ProtocolType = g.name, g.member, groupProtocol
	request.SessionTimeoutMillis, request.RebalanceTimeoutMillis = int32(sessionTimeout.Milliseconds()), int32(rebalanceTimeout.Milliseconds())
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: groupProtocol, Metadata: metadata}}
	response, err := askCoordinator(ctx, g, request, func(r *kmsg.JoinGroupResponse) int16 { return r.ErrorCode })
	if errors.Is(err, kafkago.MemberIDRequired) && g.member == "" && response.MemberID != "" {
		g.member = response.MemberID
		return g.join(ctx, metadata)
	}
	if err == nil {
		g.member, g.generation = response.MemberID, response.Generation
	}
	return response, err
}

// lead computes the assignment, and sends heartbeats meanwhile, as that may take longer than a session.
func (g *Group) lead(ctx context.Context, members []kmsg.JoinGroupResponseMember, lead Lead) ([]byte, error) {
	stop := g.Stay(ctx, func(error) {}) // if the generation ends, the SyncGroup that follows says so too
	defer stop()
	metadata := make([][]byte, len(members))
	for i, m := range members {
		metadata[i] = m.ProtocolMetadata
	}
	return lead(ctx, metadata)
}

func (g *Group) heartbeat(ctx context.Context) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.Generation = g.name, g.member, g.generation
	// A connection that has gone silent must leave time to try another.
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout/2)
	defer cancel()
	_, err := askCoordinator(ctx, g, request, func(r *kmsg.HeartbeatResponse) int16 { return r.ErrorCode })
	return err
}

// Stay sends heartbeats, through any outage, until stop is called.
// It calls ended when the generation is over, after which the others wait for this member to join again.
func (g *Group) Stay(ctx context.Context, ended func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		for sleep.For(ctx, heartbeatEvery) == nil {
			if err := g.heartbeat(ctx); errors.Is(err, ErrRebalancing) || IsFatal(err) {
				ended(err)
			}
		}
	})
	return func() { cancel(); beating.Wait() }
}

// Leave spares the others the wait for the session to time out.
func (g *Group) Leave(ctx context.Context) {
	if g.member == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.MemberID = g.name, g.member
	_, _ = askCoordinator(ctx, g, request, func(r *kmsg.LeaveGroupResponse) int16 { return r.ErrorCode })
}

// Assignment gives the group's current assignment without joining, or nil if the group has no members.
func (g *Group) Assignment(ctx context.Context) (assignment []byte, err error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{g.name}
	var described kmsg.DescribeGroupsResponseGroup
	err = retry(ctx, giveUpUnlessElecting(), func() error {
		_, err := askCoordinator(ctx, g, request, func(r *kmsg.DescribeGroupsResponse) int16 {
			if len(r.Groups) != 1 {
				return int16(kafkago.Unknown)
			}
			described = r.Groups[0]
			return described.ErrorCode
		})
		if errors.Is(err, kafkago.GroupIdNotFound) {
			return nil
		}
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot ask Kafka whether any instance is running: %w", err)
	case len(described.Members) == 0:
		return nil, nil
	case described.State != "Stable":
		return nil, ErrRebalancing
	}
	return described.Members[0].MemberAssignment, nil
}
