package engine

import (
	"context"
	"reflect"
	"slices"

	"github.com/accrue-stream/accrue/config/definition"
)

// OpenCopy opens the table that `migrate` copies this one into, and says how its definition differs.
// Its location must be empty, or hold an unfinished try at the same copy.
func (t *Table) OpenCopy(ctx context.Context, d *definition.Definition) (*Table, definition.Change, error) {
	if err := t.CheckApplied(); err != nil {
		return nil, definition.Change{}, err
	}
	change, err := d.Inherit(t.Shape)
	if err != nil {
		return nil, change, Refusal{err}
	}
	for _, location := range Locations(d.Settings.Sink) {
		if slices.Contains(Locations(t.Settings.Sink), location) {
			return nil, change, Refuse("both definitions have the location %s; give the copy its own sink.location and, if it has an archive, retention.archive.location", location)
		}
	}
	to, err := openStores(ctx, d, t.Options)
	if err == nil {
		err = to.checkResumable(ctx, t.Checkpoint.Head().TableID)
	}
	if err != nil {
		return nil, change, err
	}
	return to, change, to.adopt(ctx)
}

// CheckApplied refuses a table that does not exist, or whose rows were stored with another definition.
func (t *Table) CheckApplied() error {
	if err := t.CheckExists(); err != nil {
		return err
	}
	unapplied, err := t.Unapplied()
	if err == nil && unapplied.Reshapes {
		err = Refuse("the old definition differs from the one that the table was published with; undo its edits, or run the table with it first")
	}
	return err
}

// checkResumable refuses a location that holds anything but an unfinished copy of the source, with the same definition.
func (t *Table) checkResumable(ctx context.Context, sourceID string) error {
	location, heads := t.Settings.Sink.Location, t.Checkpoint.Heads()
	copyOf, err := t.Checkpoint.CopyOf(ctx)
	if err != nil || copyOf == "" && !t.Exists() {
		return err
	}
	published, err := t.Sink.Publication(ctx, heads)
	if err != nil {
		return err
	}
	isHeld, err := t.Sink.IsHeld(ctx)
	switch {
	case err != nil:
		return err
	case copyOf != sourceID, published.Clock != 0 && !isHeld: // another table, or a finished copy
		return Refuse("%s already holds a table; name an empty folder as the location", location)
	}
	for _, head := range heads {
		stored, err := shapeOf(head)
		if err != nil {
			return err
		}
		if head.TableID != "" && !reflect.DeepEqual(stored.WithoutInputs(), t.Shape.WithoutInputs()) {
			return Refuse("%s holds part of a copy that was begun with other definitions; undo their edits, or empty it", location)
		}
	}
	return nil
}
