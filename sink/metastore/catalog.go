// Package metastore keeps a table and its partitions' locations in a Hive metastore, through Thrift or the user's
// own SQL client. It never alters a table that is not accrue's, never deletes data, and is safe to repeat.
package metastore

import (
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/table"
)

// Table is what a catalog is to hold. Locations are as a Store spells them.
type Table struct {
	Definition *table.Table
	// Name is "database.table" or "table". ID is empty for a table that has never been published.
	Name, ID string
	// Location holds every partition, or every version of a table without partitions.
	Location string
	// Shard is the one whose partitions are read and changed. Those of the others are left alone.
	Shard int

	// narrowed is set while Definition has only some of the columns.
	narrowed *declared
}

func (t Table) owns(partition string) bool {
	_, shard := t.Definition.SplitShard(partition)
	return shard == t.Shard
}

// Change says where partitions are. They go by their folders, such as "dt=2026-06-30", and a table
// without partitions has one, with an empty name.
type Change struct {
	Locations map[string]string
	Dropped   []string
	// IsExhaustive says that the shard has no partition but those in Locations.
	IsExhaustive bool
}

// Fence is called before each alteration, and stops it with an error.
type Fence func(context.Context) error

// Catalog is a metastore. It is for one goroutine at a time.
type Catalog interface {
	// Check alters nothing. It gives ErrRefused if the name is taken by a table that is not this one.
	Check(ctx context.Context, t Table) error
	// Declare creates the table, or brings it up to date as far as the step allows. It reports whether the table has all its columns.
	Declare(ctx context.Context, t Table, step Step, fence Fence) (isComplete bool, err error)
	// Publish adds, moves and drops partitions of a table that has been declared.
	Publish(ctx context.Context, t Table, change Change, fence Fence) error
	// Differences alters nothing. It gives a sentence for each way in which the catalog differs from what it should hold.
	Differences(ctx context.Context, t Table, locations map[string]string) ([]string, error)
}

// ErrRefused marks an error that trying again will not fix.
var ErrRefused = errors.New("accrue has changed nothing in the metastore")

func (t Table) partition(folder string) string { return "the partition " + folder + " of " + t.Name }

func lacks(what string) string { return "the metastore lacks " + what }

func extra(what string) string { return "the metastore has " + what + ", which holds no rows" }

func misplaced(what, at, location string) string {
	return fmt.Sprintf("the metastore has %s at %s, and its files are at %s", what, at, location)
}
