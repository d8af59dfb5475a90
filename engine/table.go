// Package engine runs a table's shards: it claims them, flushes them on a schedule, publishes each commit and sends the changes topic.
// Every check that can refuse a start runs before the claim, so a mistake never stops a running writer.
package engine

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer/dimension"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/hive"
	"github.com/accrue-stream/accrue/sink/iceberg"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
)

// Options adjust how a table runs. Only Log is required.
type Options struct {
	Log *slog.Logger
	// ConfigFlag is how the commands that errors suggest name the definition, such as " -c orders.yaml".
	ConfigFlag string
	// AllowRowLoss lets a changed retention drop rows at once.
	AllowRowLoss bool

	// The rest are for tests.
	Now          func() time.Time
	OpenStore    storage.Opener
	Catalog      metastore.Catalog // in place of the one that the definition names
	StateFS      vfs.FS
	BufferBytes  int
	GroupRowsMax int
}

// Table is a definition that has been checked against what is stored. It writes only through a Host.
type Table struct {
	*definition.Definition
	Options Options
	// Checkpoint reads the manifests of every shard.
	Checkpoint *checkpoint.Table
	// Sink is where readers find the table.
	Sink *sink.Target
	// Exactly one of these is set, as sink.format says.
	hive    *hive.Table
	iceberg *iceberg.Table
}

// Open reads a table's manifests, and refuses a definition that does not fit them.
func Open(ctx context.Context, d *definition.Definition, options Options) (*Table, error) {
	t, err := openStores(ctx, d, options)
	if err == nil {
		err = t.adopt(ctx)
	}
	if err != nil {
		return nil, err
	}
	unfinished, err := t.Checkpoint.IsUnfinishedCopy(ctx)
	if unfinished {
		err = Refuse("%s holds a copy that is not finished; run `accrue migrate` again", d.Settings.Sink.Location)
	}
	return t, err
}

// openStores opens the locations and reads the manifests. It does not compare the definition with them.
func openStores(ctx context.Context, d *definition.Definition, options Options) (_ *Table, err error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.OpenStore == nil {
		options.OpenStore = storage.Open
	}
	target := &sink.Target{Table: d.Table, Settings: d.Settings.Sink, OpenStore: options.OpenStore, TopicSet: topicSet(d), Now: options.Now}
	if target.Main, err = options.OpenStore(ctx, target.Settings.Location); err != nil {
		return nil, err
	}
	if target.Settings.ArchiveLocation != "" {
		if target.Archive, err = options.OpenStore(ctx, target.Settings.ArchiveLocation); err != nil {
			return nil, err
		}
	}
	t := &Table{Definition: d, Options: options, Sink: target}
	t.chooseFormat()
	reader := checkpoint.NewReader(target.Main, d.Table)
	reader.Format1Archive = target.Archive
	t.Checkpoint, err = reader.OpenTable(ctx)
	return t, err
}

func (t *Table) chooseFormat() {
	if t.Settings.Sink.Format == config.Iceberg {
		t.iceberg = iceberg.New(t.Sink, t.Options.Log)
		if t.Options.GroupRowsMax > 0 {
			t.iceberg.SmallRows = 0 // or a test's small groups would never get delete files
		}
		return
	}
	t.hive = hive.New(t.Sink)
	if t.Options.Catalog != nil {
		t.hive.NewCatalog = func() metastore.Catalog { return t.Options.Catalog }
	}
}

// Exists reports whether anything had been committed when the manifests were last read.
func (t *Table) Exists() bool { return t.Checkpoint.Head().TableID != "" }

// CheckExists refuses a location that holds no table yet.
func (t *Table) CheckExists() error {
	if !t.Exists() {
		return Refuse("no table is published at %s; check sink.location", t.Settings.Sink.Location)
	}
	return nil
}

// newPublisher returns a shard's publisher. stateDir is empty for one that only reads.
func (t *Table) newPublisher(shard *checkpoint.Shard, stateDir string) sink.Publisher {
	if t.iceberg != nil {
		return t.iceberg.NewPublisher(shard)
	}
	return t.hive.NewPublisher(shard, filepath.Join(stateDir, "folders"))
}

// OpenDimensions loads the dimensions. A failure is a Refusal, unless an outage of a remote store may be its cause.
func (t *Table) OpenDimensions() (*dimension.Source, error) {
	dimensions, err := dimension.Open(t.Table)
	isRemote := func(d table.Dimension) bool { return storage.IsRemote(d.Path) }
	if err != nil && (errors.Is(err, fs.ErrNotExist) || !slices.ContainsFunc(t.Table.Dimensions, isRemote)) {
		err = Refusal{err}
	}
	return dimensions, err
}
