package format

import (
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/consumer/format/avro"
	"github.com/accrue-stream/accrue/consumer/format/connect"
	"github.com/accrue-stream/accrue/consumer/format/protobuf"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/consumer/format/registry"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// SchemaHeader is the Kafka header in which Confluent's newer clients put what they otherwise put before a message.
const SchemaHeader = "__value_schema_id"

// HasRegistry reports whether a message's SchemaHeader can be of use.
func (d *Decoder) HasRegistry() bool { return d.plan.registry != nil }

// Frame puts a SchemaHeader before its message, so that a reject keeps both. The result lasts until the next call.
func (d *Decoder) Frame(header, payload []byte) []byte {
	if _, _, ok := registry.CutID(header); !ok || payload == nil {
		return payload
	}
	if cap(d.framed) > record.BytesMax/16 {
		d.framed = nil
	}
	d.framed = append(append(d.framed[:0], header...), payload...)
	return d.framed
}

// wireReader reads some fields of the binary messages of one schema.
type wireReader interface {
	Extract(r *record.Record, message []byte) error
	Schema(message []byte) *connect.Schema
}

// schemasMax bounds the compiled schemas that one decoder keeps. Past it, it starts afresh.
const schemasMax = 1000

type schemaCache struct {
	byID map[registry.ID]*compiledSchema
	last *compiledSchema
}

// compiledSchema is a registry's schema made ready for one topic. If it cannot be used, problem rejects all its messages.
type compiledSchema struct {
	id       registry.ID
	problem  *problem
	encoding connect.Encoding
	json     *rowTypes // of a JSON Schema
	// rows has a reader for each place where a row may be, and envelope one for a Debezium topic.
	rows     [rowLocations]wireReader
	envelope wireReader
	// A Protobuf schema may have several types of message.
	types     map[*connect.Schema]*rowTypes
	lastTypes *rowTypes
}

// framedMessage reads a Kafka message that starts with a schema's id, or should.
func (d *Decoder) framedMessage(ctx context.Context, b *intake.Batch, o *Origin, payload []byte) (*problem, error) {
	id, body, ok := registry.CutID(payload)
	if ok {
		d.frame = payload[:len(payload)-len(body)]
	}
	switch {
	case !ok && d.topic.isBinary:
		return unparsable("the record has no schema id before it or in its headers, as Confluent's %s messages do; check the topic's format", d.topic.format), nil
	case !ok:
		return d.jsonMessage(b, o, payload, nil), nil
	case d.plan.registry == nil && d.topic.isBinary:
		return nil, fmt.Errorf("topic %s: its format is %s, so the definition needs a schema_registry section", d.topic.name, d.topic.format)
	case d.plan.registry == nil && len(body) > 0 && body[0] == '{', d.topic.format == table.Canal, d.topic.format == table.Maxwell:
		return d.jsonMessage(b, o, body, nil), nil
	case d.plan.registry == nil:
		return unparsable("the record starts as a schema registry's Avro or Protobuf messages do; add a schema_registry section"), nil
	}
	schema := d.schemas.last
	if schema == nil || schema.id != id {
		var err error
		if schema, err = d.schema(ctx, id); errors.Is(err, registry.ErrUnusable) {
			return &problem{causeSchema, err.Error()}, nil
		} else if err != nil {
			return nil, fmt.Errorf("topic %s: %w", d.topic.name, err)
		}
		d.schemas.last = schema
	}
	switch {
	case schema.problem != nil:
		return schema.problem, nil
	case schema.json != nil:
		return d.jsonMessage(b, o, body, schema.json), nil
	case schema.envelope != nil:
		return d.binaryDebezium(b, o, schema, body), nil
	}
	return d.binaryRow(b, o, schema, body, topLevel, &change{}), nil
}

func (d *Decoder) binaryRow(b *intake.Batch, o *Origin, schema *compiledSchema, body []byte, at rowLocation, c *change) *problem {
	d.record.Reset()
	if err := schema.rows[at].Extract(d.record, body); err != nil {
		return schema.misfit(err)
	}
	schema.typesOf(body, d.topic).decode(at, d.record)
	return d.apply(b, o, c)
}

func (s *compiledSchema) misfit(err error) *problem {
	return unparsable("the record does not fit schema %s: %v", s.id, err)
}

// typesOf gives the Connect types of a message, which a reader must have accepted.
func (s *compiledSchema) typesOf(body []byte, tp *topic) *rowTypes {
	described := s.rows[topLevel].Schema(body)
	if s.lastTypes == nil || s.lastTypes.schema != described {
		if s.types[described] == nil {
			s.types[described] = tp.newRowTypes(described, s.encoding)
		}
		s.lastTypes = s.types[described]
	}
	return s.lastTypes
}

func (d *Decoder) schema(ctx context.Context, id registry.ID) (*compiledSchema, error) {
	if known := d.schemas.byID[id]; known != nil {
		return known, nil
	}
	schema, err := d.plan.registry.Schema(ctx, id, d.topic.name)
	if err != nil {
		return nil, err
	}
	compiled := &compiledSchema{id: id, types: map[*connect.Schema]*rowTypes{}}
	if err := compiled.compile(schema, d.topic); err != nil {
		compiled.problem = &problem{causeSchema, fmt.Sprintf("schema %s cannot be used: %.400s", id, err)}
	}
	if d.schemas.byID == nil || len(d.schemas.byID) == schemasMax {
		d.schemas.byID = map[registry.ID]*compiledSchema{}
	}
	d.schemas.byID[id] = compiled
	return compiled, nil
}

// compile picks the reader by the schema's type in the registry, whatever the topic's format.
func (s *compiledSchema) compile(schema *registry.Schema, tp *topic) error {
	var readerFor func(record.Scope) wireReader
	switch schema.Type {
	case "JSON":
		described, err := connect.ParseJSONSchema(schema.Text)
		if err == nil {
			s.json = tp.newRowTypes(described, connect.JSON)
		}
		return err
	case "AVRO":
		reader, err := avro.NewReader(schema)
		if err != nil {
			return err
		}
		s.encoding, readerFor = connect.Avro, func(scope record.Scope) wireReader { return reader.For(scope) }
	case "PROTOBUF":
		reader, err := protobuf.NewReader(schema)
		if err != nil {
			return err
		}
		s.encoding, readerFor = connect.Protobuf, func(scope record.Scope) wireReader { return reader.For(scope) }
	default:
		return fmt.Errorf("its type is %.20s, not Avro, Protobuf or JSON", schema.Type)
	}
	s.rows[topLevel] = readerFor(tp.scope)
	if tp.format == table.Debezium {
		s.rows[before], s.rows[after] = readerFor(tp.scope.Under(locationNames[before])), readerFor(tp.scope.Under(locationNames[after]))
		s.envelope = readerFor(binaryEnvelopeScope())
	}
	return nil
}
