// Package report reads the checkpoint: summaries, overdue rows, rejects, status, and a check of every file.
// It writes nothing there, is safe beside a flush, and gives each answer as of one manifest.
package report

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/cache"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/table"
)

// scansMax bounds the memory of scans on a machine with many cores.
const scansMax = 8

const cacheBytesMax = 64 << 20

func scansAtOnce() int { return min(cores.Count(), scansMax) }

// Config is what a Reader works with.
type Config struct {
	Table      *table.Table
	Checkpoint *checkpoint.Reader
	// Head gives the newest manifest.
	Head func(context.Context) (*checkpoint.Manifest, error)
	// IsCatchingUp reports whether a manifest is from a flush that is far behind Kafka.
	IsCatchingUp func(*checkpoint.Manifest) bool
	Now          func() time.Time
	KeepRejects  time.Duration
	ScratchDir   string
}

// Reader makes reports. It is safe for concurrent use.
type Reader struct {
	Config
	cache *cache.Cache
	// scans is shared by all requests, so that ingest competes with at most one scan a core.
	scans *semaphore.Weighted
	// flights lets requests for the same file share one scan.
	flights singleflight.Group
}

// New makes a Reader.
func New(config Config) *Reader {
	return &Reader{Config: config, cache: cache.New(cacheBytesMax), scans: semaphore.NewWeighted(int64(scansAtOnce()))}
}

// scan waits for its turn to read a file.
func (r *Reader) scan(ctx context.Context, read func() error) error {
	if err := r.scans.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.scans.Release(1)
	return read()
}

// version changes whenever one of a group's rows does. It needs no clock: when the clock changes a row, a flush stores it again.
func version(g checkpoint.Located) string {
	return fmt.Sprint(g.Partition.Shard, g.ID, g.LastChange, " ", g.Edition)
}

// clockOf gives the clock that a group's rows are right at. In a manifest of several shards, a shard's may be past the manifest's.
func clockOf(head *checkpoint.Manifest, g checkpoint.Located) int64 {
	return max(head.Clock, g.Partition.Clock)
}

// yielder gives up the core every so many steps. A look-up would otherwise wait up to 10 ms, until the scheduler takes it away.
type yielder int

func (y *yielder) step() {
	*y++
	if *y%1024 == 0 {
		runtime.Gosched()
	}
}

// readRows calls each with every row of a group, as the scanner derives it.
func (r *Reader) readRows(ctx context.Context, head *checkpoint.Manifest, g checkpoint.Located, scanner *table.Scanner, each func(key []byte, row *table.Merged) error) error {
	var pace yielder
	return r.Checkpoint.EachRow(ctx, head, g, func(key, state []byte) error {
		pace.step()
		row, err := scanner.Read(key, state)
		if err != nil {
			return err
		}
		return each(key, row)
	})
}

func tallyOf(p *checkpoint.Partition) (tally table.Tally) {
	for i := range p.Groups {
		tally.Add(&p.Groups[i].Tally)
	}
	return tally
}

// cached gives what is cached under a key, or else scans for it and caches it.
// Calls with the same flight take turns, so that one finds what the last has cached.
func cached[T any](ctx context.Context, r *Reader, flight, key string, read func() (result T, bytes int, err error)) (result T, err error) {
	result, isDone := r.cache.Get(key).(T)
	for !isDone {
		// The error is not shared: another request's scan may have failed only because that request was given up.
		_, _, _ = r.flights.Do(flight, func() (any, error) {
			result, isDone = r.cache.Get(key).(T)
			if isDone {
				return nil, nil
			}
			isDone, err = true, r.scan(ctx, func() (err error) {
				var bytes int
				result, bytes, err = read()
				if err == nil {
					r.cache.Put(key, result, bytes)
				}
				return err
			})
			return nil, nil
		})
	}
	return result, err
}
