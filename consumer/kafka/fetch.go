package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/sleep"
)

const (
	// A broker sends a batch that is larger than these whole, if it is the first of the response.
	fetchBytesMax     = 4 << 20 // from one broker
	fetchBytesMin     = 256 << 10
	fetchBytesInAll   = 16 << 20 // shared among the brokers
	partitionBytesMax = 1 << 20
	// fetchSpacing is the least time between small fetches.
	fetchSpacing = 3 * time.Millisecond
	// While records trickle in, the broker gathers this much or for this long, as they would otherwise cost a request each.
	// A look-up should still show a record within 50 ms.
	gatherBytes = 16 << 10
	gatherWait  = 20 * time.Millisecond
)

// fetch is one request to one broker, and what came of it.
type fetch struct {
	listedAt time.Time
	addr     string
	layout   *layout
	cursors  []*cursor
	pace     *pace

	began    time.Time
	failures map[*cursor]error
}

// fetch moves the cursors on and queues their records. It waits while the workers are behind.
func (r *read) fetch(ctx context.Context, f *fetch) {
	f.began, f.failures = time.Now(), map[*cursor]error{}
	if err := r.fetchFrom(ctx, f); err != nil {
		for _, c := range f.cursors {
			f.failures[c] = err
		}
	}
}

// fetchFrom returns a failure of the whole request. Those of single partitions go into f.failures.
func (r *read) fetchFrom(ctx context.Context, f *fetch) error {
	if err := r.checkLeaders(ctx, f); err != nil {
		return err
	}
	request := r.fetchRequest(f)
	f.pace.round++
	if err := r.client.negotiate(ctx, f.addr, request); err != nil {
		return err
	}
	if slices.ContainsFunc(f.cursors, func(c *cursor) bool { return c.idText == "" }) {
		request.Version = min(request.Version, fetchByTopicID-1)
	}
	done, err := r.client.send(ctx, f.addr, request)
	if err != nil {
		return err
	}
	response := done.response.(*kmsg.FetchResponse)
	if err := codeError(named("the Kafka broker at "+f.addr), response.ErrorCode); err != nil {
		return err
	}
	throttle := time.Duration(response.ThrottleMillis) * time.Millisecond
	if throttle > 0 && len(response.Topics) == 0 {
		return r.client.waitOutQuota(ctx, f, request.MaxBytes, throttle)
	}
	f.pace.served()
	size := len(*done.body)
	jobs, err := r.workers.accept(ctx, done.body)
	if err != nil {
		return err
	}
	moved := r.takeResponse(f, done, jobs)
	jobs.close()
	for c, err := range f.failures {
		if errors.Is(err, kafkago.OffsetOutOfRange) {
			f.failures[c] = cmp.Or(r.outOfRange(ctx, f.layout, c), err)
		}
	}
	isSmall := size < fetchBytesMin/4
	f.pace.isTrickle = isSmall && moved && !r.bounded()
	if isSmall {
		throttle = max(throttle, fetchSpacing-time.Since(f.began))
	}
	_ = sleep.For(ctx, throttle) // the loop notices a cancelled context itself
	return nil
}

func (r *read) fetchRequest(f *fetch) *kmsg.FetchRequest {
	// A broker fills its response in the order asked. Those furthest back in time go first, since they hold
	// the clock; but every fourth time those that have waited longest do, so that none starves.
	slices.SortStableFunc(f.cursors, func(a, b *cursor) int {
		if f.pace.round%4 == 3 {
			return a.servedAt.Compare(b.servedAt)
		}
		return cmp.Or(cmp.Compare(a.through, b.through), a.servedAt.Compare(b.servedAt))
	})
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel = readCommitted
	request.SessionEpoch = -1 // no fetch session: every response speaks of every partition
	request.MinBytes, request.MaxWaitMillis = 1, int32(r.client.longPoll.Milliseconds())
	if f.pace.isTrickle {
		request.MinBytes, request.MaxWaitMillis = gatherBytes, int32(gatherWait.Milliseconds())
	}
	// An eighth is left for the response's own fields, so that it fits the buffer of this size.
	request.MaxBytes = min(int32(min(max(fetchBytesInAll/f.layout.brokers, fetchBytesMin), fetchBytesMax)/8*7), f.pace.bytesMax)
	for _, c := range f.cursors {
		if !c.hasFetched {
			request.MaxWaitMillis = 0 // learn at once whether it is at its end
		}
		if n := len(request.Topics); n == 0 || request.Topics[n-1].Topic != c.topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: c.topic, TopicID: c.id})
		}
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = c.partition, c.next, partitionBytesMax
		// Without this a former leader would answer, and say that the partition ends where its own copy does.
		partition.CurrentLeaderEpoch = int32(f.layout.epoch(c.topicPartition) - 1)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, partition)
	}
	return request
}

// takeResponse reports whether any cursor moved.
func (r *read) takeResponse(f *fetch, done *exchange, jobs *jobList) (moved bool) {
	response := done.response.(*kmsg.FetchResponse)
	asked := make(map[topicPartition]*cursor, len(f.cursors))
	names := map[topicID]string{}
	for _, c := range f.cursors {
		asked[c.topicPartition], names[c.id] = c, c.topic
	}
	stuck := map[*cursor]bool{} // cursors that did not advance though they are behind, and whether they got any bytes
	for _, topic := range response.Topics {
		if response.Version >= fetchByTopicID {
			topic.Topic = names[topic.TopicID]
		}
		for i := range topic.Partitions {
			fetched := &topic.Partitions[i]
			c := asked[topicPartition{topic.Topic, fetched.Partition}]
			if c == nil {
				continue
			}
			before := c.next
			if err := r.takePartition(c, fetched, done.sentAt, f.listedAt, jobs); err != nil {
				f.failures[c] = err
			} else if c.next == before && c.next < c.end {
				stuck[c] = len(fetched.RecordBatches) > 0
			}
			if c.next != before {
				moved, c.servedAt = true, done.sentAt
			}
		}
	}
	// A broker always sends the first partition's first batch whole, so that partition must advance. The others may
	// only have found no room in the response, unless none advanced at all.
	suspects := f.cursors[:1]
	if !moved && len(f.failures) == 0 {
		suspects = f.cursors
	}
	for _, c := range suspects {
		switch gotBytes, isStuck := stuck[c]; {
		case gotBytes:
			f.failures[c] = fmt.Errorf("%w: it does not fit where the broker says that it lies", errCorrupt)
			return moved
		case response.ThrottleMillis > 0: // a quota has held the records back
		case isStuck, r.bounded() && !moved && f.failures[c] == nil:
			f.failures[c] = fmt.Errorf("%s: at offset %d %w", c, c.next, errNoRecords)
		}
	}
	return moved
}

func (r *read) takePartition(c *cursor, fetched *kmsg.FetchResponseTopicPartition, sentAt, listedAt time.Time, jobs *jobList) error {
	if kafkago.Error(fetched.ErrorCode) == kafkago.InvalidMessage {
		return fmt.Errorf("%w: the broker cannot read it", errCorrupt)
	}
	if err := codeError(c, fetched.ErrorCode); err != nil {
		return err
	}
	c.hasFetched, c.mayLose = true, false
	if !r.bounded() {
		// The watermark is dated by the last listing, not by this fetch: a partition added since then may hold records too.
		c.held, c.heldAt = fetched.HighWatermark, listedAt.UnixMicro()
	}
	current := span{cursor: c}
	err := c.scan(fetched, func(b batch, from int64) {
		current.add(b, from)
		if jobs.fills(b) {
			c.advanceClock(current.batches, sentAt)
			jobs.add(current)
			jobs.send()
			current = span{cursor: c}
		}
	})
	c.advanceClock(current.batches, sentAt)
	switch {
	case r.bounded() && c.next >= c.stop:
		c.through = max(c.through, r.stopsSeenAt.UnixMicro())
	case !r.bounded() && c.next >= c.end:
		c.through = max(c.through, sentAt.UnixMicro())
	}
	// While other partitions are busy, an idle one need not report with every response.
	if c.next != c.reported.Next || c.next >= c.stop || c.through-c.reported.Through >= r.client.longPoll.Microseconds()/4 {
		jobs.add(current)
	}
	return err
}

// outOfRange finds out why the broker does not have the cursor's offset. It gives nil if the fetch can be retried.
func (r *read) outOfRange(ctx context.Context, l *layout, c *cursor) error {
	first, err := r.client.listOffsets(ctx, l, []topicPartition{c.topicPartition}, config.StartEarliest, readCommitted)
	if err != nil {
		return err
	}
	ends, err := r.client.listOffsets(ctx, l, []topicPartition{c.topicPartition}, config.StartLatest, readCommitted)
	if err != nil {
		return err
	}
	loss := rangeLoss(c.topicPartition, c.next, first[c.topicPartition], ends[c.topicPartition])
	switch {
	case loss == "":
	case !c.mayLose:
		return r.lost(loss)
	default:
		r.client.logLosses([]string{loss})
		c.next, c.epoch = first[c.topicPartition], 0
	}
	return nil
}

// lost gives the fatal error for a loss that is found while reading.
func (r *read) lost(loss string) error {
	if r.bounded() {
		return fatalf("%s; the log changed while it was being read, so run the command again", loss)
	}
	return lossError([]string{loss})
}
