package format

import (
	"bytes"
	"slices"

	"github.com/accrue-stream/accrue/consumer/format/connect"
	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table"
)

// rowLocation is where a message has its row.
type rowLocation uint8

const (
	topLevel rowLocation = iota
	before
	after
	rowLocations // their number
)

var locationNames = [rowLocations]string{before: "before", after: "after"}

// rowTypes is what the schema of a message says of the rows in it.
type rowTypes struct {
	schema *connect.Schema // nil for messages that have none
	at     [rowLocations]*connect.Types
}

func (tp *topic) newRowTypes(schema *connect.Schema, encoding connect.Encoding) *rowTypes {
	t := &rowTypes{schema: schema}
	for at, name := range locationNames {
		var row *connect.Schema
		if schema != nil {
			row = schema.Find(name)
		}
		if types := connect.NewTypes(row, tp.fields, encoding, tp.format == table.Debezium); types.NeedDecoding() {
			t.at[at] = types
		}
	}
	return t
}

func (t *rowTypes) decode(at rowLocation, r *record.Record) {
	if t != nil && t.at[at] != nil {
		t.at[at].Decode(r)
	}
}

// Bounds on the inline schemas that one decoder remembers. Past either, it starts afresh.
const (
	inlineSchemasMax     = 512
	inlineSchemaBytesMax = 8 << 20
)

// inlineSchemas remembers the schemas that Kafka Connect's JsonConverter writes into each message, beside its payload.
type inlineSchemas struct {
	known []inlineSchema // the most recently used first
	bytes int
}

type inlineSchema struct {
	text  []byte
	types *rowTypes
}

// schemaLead is how a message with an inline schema starts.
const schemaLead = `{"schema":`

// extractWithSchema reads a message into r, and gives the types of its schema if it has one and a payload, in these slots.
// It passes over a schema that it has seen before, which is most of the message.
func (d *Decoder) extractWithSchema(e *jsonscan.Extractor, r *record.Record, message []byte, schemaSlot, payloadSlot int) (*rowTypes, *problem) {
	var known *inlineSchema
	var err error
	if rest, ok := bytes.CutPrefix(message, []byte(schemaLead)); ok {
		known = d.inline.find(rest)
	}
	if known != nil {
		err = e.Resume(r, message, len(schemaLead)+len(known.text))
	} else {
		err = e.Extract(r, message)
	}
	schema := &r.Fields[schemaSlot]
	switch {
	case err != nil:
		return nil, notJSON(err)
	case known != nil:
		schema.Kind, schema.Text = record.Nested, known.text
		return known.types, nil
	case schema.Kind != record.Nested || r.Fields[payloadSlot].Kind == record.Absent:
		return nil, nil
	}
	if known = d.inline.find(schema.Text); known != nil {
		return known.types, nil
	}
	described, err := connect.Parse(schema.Text)
	switch {
	case d.topic.format != table.Debezium && err != nil:
		described = &connect.Schema{} // a plain record's own field
	case err != nil:
		return nil, &problem{causeSchema, `the envelope's field "schema" is not a Kafka Connect schema: ` + err.Error()}
	case d.topic.format != table.Debezium: // a plain topic's definition names its fields as payload.NAME
		described.Field = "payload"
		described = &connect.Schema{Fields: []connect.Schema{*described}}
	}
	types := d.topic.newRowTypes(described, connect.JSON)
	d.inline.add(inlineSchema{bytes.Clone(schema.Text), types})
	return types, nil
}

// find gives the known schema that text starts with, or nil.
func (s *inlineSchemas) find(text []byte) *inlineSchema {
	for i, schema := range s.known {
		if bytes.HasPrefix(text, schema.text) {
			copy(s.known[1:], s.known[:i])
			s.known[0] = schema
			return &s.known[0]
		}
	}
	return nil
}

func (s *inlineSchemas) add(schema inlineSchema) {
	if len(s.known) == inlineSchemasMax || s.bytes > inlineSchemaBytesMax {
		*s = inlineSchemas{}
	}
	s.known, s.bytes = slices.Insert(s.known, 0, schema), s.bytes+len(schema.text)
}
