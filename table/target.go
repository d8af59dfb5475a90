package table

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/table/value"
)

// ParseTarget reads the name of a milestone, of a column that shows its time, or of a `from` column. pay[p2] names a part.
func (t *Table) ParseTarget(text string) (Target, error) {
	name, part, hasPart := strings.Cut(strings.TrimSpace(text), "[")
	part, isClosed := strings.CutSuffix(part, "]")
	target, err := t.findTarget(strings.TrimSpace(name))
	if err != nil || !hasPart {
		return target, err
	}
	target.Part = bytes.TrimSpace([]byte(part))
	switch {
	case !isClosed || len(target.Part) == 0 || len(target.Part) > PartBytesMax || !utf8.Valid(target.Part):
		return target, fmt.Errorf("%.80q does not name a part; write it as %s[ID]", text, name)
	case target.Column >= 0 || !t.Milestones[target.Milestone].HasParts:
		return target, fmt.Errorf("%s has no parts; leave out [%s]", name, part)
	}
	return target, nil
}

// findTarget prefers a `from` column to a milestone of the same name, and that to a column which shows a milestone.
func (t *Table) findTarget(name string) (Target, error) {
	column := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	milestone := slices.IndexFunc(t.Stages(), func(m Milestone) bool { return strings.EqualFold(m.Name, name) })
	switch {
	case column >= 0 && t.Columns[column].Kind == ValueColumn:
		return Target{Milestone: t.Columns[column].Of[0], Column: column}, nil
	case milestone >= 0:
		return Target{Milestone: milestone, Column: -1}, nil
	case column >= 0 && t.Columns[column].Kind == MilestoneColumn:
		return Target{Milestone: t.Columns[column].From, Column: -1}, nil
	}
	var choices []string
	for _, m := range t.Stages() {
		choices = append(choices, m.Name)
	}
	for _, c := range t.Columns {
		if c.Kind == ValueColumn {
			choices = append(choices, c.Name)
		}
	}
	problem := "is neither a milestone nor a column"
	if column >= 0 {
		problem = "is not a `from` column, so it follows from the rest of the row"
	}
	return Target{}, fmt.Errorf("%.80q %s; these can be corrected: %s", name, problem, strings.Join(choices, ", "))
}

// ParseVoid reads the name of the milestone or part whose event is to be struck out. The row will tell its time.
func (t *Table) ParseVoid(text string) (Correction, error) {
	target, err := t.ParseTarget(text)
	if err == nil && target.Column >= 0 {
		name := t.Columns[target.Column].Name
		target.Milestone = slices.IndexFunc(t.Stages(), func(m Milestone) bool { return strings.EqualFold(m.Name, name) })
		target.Column = -1
		if target.Milestone < 0 {
			err = fmt.Errorf("%s is a column, and only a milestone's event can be void; %[1]s= pins it as null", name)
		}
	}
	return Correction{Kind: Void, Target: target}, err
}

// ParsePin reads the value to pin. Blank text is null, which makes a milestone not reached.
func (t *Table) ParsePin(target Target, text []byte) (pin Correction, err error) {
	pin = Correction{Kind: Pin, Target: target}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return pin, nil
	case !utf8.Valid(text):
		return pin, fmt.Errorf("%s: %.60q is not valid UTF-8", t.NameOf(&target), text)
	}
	pin.Value, err = (&value.Reader{Zone: t.Zone}).Parse(t.TypeOf(&target), bytes.Clone(text))
	// A source's time_format does not apply here, so the reader's advice would mislead.
	if kind := t.TypeOf(&target).Kind; !pin.Value.Valid && (kind == value.Timestamp || kind == value.Date) {
		return pin, fmt.Errorf("%s: %.60q is not a time after 1970 with the year first, such as 2026-06-11 08:00:00", t.NameOf(&target), text)
	} else if err != nil {
		return pin, fmt.Errorf("%s: %w", t.NameOf(&target), err)
	}
	return pin, nil
}

// NameOf undoes ParseTarget.
func (t *Table) NameOf(target *Target) string {
	switch {
	case target.Column >= 0:
		return t.Columns[target.Column].Name
	case len(target.Part) > 0:
		return fmt.Sprintf("%s[%s]", t.Milestones[target.Milestone].Name, target.Part)
	}
	return t.Milestones[target.Milestone].Name
}
