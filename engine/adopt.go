package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// fitting is the result of comparing the definition with the shape in one shard's manifest.
type fitting struct {
	// isNew says that no stored row constrains the definition.
	isNew  bool
	stored definition.Shape
	change definition.Change
}

func shapeOf(head *checkpoint.Manifest) (stored definition.Shape, err error) {
	if head.TableID == "" {
		return stored, nil
	}
	if err := json.Unmarshal(head.Shape, &stored); err != nil {
		return stored, fmt.Errorf("cannot read the stored definition: %w", err)
	}
	return stored, nil
}

// adopt gives the definition the stored IDs of its milestones and columns. It refuses a definition that some shard cannot
// follow, and a new table's location that holds other files.
func (t *Table) adopt(ctx context.Context) error {
	heads := t.Checkpoint.Heads()
	shapes := make([]definition.Shape, len(heads))
	for i, head := range heads {
		var err error
		if shapes[i], err = shapeOf(head); err != nil {
			return err
		}
	}
	_, _ = t.Adopt(definition.Newest(shapes)) // fit reports the same error, with advice
	for _, head := range heads {
		if _, err := t.fit(head); err != nil {
			return err
		}
		found, err := t.Checkpoint.HasFormat1Archive(ctx, head)
		if err != nil {
			return err
		}
		if !found {
			return Refuse("the archive's files are not at %s; undo the edit of archive.location, or move the old folder there", t.Settings.Sink.ArchiveLocation)
		}
	}
	if t.Exists() {
		return nil
	}
	err := t.Sink.CheckEmpty(ctx)
	if err != nil && t.Table.IsSharded() {
		// The files may be those of an instance that started a moment earlier.
		if id, _ := t.Checkpoint.TableID(ctx); id != "" {
			return nil
		}
	}
	return refuseIf(err, sink.ErrForeign)
}

// fit works out what the definition changes in a manifest's rows, or refuses it.
func (t *Table) fit(head *checkpoint.Manifest) (f fitting, err error) {
	f.isNew = head.TableID == ""
	if f.stored, err = shapeOf(head); err != nil || f.isNew {
		return f, err
	}
	f.change, err = t.Fit(f.stored)
	switch {
	case err == nil:
	case f.stored.Name != t.Shape.Name:
		return f, Refuse("%w\n%s holds the table %s. For a second table, give it a sink.location and a state.dir of its own. To rename this one,\n%s",
			err, t.Settings.Sink.Location, f.stored.Name, t.migrateAdvice())
	case len(head.Partitions) == 0 && f.stored.Shards+t.Shape.Shards == 0 && f.stored.Format == t.Shape.Format:
		f.isNew = true // an empty table without shards can simply start again
	case needsCopy(err):
		return f, Refuse("%w\nNothing was changed. A copy of the table can follow this edit; keep this one until you have compared them. To make the copy,\n%s", err, t.migrateAdvice())
	default:
		return f, Refuse("%w\nNothing was changed", err)
	}
	return f, nil
}

func needsCopy(err error) bool {
	refusal, ok := errors.AsType[*definition.Error](err)
	return ok && refusal.NeedsCopy
}

func (t *Table) migrateAdvice() string {
	return fmt.Sprintf("save the edited definition as new.yaml, with a sink.location of its own, undo the edit here, and run\n"+
		"  accrue migrate%s --into new.yaml --dry-run\n  accrue migrate%[1]s --into new.yaml", t.Options.ConfigFlag)
}

// changeOf returns what the next flush must record of a changed definition. A table that has read nothing has no gaps or edits.
func (t *Table) changeOf(f fitting, head *checkpoint.Manifest) compactor.Change {
	change := compactor.Change{Previous: f.change.Previous}
	if len(head.Partitions) > 0 {
		change.Edits = f.change.Edits
	}
	if len(head.Partitions) > 0 || len(head.Offsets) > 0 {
		change.Gaps = t.GapsOf(f.change)
	}
	return change
}

// GapsOf returns the milestones whose past events must be read again after a change.
func (t *Table) GapsOf(change definition.Change) (gaps []checkpoint.Gap) {
	inKafka := t.KafkaMilestones()
	for _, id := range change.Unread {
		isNew := !slices.ContainsFunc(change.Previous.Milestones, func(m table.Milestone) bool { return m.ID == id })
		gaps = append(gaps, checkpoint.Gap{Milestone: id, IsNew: isNew, NeedsReplay: slices.Contains(inKafka, id), NeedsHistory: true})
	}
	return gaps
}

// Unapplied is the part of the definition that the stored rows do not reflect yet.
type Unapplied struct {
	// Reshapes says that the next start stores another shape, and derives every row again.
	Reshapes    bool
	Differences []string
	Gaps        []checkpoint.Gap
	Edits       []string
}

// Unapplied compares the definition with the manifests as last read.
func (t *Table) Unapplied() (u Unapplied, err error) {
	for _, head := range t.Checkpoint.Heads() {
		f, err := t.fit(head)
		if err != nil {
			return u, err
		}
		change := t.changeOf(f, head)
		u.Reshapes = u.Reshapes || f.change.Previous != nil
		u.Differences = checkpoint.Union(u.Differences, f.change.Differences)
		u.Gaps = checkpoint.Union(checkpoint.Union(u.Gaps, head.Gaps), change.Gaps)
		u.Edits = checkpoint.Union(checkpoint.Union(u.Edits, head.Edits), change.Edits)
	}
	return u, nil
}

// storedTable gives the table that the rows were merged with, which is this one unless the definition has been changed since.
func (t *Table) storedTable() (*table.Table, error) {
	var first fitting
	for shard, head := range t.Checkpoint.Heads() {
		f, err := t.fit(head)
		switch {
		case err != nil:
			return nil, err
		case shard == 0:
			first = f
		case !f.isNew && !first.isNew && f.stored.Revision != first.stored.Revision:
			return nil, fmt.Errorf("a changed definition has reached only some shards; `accrue run%s`, or a backfill, applies it to the others", t.Options.ConfigFlag)
		}
	}
	return cmp.Or(first.change.Previous, t.Table), nil
}

// RefreshApplied reads the newest manifests. It fails with timeline.ErrNotServing if a shard was flushed with another definition.
func (t *Table) RefreshApplied(ctx context.Context) (*checkpoint.Manifest, error) {
	joined, err := t.Checkpoint.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	var checked []byte
	for shard, head := range t.Checkpoint.Heads() {
		if head.TableID == "" || bytes.Equal(head.Shape, checked) {
			continue
		}
		stored, err := shapeOf(head)
		if err != nil {
			return nil, err
		}
		if stored.Revision != t.Shape.Revision {
			return nil, fmt.Errorf("%w: shard %d has another definition than this instance", timeline.ErrNotServing, shard)
		}
		checked = head.Shape
	}
	return joined, nil
}

// EditsNotice warns that edited sources apply only to new records. It is empty if there are no edits.
func (t *Table) EditsNotice(edits []string) string {
	if len(edits) == 0 {
		return ""
	}
	input := " PATH..."
	if t.Settings.Kafka != nil {
		input = ""
	}
	return fmt.Sprintf("The definition was edited after rows were stored: %s. That holds only for new records, as a replay does not outrank "+
		"what is stored. To redo the old rows, run `accrue backfill%s --replace all%s`; it changes nothing if rows or milestones would be lost",
		strings.Join(edits, "; "), t.Options.ConfigFlag, input)
}
