// Package avro reads the wanted fields of Avro messages. A schema is compiled once, and messages are then
// walked in place: every byte is accounted for, and nothing is allocated.
package avro

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/iskorotkov/avro/v2"

	"github.com/accrue-stream/accrue/consumer/format/connect"
	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/consumer/format/registry"
)

// encoding is how a value is laid out.
type encoding uint8

const (
	asNull encoding = iota
	asBoolean
	asLong
	asFloat
	asDouble
	asBytes
	asFixed
	asUUID
	asEnum
	asUnion
	asRecord
	asArray
	asMap
)

// node is a compiled type. Nodes may form a cycle.
type node struct {
	encoding encoding
	kind     record.Kind // asLong, asBytes, asFixed
	unit     record.Unit // of a timestamp
	scale    int64       // of a decimal
	size     int         // asFixed, asUUID
	names    [][]byte    // an enum's symbols, or a record's field names
	parts    []*node     // a record's fields, a union's branches, or the one type in an array or map
}

// step is a node in one place of the message, with what is wanted from it there.
type step struct {
	*node
	targets []record.Target
	scope   record.Scope        // the fields wanted from inside the value
	inText  *jsonscan.Extractor // reads those from a string that holds JSON
	steps   []step              // one for each of the parts of a union, or of a record that has a scope
}

// NewReader compiles a schema whose messages are records. Call For to choose the fields to extract.
func NewReader(schema *registry.Schema) (*Reader, error) {
	var named avro.SchemaCache // not the library's shared one, where versions of a type would mix
	for _, reference := range schema.References {
		if _, err := parse(reference.Text, &named); err != nil {
			return nil, fmt.Errorf("its reference %q: %w", reference.Name, err)
		}
	}
	parsed, err := parse(schema.Text, &named)
	if err != nil {
		return nil, err
	}
	root := compiler{}.compile(parsed)
	if root.encoding != asRecord && root.encoding != asUnion && root.encoding != asMap {
		return nil, errors.New("it is not a record")
	}
	r := &Reader{root: bind(root, nil, nil), schema: new(connect.Schema)}
	describe(new(connect.Describer), r.schema, parsed, 0)
	return r, nil
}

// For gives a reader of the same schema that wants the fields of a scope.
func (r *Reader) For(scope record.Scope) *Reader {
	return &Reader{root: bind(r.root.node, nil, scope), schema: r.schema}
}

// Registries hold schemas with names and defaults that the specification forbids. Neither affects the bytes.
func init() { avro.SkipNameValidation = true }

func parse(text string, named *avro.SchemaCache) (avro.Schema, error) {
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, err
	}
	dropDefaults(tree)
	plain, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return avro.ParseBytesWithCache(plain, "", named)
}

func dropDefaults(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		delete(tree, "default")
		for _, branch := range tree {
			dropDefaults(branch)
		}
	case []any:
		for _, branch := range tree {
			dropDefaults(branch)
		}
	}
}

func bind(n *node, targets []record.Target, scope record.Scope) step {
	s := step{node: n, targets: targets, scope: scope}
	if scope != nil && n.encoding == asBytes && n.kind == record.Text {
		s.inText = jsonscan.NewExtractor(scope)
	}
	for i, part := range n.parts {
		if n.encoding == asUnion {
			s.steps = append(s.steps, bind(part, targets, scope))
		} else if n.encoding == asRecord && scope != nil {
			targets, inner := scope.Resolve(string(n.names[i]))
			s.steps = append(s.steps, bind(part, targets, inner))
		}
	}
	return s
}

// compiler holds the record types seen so far by name, so that a recursive type becomes a cycle of nodes.
type compiler map[string]*node

var primitives = map[avro.Type]node{
	avro.Boolean: {encoding: asBoolean},
	avro.Int:     {encoding: asLong, kind: record.Integer, unit: record.Micros},
	avro.Long:    {encoding: asLong, kind: record.Integer, unit: record.Micros},
	avro.Float:   {encoding: asFloat},
	avro.Double:  {encoding: asDouble},
	avro.String:  {encoding: asBytes, kind: record.Text},
	avro.Bytes:   {encoding: asBytes, kind: record.Text},
}

var times = map[avro.LogicalType]node{
	avro.Date:                 {encoding: asLong, kind: record.Day, unit: record.Micros},
	avro.TimestampMillis:      {encoding: asLong, kind: record.Instant, unit: record.Millis},
	avro.TimestampMicros:      {encoding: asLong, kind: record.Instant, unit: record.Micros},
	avro.TimestampNanos:       {encoding: asLong, kind: record.Instant, unit: record.Nanos},
	avro.LocalTimestampMillis: {encoding: asLong, kind: record.Wall, unit: record.Millis},
	avro.LocalTimestampMicros: {encoding: asLong, kind: record.Wall, unit: record.Micros},
	avro.LocalTimestampNanos:  {encoding: asLong, kind: record.Wall, unit: record.Nanos},
}

const uuidBytes = 16

func (c compiler) compile(schema avro.Schema) *node {
	n := primitives[schema.Type()]
	switch s := schema.(type) {
	case *avro.RefSchema:
		return c.compile(s.Schema())
	case *avro.RecordSchema:
		if seen := c[s.FullName()]; seen != nil {
			return seen
		}
		c[s.FullName()], n.encoding = &n, asRecord
		for _, field := range s.Fields() {
			n.names, n.parts = append(n.names, []byte(field.Name())), append(n.parts, c.compile(field.Type()))
		}
	case *avro.UnionSchema:
		n.encoding = asUnion
		for _, branch := range s.Types() {
			n.parts = append(n.parts, c.compile(branch))
		}
	case *avro.EnumSchema:
		n.encoding = asEnum
		for _, symbol := range s.Symbols() {
			n.names = append(n.names, []byte(symbol))
		}
	case *avro.ArraySchema:
		n = node{encoding: asArray, parts: []*node{c.compile(s.Items())}}
	case *avro.MapSchema:
		n = node{encoding: asMap, parts: []*node{c.compile(s.Values())}}
	case *avro.FixedSchema:
		n = node{encoding: asFixed, kind: record.Text, size: s.Size()}
		if s.Size() == uuidBytes && (s.Prop("logicalType") == "uuid" || s.Logical() != nil && s.Logical().Type() == avro.UUID) {
			n.encoding = asUUID
		}
	}
	if s, ok := schema.(avro.LogicalTypeSchema); ok && s.Logical() != nil {
		if decimal, ok := s.Logical().(*avro.DecimalLogicalSchema); ok {
			n.kind, n.scale = record.Decimal, int64(decimal.Scale())
		} else if time, ok := times[s.Logical().Type()]; ok {
			n = time
		}
	}
	return &n
}
