package timeline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/table/value"
)

// Fields are a row's columns and partitions. They are a JSON object that keeps the table's order.
type Fields []Field

// Field is a name and a JSON value. A bigint or decimal is a string, so that no client rounds it.
type Field struct {
	Name  string
	Value json.RawMessage
}

func appendJSONValue(dst []byte, typ value.Type, v *value.Value, zone *value.Zone) []byte {
	switch float := math.Float64frombits(uint64(v.Lo)); {
	case !v.Valid:
		return append(dst, "null"...)
	case typ.Kind == value.String:
		return appendJSONString(dst, v.Text)
	case typ.Kind == value.Int || typ.Kind == value.Boolean || typ.Kind == value.Double && !math.IsNaN(float) && !math.IsInf(float, 0):
		return value.Append(dst, typ, v, zone)
	}
	return append(value.Append(append(dst, '"'), typ, v, zone), '"')
}

// The kinds of byte that a JSON string cannot simply take.
const (
	needsEscape = 1 << iota
	notASCII
)

var byteKinds = func() (kinds [256]byte) {
	for c := range kinds {
		if c < ' ' || c == '"' || c == '\\' {
			kinds[c] = needsEscape
		} else if c >= utf8.RuneSelf {
			kinds[c] = notASCII
		}
	}
	return kinds
}()

// appendJSONString leaves to the library any text that needs escaping or fixing.
func appendJSONString[Text string | []byte](dst []byte, text Text) []byte {
	var kinds byte
	for i := range len(text) {
		kinds |= byteKinds[text[i]]
	}
	out := append(append(dst, '"'), text...)
	if kinds == 0 || kinds == notASCII && utf8.Valid(out[len(dst):]) {
		return append(out, '"')
	}
	quoted, _ := json.Marshal(string(text)) // a string always encodes
	return append(dst, quoted...)
}

func (f Fields) appendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i := range f {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(appendJSONString(dst, f[i].Name), ':'), f[i].Value...)
	}
	return append(dst, '}')
}

// MarshalJSON implements json.Marshaler.
func (f Fields) MarshalJSON() ([]byte, error) { return f.appendJSON(nil), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (f *Fields) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for *f = nil; err == nil && decoder.More(); {
		var name json.Token
		var field Field
		name, err = decoder.Token()
		if err == nil {
			field.Name, err = fmt.Sprint(name), decoder.Decode(&field.Value)
			*f = append(*f, field)
		}
	}
	return err
}

// Text gives the value as people read it, and "" for null.
func (f Field) Text() string {
	switch {
	case len(f.Value) == 0 || string(f.Value) == "null":
		return ""
	case f.Value[0] != '"':
		return string(f.Value)
	case bytes.IndexByte(f.Value, '\\') < 0:
		return string(f.Value[1 : len(f.Value)-1])
	}
	var text string
	_ = json.Unmarshal(f.Value, &text) // it is a JSON string
	return text
}
