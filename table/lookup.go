package table

import (
	"encoding/binary"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// lookups says how a view gets its look-up columns. The zero value takes them as they were stored.
type lookups struct {
	dimensions Dimensions
	before     []value.Value // the columns as last merged; nil if nothing is frozen yet
}

// FollowsDimensions reports whether some look-up is not frozen, so that a changed dimension can change any row.
func (t *Table) FollowsDimensions() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Follows })
}

func (v *view) lookUp(out *value.Value, column int, look *lookups) {
	r := v.row
	c := &r.table.Columns[column]
	key, found := &v.values[c.By], &r.found[column]
	if supplied := r.value(column); supplied.Valid {
		out.SetTo(supplied)
		found.SetNull()
		return
	}
	switch {
	case look.dimensions == nil:
	case !key.Valid:
		found.SetNull()
	case found.Valid && !c.Follows && max(column, c.By) < len(look.before) && key.Equal(&look.before[c.By]):
	default:
		if last := v.lastSought; last == nil || last.By != c.By || last.Dimension != c.Dimension {
			v.lastSought, v.lastFound = c, look.dimensions.Find(column, v.keyText(c), r.table.Zone.Day(v.earliest))
		}
		found.SetNull()
		if v.lastFound != nil {
			look.dimensions.Read(found, column, v.lastFound)
		}
	}
	out.SetTo(found)
	if key.Valid && !found.Valid {
		text := v.keyText(c)
		v.missing = binary.AppendVarint(binary.AppendUvarint(v.missing, uint64(column)), r.table.Zone.Day(v.earliest))
		v.missing = append(binary.AppendUvarint(v.missing, uint64(len(text))), text...)
	}
}

// keyText spells a look-up's key. It is valid until the view makes more text.
func (v *view) keyText(c *Column) []byte {
	t, key := v.row.table, &v.values[c.By]
	keyType := &t.Columns[c.By].Type
	if keyType.Kind == value.String {
		return key.Text
	}
	start := len(v.text)
	text := value.Append(v.text, *keyType, key, t.Zone)
	v.text = text[:start]
	return text[start:]
}

// Resolves reports whether the dimensions have some of what a row's Missing asks for.
// It says so too of bytes that it cannot read, which leaves the verdict to a merge of the row.
func (t *Table) Resolves(d Dimensions, missing []byte) bool {
	var found value.Value
	for data, at := encoding(missing), 0; at < len(data); {
		column, next := data.uvarint(at)
		day, next := data.varint(next)
		start, end := data.sized(next)
		if end == damaged || column >= uint64(len(t.Columns)) || t.Columns[column].Kind != LookupColumn {
			return true
		}
		if record := d.Find(int(column), data[start:end], day); record != nil {
			d.Read(&found, int(column), record)
		}
		if found.Valid {
			return true
		}
		at = end
	}
	return false
}
