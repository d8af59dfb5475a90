package protobuf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/accrue-stream/accrue/consumer/format/connect"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/consumer/format/registry"
)

// Reader reads the messages of one schema, which may have several types. It is not safe for concurrent use.
type Reader struct {
	*compiled
	scope record.Scope
	types map[protoreflect.MessageDescriptor]*message

	lastIndexes []byte
	last        *message
	lastSchema  *connect.Schema // nil until it is asked for
}

// NewReader compiles a schema. Call For to choose the fields to extract.
func NewReader(schema *registry.Schema) (*Reader, error) {
	c, err := compile(schema)
	if err != nil {
		return nil, err
	}
	return (&Reader{compiled: c}).For(nil), nil
}

// For gives a reader of the same schema that wants the fields of a scope.
func (r *Reader) For(scope record.Scope) *Reader {
	return &Reader{compiled: r.compiled, scope: scope, types: map[protoreflect.MessageDescriptor]*message{}}
}

// Extract sets the wanted fields of a message, which starts with Confluent's list of indexes that names its type.
func (r *Reader) Extract(into *record.Record, data []byte) error {
	if !r.useType(data) {
		return errors.New("its message indexes name no type in the schema")
	}
	return r.last.read(into, data[len(r.lastIndexes):])
}

// useType sets r.last to the type that a message names, and reports whether the schema has that type.
func (r *Reader) useType(data []byte) bool {
	if r.last != nil && bytes.HasPrefix(data, r.lastIndexes) {
		return true
	}
	descriptor, size := r.findType(data)
	if descriptor == nil {
		return false
	}
	if r.types[descriptor] == nil {
		r.types[descriptor] = bindMessage(descriptor, r.scope)
	}
	r.last, r.lastSchema, r.lastIndexes = r.types[descriptor], nil, append(r.lastIndexes[:0], data[:size]...)
	return true
}

// findType reads a count and that many indexes, which are a path through nested message types. An empty path means the first type.
func (r *Reader) findType(data []byte) (found protoreflect.MessageDescriptor, size int) {
	count, size := binary.Varint(data)
	if size <= 0 {
		return nil, 0
	}
	among := r.file.Messages()
	if count == 0 {
		return declaredAt(among, 0), size
	}
	for range count {
		index, n := binary.Varint(data[size:])
		if found = declaredAt(among, index); n <= 0 || found == nil {
			return nil, 0
		}
		among, size = found.Messages(), size+n
	}
	return found, size
}

// declaredAt does not count the entry types of maps, which are not in the schema's text.
func declaredAt(messages protoreflect.MessageDescriptors, index int64) protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			if index == 0 {
				return m
			}
			index--
		}
	}
	return nil
}

var errCorrupt = errors.New("it is cut short or is not Protobuf")

// read goes no deeper than the wanted names do.
func (m *message) read(r *record.Record, whole []byte) error {
	for data := whole; len(data) > 0; {
		number, wire, size := protowire.Number(data[0]>>3), protowire.Type(data[0]&7), 1
		if data[0] >= 0x80 || number == 0 {
			if number, wire, size = protowire.ConsumeTag(data); size < 0 {
				return errCorrupt
			}
		}
		data = data[size:]
		var bits uint64
		var content []byte
		switch wire {
		case protowire.VarintType:
			bits, size = protowire.ConsumeVarint(data)
		case protowire.BytesType:
			content, size = protowire.ConsumeBytes(data)
		case protowire.Fixed64Type:
			bits, size = protowire.ConsumeFixed64(data)
		case protowire.Fixed32Type:
			var low uint32
			low, size = protowire.ConsumeFixed32(data)
			bits = uint64(low)
		case protowire.StartGroupType:
			content, size = protowire.ConsumeGroup(number, data)
		default:
			return errCorrupt
		}
		if size < 0 {
			return errCorrupt
		}
		data = data[size:]
		if f := m.field(number); f != nil {
			if err := f.read(r, wire, bits, content); err != nil {
				return err
			}
		}
	}
	for _, f := range m.fields {
		if f.hasDefault && lacks(r, f.targets) {
			f.setScalar(r, 0, nil)
		} else if f.asJSON {
			if err := m.setJSON(r, f, whole); err != nil {
				return err
			}
		}
	}
	return nil
}

// lacks reports whether the field with these targets has not set them.
func lacks(r *record.Record, targets []record.Target) bool {
	for _, target := range targets {
		if r.Fields[target.Slot].Score < target.Score {
			return true
		}
	}
	return false
}

func (f *field) read(r *record.Record, wire protowire.Type, bits uint64, content []byte) error {
	switch {
	case f.repeated && f.entries == nil:
		return nil
	case wire != f.wire:
		return fmt.Errorf("field %q has another type on the wire", f.descriptor.Name())
	case f.entries != nil:
		return f.readEntry(r, content)
	case f.kind != protoreflect.MessageKind && f.kind != protoreflect.GroupKind:
		f.setScalar(r, bits, content)
		if f.inText != nil {
			f.inText.Within(r, content)
		}
	case f.wellKnown != nil:
		v, err := f.wellKnown.read(r, content)
		if err != nil {
			return err
		}
		r.Set(f.targets, v.Kind, v.Text, v.Number)
		if f.inText != nil {
			f.inText.Within(r, v.Text)
		}
	}
	if f.inner != nil {
		return f.inner.read(r, content)
	}
	return nil
}

// readEntry reads one entry of a map, as if its key were a field's name.
func (f *field) readEntry(r *record.Record, entry []byte) error {
	key, err := f.wellKnown.read(r, entry)
	if err != nil {
		return err
	}
	targets, inner := f.entries.Resolve(string(key.Text))
	if targets == nil && inner == nil {
		return nil
	}
	m := message{descriptor: f.descriptor.Message()}
	m.add(bindField(m.descriptor.Fields().Get(1), targets, inner))
	return m.read(r, entry)
}

func (f *field) setScalar(r *record.Record, bits uint64, content []byte) {
	kind, number := record.Integer, int64(bits)
	switch f.kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		kind = record.Text
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		number = int64(int32(bits))
	case protoreflect.Uint32Kind:
		number = int64(uint32(bits))
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		number = protowire.DecodeZigZag(bits)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		if number < 0 {
			kind, content = record.Text, r.Keep(strconv.AppendUint(r.Scratch, bits, 10))
		}
	case protoreflect.BoolKind:
		kind, content = record.Text, r.Keep(strconv.AppendBool(r.Scratch, bits != 0))
	case protoreflect.FloatKind:
		kind, content = record.Text, r.Keep(record.AppendFloat(r.Scratch, float64(math.Float32frombits(uint32(bits))), 32))
	case protoreflect.DoubleKind:
		kind, content = record.Text, r.Keep(record.AppendFloat(r.Scratch, math.Float64frombits(bits), 64))
	case protoreflect.EnumKind:
		// A value that is newer than the schema stays a number.
		number, content = int64(int32(bits)), f.symbols[int32(bits)]
		if content != nil {
			kind = record.Text
		}
	}
	r.Set(f.targets, kind, content, number)
}
