package format

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func protoFile(declarations string) string {
	return `syntax = "proto3"; package shop;
		import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/protobuf/duration.proto";
		import "google/type/date.proto"; import "google/type/money.proto"; import "confluent/type/decimal.proto"; import "confluent/meta.proto";
		` + declarations
}

func varint(number protowire.Number, n int64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(n)))
}

func delimited(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func TestProtobufTypes(t *testing.T) {
	const javaMap = "message VEntry { option map_entry = true; string key = 1; int32 value = 2; } repeated VEntry v = 2"
	entries := delimited(2, delimited(1, "b")+varint(2, 2)) + delimited(2, delimited(1, "a"))
	for _, c := range []struct{ declared, wire, field, column, want string }{
		{"int32 v = 2", varint(2, -7), "v", "int", "… v=-7"},
		{"int64 v = 70000", varint(70000, 1) + varint(70000, 2), "v", "int", "… v=2"},
		{"sint64 v = 2", varint(2, 3), "v", "int", "… v=-2"},
		{"uint64 v = 2", varint(2, -1), "v", "decimal(20,0)", "… v=18446744073709551615"},
		{"uint64 v = 2", varint(2, -1), "v", "bigint", "rejected value: …"},
		{"sfixed32 v = 2", "\x15\xff\xff\xff\xff", "v", "int", "… v=-1"},
		{"fixed32 v = 2", "\x15\xff\xff\xff\xff", "v", "bigint", "… v=4294967295"},
		{"float v = 2", "\x15\xcd\xcc\xcc\x3d", "v", "string", "… v=0.1"},
		{"double v = 2", "\x11\x00\x00\x00\x00\x00\x00\xe0\x3f", "v", "decimal(3,2)", "… v=0.50"},
		{"int32 v = 2", "", "v", "int", "… v=0"},
		{"bool v = 2", "", "v", "boolean", "… v=false"},
		{"string v = 2", "", "v", "string", noValueRow + " v="},
		{"State v = 2", "", "v", "string", "… v=NEW"},
		{"State v = 2", varint(2, 1), "v", "string", "… v=PAID"},
		{"State v = 2", varint(2, 9), "v", "string", "… v=9"},
		{"optional int32 v = 2", "", "v", "int", noValueRow},
		{"oneof o { int32 v = 2; } reserved 3", "", "v", "int", noValueRow},
		{"google.protobuf.Int64Value v = 2", "", "v", "int", noValueRow},
		{"google.protobuf.Int64Value v = 2", delimited(2, ""), "v", "int", "… v=0"},
		{"google.protobuf.BoolValue v = 2", delimited(2, varint(1, 1)), "v", "string", "… v=true"},
		{"google.protobuf.Timestamp v = 2", delimited(2, varint(1, 1781208000)+varint(2, 1999)), "v", "timestamp", "… v=2026-06-12 04:00:00.000001"},
		{"google.protobuf.Timestamp v = 2", delimited(2, ""), "v", "timestamp", noValueRow},
		{"google.protobuf.Timestamp v = 2", delimited(2, varint(2, -1)), "v", "timestamp", "rejected value: …nanos"},
		{"google.protobuf.Duration v = 2", delimited(2, varint(1, 3)), "v", "string", "… v=3s"},
		{"google.type.Date v = 2", delimited(2, varint(1, 2026)+varint(2, 2)+varint(3, 28)), "v", "date", "… v=2026-02-28"},
		{"google.type.Date v = 2", delimited(2, varint(1, 2026)+varint(2, 2)+varint(3, 29)), "v", "date", "rejected value: …not a whole date"},
		{"google.type.Money v = 2", delimited(2, varint(2, 5)), "v.units", "int", "… v=5"},
		{`confluent.type.Decimal v = 2 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}]`,
			delimited(2, delimited(1, "\xfc\xea")+varint(3, 2)), "v", "decimal(9,2)", "… v=-7.90"},
		{"Event v = 2", "", "v.id", "int", noValueRow},
		{"Event v = 2", delimited(2, ""), "v.id", "int", "… v=0"},
		{"Event v = 2", delimited(2, varint(1, 5)) + delimited(2, ""), "v.id", "int", "… v=5"},
		{"Event v = 2", delimited(2, varint(1, 5)+delimited(2, "")), "v", "string", `… v={"id":"5","v":{}}`},
		{"repeated int32 v = 2", delimited(2, "\x01\x02") + varint(2, 3), "v", "string", "… v=[1,2,3]"},
		{"repeated int32 v = 2", "", "v", "string", "… v=[]"},
		{"map<string, int32> v = 2", entries, "v", "string", `… v={"a":0,"b":2}`},
		{"map<string, int32> v = 2", entries, "v.b", "int", "… v=2"},
		{"map<string, int32> v = 2", delimited(2, delimited(1, "a")+varint(1, 1)), "v", "string", "rejected unparsable: …"},
		{javaMap, entries, "v.a", "int", "… v=0"},
		{"int32 v = 2", delimited(9, "unknown") + "\x4b\x4c", "v", "int", "… v=0"},
		{"int32 v = 2", delimited(2, "x"), "v", "int", `rejected unparsable: …field "v" has another type on the wire`},
		{"int32 v = 2", "\x4a\x7f", "v", "int", "rejected unparsable: …cut short…"},
		{"int32 v = 2", "\x00\x00", "v", "int", "rejected unparsable: …"},
		{"Missing v = 2", "", "v", "int", "rejected schema: …Missing"},
	} {
		section := serveSchemas(t, "PROTOBUF", nil, protoFile("message Event { int64 id = 1; "+c.declared+"; } enum State { NEW = 0; PAID = 1; }"))
		newRig(t, oneValue("protobuf", c.column, c.field)+section).expectEach([][2]string{{frame(1, "\x00"+c.wire+varint(1, 1)), c.want}})
	}
}

func TestProtobufIndexesAndImports(t *testing.T) {
	r := newRig(t, oneValue("protobuf", "string", "v.city")+serveSchemas(t, "PROTOBUF", []string{"shop/address.proto"},
		`syntax = "proto2"; message Address { optional string city = 1; }`,
		`syntax = "proto3"; import "shop/address.proto";
		message First { int64 id = 1; }
		message Second { map<string, string> labels = 1; int64 id = 2; message Inner { int64 id = 3; Address v = 4; } }`))
	body := varint(1, 1) + varint(2, 2) + varint(3, 3)
	r.expectEach([][2]string{
		{frame(2, long(0)+body), "1 m@…"},
		{frame(2, long(1)+long(1)+body), "2 m@…"},
		{frame(2, long(2)+long(1)+long(0)+body+delimited(4, delimited(1, "a"))), "3 m@… v=a"},
		{frame(2, long(2)+long(1)+long(0)+body+delimited(4, "")), "3 m@2026-06-11 12:00:00"},
		{frame(2, long(1)+long(2)+body), "rejected unparsable: …no type in the schema"},
		{frame(2, long(-1)), "rejected unparsable: …no type in the schema"},
		{frame(2, ""), "rejected unparsable: …no type in the schema"},
	})
}

func FuzzProtobuf(f *testing.F) {
	section := serveSchemas(f, "PROTOBUF", nil, protoFile(`message Event { int64 id = 1; Event v = 2; map<string, Event> m = 3;
		google.type.Date day = 4; confluent.type.Decimal amount = 5; google.protobuf.Timestamp at = 6; repeated double list = 7; }`))
	f.Add("\x00" + varint(1, 1) + delimited(2, delimited(5, delimited(1, "\x01")+varint(3, 2))+delimited(7, strings.Repeat("\x01", 8))))
	f.Add("\x00" + delimited(3, delimited(1, "a")+delimited(2, delimited(4, varint(1, 2026)+varint(2, 1)+varint(3, 1)))) + delimited(6, varint(1, 1e9)))
	var rigs []*rig
	for _, field := range []string{"v", "m.a.day", "v.amount", "at"} {
		rigs = append(rigs, newRig(f, oneValue("protobuf", "string", field)+section))
	}
	fuzzFramed(f, rigs...)
}
