package protobuf

import (
	"bytes"
	"encoding/json"
	"fmt"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
)

// setJSON gives a list, a map or a message in Protobuf's own JSON mapping. It is the one slow path.
func (m *message) setJSON(r *record.Record, f *field, data []byte) error {
	whole, only := dynamicpb.NewMessage(m.descriptor), dynamicpb.NewMessage(m.descriptor)
	if err := unmarshal(data, whole); err != nil {
		return err
	}
	if !whole.Has(f.descriptor) {
		if f.descriptor.IsMap() {
			r.Set(f.targets, record.Nested, []byte("{}"), 0)
		} else if f.repeated {
			r.Set(f.targets, record.Nested, []byte("[]"), 0)
		}
		return nil
	}
	only.Set(f.descriptor, whole.Get(f.descriptor))
	text, err := protojson.MarshalOptions{UseProtoNames: true, AllowPartial: true}.Marshal(only)
	// The library varies its spacing on purpose, and a table's values must not vary.
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, text)
	}
	if err != nil {
		r.Set(f.targets, record.Broken, fmt.Appendf(nil, "it has no JSON text: %v", err), 0)
		return nil
	}
	return jsonscan.Items(compact.Bytes(), func(_, value []byte) {
		if value[0] == '"' { // a Duration, say
			r.Set(f.targets, record.Text, jsonscan.Unescape(value[1:len(value)-1]), 0)
		} else {
			r.Set(f.targets, record.Nested, value, 0)
		}
	})
}

// unmarshal survives the library's panic on a map entry that repeats its key with another wire type.
func unmarshal(data []byte, into proto.Message) (err error) {
	defer func() {
		if recover() != nil {
			err = errCorrupt
		}
	}()
	return proto.UnmarshalOptions{AllowPartial: true, DiscardUnknown: true, RecursionLimit: record.DepthMax}.Unmarshal(data, into)
}
