// Package protobuf reads the wanted fields of Protobuf messages. A schema is compiled once, and messages are
// then walked in place, without allocating. Fields that are not wanted are checked only for their length.
package protobuf

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/accrue-stream/accrue/consumer/format/connect"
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

// confluentFiles are imports that the registry takes as built in, and does not serve.
var confluentFiles = map[string]string{
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/type/variant.proto": `syntax = "proto3"; package confluent.type;
		message Variant { bytes metadata = 1; bytes value = 2; }`,
}

// keptOptions bear on how a message is read. The others are dropped unchecked, so new ones do no harm. Among them is
// map_entry, with which Confluent's Java serializer registers a map; without it, that is a list of entries, and the same on the wire.
var keptOptions = []string{"allow_alias", "default", "features", "json_name"}

// connectName finds the name of a Kafka Connect type among the params of confluent.field_meta.
var connectName = regexp.MustCompile(`"connect\.name"[\s,]*value\s*:\s*"([^"]+)"|value\s*:\s*"([^"]+)"[\s,]*key\s*:\s*"connect\.name"`)

// compiled is a schema with what its options said.
type compiled struct {
	file         protoreflect.FileDescriptor
	connectNames map[protoreflect.FullName]string // by field
	schemas      map[protoreflect.MessageDescriptor]*connect.Schema
}

func compile(schema *registry.Schema) (*compiled, error) {
	const root = "(schema)"
	sources := maps.Clone(confluentFiles)
	sources[root] = schema.Text
	for _, reference := range schema.References {
		sources[reference.Name] = reference.Text
	}
	c := &compiled{connectNames: map[protoreflect.FullName]string{}, schemas: map[protoreflect.MessageDescriptor]*connect.Schema{}}
	linked := protocompile.WithStandardImports(protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		file, err := protoregistry.GlobalFiles.FindFileByPath(path)
		return protocompile.SearchResult{Desc: file}, err
	}))
	compiler := protocompile.Compiler{MaxParallelism: 1, Resolver: protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		text, isGiven := sources[path]
		if found, err := linked.FindFileByPath(path); err == nil && !isGiven {
			return found, nil
		}
		// A missing import counts as empty, which is enough if it only declares options.
		file, err := c.parse(path, text)
		return protocompile.SearchResult{Proto: file}, err
	})}
	files, err := compiler.Compile(context.Background(), root)
	if err != nil {
		return nil, err
	}
	c.file = files[0]
	return c, nil
}

func (c *compiled) parse(path, text string) (*descriptorpb.FileDescriptorProto, error) {
	tree, err := parser.Parse(path, strings.NewReader(text), reporter.NewHandler(nil))
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, reporter.NewHandler(nil))
	if err != nil {
		return nil, err
	}
	file := parsed.FileDescriptorProto()
	c.dropOptions(file.ProtoReflect(), protoreflect.FullName(file.GetPackage()))
	return file, nil
}

// dropOptions filters the options of a declaration with this name, and of all that it holds.
func (c *compiled) dropOptions(declaration protoreflect.Message, name protoreflect.FullName) {
	for field, content := range declaration.Range {
		switch {
		case field.Message() == nil:
		case field.Name() == "uninterpreted_option":
			c.filterOptions(content.List(), name)
		case !field.IsList():
			c.dropOptions(content.Message(), name)
		default:
			for i := range content.List().Len() {
				inner, innerName := content.List().Get(i).Message(), name
				if named, has := inner.Interface().(interface{ GetName() string }); has {
					innerName = name.Append(protoreflect.Name(named.GetName()))
				}
				c.dropOptions(inner, innerName)
			}
		}
	}
}

// filterOptions notes the owner's Connect name, and removes all but the keptOptions.
func (c *compiled) filterOptions(options protoreflect.List, owner protoreflect.FullName) {
	kept := 0
	for i := range options.Len() {
		option := options.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption)
		if found := connectName.FindStringSubmatch(option.GetAggregateValue()); found != nil {
			c.connectNames[owner] = found[1] + found[2]
		}
		if parts := option.GetName(); slices.Contains(keptOptions, parts[0].GetNamePart()) &&
			!slices.ContainsFunc(parts, (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension) {
			options.Set(kept, options.Get(i))
			kept++
		}
	}
	options.Truncate(kept)
}
