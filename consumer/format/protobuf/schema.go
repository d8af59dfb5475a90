// Package protobuf reads the wanted fields of Protobuf messages. A schema is compiled once, and messages are
// then walked in place, without allocating. Fields that are not wanted are checked only for their length.
package protobuf

import (
	"context"
	"regexp"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/accrue-stream/accrue/consumer/format/registry"

	// A registry takes these as known, and does not list them as references.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

// The registry's own files, which it does not serve either.
const (
	confluentDecimal = `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
	confluentMeta = `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`
)

// Confluent's Java serializer registers a map as its entry message with this option, which no compiler allows.
// Without it, the map is a list of entries, which is the same on the wire.
var mapEntryOption = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

func parse(schema *registry.Schema) (protoreflect.FileDescriptor, error) {
	const root = "(schema)"
	sources := map[string]string{root: schema.Text, "confluent/type/decimal.proto": confluentDecimal, "confluent/meta.proto": confluentMeta}
	for _, reference := range schema.References {
		sources[reference.Name] = reference.Text
	}
	for name, text := range sources {
		sources[name] = mapEntryOption.ReplaceAllString(text, "")
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.CompositeResolver{
		&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)},
		protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
			file, err := protoregistry.GlobalFiles.FindFileByPath(path)
			return protocompile.SearchResult{Desc: file}, err
		}),
	})}
	files, err := compiler.Compile(context.Background(), root)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}
