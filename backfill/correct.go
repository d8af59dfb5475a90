package backfill

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Corrections are those for one row. The repair fills in when each was made, a void's time, and the id of a milestone's only part.
type Corrections struct {
	GivenKey
	List []table.Correction
}

// Change is a column or a part's time that a correction changes, directly or not. Nil is null.
type Change struct {
	Name string  `json:"name"`
	Was  *string `json:"was"`
	Now  *string `json:"now"`
}

func (r *repairer) planCorrections(ctx context.Context) error {
	if len(r.Correct) == 0 {
		return nil
	}
	t := r.table.Table
	dimensions, err := r.table.OpenDimensions()
	if err != nil {
		return err
	}
	var keys [][]byte
	for _, c := range r.Correct {
		keys = append(keys, c.Key)
	}
	r.done.Rows = make([]RepairedRow, len(keys))
	return r.eachRow(ctx, keys, dimensions.Current(), func(i int, row *table.Merged, merger *table.Merger) (err error) {
		asked, key := &r.Correct[i], t.KeyText(keys[i])
		if row == nil || row.Area == table.Erased {
			r.complainf(asked.GivenKey, "%s has no row with the key %q", t.Name, key)
		} else if r.done.Rows[i], err = r.correct(asked, row, merger); err != nil {
			r.complainf(asked.GivenKey, "key %q: %v", key, err)
		}
		return nil
	})
}

// correct adds a row's corrections to the batch, and says what they change. Its errors are the user's.
func (r *repairer) correct(asked *Corrections, row *table.Merged, merger *table.Merger) (done RepairedRow, _ error) {
	t, now := r.table.Table, r.table.Options.Now()
	// The latest correction wins, so stamp these after all stored ones, even if another machine's clock was ahead.
	at, targets := now.UnixMicro(), []table.Target{}
	for _, c := range row.Row.Corrections() {
		c.Part = bytes.Clone(c.Part)
		at, targets = max(at, c.At+1), append(targets, c.Target)
	}
	var encoded []byte
	for i := range asked.List {
		c := &asked.List[i]
		if err := resolve(t, c, row.Row, now); err != nil {
			return done, err
		}
		if c.Kind == table.Pin && slices.ContainsFunc(asked.List[:i], func(other table.Correction) bool { return contradicts(t, &other, c) }) {
			return done, fmt.Errorf("%s is given two values; keep one of them", t.NameOf(&c.Target))
		}
		c.At = at
		if c.Kind != table.Undo {
			targets = append(targets, c.Target)
		}
		encoded = t.AppendCorrection(encoded, c)
	}
	done = RepairedRow{Key: t.KeyText(asked.Key), Was: placeOf(row)}
	before := currentValues(t, row, targets)
	row, err := merger.Merge(asked.Key, bytes.Clone(row.State), encoded)
	if err != nil {
		return done, err
	}
	for i, after := range currentValues(t, row, targets) {
		if was := before[i].Now; (was == nil) != (after.Now == nil) || was != nil && *was != *after.Now {
			done.Changes = append(done.Changes, Change{after.Name, was, after.Now})
		}
	}
	if place := placeOf(row); place != done.Was {
		done.Now = place
	}
	r.batch.Updates.AddEncoded(asked.Key, encoded)
	return done, nil
}

func contradicts(t *table.Table, a, b *table.Correction) bool {
	return a.Kind == b.Kind && t.NameOf(&a.Target) == t.NameOf(&b.Target) && !a.Value.Equal(&b.Value)
}

// resolve checks a correction against its row, and fills in the part's id and a void's time from it.
func resolve(t *table.Table, c *table.Correction, row *table.Row, now time.Time) error {
	switch {
	case c.Kind == table.Undo && len(row.Corrections()) == 0:
		return errors.New("the row has no corrections")
	case c.Kind == table.Undo || c.Column >= 0:
		return nil
	}
	m := &t.Milestones[c.Milestone]
	if m.HasParts && len(c.Part) == 0 {
		parts := row.Parts(c.Milestone)
		if len(parts) != 1 {
			return fmt.Errorf("%s has %d parts%s; name one, as in %[1]s[ID]", m.Name, len(parts), idsText(parts))
		}
		c.Part = bytes.Clone(parts[0].ID)
	}
	if c.Kind == table.Void {
		at := row.StandingTime(&c.Target)
		if at == value.NoTime {
			return fmt.Errorf("%s has no event to strike out%s", t.NameOf(&c.Target), idsText(row.Parts(c.Milestone)))
		}
		c.Value.Set(0, at, true)
	} else if !m.Future && c.Value.Lo > now.UnixMicro()+format.AheadMax {
		return fmt.Errorf("%s would be more than 2 days in the future, which only a milestone with `future: true` may be", t.NameOf(&c.Target))
	}
	return nil
}

func idsText(parts []table.Part) string {
	const shownMax = 10
	var ids []string
	for _, p := range parts[:min(len(parts), shownMax)] {
		ids = append(ids, string(p.ID))
	}
	if len(ids) == 0 {
		return ""
	}
	return " (its parts: " + strings.Join(ids, ", ") + ")"
}

// currentValues returns the text of each of the row's columns, and of each target's time that no column shows, in Change.Now.
func currentValues(t *table.Table, row *table.Merged, targets []table.Target) (all []Change) {
	add := func(name string, typ value.Type, v *value.Value) {
		if slices.ContainsFunc(all, func(c Change) bool { return c.Name == name }) {
			return
		}
		all = append(all, Change{Name: name})
		if v.Valid {
			all[len(all)-1].Now = new(string(value.Append(nil, typ, v, t.Zone)))
		}
	}
	for _, target := range targets {
		showsIt := func(c table.Column) bool {
			return c.Kind == table.MilestoneColumn && c.From == target.Milestone && c.Type.Kind == value.Timestamp && len(target.Part) == 0
		}
		if target.Column < 0 && !slices.ContainsFunc(t.Columns, showsIt) {
			at := row.Row.TimeOf(&target)
			add(t.NameOf(&target), t.TypeOf(&target), &value.Value{Lo: at, Valid: at != value.NoTime})
		}
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Kind != table.WrittenAtColumn {
			add(c.Name, c.Type, &row.Values[i])
		}
	}
	return all
}
