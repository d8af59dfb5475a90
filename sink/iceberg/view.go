package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// These table properties describe accrue's last snapshot. Unlike the snapshot, they outlast another engine's expiry and rollback.
const (
	snapshotProperty = "accrue.snapshot"
	listProperty     = "accrue.manifest-list"
	markProperty     = "accrue.shard." // and the shard's number
)

// mark says what a shard has published.
type mark struct {
	checkpoint.Flush
	// Snapshot is the last that changed the mark.
	Snapshot int64 `json:"snapshot"`
	// Columns is layout.columns of its files.
	Columns uint32 `json:"columns"`
	Rows    int64  `json:"rows"`
	Bytes   int64  `json:"bytes"`
}

// view is the table at one version.
type view struct {
	*catalog.Version
	// manifests are those of accrue's last snapshot, by shard. It is nil if their list is lost.
	manifests map[int][]metadata.Manifest
	layout    *layout
	// isSameTable is false while it is an earlier table's, which was built at the same location.
	isSameTable bool
}

// lastSnapshot is the ID of accrue's last snapshot, or zero.
func (v *view) lastSnapshot() int64 {
	id, _ := strconv.ParseInt(v.Properties[snapshotProperty], 10, 64)
	return id
}

// isCurrent reports whether readers get accrue's last snapshot.
func (v *view) isCurrent() bool { return v.manifests != nil && v.CurrentSnapshotID == v.lastSnapshot() }

// mark is zero for a shard that has not published.
func (v *view) mark(shard int) (m mark) {
	if json.Unmarshal([]byte(v.Properties[markProperty+strconv.Itoa(shard)]), &m) != nil {
		return mark{}
	}
	return m
}

// load gives nil if there is no table. It refuses one that is not this one.
func (a *area) load(ctx context.Context, tableID string) (*view, error) {
	version, err := a.catalog.Load(ctx)
	if err != nil || version == nil {
		return nil, err
	}
	v := &view{Version: version, isSameTable: version.Properties[catalog.IDProperty] == tableID}
	if why := a.whyNotOurs(ctx, v, tableID); why != "" {
		return nil, fmt.Errorf("there is already an Iceberg table %s, which %s, so %w; give this table another name, or drop that one without its files",
			a.name(), why, sink.ErrRefused)
	}
	return v, nil
}

// whyNotOurs accepts this table, also after a move, and an earlier one that was built at the same location.
func (a *area) whyNotOurs(ctx context.Context, v *view, tableID string) string {
	id, location := v.Properties[catalog.IDProperty], catalog.PathOf(v.Location)
	root, isLaidOut := strings.CutSuffix(location, "/"+catalog.Folder)
	switch {
	case id == "":
		return "accrue did not create"
	case location == a.location() || a.folder != nil:
		return ""
	case id != tableID || !isLaidOut:
		return fmt.Sprintf("is at %s, not %s", location, a.location())
	case a.HoldsTable(ctx, root):
		return fmt.Sprintf("is at %s, of which this is a copy", location)
	}
	return ""
}

// readList fills in the rest of a view.
func (a *area) readList(ctx context.Context, v *view) (err error) {
	if v.layout, err = a.layoutFor(v); err != nil {
		return err
	}
	var listed []metadata.Manifest
	if list := v.Properties[listProperty]; list != "" {
		err = a.read(ctx, a.nameOf(list), func(content []byte) (err error) {
			listed, err = metadata.ReadList(content)
			return err
		})
	}
	if errors.Is(err, errLost) {
		return nil
	}
	v.manifests = map[int][]metadata.Manifest{}
	for _, m := range listed {
		shard, _ := strconv.Atoi(strings.TrimPrefix(path.Base(path.Dir(m.Path)), "shard-"))
		v.manifests[shard] = append(v.manifests[shard], m)
	}
	return err
}

// open gives the table to commit to, which it creates if need be.
func (w *writer) open(ctx context.Context, tableID string) (*view, error) {
	v, err := w.load(ctx, tableID)
	if err == nil && v == nil {
		v, err = w.create(ctx, tableID)
	}
	if err == nil {
		err = w.readList(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	return v, w.checkForeignWrites(v)
}

func (w *writer) create(ctx context.Context, tableID string) (*view, error) {
	schema := new(metadata.Table).SchemaFor(columnsOf(w.Table))
	draft := metadata.Draft{
		Location: w.address(catalog.Folder), Schema: schema, Spec: new(metadata.Table).SpecFor(levelsOf(w.Table, schema)),
		Properties: map[string]string{
			catalog.IDProperty: tableID,
			// Spark and Trino then refuse to expire snapshots, which would delete files.
			"gc.enabled": "false",
			// These are for a REST catalog, which stores the table's JSON itself.
			"write.metadata.delete-after-commit.enabled": "true",
			"write.metadata.previous-versions-max":       strconv.Itoa(metadata.VersionsKept),
		},
	}
	if err := w.shard.CheckWriter(ctx); err != nil {
		return nil, err
	}
	if err := w.committing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	failure := w.catalog.Create(ctx, draft, w.Now().UnixMilli())
	w.committing.Release(1)
	// Catalogs have many ways to fail the loser of a race with another shard.
	v, err := w.load(ctx, tableID)
	switch {
	case v != nil || err != nil:
		return v, err
	case failure == nil || errors.Is(failure, catalog.ErrConflict):
		return nil, fmt.Errorf("the catalog has a table %s that it cannot load; drop it there, and it is published anew", w.name())
	}
	return nil, fmt.Errorf("cannot create the Iceberg table %s: %w", w.name(), failure)
}
