package kafka

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/cores"
)

// metadataSpacingMin is the least time between requests for metadata while partitions are failing.
const metadataSpacingMin = 100 * time.Millisecond

// read advances a set of cursors. Each broker has at most one fetch under way. The loop lends a cursor to that fetch,
// which owns it until the loop takes it back, so cursors need no lock.
type read struct {
	client     *Client
	topics     []string
	layout     *layout
	cursors    []*cursor
	newHandler func() Handler
	window     *window
	isShare    bool
	// stopsSeenAt is when a bounded read listed the end offsets at which it stops. It is zero for Follow.
	stopsSeenAt time.Time
	// listedAt is when the partitions were last listed. All that existed then have been announced.
	listedAt time.Time

	workers      *workers
	fetching     map[string]bool // by address
	paces        map[string]*pace
	missingSince map[string]time.Time // by topic
}

func (r *read) bounded() bool { return !r.stopsSeenAt.IsZero() }

// run reads until every cursor is at its stop. No handler is called after it returns.
func (r *read) run(ctx context.Context) error {
	r.workers = &workers{jobs: make(chan *job, queuedJobsMax), queued: semaphore.NewWeighted(queuedBytesMax), window: r.window}
	r.fetching, r.paces, r.missingSince = map[string]bool{}, map[string]*pace{}, map[string]time.Time{}
	group, ctx := errgroup.WithContext(ctx)
	for range cores.Count() {
		w := &worker{workers: r.workers, client: r.client, handler: r.newHandler()}
		group.Go(func() error { return w.work(ctx) })
	}
	group.Go(func() error {
		defer close(r.workers.jobs)
		return r.loop(ctx)
	})
	return group.Wait()
}

func (r *read) loop(ctx context.Context) error {
	var requests sync.WaitGroup
	defer requests.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// inBackground runs a request in a goroutine. The function that it returns runs in the loop, and applies the result.
	results := make(chan func() error)
	inBackground := func(request func() func() error) {
		requests.Go(func() {
			select {
			case results <- request():
			case <-ctx.Done():
			}
		})
	}
	describedAt, describing := time.Now(), false
	for {
		fetches, wakeAt, failures, finished := r.lend()
		if finished {
			return nil
		}
		for _, f := range fetches {
			inBackground(func() func() error {
				r.fetch(ctx, f)
				return func() error { return r.takeBack(f) }
			})
		}
		if err := r.reportOutage(); err != nil {
			return err
		}
		describeAt := describedAt.Add(r.client.metadataEvery)
		if failures > 0 {
			describeAt = describedAt.Add(max(backoff(failures), metadataSpacingMin))
		}
		if !describing && !time.Now().Before(describeAt) {
			describing = true
			inBackground(func() func() error {
				askedAt := time.Now()
				found, err := r.client.describe(ctx, r.topics)
				return func() error {
					describedAt, describing = time.Now(), false
					if err == nil {
						r.listedAt = askedAt
					}
					return r.adopt(found, err)
				}
			})
		} else if !describing && describeAt.Before(wakeAt) {
			wakeAt = describeAt
		}
		select {
		case result := <-results:
			if err := result(); err != nil {
				return err
			}
		case <-time.After(time.Until(wakeAt)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// lend gathers the fetches that can start now. It also gives the time of the next retry, and the longest run of failures.
func (r *read) lend() (fetches map[string]*fetch, wakeAt time.Time, failures int, finished bool) {
	now := time.Now()
	fetches, wakeAt, finished = map[string]*fetch{}, now.Add(r.client.metadataEvery), true
	for _, c := range r.cursors {
		if !c.lent && c.next >= c.stop {
			continue
		}
		finished = false
		addr := r.layout.leader(c.topicPartition)
		if addr == "" && !c.lent && !c.retryAt.After(now) {
			c.fail(fmt.Errorf("%s: %w", c, errNoLeader), now, now)
			c.retryAt = c.retryAt.Add(metadataSpacingMin)
		}
		failures = max(failures, c.failures)
		switch {
		case c.lent || r.fetching[addr]:
		case c.retryAt.After(now):
			if c.retryAt.Before(wakeAt) {
				wakeAt = c.retryAt
			}
		default:
			if fetches[addr] == nil {
				fetches[addr] = &fetch{addr: addr, listedAt: r.listedAt, layout: r.layout}
			}
			c.lent = true
			fetches[addr].cursors = append(fetches[addr].cursors, c)
		}
	}
	for addr, f := range fetches {
		if r.paces[addr] == nil {
			r.paces[addr] = &pace{bytesMax: fetchBytesMax}
		}
		r.fetching[addr], f.pace = true, r.paces[addr]
	}
	return fetches, wakeAt, failures, finished
}

func (r *read) takeBack(f *fetch) error {
	r.fetching[f.addr] = false
	now := time.Now()
	for _, c := range f.cursors {
		c.lent = false
		switch err := r.handleDamage(c, f.failures[c]); {
		case err == nil:
			c.failure, c.failures = nil, 0
		case IsFatal(err):
			return err
		default:
			c.fail(err, f.began, now)
		}
	}
	return nil
}

func (c *cursor) fail(err error, triedAt, now time.Time) {
	if c.failure == nil {
		c.failingSince = triedAt
	}
	c.failure = err
	c.failures++
	c.retryAt = now.Add(backoff(c.failures))
}

// reportOutage reports the failure that has lasted longest, and ends a bounded read that has run out of patience.
func (r *read) reportOutage() error {
	var worst *cursor
	for _, c := range r.cursors {
		if c.failure != nil && (worst == nil || c.failingSince.Before(worst.failingSince)) {
			worst = c
		}
	}
	if worst == nil || worst.failures < 2 || time.Since(worst.failingSince) < r.client.outageAfter {
		r.client.setOutage(nil)
		return nil
	}
	if r.bounded() && time.Since(worst.failingSince) >= r.client.patience {
		return fmt.Errorf("gave up after %s: %w", r.client.patience, worst.failure)
	}
	r.client.setOutage(worst.failure)
	return nil
}

// adopt takes new metadata: it moves leaders, starts on new partitions, and refuses a topic that is no longer the same.
func (r *read) adopt(found *layout, err error) error {
	if IsFatal(err) {
		return err
	}
	if found == nil {
		return nil // keep the old layout; if the cluster is down, the fetches fail too
	}
	known, ids := map[string]int32{}, map[string]topicID{}
	for _, c := range r.cursors {
		known[c.topic], ids[c.topic] = max(known[c.topic], c.partition+1), c.id
	}
	var added []*cursor
	for topic, count := range known {
		now := found.topics[topic]
		if loss := idLoss(topic, ids[topic].String(), now.id); loss != "" {
			return lossError([]string{loss})
		}
		switch since, missing := r.missingSince[topic]; {
		case len(now.leaders) >= int(count):
			delete(r.missingSince, topic)
		case err != nil: // the cluster is not sure of the topic
		case !missing:
			r.missingSince[topic] = time.Now()
		case time.Since(since) >= r.client.topicGrace:
			return lossError([]string{partitionLoss(topic, len(now.leaders), count)})
		}
		for partition := count; int(partition) < len(now.leaders) && !r.bounded(); partition++ {
			added = append(added, newCursor(topicPartition{topic, partition}, ids[topic], 0, 0))
		}
	}
	if r.isShare && len(added) > 0 {
		return ErrNewPartition
	}
	r.layout, r.cursors = found, append(r.cursors, added...)
	return r.announce(added)
}

// announce passes the starting offsets of new partitions to a handler, before any of their records.
func (r *read) announce(cursors []*cursor) error {
	if len(cursors) == 0 {
		return nil
	}
	offsets := make([]intake.Offset, len(cursors))
	for i, c := range cursors {
		c.reported = c.offset()
		offsets[i] = c.reported
	}
	return r.newHandler().Flush(offsets)
}
