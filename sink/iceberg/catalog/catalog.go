// Package catalog keeps an Iceberg table's current metadata where readers look for it: in a REST catalog, Glue,
// a Hive metastore or the table's own folder. Of two commits that start from the same version, at most one succeeds.
package catalog

import (
	"context"
	"errors"
	"strings"

	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// Catalog holds one table. It is safe for concurrent use.
type Catalog interface {
	// Load changes nothing. It gives nil if there is no such table.
	Load(ctx context.Context) (*Version, error)
	// Create gives ErrConflict if the table exists.
	Create(ctx context.Context, draft metadata.Draft, nowMillis int64) error
	// Commit gives ErrConflict if the table is no longer at base. After any other error it may yet take effect.
	Commit(ctx context.Context, base *Version, change metadata.Change) error
}

// Version is a table as it was loaded.
type Version struct {
	*metadata.Table
	pointer pointer
}

// ErrConflict says that someone else's commit came first.
var ErrConflict = errors.New("another writer keeps changing the Iceberg table")

// IDProperty marks a table as accrue's, with the id of its checkpoint.
const IDProperty = "accrue.table.id"

// Folder holds a table within its store, and MetadataFolder its metadata.
const (
	Folder         = "iceberg"
	MetadataFolder = Folder + "/metadata"
)

// PathOf undoes ddl.WithScheme, and Hadoop's spelling of a local path.
func PathOf(address string) string {
	if rest, isLocal := strings.CutPrefix(address, "file:"); isLocal {
		return "/" + strings.Trim(rest, "/")
	}
	return strings.TrimRight(address, "/")
}
