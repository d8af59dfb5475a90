package protobuf

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
)

// message is what is wanted from a message in one place.
type message struct {
	descriptor protoreflect.MessageDescriptor
	fields     []*field
	byNumber   []*field // the fields with numbers below denseNumbers
}

const denseNumbers = 256

type field struct {
	descriptor protoreflect.FieldDescriptor
	number     protowire.Number
	kind       protoreflect.Kind
	wire       protowire.Type
	repeated   bool
	targets    []record.Target

	symbols map[int32][]byte // of an enum
	// hasDefault says that the field is zero when it is not on the wire, and not null.
	hasDefault bool

	inner     *message            // what is wanted from within a message
	inText    *jsonscan.Extractor // and from within text that holds a JSON object
	wellKnown *wellKnown          // reads a message that stands for one value, or the key of a map's entry
	// asJSON says that the targets take a list, a map or an ordinary message, as JSON text.
	asJSON bool
	// entries is what is wanted from within a map whose keys are strings.
	entries record.Scope
}

func (m *message) field(number protowire.Number) *field {
	if int(number) < len(m.byNumber) {
		return m.byNumber[number]
	}
	if number >= denseNumbers {
		for _, f := range m.fields {
			if f.number == number {
				return f
			}
		}
	}
	return nil
}

func bindMessage(descriptor protoreflect.MessageDescriptor, scope record.Scope) *message {
	m := &message{descriptor: descriptor}
	for i := range descriptor.Fields().Len() {
		declared := descriptor.Fields().Get(i)
		if targets, inner := scope.Resolve(string(declared.Name())); targets != nil || inner != nil {
			m.add(bindField(declared, targets, inner))
		}
	}
	return m
}

func (m *message) add(f *field) {
	m.fields = append(m.fields, f)
	if f.number < denseNumbers {
		m.byNumber = append(m.byNumber, make([]*field, max(0, int(f.number)+1-len(m.byNumber)))...)
		m.byNumber[f.number] = f
	}
}

func bindField(declared protoreflect.FieldDescriptor, targets []record.Target, inner record.Scope) *field {
	f := &field{descriptor: declared, number: declared.Number(), kind: declared.Kind(), wire: wireType(declared.Kind()), targets: targets}
	isWrappedText := declared.Message() != nil && declared.Message().FullName() == "google.protobuf.StringValue"
	if inner != nil && (f.kind == protoreflect.StringKind || f.kind == protoreflect.BytesKind || isWrappedText) {
		f.inText = jsonscan.NewExtractor(inner)
	}
	switch {
	case declared.Cardinality() == protoreflect.Repeated:
		f.repeated, f.asJSON = true, targets != nil
		if inner != nil && isStringMap(declared) {
			f.entries, f.wellKnown = inner, newWellKnown(declared.Message(), unwrap, "key")
		}
	case declared.Message() != nil:
		if inner != nil {
			f.inner = bindMessage(declared.Message(), inner)
		}
		if targets != nil || isWrappedText {
			f.wellKnown = bindWellKnown(declared.Message())
			f.asJSON = f.wellKnown == nil
		}
	default:
		f.hasDefault = !declared.HasPresence()
		if enum := declared.Enum(); enum != nil {
			f.symbols = map[int32][]byte{}
			for i := enum.Values().Len() - 1; i >= 0; i-- { // backwards, so that the first of aliases stays
				f.symbols[int32(enum.Values().Get(i).Number())] = []byte(enum.Values().Get(i).Name())
			}
		}
	}
	return f
}

// isStringMap goes by the entry's shape, since the map_entry option is dropped (see keptOptions).
func isStringMap(declared protoreflect.FieldDescriptor) bool {
	entry := declared.Message()
	if entry == nil || !strings.HasSuffix(string(entry.Name()), "Entry") || entry.Fields().Len() != 2 {
		return false
	}
	key, value := entry.Fields().Get(0), entry.Fields().Get(1)
	return key.Name() == "key" && key.Kind() == protoreflect.StringKind && value.Name() == "value"
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}
