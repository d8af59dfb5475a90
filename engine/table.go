// Package engine runs one table. It wires the consumer to the state and the compactor, for run and backfill alike.
// Whatever can refuse a start does so before the table is claimed, so a mistake never stops a running writer.
package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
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
	Log          *slog.Logger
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
			if len(head.Partitions) > 0 || stored.Name != t.Shape.Name {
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
	return nil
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

// openDimensions refuses the start if a dimension cannot be read, as the definition names it.
func (t *Table) openDimensions() (*dimension.Source, error) {
	dimensions, err := dimension.Open(t.Table)
	if err != nil {
		return nil, Refusal{err}
	}
	return dimensions, nil
}
