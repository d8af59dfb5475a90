package protobuf

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

// wellKnown reads a well-known message that stands for one value.
type wellKnown struct {
	message *message
	parts   *record.Record
	join    func(parts []record.Field) record.Field
}

func newWellKnown(descriptor protoreflect.MessageDescriptor, join func([]record.Field) record.Field, parts ...string) *wellKnown {
	return &wellKnown{bindMessage(descriptor, record.NewScope(parts...)), record.New(len(parts)), join}
}

// bindWellKnown gives nil for an ordinary message.
func bindWellKnown(descriptor protoreflect.MessageDescriptor) *wellKnown {
	if descriptor.Name() == "VariableScaleDecimal" { // Debezium's, which a converter declares within each schema
		return newWellKnown(descriptor, joinDecimal, "value", "scale")
	}
	switch descriptor.FullName() {
	case "google.protobuf.Timestamp":
		return newWellKnown(descriptor, joinTimestamp, "seconds", "nanos")
	case "google.type.Date":
		return newWellKnown(descriptor, joinDate, "year", "month", "day")
	case "google.type.TimeOfDay":
		return newWellKnown(descriptor, joinTimeOfDay, "hours", "minutes", "seconds", "nanos")
	case "confluent.type.Decimal":
		return newWellKnown(descriptor, joinDecimal, "value", "scale")
	case "google.type.Decimal", "google.protobuf.StringValue", "google.protobuf.BytesValue", "google.protobuf.BoolValue",
		"google.protobuf.Int32Value", "google.protobuf.Int64Value", "google.protobuf.UInt32Value", "google.protobuf.UInt64Value",
		"google.protobuf.FloatValue", "google.protobuf.DoubleValue":
		return newWellKnown(descriptor, unwrap, "value")
	}
	return nil
}

func (k *wellKnown) read(r *record.Record, data []byte) (record.Field, error) {
	clear(k.parts.Fields)
	k.parts.Scratch = r.Scratch // lent, so that the value outlasts the next use of k
	err := k.message.read(k.parts, data)
	r.Scratch = k.parts.Scratch
	return k.join(k.parts.Fields), err
}

func unwrap(parts []record.Field) record.Field { return parts[0] }

func joinTimestamp(parts []record.Field) record.Field {
	if nanos := parts[1].Number; nanos < 0 || nanos >= 1e9 {
		return record.Field{Kind: record.Broken, Text: fmt.Appendf(nil, "a Timestamp cannot have %d nanos", nanos)}
	}
	return record.Field{Kind: record.Instant, Number: min(record.Seconds.Micros(parts[0].Number), 1<<62) + parts[1].Number/1000}
}

func joinDate(parts []record.Field) record.Field {
	year, month, dayOfMonth := int(parts[0].Number), int(parts[1].Number), int(parts[2].Number)
	if year == 0 && month == 0 && dayOfMonth == 0 {
		return record.Field{Kind: record.Null}
	}
	day := value.DayOf(year, month, dayOfMonth)
	if y, m, d := value.Civil(day); year < 1 || y != year || m != month || d != dayOfMonth {
		return record.Field{Kind: record.Broken, Text: fmt.Appendf(nil, "%04d-%02d-%02d is not a whole date", year, month, dayOfMonth)}
	}
	return record.Field{Kind: record.Day, Number: day}
}

// joinTimeOfDay counts milliseconds, like the Kafka Connect type that is written as a TimeOfDay.
func joinTimeOfDay(parts []record.Field) record.Field {
	micros := ((parts[0].Number*60+parts[1].Number)*60+parts[2].Number)*value.Second + parts[3].Number/1000
	return record.Field{Kind: record.TimeOfDay, Text: record.AppendTimeOfDay(nil, micros), Number: micros / 1000}
}

func joinDecimal(parts []record.Field) record.Field {
	unscaled := parts[0].Text
	if len(unscaled) == 0 {
		unscaled = zeroDecimal
	}
	return record.Field{Kind: record.Decimal, Text: unscaled, Number: parts[1].Number}
}

var zeroDecimal = []byte{0}
