package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/intake"
)

func TestFollowAnnouncesThenReadsThenKeepsTime(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 2, "b": 1})
	r.write("a", 1, "x", "y")
	began := time.Now().UnixMicro()
	s := r.follow(r.subscription())
	s.await(t, "x y")
	r.write("b", 0, "z")
	s.await(t, "x y z")
	if got := s.offset("a", 1); got.Next != 2 || got.End != 2 || got.Through < began || len(got.TopicID) != 22 {
		t.Errorf("a/1 is at %+v", got)
	}
	now := time.Now().UnixMicro()
	eventually(t, "a silent partition's clock", func() bool { return s.offset("a", 0).Through > now })
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.flushes[0]; first.records != 0 || len(first.offsets) != 3 {
		t.Errorf("the first flush is %+v", first)
	}
}

func TestFollowStarts(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 2})
	r.writeAt("a", 0, 1, 2, 3)
	r.writeAt("a", 1, 1)
	for name, c := range map[string]struct {
		start int64
		saved []intake.Offset
		want  [2]int64
	}{
		"earliest": {config.StartEarliest, nil, [2]int64{0, 0}},
		"latest":   {config.StartLatest, nil, [2]int64{3, 1}},
		"a time":   {hour(2), nil, [2]int64{1, 1}},
		"saved":    {config.StartEarliest, []intake.Offset{{Topic: "a", Next: 2}, {Topic: "no longer read", Next: 9}}, [2]int64{2, 0}},
	} {
		s := r.follow(Subscription{Topics: r.topics, Saved: c.saved, Start: c.start})
		eventually(t, name, func() bool { return s.offset("a", 0).Next == 3 && s.offset("a", 1).Next == 1 })
		s.mu.Lock()
		if o := s.flushes[0].offsets; [2]int64{o[0].Next, o[1].Next} != c.want || int64(len(s.records)) != 4-c.want[0]-c.want[1] {
			t.Errorf("%s: started at %+v and read %d records", name, o, len(s.records))
		}
		s.mu.Unlock()
	}
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	one, two := r.writer(kgo.TransactionalID("one")), r.writer(kgo.TransactionalID("two"))
	begin := func(w *kgo.Client, values ...string) {
		must(t, w.BeginTransaction())
		r.writeWith(w, "a", 0, values...)
	}
	begin(one, "aborted", "aborted")
	begin(two, "c1")
	r.write("a", 0, "c2")
	must(t, one.EndTransaction(t.Context(), kgo.TryAbort))
	begin(one, "c3")
	must(t, two.EndTransaction(t.Context(), kgo.TryCommit))
	must(t, one.EndTransaction(t.Context(), kgo.TryCommit))
	begin(two, "c4")

	s := r.follow(r.subscription())
	s.await(t, "c1 c2 c3")
	eventually(t, "the last stable offset", func() bool { o := s.offset("a", 0); return o.Next == 8 && o.End == 8 })
	fromInside := r.follow(r.subscription(intake.Offset{Topic: "a", Next: 1}))
	must(t, two.EndTransaction(t.Context(), kgo.TryCommit))
	s.await(t, "c1 c2 c3 c4")
	fromInside.await(t, "c1 c2 c3 c4")
}

func TestEveryCodecOnEveryRelease(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"2.1": kversion.V2_1_0(), "2.8": kversion.V2_8_0(), "4.0": kversion.V4_0_0()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, map[string]int32{"a": 1}, kfake.MaxVersions(versions))
			var want []string
			for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
				want = append(want, strings.Repeat(fmt.Sprint(i), 300))
				r.writeWith(r.writer(kgo.ProducerBatchCompression(codec)), "a", 0, want[i])
			}
			r.follow(r.subscription()).await(t, strings.Join(want, " "))
			must(t, r.client.Commit(t.Context(), "g", []intake.Offset{{Topic: "a", Next: 1}}))
		})
	}
}

func TestBatchLargerThanAFetch(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 2}, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "20000000"}))
	w := r.writer(kgo.ProducerBatchMaxBytes(16<<20), kgo.ProducerBatchCompression(kgo.NoCompression()))
	r.writeWith(w, "a", 0, "small")
	r.writeWith(w, "a", 1, strings.Repeat("x", 3*fetchBytesMax))
	if s := r.replay(r.subscription(), Range{}); len(s.values()) != len("small ")+3*fetchBytesMax {
		t.Errorf("read %d bytes", len(s.values()))
	}
}

// The sink itself fails the read if an offset overtakes its records.
func TestOffsetsNeverOvertakeRecordsWhileLeadersMove(t *testing.T) {
	const records = 60_000
	r := newRig(t, map[string]int32{"a": 1, "b": 5}, kfake.NumBrokers(3))
	s := newSink()
	s.onFlush = func() error {
		time.Sleep(rand.N(2 * time.Millisecond))
		return nil
	}
	p := r.producer()
	for i := range records {
		must(t, p.Send(t.Context(), r.topics[i%2], fmt.Append(nil, i), nil, longAgo))
		if i == records/2 {
			r.followInto(s, r.subscription())
		}
		if i%10_000 == 0 {
			must(t, p.Flush(t.Context()))
			r.ShufflePartitionLeaders()
		}
	}
	must(t, p.Flush(t.Context()))
	eventually(t, "every offset", func() bool {
		must(t, s.endIfAny())
		sum := s.offset("a", 0).Next
		for partition := range int32(5) {
			sum += s.offset("b", partition).Next
		}
		return sum == records
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := map[string]bool{}
	for _, record := range s.records {
		keys[string(record.Key)] = record.Value == nil
	}
	if len(keys) != records || len(s.records) != records || !keys["7"] {
		t.Errorf("read %d records with %d keys", len(s.records), len(keys))
	}
	for _, flush := range s.flushes {
		if flush.records > flushRecordsMax {
			t.Errorf("a flush has %d records", flush.records)
		}
	}
}

func TestAddedPartitionIsAnnouncedAndReadFromItsBeginning(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	s := r.follow(Subscription{Topics: r.topics, Start: config.StartLatest})
	eventually(t, "the start", func() bool { return s.offset("a", 0).Through > 0 })
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "a", Count: 2}}
	_, err := request.RequestWith(t.Context(), r.writer())
	must(t, err)
	r.write("a", 1, "x")
	s.await(t, "x")
}

func TestOutageStopsTheClockAndIsWaitedOut(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.write("a", 0, "x")
	r.SetDown(true)
	s := r.follow(r.subscription())
	eventually(t, "an outage at the start", func() bool { return r.client.Healthy() != nil })
	r.SetDown(false)
	s.await(t, "x")

	r.SetDown(true)
	downAt := time.Now().UnixMicro()
	eventually(t, "an outage", func() bool { return r.client.Healthy() != nil })
	wantError(t, r.client.Healthy(), r.Addr())
	time.Sleep(150 * time.Millisecond)
	if through := s.offset("a", 0).Through; through > downAt {
		t.Errorf("the clock moved %d µs into the outage", through-downAt)
	}
	r.SetDown(false)
	r.write("a", 0, "y")
	s.await(t, "x y")
	eventually(t, "health", func() bool { return r.client.Healthy() == nil })
	if n := r.logged.count("cannot read from Kafka"); n != 1 {
		t.Errorf("warned %d times", n)
	}
}

func TestOneFailingPartitionDoesNotHoldUpTheOthers(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 2})
	r.write("a", 0, "x")
	r.write("a", 1, "y")
	fault := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Partitions: []int32{0}, Err: kerr.KafkaStorageError, Count: -1})
	s := r.follow(r.subscription())
	s.await(t, "y")
	eventually(t, "ill health", func() bool { return r.client.Healthy() != nil })
	wantError(t, r.client.Healthy(), "a/0")
	fault.Remove()
	s.await(t, "x y")
}

func TestHandlerErrorIsReturnedAsItIs(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	s, full := newSink(), errors.New("disk full")
	var flushes atomic.Int32
	s.onFlush = func() error {
		if flushes.Add(1) > 2 {
			return full
		}
		return nil
	}
	if err := r.followInto(s, r.subscription()).end(t); err != full {
		t.Errorf("got %v", err)
	}
}

func TestFollowEndsCleanlyDuringAnOutage(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.SetDown(true)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	must(t, r.client.Follow(ctx, r.subscription(), newSink().handler))
}

func TestRefusedAuthorizationIsFatal(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	wantError(t, r.follow(r.subscription()).end(t), "a/0", "refused access", "kafka-acls.sh")
}

func TestCommit(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 2, "b": 1}, kfake.NumBrokers(3))
	must(t, r.client.Commit(t.Context(), "g", []intake.Offset{{Topic: "a", Next: 5}, {Topic: "b", Next: 6}, {Topic: "a", Partition: 1, Next: 7}}))
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = "g"
	response, err := request.RequestWith(t.Context(), r.writer())
	must(t, err)
	got := map[string]int64{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			got[topicPartition{topic.Topic, partition.Partition}.String()] = partition.Offset
		}
	}
	if fmt.Sprint(got) != "map[a/0:5 a/1:7 b/0:6]" {
		t.Errorf("the group has %v", got)
	}
}
