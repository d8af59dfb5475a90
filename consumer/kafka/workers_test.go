package kafka

import (
	"crypto/rand"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestBlockedHandlersPauseFetching(t *testing.T) {
	const records, recordBytes = 200, 256 << 10
	r := newRig(t, map[string]int32{"a": 1})
	p, value := r.producer(), make([]byte, recordBytes)
	_, _ = rand.Read(value)
	for range records {
		must(t, p.Send(t.Context(), "a", nil, value, longAgo))
	}
	must(t, p.Flush(t.Context()))
	var asked atomic.Int64
	r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
		asked.Store(request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset)
		return false
	}})
	s := newSink()
	var blocked atomic.Bool
	blocked.Store(true)
	s.onFlush = func() error {
		for asked.Load() > 0 && blocked.Load() && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	r.followInto(s, r.subscription())
	eventually(t, "fetching to run ahead", func() bool { return asked.Load()*recordBytes > queuedBytesMax/2 })
	time.Sleep(200 * time.Millisecond)
	if ahead := (asked.Load() - s.offset("a", 0).Next) * recordBytes; ahead > queuedBytesMax {
		t.Errorf("fetched %d bytes ahead of the handlers", ahead)
	}
	blocked.Store(false)
	eventually(t, "the end", func() bool { return s.offset("a", 0).Next == records })
}

func TestOldestPartitionGoesFirstButNoneStarves(t *testing.T) {
	old := &cursor{topicPartition: topicPartition{"old", 0}, through: 1, servedAt: time.Unix(2, 0)}
	waiting := &cursor{topicPartition: topicPartition{"waiting", 0}, through: 2, servedAt: time.Unix(1, 0)}
	r := &read{client: &Client{}}
	for round, want := range []string{"old", "old", "old", "waiting", "old"} {
		request := r.fetchRequest(&fetch{layout: &layout{brokers: 1}, cursors: []*cursor{waiting, old}, pace: &pace{round: round}})
		if got := request.Topics[0].Topic; got != want {
			t.Errorf("round %d asks for %s first", round, got)
		}
	}
}
