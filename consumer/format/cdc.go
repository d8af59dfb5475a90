package format

import (
	"bytes"

	"github.com/accrue-stream/accrue/consumer/format/connect"
	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// op is the kind of a change.
type op uint8

const (
	opInsert op = iota
	opUpdate
	opDelete
	opSnapshot
)

var opNames = [...][]byte{[]byte("insert"), []byte("update"), []byte("delete"), []byte("snapshot")}

// The slots of an envelope. Every format has the first five.
const (
	atOp = iota
	atTime
	atDatabase
	atTable
	atRow
	atOwn // the first of a format's own
)

// cdcReader reads the envelopes of one topic. The row image in each is then read as plain JSON is.
type cdcReader struct {
	extractor *jsonscan.Extractor
	envelope  *record.Record
	names     []string // by slot
	timeUnit  record.Unit

	noSchema *rowTypes // for Debezium's messages without one
	rows     [][]byte  // of the current Canal message
}

// newCDCReader gives nil for a format that has no envelope.
func newCDCReader(tp *topic) *cdcReader {
	r := &cdcReader{timeUnit: record.Millis}
	switch tp.format {
	case table.Debezium:
		r.names, r.noSchema = debeziumNames, tp.newRowTypes(nil, connect.JSON)
	case table.Canal:
		r.names = canalNames
	case table.Maxwell:
		r.names, r.timeUnit = maxwellNames, record.Seconds
	default:
		return nil
	}
	scope := record.NewScope(r.names...)
	if tp.format == table.Debezium {
		scope = jsonEnvelopeScope()
	}
	r.extractor, r.envelope = jsonscan.NewExtractor(scope), record.New(len(r.names))
	return r
}

func (d *Decoder) cdcMessage(b *intake.Batch, o *Origin, payload []byte, types *rowTypes) *problem {
	d.cdc.envelope.Reset()
	if d.topic.format == table.Debezium {
		return d.jsonDebezium(b, o, payload, types)
	}
	if err := d.cdc.extractor.Extract(d.cdc.envelope, payload); err != nil {
		return notJSON(err)
	}
	if d.topic.format == table.Canal {
		return d.canalMessage(b, o)
	}
	return d.maxwellMessage(b, o)
}

// lowerOp gives the envelope's operation in lower case, since the tools that imitate a format differ in that.
func (r *cdcReader) lowerOp() []byte {
	op := r.envelope.Keep(append(r.envelope.Scratch, r.text(atOp)...))
	for i, c := range op {
		if 'A' <= c && c <= 'Z' {
			op[i] += 'a' - 'A'
		}
	}
	return op
}

func (r *cdcReader) has(slot int) bool { return r.envelope.Fields[slot].Kind != record.Absent }

// text is nil for a field that is absent, null or broken.
func (r *cdcReader) text(slot int) []byte {
	if f := &r.envelope.Fields[slot]; f.Kind != record.Null && f.Kind != record.Broken {
		return f.Text
	}
	return nil
}

// change describes the current envelope. A change time of zero, which some snapshots have, is none.
func (r *cdcReader) change(op op) (change, *problem) {
	ticks, err := new(value.Reader).Parse(value.Type{Kind: value.Bigint}, r.text(atTime))
	if err != nil {
		return change{}, unparsable("the envelope's field %q: %v", r.names[atTime], err)
	}
	if f := &r.envelope.Fields[atTime]; f.Kind == record.Integer {
		ticks.Lo = f.Number
	}
	const secondsMax = 100_000_000_000 // SeaTunnel writes milliseconds where Maxwell has seconds
	unit := r.timeUnit
	if ticks.Lo > secondsMax {
		unit = record.Millis
	}
	return change{image: true, op: op, time: unit.Micros(max(ticks.Lo, 0)), database: r.text(atDatabase), table: r.text(atTable)}, nil
}

// orderedAt is the time that serves as a change's version if its source names none, or value.NoTime. An envelope's own
// time is when a statement or a snapshot started, which can run backwards; Kafka's timestamps follow the database's log.
// Both are instants, so changes from Kafka and from files can be compared.
func (c *change) orderedAt(position table.Position) int64 {
	if !c.image {
		return value.NoTime
	}
	millis, _, _, fromKafka := position.Kafka()
	switch {
	case fromKafka && millis > 0:
		return record.Millis.Micros(millis)
	case c.op == opSnapshot:
		return value.NoTime
	}
	return max(c.time, value.NoTime+1) // a change without a time still outranks a snapshot
}

// image applies the single row of the current envelope.
func (d *Decoder) image(b *intake.Batch, o *Origin, op op) *problem {
	c, p := d.cdc.change(op)
	if p != nil {
		return p
	}
	return d.imageAt(b, o, &c, atRow)
}

func (d *Decoder) imageAt(b *intake.Batch, o *Origin, c *change, slot int) *problem {
	row := d.cdc.text(slot)
	if row == nil && c.op == opDelete {
		row = []byte("{}") // a source may log nothing of a deleted row
	}
	if !bytes.HasPrefix(row, []byte("{")) {
		return unparsable("the envelope's field %q holds no row", d.cdc.names[slot])
	}
	return d.object(b, o, row, c)
}

// unknownOp describes an envelope whose operation is missing or is none that its format has.
func (d *Decoder) unknownOp(slot int) *problem {
	name := d.cdc.names[slot]
	if op := d.cdc.text(slot); op != nil {
		return unparsable("the envelope's field %q is %.40q, which is no operation of %s", name, op, d.topic.format)
	}
	return unparsable("the record has no field %q, so it is not a %s envelope; for plain rows set the topic's format to json", name, d.topic.format)
}

func skip(b *intake.Batch, cause intake.SkipCause) *problem {
	b.Counts.Skipped[cause]++
	return nil
}
