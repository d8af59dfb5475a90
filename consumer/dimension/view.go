package dimension

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// view is the fields of one dimension that look-up columns use, with one type of key. Columns that look it up by another type get another view.
type view struct {
	*table.Dimension
	keyType value.Type
	fields  []field
	values  value.Reader
}

type field struct {
	column int
	*table.Column
	values value.Reader
}

func viewsOf(t *table.Table) (views []*view) {
	for i := range t.Columns {
		column := &t.Columns[i]
		if column.Kind != table.LookupColumn {
			continue
		}
		dimension, keyType := &t.Dimensions[column.Dimension], t.Columns[column.By].Type
		if keyType.Kind == value.Int {
			keyType.Kind = value.Bigint
		}
		at := slices.IndexFunc(views, func(v *view) bool { return v.Dimension == dimension && v.keyType == keyType })
		if at < 0 {
			at, views = len(views), append(views, &view{Dimension: dimension, keyType: keyType, values: value.Reader{Zone: t.Zone, Format: dimension.TimeFormat}})
		}
		f := field{i, column, views[at].values}
		f.values.Since1970 = t.DatesRows(i)
		views[at].fields = append(views[at].fields, f)
	}
	return views
}

// names lists the key's field, and then the others.
func (v *view) names() []string {
	names := []string{v.Key}
	for _, f := range v.fields {
		names = append(names, f.Field)
	}
	return names
}

// trim is bytes.TrimSpace without the call, for the text that needs none.
func trim(text []byte) []byte {
	plain := func(c byte) bool { return c > ' ' && c < utf8.RuneSelf }
	if n := len(text); n > 0 && plain(text[0]) && plain(text[n-1]) {
		return text
	}
	return bytes.TrimSpace(text)
}

// appendKey spells a key as look-ups do. It appends nothing for a key that no value of the key's type equals.
func (v *view) appendKey(dst, text []byte) ([]byte, error) {
	if v.CIDR {
		return appendNetwork(dst, text)
	}
	if v.keyType.Kind == value.String && !utf8.Valid(text) {
		return nil, errNotUTF8
	}
	if err := value.CheckID(value.String, text); err != nil && v.keyType.Kind != value.Double && v.keyType.Kind != value.Decimal {
		return nil, err
	}
	key, err := v.values.Parse(v.keyType, text)
	if err != nil {
		return dst, v.checkUnparsedKey(text, err)
	}
	if v.keyType.Kind == value.Decimal && v.wasRounded(text, &key) {
		return dst, nil
	}
	return value.Append(dst, v.keyType, &key, v.values.Zone), nil
}

// checkUnparsedKey decides about a key that is not of the key's type. One such as "unknown" or 7.5 among integers is
// ignored. One such as 1,234 or 03/04/2026, which was meant to match, is an error.
func (v *view) checkUnparsedKey(text []byte, cause error) error {
	_, err := v.values.Parse(value.Type{Kind: value.Double}, text)
	if err != nil && bytes.ContainsAny(text, "0123456789") && len(bytes.Trim(text, "0123456789+-.,'_/: \u00a0\u202f")) == 0 {
		return fmt.Errorf("%w (it is matched with a %s column)", cause, v.keyType)
	}
	return nil
}

func (v *view) wasRounded(text []byte, key *value.Value) bool {
	const digitsMax = 38
	wide := value.Type{Kind: value.Decimal, Precision: digitsMax, Scale: digitsMax - v.keyType.Precision + v.keyType.Scale}
	exact, _ := v.values.Parse(wide, text)
	rounded, _ := v.values.Parse(wide, value.Append(nil, v.keyType, key, nil))
	return !exact.Equal(&rounded)
}
