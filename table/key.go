package table

import (
	"encoding/binary"

	"github.com/accrue-stream/accrue/table/value"
)

// KeyBytesMax is the longest text key.
const KeyBytesMax = 1024

// AppendKey appends a key's stored form, whose bytes sort as the keys do.
func (t *Table) AppendKey(dst []byte, key *value.Value) []byte {
	if t.Columns[t.Key].Type.Kind == value.String {
		return append(dst, key.Text...)
	}
	return AppendNumericKey(dst, key.Lo)
}

// AppendNumericKey is AppendKey for a key that is not text.
func AppendNumericKey(dst []byte, key int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(key)^1<<63)
}

// KeyValue undoes AppendKey.
func (t *Table) KeyValue(stored []byte) (key value.Value) {
	t.setKey(&key, stored)
	return key
}

func (t *Table) setKey(key *value.Value, stored []byte) {
	if t.Columns[t.Key].Type.Kind == value.String {
		key.SetText(stored)
	} else {
		key.Set(0, int64(binary.BigEndian.Uint64(stored)^1<<63), true)
	}
}

// KeyText undoes ParseKey.
func (t *Table) KeyText(stored []byte) string {
	return string(value.Append(nil, t.Columns[t.Key].Type, new(t.KeyValue(stored)), t.Zone))
}
