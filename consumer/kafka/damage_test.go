package kafka

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// serveLog answers each fetch of a/0 with what the function gives for its offset.
func (r *rig) serveLog(end int64, at func(offset int64) (data []byte, code int16)) {
	r.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		topic := request.(*kmsg.FetchRequest).Topics[0]
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset = end, end
		partition.RecordBatches, partition.ErrorCode = at(topic.Partitions[0].FetchOffset)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: topic.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response, nil, true
	})
}

func TestAcceptingDamageGivesUpOnlyItsBatch(t *testing.T) {
	for name, c := range map[string]struct {
		harm       func(log [][]byte)
		code       int16 // of a fetch within the second batch
		want, left string
	}{
		"a record":        {func(log [][]byte) { log[1][atRecords+6]++ }, 0, "offsets 2 to 3", "a b e f g h"},
		"the last batch":  {func(log [][]byte) { log[3][atRecords+6]++ }, 0, "offsets 6 to 7", "a b c d e f"},
		"its last offset": {func(log [][]byte) { log[1][atLastOffsetDelta+3] = 5 }, 0, "offsets 2 to 3", "a b e f g h"},
		"its base offset": {func(log [][]byte) { log[1][7] = 6 }, 0, "offsets 2 to 3", "a b e f g h"},
		"its header":      {func(log [][]byte) { clear(log[1]) }, kerr.CorruptMessage.Code, "offsets 2 to 3", "a b e f g h"},
		"its codec": {func(log [][]byte) {
			unknown := header(2, "c", "d")
			unknown.Attributes = codecBits
			log[1] = seal(unknown)
		}, 0, "ends at offset 3", "a b e f g h"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, map[string]int32{"a": 1})
			r.write("a", 0, "a", "b", "c", "d", "e", "f", "g", "h")
			log := [][]byte{seal(header(0, "a", "b")), seal(header(2, "c", "d")), seal(header(4, "e", "f")), seal(header(6, "g", "h"))}
			c.harm(log)
			r.serveLog(8, func(offset int64) ([]byte, int16) {
				if offset/2 == 1 && c.code != 0 {
					return nil, c.code
				}
				return slices.Concat(log[offset/2:]...), 0
			})
			sub := r.subscription()
			wantError(t, r.follow(sub).end(t), "corrupt", remedy)
			sub.AcceptLoss = true
			s := r.follow(sub)
			s.await(t, c.left)
			eventually(t, c.want, func() bool { return r.logged.count(c.want) == 1 && s.offset("a", 0).Next == 8 })
		})
	}
}

func TestDamageAfterTheStartIsNotAccepted(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.serveLog(1, func(int64) ([]byte, int16) { return nil, kerr.CorruptMessage.Code })
	sub := r.subscription()
	sub.AcceptLoss = true
	wantError(t, r.follow(sub).end(t), "a/0: at offset 0", remedy)
}

func TestABrokerThatWithholdsRecordsIsAnOutage(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.write("a", 0, "x")
	r.serveLog(1, func(int64) ([]byte, int16) { return nil, 0 })
	s := r.follow(r.subscription())
	eventually(t, "an outage", func() bool { return r.client.Healthy() != nil })
	wantError(t, r.client.Healthy(), "a/0: at offset 0", "sends no records")
	if got := s.offset("a", 0); got.Next != 0 || got.Through != 0 {
		t.Errorf("read up to offset %d and %v", got.Next, time.UnixMicro(got.Through))
	}
}
