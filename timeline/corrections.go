package timeline

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/table"
)

// Correction is something that `accrue correct` did to a row, and that has not been undone. Its values are spelled as the row's are.
type Correction struct {
	// Kind is "pin" or "void".
	Kind string `json:"kind"`
	// It names a Column, or else a Milestone and maybe one Part of that.
	Column    string `json:"column,omitempty"`
	Milestone string `json:"milestone,omitempty"`
	Part      string `json:"part,omitempty"`
	// Value is what is pinned, or the time of the event that is void. A hidden column's values are left out.
	Value json.RawMessage `json:"value,omitempty"`
	// InsteadOf is what the events say in place of a pin.
	InsteadOf   json.RawMessage `json:"instead_of,omitempty"`
	CorrectedAt time.Time       `json:"corrected_at"`
}

// correctionsOf lists a row's corrections, oldest first.
func correctionsOf(t *table.Table, row *table.Row) (list []Correction) {
	for _, c := range row.Corrections() {
		typ := t.TypeOf(&c.Target)
		shown := Correction{Kind: "void", Part: string(c.Part), Value: appendJSONValue(nil, typ, &c.Value, t.Zone), CorrectedAt: *t.LocalTime(c.At)}
		if c.Kind == table.Pin {
			shown.Kind, shown.InsteadOf = "pin", appendJSONValue(nil, typ, new(c.Hidden()), t.Zone)
		}
		switch {
		case c.Column < 0:
			shown.Milestone = t.Milestones[c.Milestone].Name
		case t.Columns[c.Column].Hidden:
			shown.Column, shown.Value, shown.InsteadOf = t.Columns[c.Column].Name, nil, nil
		default:
			shown.Column = t.Columns[c.Column].Name
		}
		list = append(list, shown)
	}
	slices.SortStableFunc(list, func(a, b Correction) int { return a.CorrectedAt.Compare(b.CorrectedAt) })
	return list
}

// Name is the target as `accrue correct` takes it.
func (c *Correction) Name() string {
	if c.Part != "" {
		return c.Milestone + "[" + c.Part + "]"
	}
	return cmp.Or(c.Column, c.Milestone)
}

// appendJSON leaves the work to the library, as few rows have corrections.
func (c *Correction) appendJSON(b []byte) []byte {
	encoded, _ := json.Marshal(c) // its values are JSON already
	return append(b, encoded...)
}
