package format

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/table"
)

// spellings turn an order event into each format. A schema, if there is one, goes to the registry.
var spellings = []struct {
	name   string
	format table.Format
	spell  func(event []byte, fields []eventField) (message, schema string)
}{
	{"json", table.JSON, func(event []byte, _ []eventField) (string, string) { return string(event), "" }},
	{"row", table.JSON, spellRow},
	{"maxwell", table.Maxwell, func(event []byte, _ []eventField) (string, string) {
		return `{"database":"shop","table":"orders","type":"insert","ts":1781100000,"xid":7125,"commit":true,"data":` + string(event) + "}", ""
	}},
	{"canal", table.Canal, func(event []byte, _ []eventField) (string, string) {
		return `{"data":[` + string(event) + `],"database":"shop","es":1781100000000,"id":4,"isDdl":false,"old":null,"pkNames":["order_id"],` +
			`"sql":"","table":"orders","ts":1781100000123,"type":"INSERT"}`, ""
	}},
	{"debezium", table.Debezium, func(event []byte, _ []eventField) (string, string) {
		return debezium("c", 1781100000000, string(event)), ""
	}},
	{"debezium_schema", table.Debezium, func(event []byte, fields []eventField) (string, string) {
		var columns []string
		for _, f := range fields {
			columns = append(columns, fmt.Sprintf(`{"type":"string","optional":true,"field":%q}`, f.name))
		}
		return withSchema(strings.Join(columns, ","), debezium("c", 1781100000000, string(event))), ""
	}},
	{"avro", table.Avro, spellAvro},
	{"protobuf", table.Protobuf, spellProtobuf},
}

// eventField is a field of an order event, with the type that a schema would give it.
type eventField struct {
	name, text string
	kind       string // time, long, decimal or string
	number     int64  // milliseconds, the integer, or hundredths
}

func fieldsOf(t testing.TB, event []byte) (fields []eventField) {
	err := jsonscan.Items(event, func(name, raw []byte) {
		f := eventField{name: string(name), text: string(bytes.Trim(raw, `"`)), kind: "string"}
		if at, err := time.Parse(time.DateTime, f.text); err == nil {
			f.kind, f.number = "time", at.UnixMilli()
		} else if n, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			f.kind, f.number = "long", n
		} else if n, err := strconv.ParseFloat(f.text, 64); err == nil && strings.HasSuffix(f.name, "amount") {
			f.kind, f.number = "decimal", int64(n*100)
		}
		if string(raw) != "null" {
			fields = append(fields, f)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

func (f eventField) unscaled() []byte { return append([]byte{0}, big.NewInt(f.number).Bytes()...) }

func spellRow(_ []byte, fields []eventField) (row, header string) {
	for _, f := range fields {
		row, header = row+f.text+"\t", header+f.name+"\t"
	}
	return row, header
}

func spellAvro(_ []byte, fields []eventField) (message, schema string) {
	types := map[string]string{"time": `{"type":"long","logicalType":"timestamp-millis"}`, "long": `"long"`, "string": `"string"`,
		"decimal": `{"type":"bytes","logicalType":"decimal","precision":16,"scale":2}`}
	var declared []string
	for _, f := range fields {
		declared = append(declared, fmt.Sprintf(`{"name":%q,"type":%s}`, f.name, types[f.kind]))
		switch f.kind {
		case "string":
			message += sized(f.text)
		case "decimal":
			message += sized(string(f.unscaled()))
		default:
			message += long(f.number)
		}
	}
	return message, avroRecord(strings.Join(declared, ","))
}

func spellProtobuf(_ []byte, fields []eventField) (message, schema string) {
	types := map[string]string{"time": "google.protobuf.Timestamp", "long": "int64", "string": "string", "decimal": "confluent.type.Decimal"}
	for i, f := range fields {
		schema += fmt.Sprintf("%s %s = %d;", types[f.kind], f.name, i+1)
		number := protowire.Number(i + 1)
		switch f.kind {
		case "time":
			message += delimited(number, varint(1, f.number/1000))
		case "long":
			message += varint(number, f.number)
		case "decimal":
			message += delimited(number, delimited(1, string(f.unscaled()))+varint(3, 2))
		default:
			message += delimited(number, f.text)
		}
	}
	return "\x00" + message, protoFile("message Event {" + schema + "}")
}

// orderStream spells the order workload in one way, and gives a function that decodes all of it.
// Events come as they do from Kafka, a run of one topic at a time.
func orderStream(t testing.TB, spelling int) (decode func(), events, size int) {
	type item struct {
		topic, schema int
		payload       []byte
		cells         [][]byte
	}
	s := spellings[spelling]
	var items []item
	var schemas []string
	start := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	stream := workload.New(workload.Options{Seed: 1, Orders: 2000, Start: start, End: start.AddDate(0, 0, 7)})
	for event, ok := stream.Next(); ok; event, ok = stream.Next() {
		message, schema := s.spell(event.Value, fieldsOf(t, event.Value))
		if !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
		it := item{topic: event.Topic, schema: slices.Index(schemas, schema), payload: []byte(message)}
		if s.name == "row" {
			it.cells = bytes.Split(it.payload, []byte("\t"))
		} else if schema != "" {
			it.payload = []byte(frame(it.schema+1, message))
		}
		items, size = append(items, it), size+len(it.payload)
	}
	slices.SortStableFunc(items, func(a, b item) int { return a.topic - b.topic })
	fetched := make([]byte, 0, size)
	for i := range items {
		fetched = append(fetched, items[i].payload...)
		items[i].payload = fetched[len(fetched)-len(items[i].payload):]
	}

	yaml, err := os.ReadFile("../../examples/orders/accrue.yaml")
	if err != nil {
		t.Fatal(err)
	}
	yaml = append(yaml, serveSchemas(t, strings.ToUpper(string(s.format)), nil, schemas...)+"topics:\n"...)
	for _, topic := range workload.Topics {
		yaml = fmt.Appendf(yaml, "  %s: {format: %s}\n", topic, s.format)
	}
	plan := newPlan(t, string(yaml))
	decoders := make([]*Decoder, len(items))
	made := map[[2]int]*Decoder{}
	for i, it := range items {
		key := [2]int{it.topic}
		if it.cells != nil {
			key[1] = it.schema // a file has one header
		}
		if made[key] == nil {
			made[key] = plan.NewDecoder(workload.Topics[it.topic])
			made[key].SetHeader(strings.Split(schemas[it.schema], "\t"), "\t")
		}
		decoders[i] = made[key]
	}

	var batch intake.Batch
	ctx, origin := t.Context(), new(Origin)
	return func() {
		batch.Reset()
		for i := range items {
			origin.Position = table.KafkaPosition(1781100000000, int64(i), 0)
			if it := &items[i]; it.cells != nil {
				decoders[i].Row(&batch, origin, it.cells)
			} else if err := decoders[i].Message(ctx, &batch, origin, it.payload); err != nil {
				t.Fatal(err)
			}
		}
		if batch.Counts.Applied != int64(len(items)) {
			t.Fatalf("%+v of %d: %v", batch.Counts, len(items), batch.Rejects[:min(1, len(batch.Rejects))])
		}
	}, len(items), size
}

func TestNoFormatAllocates(t *testing.T) {
	for i, s := range spellings {
		decode, _, _ := orderStream(t, i)
		if allocations := testing.AllocsPerRun(3, decode); allocations != 0 {
			t.Errorf("%s: %v allocations", s.name, allocations)
		}
	}
}

func BenchmarkOrders(b *testing.B) {
	for i, s := range spellings {
		b.Run(s.name, func(b *testing.B) {
			decode, events, size := orderStream(b, i)
			decode()
			// The quickest pass is the one that other work on the machine disturbed least.
			quickest := time.Hour
			for b.Loop() {
				start := time.Now()
				decode()
				quickest = min(quickest, time.Since(start))
			}
			b.ReportMetric(float64(quickest)/float64(events), "ns/event")
			b.ReportMetric(float64(quickest)/float64(size), "ns/byte")
			b.ReportMetric(float64(size)/float64(events), "bytes/event")
		})
	}
}
