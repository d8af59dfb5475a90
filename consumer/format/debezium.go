package format

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
)

const (
	atBefore = atOwn + iota
	atSource
	atAddedOp
	atDeleted
	atSchema // this slot and the next are outside the payload; the earlier ones may be inside it
	atPayload
)

// The change time is the source's; the envelope's own ts_ms is when Debezium read the change.
var debeziumNames = []string{
	atOp: "op", atTime: "source.ts_ms", atDatabase: "source.db", atTable: "source.table", atRow: "after",
	atBefore: "before", atSource: "source", atAddedOp: "__op", atDeleted: "__deleted", atSchema: "schema", atPayload: "payload",
}

// debeziumScope also wants the fields that ExtractNewRecordState adds to a row that it takes out of its envelope.
func debeziumScope() record.Scope {
	return record.NewScope(debeziumNames[:atSchema]...).
		With(atTime, "__source_ts_ms").With(atDatabase, "__db", "__source_db").With(atTable, "__table", "__source_table")
}

func jsonEnvelopeScope() record.Scope {
	return slices.Concat(debeziumScope(), debeziumScope().Under("payload")).With(atSchema, "schema").With(atPayload, "payload")
}

// binaryEnvelopeScope leaves out the structs, which a binary reader would spell as JSON.
func binaryEnvelopeScope() record.Scope { return debeziumScope().Without(atRow, atBefore, atSource) }

// isEnvelope tells an envelope from an unwrapped row, which may have a column with one of these names.
func isEnvelope(hasOp, hasBefore, hasAfter, hasSource bool) bool {
	return hasOp && (hasBefore || hasAfter || hasSource) || hasBefore && hasAfter && hasSource
}

// jsonDebezium reads a message. Its types are those that a registry gave, or nil.
func (d *Decoder) jsonDebezium(b *intake.Batch, o *Origin, message []byte, types *rowTypes) *problem {
	r := d.cdc
	inline, p := d.extractWithSchema(r.extractor, r.envelope, message, atSchema, atPayload)
	switch {
	case p != nil:
		return p
	case inline != nil:
		types = inline
	case types == nil:
		types = r.noSchema
	}
	wrapped := isEnvelope(r.has(atOp), r.has(atBefore), r.has(atRow), r.envelope.Fields[atSource].Kind == record.Nested)
	if !wrapped {
		if r.has(atSchema) && r.has(atPayload) && r.envelope.Fields[atSchema].Kind != record.Text {
			message = r.text(atPayload)
		}
		if message == nil {
			return skip(b, intake.SkipTombstone)
		}
		if cause, ok := jsonNotice(message); ok {
			return skip(b, cause)
		}
	}
	c, at, p := d.debeziumChange(b, wrapped)
	if !c.image {
		return p
	}
	c.types, c.at = types, at
	switch at {
	case before:
		return d.imageAt(b, o, &c, atBefore)
	case after:
		return d.imageAt(b, o, &c, atRow)
	}
	return d.object(b, o, message, &c)
}

func (d *Decoder) binaryDebezium(b *intake.Batch, o *Origin, schema *compiledSchema, body []byte) *problem {
	d.cdc.envelope.Reset()
	if err := schema.envelope.Extract(d.cdc.envelope, body); err != nil {
		return schema.misfit(err)
	}
	types := schema.typesOf(body, d.topic)
	has := func(name string) bool { return types.schema.Find(name) != nil }
	source := types.schema.Find("source")
	wrapped := isEnvelope(has("op"), has("before"), has("after"), source != nil && source.Fields != nil)
	if !wrapped {
		if cause, ok := notice(has, len(types.schema.Fields)); ok {
			return skip(b, cause)
		}
	}
	c, at, p := d.debeziumChange(b, wrapped)
	if !c.image {
		return p
	}
	c.types = types
	return d.binaryRow(b, o, schema, body, at, &c)
}

// debeziumChange describes the current message, and says where its row is. If c.image is false there is no row
// to apply: the message has been counted as skipped, or p says why it is rejected.
func (d *Decoder) debeziumChange(b *intake.Batch, wrapped bool) (c change, at rowLocation, p *problem) {
	r, slot, kind := d.cdc, atAddedOp, opUpdate
	if wrapped {
		slot, at = atOp, after
	}
	switch code := r.text(slot); string(code) {
	case "c":
		kind = opInsert
	case "u":
	case "r":
		kind = opSnapshot
	case "d":
		kind = opDelete
	case "t":
		return c, at, skip(b, intake.SkipDDL)
	case "m": // a message that an application wrote to the database's log
		return c, at, skip(b, intake.SkipHeartbeat)
	default:
		if wrapped || len(code) > 0 {
			return c, at, d.unknownOp(slot)
		}
	}
	switch {
	case wrapped && kind == opDelete:
		at = before
	case !wrapped && string(r.text(atDeleted)) == "true":
		kind = opDelete
	}
	c, p = r.change(kind)
	c.unwrapped = !wrapped
	return c, at, p
}

// notice recognises schema changes, heartbeats and transaction markers by their fields. It is strict, since a row must not pass for one.
func notice(has func(name string) bool, fields int) (intake.SkipCause, bool) {
	switch {
	case has("source") && (has("ddl") || has("tableChanges")):
		return intake.SkipDDL, true
	case fields == 1 && has("ts_ms"), has("event_count") && has("status") && has("id"):
		return intake.SkipHeartbeat, true
	}
	return 0, false
}

func jsonNotice(payload []byte) (intake.SkipCause, bool) {
	const heartbeatBytesMax = 64
	has := func(name string) bool { return bytes.Contains(payload, []byte(name)) }
	if len(payload) > heartbeatBytesMax && !has(`"event_count"`) && !has(`"ddl"`) && !has(`"tableChanges"`) {
		return 0, false // nearly every row
	}
	names := make([][]byte, 0, 16)
	err := jsonscan.Items(bytes.TrimSpace(payload), func(name, _ []byte) { names = append(names, name) })
	cause, ok := notice(func(name string) bool {
		return slices.ContainsFunc(names, func(other []byte) bool { return string(other) == name })
	}, len(names))
	return cause, ok && err == nil
}

// untypedHint says what to do about a value that looks as if only its Connect type could decode it.
func (d *Decoder) untypedHint(f *record.Field, types *rowTypes) string {
	const orSchemas = ", or set value.converter.schemas.enable=true"
	text := string(d.text(f))
	day, notInteger := strconv.Atoi(text)
	_, notNumber := strconv.ParseFloat(text, 64)
	switch isDay := notInteger == nil && day < 100_000; {
	case types.schema != nil && isDay:
		return "; if it is a DATE's day number, set the connector's time.precision.mode to connect"
	case types.schema != nil:
	case isDay:
		return "; if it is a DATE's day number, have the connector send it as text (time.precision.mode)" + orSchemas
	case notNumber != nil:
		return "; if it is a DECIMAL, set the connector's decimal.handling.mode to string" + orSchemas
	}
	return ""
}
