package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/accrue-stream/accrue/internal/sleep"
)

// throttledBytesMin is the least that is asked of a broker. It still sends a larger batch whole, if its quota lets it.
const throttledBytesMin = 16 << 10

// pace is what a read remembers of one broker. The fetch from that broker owns it.
type pace struct {
	round int // the number of earlier fetches
	// isTrickle says that the last fetch of an endless read brought records, but few.
	isTrickle bool
	// bytesMax is how much to ask for. A broker before 2.4 answers with nothing for as long as that is beyond the quota.
	bytesMax       int32
	throttledSince time.Time // zero unless the quota left the last fetch empty
}

// served notes a fetch that the quota let through, and lets the size of fetches grow again slowly.
func (p *pace) served() {
	p.bytesMax, p.throttledSince = min(p.bytesMax+p.bytesMax/8, fetchBytesMax), time.Time{}
}

// waitOutQuota waits after a fetch that a quota has left empty, and asks for less next time. It fails only if that never helps.
func (c *Client) waitOutQuota(ctx context.Context, f *fetch, askedBytes int32, wait time.Duration) error {
	p := f.pace
	p.bytesMax = max(askedBytes/4, throttledBytesMin)
	if p.throttledSince.IsZero() {
		p.throttledSince = f.began
	}
	c.throttleLog.Do(func() {
		c.log.Warn("Kafka is throttling accrue; to read faster, raise its quota with kafka-configs.sh", "broker", f.addr, "wait", wait)
	})
	if err := sleep.For(ctx, wait); err != nil || askedBytes > throttledBytesMin || time.Since(p.throttledSince) < c.patience {
		return err
	}
	return fmt.Errorf("the Kafka broker at %s throttles every fetch, however small; raise the quota of accrue's user, or of the client id %s, with kafka-configs.sh",
		f.addr, clientID)
}
