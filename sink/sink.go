// Package sink gives readers what the checkpoint holds. Their files are derived and disposable: they have only the table's
// columns, and are written again if they are lost. A Publisher writes one format, and a Follower says when.
package sink

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Publisher keeps one shard's part of what readers see. It is for one goroutine at a time.
type Publisher interface {
	// Check changes nothing. It gives ErrRefused if readers find something else under the table's name.
	Check(ctx context.Context, head *checkpoint.Manifest) error
	// Cost is about how many bytes Publish would write and copy.
	Cost(head *checkpoint.Manifest) int64
	// Publish makes readers see a manifest, whatever they saw before, and gives the bytes that it wrote and copied.
	// It is safe to repeat, and changes nothing for a writer that has been superseded.
	Publish(ctx context.Context, head *checkpoint.Manifest) (written int64, err error)
	// Maintain is called instead of Publish while the pace holds that back. It removes files whose grace is over,
	// and reports whether readers' files are still intact.
	Maintain(ctx context.Context) (intact bool, err error)
	// Differences changes nothing. It gives a sentence for each way in which readers do not see a manifest.
	// Partitions that have changed after the flush published are waiting for their turn, and are left out.
	Differences(ctx context.Context, head *checkpoint.Manifest, published uint64) ([]string, error)
	// Sizes describes readers' files for each partition that has been published. It may be called beside the rest.
	Sizes(ctx context.Context) (map[Place]Size, error)
}

// Size is that of a partition's files. MoreFiles counts those beyond one for each group.
type Size struct {
	Bytes     int64
	MoreFiles int
}

// Drafter is a Publisher that can write a group's file while a flush has the rows in hand, which spares deriving them
// a second time. Nothing depends on a draft: Publish uses it if it is there.
type Drafter interface {
	// NewDraft gives nil where a draft would not pay. It may be called concurrently, also beside Publish.
	NewDraft(area table.Area, edition string, stateBytes int64) Draft
}

// Draft takes one edition of a group, in order of key.
type Draft interface {
	Append(values []value.Value)
	// Finish keeps the draft, or throws it away. It may wait for the store.
	Finish(ctx context.Context, keep bool)
}

// Place names a partition.
type Place struct {
	Area   table.Area
	Folder string
}

// ErrRefused marks a failure that trying again will not fix.
var ErrRefused = metastore.ErrRefused

// Target is a table as its publishers need it. All of its shards in a process share one.
type Target struct {
	Table    *table.Table
	Settings config.Sink
	// Main is the table's location. Archive is nil without one.
	Main, Archive storage.Store
	OpenStore     storage.Opener
	// TopicSet is a hash of the Kafka topics that are read. What was complete for other topics is not complete for these.
	TopicSet uint32
	Now      func() time.Time
}

// Areas gives the areas that readers see, each as a table of its own: the live rows, and the archive if there is one.
func (t *Target) Areas() []table.Area {
	if t.Archive != nil {
		return []table.Area{table.Live, table.Archived}
	}
	return []table.Area{table.Live}
}

// Store gives an area's location.
func (t *Target) Store(area table.Area) storage.Store {
	if area == table.Archived {
		return t.Archive
	}
	return t.Main
}

// Name gives the name that readers know an area by.
func (t *Target) Name(area table.Area) string {
	if area == table.Archived {
		return t.Table.Retention.ArchiveTable
	}
	return t.Table.Name
}

// NewWriteLimit bounds how many of a publisher's files are in memory at once. It allows a few more than there are cores,
// so that those stay busy while finished files are being stored.
func NewWriteLimit() *semaphore.Weighted {
	return semaphore.NewWeighted(int64(min(cores.Count(), 8) + 2))
}

// NotPublishedError says that a flush is committed and safe, but that readers may still see an earlier one.
type NotPublishedError struct{ Cause error }

func (e NotPublishedError) Error() string {
	return "cannot publish the newest files: " + e.Cause.Error()
}

func (e NotPublishedError) Unwrap() error { return e.Cause }
