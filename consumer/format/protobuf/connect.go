package protobuf

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/accrue-stream/accrue/consumer/format/connect"
)

// Schema describes a message's type as Kafka Connect sees it, or gives nil if the message names none.
func (r *Reader) Schema(data []byte) *connect.Schema {
	if !r.useType(data) {
		return nil
	}
	if r.lastSchema == nil {
		descriptor := r.last.descriptor
		if r.schemas[descriptor] == nil {
			r.schemas[descriptor] = &connect.Schema{Fields: r.describe(new(connect.Describer), descriptor, 0)}
		}
		r.lastSchema = r.schemas[descriptor]
	}
	return r.lastSchema
}

func (r *Reader) describe(d *connect.Describer, message protoreflect.MessageDescriptor, depth int) (fields []connect.Schema) {
	for i := 0; i < message.Fields().Len() && d.Admits(depth); i++ {
		declared := message.Fields().Get(i)
		f, held := connect.Schema{Field: string(declared.Name())}, declared
		switch inner := declared.Message(); {
		case inner == nil:
		case inner.FullName() == "google.protobuf.Timestamp":
			f.Name = connect.Timestamp
		case inner.FullName() == "google.protobuf.Int64Value", inner.FullName() == "google.protobuf.BytesValue":
			held = inner.Fields().Get(0)
		default:
			f.Fields = r.describe(d, inner, depth+1)
		}
		switch held.Kind() {
		case protoreflect.BytesKind:
			f.Type = connect.Bytes
		case protoreflect.Int64Kind: // Confluent's converter leaves out the names of Debezium's types
			f.Name = connect.Unnamed
		}
		if name := r.connectNames[declared.FullName()]; name != "" {
			f.Name = name
		}
		fields = append(fields, f)
	}
	return fields
}
