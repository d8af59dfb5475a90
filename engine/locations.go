package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/state"
)

// Locations returns the table's location and, if it has an archive, the archive's.
func Locations(settings config.Sink) []string {
	return slices.DeleteFunc([]string{settings.Location, settings.ArchiveLocation}, func(l string) bool { return l == "" })
}

// CheckLocations tries the locations, the state folder and the catalog. It writes nothing, so a remote location is only tested for reading.
func (t *Table) CheckLocations(ctx context.Context) error {
	for _, location := range append(Locations(t.Settings.Sink), t.Settings.StateDir) {
		if !storage.IsRemote(location) {
			if err := storage.Local(location).CheckWritable(); err != nil {
				return err
			}
		}
	}
	for _, area := range t.Sink.Areas() {
		if _, err := t.Sink.Store(area).List(ctx, ""); err != nil {
			return err
		}
	}
	if err := t.checkOwners(ctx); err != nil {
		return err
	}
	return t.checkPublisher(ctx)
}

// checkOwners refuses an archive or a state folder that belongs to another table or program.
func (t *Table) checkOwners(ctx context.Context) error {
	id, err := t.Checkpoint.TableID(ctx)
	if err != nil {
		return err
	}
	hasOldArchive := slices.ContainsFunc(t.Checkpoint.Heads(), hasFormat1Archive)
	err = cmp.Or(t.Sink.CheckArchive(ctx, cmp.Or(t.Checkpoint.Head().TableID, id), hasOldArchive), state.CheckFolder(t.Options.StateFS, t.Settings.StateDir))
	return refuseIf(err, sink.ErrForeign, state.ErrForeign)
}

func hasFormat1Archive(head *checkpoint.Manifest) bool {
	stored, _ := shapeOf(head) // Open has read it
	return head.IsFormat1 && stored.ArchiveTable != ""
}

// checkPublisher refuses a name that another table has in the catalog.
func (t *Table) checkPublisher(ctx context.Context) error {
	return refuseIf(t.readingPublisher(0).Check(ctx, t.Checkpoint.Heads()[0]), sink.ErrRefused)
}

// readingPublisher returns a publisher for checks and sizes. It must not publish.
func (t *Table) readingPublisher(shard int) sink.Publisher {
	return t.newPublisher(t.Checkpoint.Shard(shard), "")
}

// probeStores refuses a remote store that ignores create-if-absent, as a claim there would not keep other writers out.
func (t *Table) probeStores(ctx context.Context) error {
	for i, location := range Locations(t.Settings.Sink) {
		if !storage.IsRemote(location) {
			continue
		}
		if err := storage.Probe(ctx, t.Sink.Store(t.Sink.Areas()[i])); err != nil {
			return refuseIf(err, storage.ErrOverwrites)
		}
	}
	return nil
}
