package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// responseBytesMax is above the 100 MiB that a broker accepts in one request by default.
const responseBytesMax = 128 << 20

type versionRange struct{ oldest, newest int16 }

// supportedVersions holds the versions of each request whose fields this package fills in.
var supportedVersions = map[kmsg.Key]versionRange{
	kmsg.Produce:              {3, 9},
	kmsg.Fetch:                {4, fetchByTopicID},
	kmsg.ListOffsets:          {2, 6},
	kmsg.Metadata:             {4, 12}, // before 4, asking about a topic could create it
	kmsg.OffsetCommit:         {2, 8},
	kmsg.FindCoordinator:      {0, 3},
	kmsg.CreateTopics:         {2, 7},
	kmsg.DescribeConfigs:      {1, 4},
	kmsg.JoinGroup:            {2, 7},
	kmsg.SyncGroup:            {1, 4},
	kmsg.Heartbeat:            {1, 4},
	kmsg.LeaveGroup:           {1, 2},
	kmsg.OffsetForLeaderEpoch: {3, 4}, // before 3, only brokers were allowed to send it
	kmsg.DescribeGroups:       {1, 5},
}

// fetchByTopicID is the first Fetch that names topics by id, and so cannot read a re-created topic by mistake.
const fetchByTopicID = 13

// ask sends a request to one broker, in the newest version that both sides speak.
func ask[R kmsg.Response](ctx context.Context, c *Client, addr string, request kmsg.Request) (response R, err error) {
	if err := c.negotiate(ctx, addr, request); err != nil {
		return response, err
	}
	done, err := c.send(ctx, addr, request)
	if err != nil {
		return response, err
	}
	return done.response.(R), nil
}

var errUnsupportedRequest = errors.New("does not take")

// negotiate sets the request's version.
func (c *Client) negotiate(ctx context.Context, addr string, request kmsg.Request) error {
	c.mu.Lock()
	offered := c.versions[addr]
	c.mu.Unlock()
	if offered == nil {
		done, err := c.send(ctx, addr, kmsg.NewPtrApiVersionsRequest())
		if err != nil {
			return err
		}
		offered = map[int16]versionRange{}
		for _, key := range done.response.(*kmsg.ApiVersionsResponse).ApiKeys {
			offered[key.ApiKey] = versionRange{key.MinVersion, key.MaxVersion}
		}
		c.mu.Lock()
		c.versions[addr] = offered
		c.mu.Unlock()
	}
	ours := supportedVersions[kmsg.Key(request.Key())]
	theirs, known := offered[request.Key()]
	version := min(ours.newest, theirs.newest)
	if !known || version < max(ours.oldest, theirs.oldest) {
		return fatalf("the Kafka broker at %s %w %s requests of versions %d to %d; accrue needs a broker of Kafka 2.0 to 4.x",
			addr, errUnsupportedRequest, kmsg.NameForKey(request.Key()), ours.oldest, ours.newest)
	}
	request.SetVersion(version)
	return nil
}

// send makes one round trip. After an error the transport may still be filling the exchange, so it is abandoned.
func (c *Client) send(ctx context.Context, addr string, request kmsg.Request) (*exchange, error) {
	timeout := requestTimeout
	if key := kmsg.Key(request.Key()); key == kmsg.JoinGroup || key == kmsg.SyncGroup {
		timeout += rebalanceTimeout // the answer waits for the other members
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := &exchange{ctx: ctx, key: request.Key(), id: correlationIDs.Add(1) & (1<<31 - 1), response: request.ResponseKind()}
	e.request = formatter.AppendRequest(nil, request, e.id)
	if _, err := c.transport.RoundTrip(context.WithValue(ctx, exchangeKey{}, e), kafkago.TCP(addr), e); err != nil {
		c.mu.Lock()
		delete(c.versions, addr) // the broker may come back as another release
		c.mu.Unlock()
		return nil, c.explain(addr, e.stage.Load(), err)
	}
	return e, nil
}

var (
	formatter      = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	correlationIDs atomic.Int32
)

// exchange is a request and its response, in the form that makes kafka-go's transport lend out a connection.
type exchange struct {
	ctx     context.Context
	key     int16
	id      int32
	request []byte
	stage   atomic.Int32

	sentAt   time.Time
	response kmsg.Response
	body     *[]byte // the response points into it
}

// The stages of an exchange, which say what a closed connection means.
const (
	connecting = iota
	loggingIn
	connected
)

type exchangeKey struct{}

// noteLogin records that the login has begun, if this connection is being made for an exchange.
func noteLogin(ctx context.Context) {
	if e, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		e.stage.Store(loggingIn)
	}
}

func (e *exchange) ApiKey() protocol.ApiKey { return protocol.ApiKey(e.key) }

// Required makes the transport call RawExchange, whatever versions the broker has.
func (*exchange) Required(map[protocol.ApiKey]int16) bool { return true }

func (e *exchange) RawExchange(rw io.ReadWriter) (_ protocol.Message, err error) {
	e.stage.Store(connected)
	stop := context.AfterFunc(e.ctx, func() { _ = rw.(io.Closer).Close() })
	defer func() {
		if !stop() {
			err = e.ctx.Err() // or the closed connection would go back to the pool
		}
	}()
	e.sentAt = time.Now()
	if _, err := rw.Write(e.request); err != nil {
		return nil, err
	}
	return e, e.readResponse(rw)
}

func (e *exchange) readResponse(r io.Reader) error {
	var header [8]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	if id := int32(binary.BigEndian.Uint32(header[4:])); id != e.id {
		return fmt.Errorf("request %d got the answer to request %d", e.id, id)
	}
	size := int64(binary.BigEndian.Uint32(header[:])) - 4
	if size < 1 || size > responseBytesMax {
		return fatalf("it answered with %d bytes, and the most that accrue takes is %d MiB", size, responseBytesMax>>20)
	}
	e.body = takeBuffer(int(size))
	body := *e.body
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	if e.response.IsFlexible() {
		if body[0] != 0 {
			return fmt.Errorf("its answer has %d header tags, which no version that was asked for defines", body[0])
		}
		body = body[1:]
	}
	return e.response.ReadFrom(body)
}

// buffers holds response buffers by the power of two that is their size, up to 8 MiB.
var buffers [24]sync.Pool

func takeBuffer(size int) *[]byte {
	capacity := size
	if class := bits.Len(uint(size - 1)); class < len(buffers) {
		if buffer, ok := buffers[class].Get().(*[]byte); ok {
			*buffer = (*buffer)[:size]
			return buffer
		}
		capacity = 1 << class
	}
	buffer := make([]byte, size, capacity)
	return &buffer
}

func returnBuffer(buffer *[]byte) {
	if class := bits.Len(uint(cap(*buffer) - 1)); class < len(buffers) {
		buffers[class].Put(buffer)
	}
}
