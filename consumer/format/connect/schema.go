// Package connect gives fields the meaning that Kafka Connect's and Debezium's types have. Each encoding describes
// its schema as a Schema, so one set of rules serves JSON, Avro and Protobuf.
package connect

import (
	"encoding/json"
	"slices"
	"strings"
)

// Schema describes a message or one of its fields.
type Schema struct {
	Field string
	// Type is Connect's, such as int64. Only bytes makes a difference.
	Type string
	// Name says what a value means, such as io.debezium.time.Timestamp.
	Name       string
	Fields     []Schema
	Parameters struct{ Scale json.Number }
}

// Bytes is the Type of binary values.
const Bytes = "bytes"

// DepthMax is how deep a description goes: to a row within an envelope, and to two levels of structs in that.
// It also stops the description of a recursive schema.
const DepthMax = 4

// Parse reads the schema that Connect's JsonConverter puts beside each payload.
func Parse(text []byte) (*Schema, error) {
	var s Schema
	return &s, json.Unmarshal(text, &s)
}

// Find gives the description of a field, or nil. The empty name is the message itself.
func (s *Schema) Find(field string) *Schema {
	if field == "" {
		return s
	}
	if i := slices.IndexFunc(s.Fields, func(f Schema) bool { return f.Field == field }); i >= 0 {
		return &s.Fields[i]
	}
	return nil
}

// Describer bounds the work of describing a schema, whose types may be used many times over.
type Describer struct{ fields int }

// Admits counts a field, and reports whether it should be described.
func (d *Describer) Admits(depth int) bool {
	const fieldsMax = 100_000
	d.fields++
	return depth < DepthMax && d.fields <= fieldsMax
}

// ParseJSONSchema reads a JSON Schema as Confluent's converter writes it, with a type's name as its title.
func ParseJSONSchema(text string) (*Schema, error) {
	var root any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	var s Schema
	(&jsonSchema{root: root}).describe(&s, root, 0, 0)
	return &s, nil
}

type jsonSchema struct {
	Describer
	root any
}

// describe adds what a node says to s. An optional type is one of null and the type.
func (j *jsonSchema) describe(s *Schema, node any, depth, hops int) {
	const hopsMax = 4
	keywords, _ := node.(map[string]any)
	if hops > hopsMax || !j.Admits(0) {
		return
	}
	if path, isReference := keywords["$ref"].(string); isReference {
		target := j.root
		for _, step := range strings.Split(path, "/")[1:] {
			members, _ := target.(map[string]any)
			target = members[step]
		}
		j.describe(s, target, depth, hops+1)
	}
	branches, _ := keywords["oneOf"].([]any)
	for _, branch := range branches {
		j.describe(s, branch, depth, hops+1)
	}
	if title, has := keywords["title"].(string); has && strings.Contains(title, ".") {
		s.Name = title
	}
	if kind, has := keywords["connect.type"].(string); has {
		s.Type = kind
	}
	parameters, _ := keywords["connect.parameters"].(map[string]any)
	if scale, has := parameters["scale"].(string); has {
		s.Parameters.Scale = json.Number(scale)
	}
	properties, _ := keywords["properties"].(map[string]any)
	for name, property := range properties {
		if j.Admits(depth) {
			s.Fields = append(s.Fields, Schema{Field: name})
			j.describe(&s.Fields[len(s.Fields)-1], property, depth+1, 0)
		}
	}
	slices.SortFunc(s.Fields, func(a, b Schema) int { return strings.Compare(a.Field, b.Field) })
}
