package connect

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
)

// Encoding is how a message is written.
type Encoding uint8

// The encodings.
const (
	JSON Encoding = iota
	Avro
	Protobuf
)

// The type names that the Protobuf reader gives to fields whose schema has none.
const (
	Timestamp = "org.apache.kafka.connect.data.Timestamp"
	// Unnamed is an int64 that may be one of Debezium's times, as the converter leaves their names out.
	Unnamed = "(unnamed)"
)

// Types is what a schema says of the wanted fields of a row. It is not safe for concurrent use.
type Types struct {
	encoding Encoding
	debezium bool
	slots    []slotType

	decimalParts  *record.Record
	decimalReader *jsonscan.Extractor
}

type slotType struct {
	decode   rule // nil for a field that needs no decoding
	scale    int64
	score    record.Score // zero if the schema lacks the field
	isColumn bool         // a top-level field of the row, not a nested one
}

// rule decodes a field of one Connect type in place. The field is neither absent nor null.
type rule func(t *Types, r *record.Record, f *record.Field, scale int64)

// NewTypes takes the schema of a row, which may be nil, and the wanted names by slot. debezium adds Debezium's own rules.
func NewTypes(row *Schema, names []string, encoding Encoding, debezium bool) *Types {
	t := &Types{encoding: encoding, debezium: debezium, slots: make([]slotType, len(names))}
	for slot, name := range names {
		if debezium && encoding == JSON && !strings.Contains(name, ".") {
			t.slots[slot].decode = guessWallClock
		}
	}
	if row != nil {
		t.add(row.Fields, record.NewScope(names...), true)
	}
	return t
}

func (t *Types) add(fields []Schema, scope record.Scope, areColumns bool) {
	for i := range fields {
		f := &fields[i]
		targets, inner := scope.Resolve(f.Field)
		scale, _ := f.Parameters.Scale.Int64() // only a decimal has one
		for _, target := range targets {
			if target.Score >= t.slots[target.Slot].score {
				t.slots[target.Slot] = slotType{t.ruleOf(f), scale, target.Score, areColumns}
			}
		}
		if inner != nil {
			t.add(f.Fields, inner, false)
		}
	}
}

func (t *Types) ruleOf(f *Schema) rule {
	switch {
	case rules[f.Name] != nil && (t.debezium || f.Name != Unnamed):
		return rules[f.Name]
	case f.Type == Bytes && (t.debezium || t.encoding == JSON):
		return decodeBytes
	}
	return nil
}

// NeedDecoding reports whether Decode can change a record.
func (t *Types) NeedDecoding() bool {
	return t.debezium || slices.ContainsFunc(t.slots, func(s slotType) bool { return s.decode != nil })
}

// Decode converts the fields of a row according to their types.
func (t *Types) Decode(r *record.Record) {
	for slot := range r.Fields {
		switch f, s := &r.Fields[slot], &t.slots[slot]; {
		case f.Kind == record.Absent:
			if t.encoding == Protobuf && t.debezium && s.isColumn { // which has no other way to say null
				f.Kind = record.Null
			}
		case len(f.Text) >= len(unavailable) && t.debezium && isUnavailable(f.Text):
			*f = record.Field{}
		case s.decode != nil && f.Kind != record.Null:
			s.decode(t, r, f, s.scale)
		}
	}
}

// rules is by type name. Types that need no decoding are left out.
var rules = map[string]rule{
	Unnamed:                                 guessWallClock,
	Timestamp:                               decodeTimestamp,
	"io.debezium.time.Timestamp":            ticksOf(record.Wall, record.Millis),
	"io.debezium.time.MicroTimestamp":       ticksOf(record.Wall, record.Micros),
	"io.debezium.time.NanoTimestamp":        ticksOf(record.Wall, record.Nanos),
	"io.debezium.time.Date":                 ticksOf(record.Day, record.Micros),
	"org.apache.kafka.connect.data.Date":    ticksOf(record.Day, record.Micros),
	"io.debezium.time.Time":                 timeOfDay(record.Millis),
	"org.apache.kafka.connect.data.Time":    timeOfDay(record.Millis),
	"io.debezium.time.MicroTime":            timeOfDay(record.Micros),
	"io.debezium.time.NanoTime":             timeOfDay(record.Nanos),
	"io.debezium.time.IsoDate":              dropZ,
	"io.debezium.time.IsoTime":              dropZ,
	"io.debezium.time.IsoTimestamp":         dropZ,
	"io.debezium.time.ZonedTimestamp":       dropInfinity,
	"org.apache.kafka.connect.data.Decimal": decodeDecimal,
	"io.debezium.data.VariableScaleDecimal": decodeVariableScale,
	"io.debezium.data.Bits":                 decodeBits,
}

// integer reads a count of ticks. It fails for a time that a converter wrote as text, or that is decoded already.
func integer(f *record.Field) (n int64, ok bool) {
	if f.Kind != record.Text {
		return f.Number, f.Kind == record.Integer
	}
	n, err := strconv.ParseInt(string(f.Text), 10, 64)
	return n, err == nil
}

// guessWallClock is for a field of no known type. Debezium's own timestamps are long numbers;
// seconds, and digits in quotes, are an application's instant.
func guessWallClock(_ *Types, r *record.Record, f *record.Field, _ int64) {
	const millisFrom = 100_000_000_000
	switch {
	case f.Kind == record.Text && f.Number != jsonscan.Quoted && len(f.Text) >= len("100000000000"):
		f.Kind = record.WallEpoch
	case f.Kind == record.Integer && (f.Number >= millisFrom || f.Number <= -millisFrom):
		f.Kind, f.Text = record.WallEpoch, r.Keep(strconv.AppendInt(r.Scratch, f.Number, 10))
	}
}

// postgresInfinity is what Debezium writes for a timestamp of 'infinity', whatever the unit.
const postgresInfinity, postgresMinusInfinity = 9223372036825200000, -9223372036832400000

func ticksOf(kind record.Kind, unit record.Unit) rule {
	return func(_ *Types, _ *record.Record, f *record.Field, _ int64) { setTicks(f, kind, unit) }
}

func setTicks(f *record.Field, kind record.Kind, unit record.Unit) {
	switch ticks, ok := integer(f); {
	case !ok:
	case ticks == postgresInfinity, ticks == postgresMinusInfinity:
		f.Kind = record.Null
	default:
		f.Kind, f.Number = kind, unit.Micros(ticks)
	}
}

// decodeTimestamp reads Connect's own type. That is an instant, but Debezium puts a wall-clock time in it.
func decodeTimestamp(t *Types, _ *record.Record, f *record.Field, _ int64) {
	setTicks(f, record.Instant, record.Millis)
	if t.debezium && f.Kind == record.Instant {
		f.Kind = record.Wall
	}
}

func timeOfDay(unit record.Unit) rule {
	return func(_ *Types, r *record.Record, f *record.Field, _ int64) {
		if ticks, ok := integer(f); ok {
			f.Kind, f.Number, f.Text = record.TimeOfDay, ticks, r.Keep(record.AppendTimeOfDay(r.Scratch, unit.Micros(ticks)))
		}
	}
}

// dropZ is for wall-clock times that are spelled as UTC.
func dropZ(_ *Types, _ *record.Record, f *record.Field, _ int64) {
	f.Text = bytes.TrimSuffix(f.Text, []byte("Z"))
}

func dropInfinity(_ *Types, _ *record.Record, f *record.Field, _ int64) {
	if string(f.Text) == "infinity" || string(f.Text) == "-infinity" {
		f.Kind = record.Null
	}
}

// binary gives the bytes that a text field holds, which JSON has in Base64. If it cannot, the field is left broken.
func (t *Types) binary(r *record.Record, f *record.Field) (content []byte, ok bool) {
	if t.encoding != JSON {
		return f.Text, true
	}
	scratch, err := base64.StdEncoding.AppendDecode(r.Scratch, f.Text)
	if err != nil {
		f.Kind, f.Text = record.Broken, fmt.Appendf(nil, "%.40q is not Base64, though the schema says it is binary", f.Text)
		return nil, false
	}
	return r.Keep(scratch), true
}

// decodeBytes gives the text that bytes spell. Others, such as a binary UUID, are given in Base64.
func decodeBytes(t *Types, r *record.Record, f *record.Field, _ int64) {
	if f.Kind != record.Text {
		return
	}
	content, ok := t.binary(r, f)
	isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\t' && c != '\n' && c != '\r' }
	switch {
	case !ok:
	case utf8.Valid(content) && !bytes.ContainsFunc(content, isControl):
		f.Text = content
	default:
		f.Text = r.Keep(base64.StdEncoding.AppendEncode(r.Scratch, content))
	}
}

// decodeBits reads a BIT(n), whose lowest byte is first, as a number.
func decodeBits(t *Types, r *record.Record, f *record.Field, _ int64) {
	if f.Kind != record.Text {
		return
	}
	if content, ok := t.binary(r, f); ok {
		highFirst := r.Keep(append(r.Scratch, content...))
		slices.Reverse(highFirst)
		f.Text = r.Keep(new(big.Int).SetBytes(highFirst).Append(r.Scratch, 10))
	}
}

func decodeDecimal(t *Types, r *record.Record, f *record.Field, scale int64) {
	if f.Kind != record.Text || t.encoding == JSON && f.Number != jsonscan.Quoted { // with decimal.format=NUMERIC it is a JSON number
		return
	}
	if unscaled, ok := t.binary(r, f); ok {
		f.Kind, f.Text, f.Number = record.Decimal, unscaled, scale
	}
}

// decodeVariableScale reads {"scale": 2, "value": "AxY="}.
func decodeVariableScale(t *Types, r *record.Record, f *record.Field, _ int64) {
	if t.decimalReader == nil {
		t.decimalReader, t.decimalParts = jsonscan.NewExtractor(record.NewScope("scale", "value")), record.New(2)
	}
	t.decimalParts.Reset()
	if f.Kind != record.Nested || t.decimalReader.Extract(t.decimalParts, f.Text) != nil {
		return
	}
	if scale, ok := integer(&t.decimalParts.Fields[0]); ok && scale == int64(int32(scale)) {
		*f = t.decimalParts.Fields[1]
		f.Text = r.Keep(append(r.Scratch, f.Text...))
		decodeDecimal(t, r, f, scale)
	}
}
