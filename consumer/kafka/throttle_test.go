package kafka

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// throttleAbove answers each larger fetch with nothing, as a broker before 2.4 does under a quota.
func (r *rig) throttleAbove(bytes int32) *atomic.Int32 {
	var limit atomic.Int32
	limit.Store(bytes)
	r.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = 5
		return response, nil, request.(*kmsg.FetchRequest).MaxBytes > limit.Load()
	})
	return &limit
}

func TestAQuotaIsWaitedOutWithSmallerFetches(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.write("a", 0, "x")
	r.throttleAbove(100 << 10)
	if got := r.replay(r.subscription(), Range{}).values(); got != "x" {
		t.Errorf("read %q", got)
	}
	r.follow(r.subscription()).await(t, "x")
	if r.logged.count("Kafka is throttling accrue") == 0 || r.logged.count("cannot read") > 0 {
		t.Errorf("the log is %s", &r.logged.text)
	}
}

func TestAQuotaThatLetsNothingThroughIsAnOutage(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.write("a", 0, "x")
	r.client.patience = 50 * time.Millisecond
	limit := r.throttleAbove(0)
	s := r.follow(r.subscription())
	eventually(t, "the quota to be named", func() bool {
		err := r.client.Healthy()
		return err != nil && strings.Contains(err.Error(), "raise the quota")
	})
	limit.Store(fetchBytesMax)
	s.await(t, "x")
	eventually(t, "the outage to end", func() bool { return r.client.Healthy() == nil })
}

func TestATrickleIsGatheredUntilItEnds(t *testing.T) {
	r := newRig(t, map[string]int32{"a": 1})
	r.write("a", 0, "x")
	var gathered, polledAfterwards atomic.Bool
	r.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.FetchRequest).MinBytes == gatherBytes {
			gathered.Store(true)
		} else {
			polledAfterwards.Store(gathered.Load())
		}
		return nil, nil, false
	})
	s := r.follow(r.subscription())
	s.await(t, "x")
	eventually(t, "a gathering fetch, and then a long poll", polledAfterwards.Load)
}
