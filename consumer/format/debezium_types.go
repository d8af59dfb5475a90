package format

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
)

// Bounds on the schemas that one decoder remembers. Past either, it starts afresh.
const (
	connectSchemasMax     = 512
	connectSchemaBytesMax = 8 << 20
)

// debeziumState is what a decoder knows of a topic's schemas.
type debeziumState struct {
	schema               *connectSchema // of the message in hand, or nil
	readingWithoutSchema bool

	known      []*connectSchema // the most recently used first
	knownBytes int

	decimalParts  *record.Record
	decimalReader *jsonscan.Extractor
}

// connectSchema is a Kafka Connect schema as it was written, and the types that it gives the wanted fields.
type connectSchema struct {
	text  []byte
	types []connectType // by slot
}

type connectType struct {
	name  string
	scale int64
	score record.Score
}

// connectField is a schema or one of its fields.
type connectField struct {
	Field      string
	Name       string
	Fields     []connectField
	Parameters struct{ Scale json.Number }
}

// useKnownSchema reports whether text starts with a schema that was seen before.
func (s *debeziumState) useKnownSchema(text []byte) bool {
	for i, schema := range s.known {
		if bytes.HasPrefix(text, schema.text) {
			copy(s.known[1:], s.known[:i])
			s.known[0], s.schema = schema, schema
			return true
		}
	}
	return false
}

// useSchema takes a message's schema, or nil.
func (s *debeziumState) useSchema(text []byte, tp *topic) error {
	if s.schema = nil; text == nil || s.useKnownSchema(text) {
		return nil
	}
	var envelope connectField
	if err := json.Unmarshal(text, &envelope); err != nil {
		return err
	}
	s.schema = &connectSchema{text: bytes.Clone(text), types: make([]connectType, len(tp.fields))}
	for _, f := range envelope.Fields {
		if f.Field == "before" || f.Field == "after" {
			s.schema.addTypes(f.Fields, tp.scope)
		}
	}
	if len(s.known) == connectSchemasMax || s.knownBytes > connectSchemaBytesMax {
		s.known, s.knownBytes = nil, 0
	}
	s.known, s.knownBytes = slices.Insert(s.known, 0, s.schema), s.knownBytes+len(text)
	return nil
}

func (c *connectSchema) addTypes(fields []connectField, scope record.Scope) {
	for _, f := range fields {
		targets, inner := scope.Resolve(f.Field)
		scale, _ := f.Parameters.Scale.Int64() // only a decimal has one
		for _, target := range targets {
			if target.Score >= c.types[target.Slot].score {
				c.types[target.Slot] = connectType{f.Name, scale, target.Score}
			}
		}
		if inner != nil {
			c.addTypes(f.Fields, inner)
		}
	}
}

// What Debezium writes for a large value that did not change, in a text column and in a binary one.
const (
	unavailableText   = "__debezium_unavailable_value"
	unavailableBase64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="
)

// decodeFields gives the fields of a row image their meaning.
func (s *debeziumState) decodeFields(r *record.Record) {
	for slot := range r.Fields {
		switch f := &r.Fields[slot]; {
		case string(f.Text) == unavailableText || string(f.Text) == unavailableBase64:
			*f = record.Field{}
		case s.schema != nil && s.schema.types[slot].name != "" && (f.Kind == record.Text || f.Kind == record.Nested):
			s.decodeField(r, f, &s.schema.types[slot])
		}
	}
}

// decodeField leaves alone the types that are text already, such as ZonedTimestamp.
func (s *debeziumState) decodeField(r *record.Record, f *record.Field, t *connectType) {
	switch t.name {
	case "io.debezium.time.Date", "org.apache.kafka.connect.data.Date":
		decodeTicks(f, record.Day, record.Micros)
	case "io.debezium.time.Timestamp", "org.apache.kafka.connect.data.Timestamp":
		decodeTicks(f, record.Wall, record.Millis)
	case "io.debezium.time.MicroTimestamp":
		decodeTicks(f, record.Wall, record.Micros)
	case "io.debezium.time.NanoTimestamp":
		decodeTicks(f, record.Wall, record.Nanos)
	case "io.debezium.time.IsoDate", "io.debezium.time.IsoTimestamp":
		f.Text = bytes.TrimSuffix(f.Text, []byte("Z")) // these are wall-clock times, though spelled as UTC
	case "io.debezium.time.ZonedTimestamp":
		if string(f.Text) == "infinity" || string(f.Text) == "-infinity" {
			f.Kind = record.Null
		}
	case "org.apache.kafka.connect.data.Decimal":
		if f.Number == jsonscan.Quoted { // with decimal.format=NUMERIC it is a JSON number
			decodeDecimal(r, f, f.Text, t.scale)
		}
	case "io.debezium.data.VariableScaleDecimal":
		s.decodeVariableScale(r, f)
	}
}

// postgresInfinity is what Debezium writes for a timestamp of 'infinity', whatever the unit.
const postgresInfinity = 9223372036825200000

func decodeTicks(f *record.Field, kind record.Kind, unit record.Unit) {
	switch ticks, err := strconv.ParseInt(string(f.Text), 10, 64); {
	case err != nil: // a converter has made it text
	case ticks == postgresInfinity:
		f.Kind = record.Null
	default:
		f.Kind, f.Number = kind, unit.Micros(ticks)
	}
}

func decodeDecimal(r *record.Record, f *record.Field, encoded []byte, scale int64) {
	scratch, err := base64.StdEncoding.AppendDecode(r.Scratch, encoded)
	if err != nil {
		f.Kind, f.Text = record.Broken, fmt.Appendf(nil, "%.40q is not Base64, though the schema says it is a Decimal", encoded)
		return
	}
	f.Kind, f.Text, f.Number = record.Decimal, r.Keep(scratch), scale
}

// decodeVariableScale reads {"scale": 2, "value": "AxY="}.
func (s *debeziumState) decodeVariableScale(r *record.Record, f *record.Field) {
	if s.decimalReader == nil {
		s.decimalReader, s.decimalParts = jsonscan.NewExtractor(record.NewScope("scale", "value")), record.New(2)
	}
	s.decimalParts.Reset()
	if s.decimalReader.Extract(s.decimalParts, f.Text) != nil {
		return
	}
	if scale, err := strconv.ParseInt(string(s.decimalParts.Fields[0].Text), 10, 32); err == nil {
		decodeDecimal(r, f, s.decimalParts.Fields[1].Text, scale)
	}
}
