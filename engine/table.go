// Package engine runs one table. It wires the consumer to the state and the compactor, for run and backfill alike.
// Whatever can refuse a start does so before the table is claimed, so a mistake never stops a running writer.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer/dimension"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/manifest"
	"github.com/accrue-stream/accrue/sink/metastore"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/definition"
)

// Options are what a table runs on. Only Log is needed; tests set the rest.
type Options struct {
	Log *slog.Logger
	// ConfigFlag is how the commands that errors suggest name the definition, such as " -c orders.yaml".
	ConfigFlag   string
	Now          func() time.Time
	OpenStore    storage.Opener
	Catalog      metastore.Catalog // in place of the one that the definition names
	StateFS      vfs.FS
	BufferBytes  int
	GroupRowsMax int
}

// Table is a definition that has been checked against what is published. Nothing that it does writes anything.
type Table struct {
	*definition.Definition
	options   Options
	warehouse *sink.Warehouse
	// isNew says that no stored row constrains the definition.
	isNew    bool
	change   definition.Change
	previous *table.Table // set if change.Recompute
}

// Refusal is an error in what the user asked for, as against a failure in doing it.
type Refusal struct{ error }

// Refuse makes a Refusal.
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// Open reads what is published for a definition.
func Open(ctx context.Context, d *definition.Definition, options Options) (*Table, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.OpenStore == nil {
		options.OpenStore = storage.Open
	}
	warehouse, err := sink.Open(ctx, d.Table, d.Settings.Sink, options.OpenStore)
	if err != nil {
		return nil, err
	}
	if warehouse.Now = options.Now; options.Catalog != nil {
		warehouse.UseCatalog(options.Catalog)
	}
	warehouse.TopicSet = topicSet(d)
	t := &Table{Definition: d, options: options, warehouse: warehouse}
	return t, t.adopt(ctx, warehouse.Head())
}

// adopt fits the definition to a manifest, or refuses it.
func (t *Table) adopt(ctx context.Context, head *manifest.Manifest) error {
	t.isNew, t.change, t.previous = head.TableID == "", definition.Change{}, nil
	var stored definition.Shape
	if !t.isNew {
		if err := json.Unmarshal(head.Shape, &stored); err != nil {
			return fmt.Errorf("cannot read the stored definition: %w", err)
		}
		var err error
		if t.change, err = t.Adopt(stored); err != nil {
			if stored.Name != t.Shape.Name {
				return Refuse("%w\n%s holds the table %s. Undo the edit or, for a second table, give it a sink.location and a state.dir of its own",
					err, t.Settings.Sink.Location, stored.Name)
			} else if len(head.Partitions) > 0 {
				return t.refuseChange(err)
			}
			t.isNew = true
		}
		if t.change.Recompute {
			if t.previous, err = stored.Table(); err != nil {
				return err
			}
		}
	}
	for _, area := range t.warehouse.ShownAreas() {
		if head.TableID == "" || area == table.Archived && stored.ArchiveTable == "" {
			if err := t.warehouse.CheckUnused(ctx, area); err != nil {
				return Refusal{err}
			}
		}
	}
	switch found, err := t.warehouse.HasArchive(ctx); {
	case err != nil || found:
		return err
	default:
		return Refuse("the archive's files are not at %s; undo the edit of archive.location, or move the old folder there", t.Settings.Sink.ArchiveLocation)
	}
}

// ShellQuote spells text as one word of a command that is shown to the user.
func ShellQuote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Find gives a row as of the last flush, or nil.
func (t *Table) Find(ctx context.Context, key []byte) (*table.Timeline, error) {
	published, err := compactor.Search(ctx, t.warehouse, key)
	if err != nil || published == nil {
		return nil, err
	}
	clock := t.warehouse.Head().Clock
	row, err := t.Table.Timeline(table.Moment{Clock: clock, Since: clock, Previous: t.previous}, key, published, nil)
	if row != nil {
		row.AgedOut = row.State == "finished"
	}
	return row, err
}

// openDimensions refuses the start if a dimension cannot be read, unless an outage may be the cause.
func (t *Table) openDimensions() (*dimension.Source, error) {
	dimensions, err := dimension.Open(t.Table)
	isRemote := func(d table.Dimension) bool { return storage.IsRemote(d.Path) }
	if err != nil && (errors.Is(err, fs.ErrNotExist) || !slices.ContainsFunc(t.Table.Dimensions, isRemote)) {
		err = Refusal{err}
	}
	return dimensions, err
}
