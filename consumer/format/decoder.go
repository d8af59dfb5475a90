package format

import (
	"bytes"
	"cmp"
	"context"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Origin says where a record came from.
type Origin struct {
	File     string // empty for Kafka
	Position table.Position
	Key      []byte // the Kafka key
}

// Decoder reads the records of one topic. It is not safe for concurrent use, and keeps none of its callers' memory.
type Decoder struct {
	plan  *Plan
	topic *topic

	json    *jsonscan.Extractor
	cdc     *cdcReader // for a CDC topic
	schemas schemaCache
	inline  inlineSchemas
	header  header
	folders folders

	unmatchedNotes map[string]string
	present        int64 // the wall clock, when it was last read

	// The current record.
	record    *record.Record
	answers   []int // one for each of the topic's tests
	key       []byte
	rowKeys   [][]byte // the keys of the rows that it is about, if it is rejected
	joined    []byte
	frame     []byte // the schema id before it, if there is one
	framed    []byte // for Frame
	respelled record.Field
	event     table.Event
}

// NewDecoder makes a decoder for one worker.
func (p *Plan) NewDecoder(topic string) *Decoder {
	tp := p.topic(topic)
	return &Decoder{
		plan:           p,
		topic:          tp,
		json:           jsonscan.NewExtractor(tp.scope),
		cdc:            newCDCReader(tp),
		unmatchedNotes: map[string]string{},
		record:         record.New(len(tp.fields)),
		answers:        make([]int, len(tp.tests)),
		event:          table.Event{Cells: make([]table.Cell, tp.cellsMax)},
	}
}

// Message reads a Kafka value, or a line or array element of a JSON file. Anything wrong with it is a reject.
// The error is for a context that ended, or a schema registry that is not set or refuses the login;
// the batch is then as it was.
func (d *Decoder) Message(ctx context.Context, b *intake.Batch, o *Origin, payload []byte) (err error) {
	var p *problem
	switch binary := o.File == "" && d.topic.isBinary; {
	case !binary && d.cdc == nil && len(payload) > 0 && payload[0] == '{' && len(payload) <= record.BytesMax: // the usual case, by the shortest way
		p = d.object(b, o, payload, &onlyFields)
		if p != nil && p.cause == CauseUnparsable {
			p = d.jsonRecords(b, o, payload, nil)
		}
	case payload == nil || !binary && isNull(payload):
		b.Counts.Skipped[intake.SkipTombstone]++
	case len(payload) > record.BytesMax:
		p = tooLarge(len(payload))
	case binary || len(payload) > 0 && payload[0] <= 1 && o.File == "":
		p, err = d.framedMessage(ctx, b, o, payload)
		d.frame = nil
	default:
		p = d.jsonMessage(b, o, payload, nil)
	}
	if p != nil {
		d.reject(b, o, bytes.Clone(payload), p)
	}
	return err
}

func isNull(json []byte) bool {
	return len(json) > 0 && json[0] != '{' && string(bytes.TrimSpace(json)) == "null"
}

// jsonRecord reads one record in the topic's format. Its types are those that a registry gave, or nil.
func (d *Decoder) jsonRecord(b *intake.Batch, o *Origin, json []byte, types *rowTypes) *problem {
	if d.cdc != nil {
		return d.cdcMessage(b, o, json, types)
	}
	return d.object(b, o, json, &change{types: types})
}

// object applies a JSON object.
func (d *Decoder) object(b *intake.Batch, o *Origin, json []byte, c *change) *problem {
	d.record.Reset()
	types := c.types
	if d.topic.schema == unused {
		if err := d.json.Extract(d.record, json); err != nil {
			return notJSON(err)
		}
	} else {
		inline, p := d.extractWithSchema(d.json, d.record, json, d.topic.schema, d.topic.payload)
		if p != nil {
			return p
		}
		types = cmp.Or(inline, types)
	}
	types.decode(c.at, d.record)
	if d.topic.sole != nil && d.applySole(b, o, c) {
		return nil
	}
	p := d.apply(b, o, c)
	if p != nil && p.cause == causeTime && (!c.image || c.unwrapped) && d.lacksTimes(c) {
		p.reason += envelopeHint(json)
	}
	return p
}

// change is what is known of a record besides its fields.
type change struct {
	flat  bool // a row of a CSV or Parquet file
	image bool // a CDC row image, which the fields below describe
	// unwrapped says that the image came without an envelope, and so may not say where it is from.
	unwrapped bool
	op        op
	at        rowLocation
	types     *rowTypes // nil if nothing is known of them
	// time is the change time in microseconds, or value.NoTime.
	time            int64
	database, table []byte
}

// onlyFields is the change of a record that has nothing else. It is only read.
var onlyFields change

// addOutsideFields adds the fields that come from folders, Kafka and the envelope. The record's own fields win.
func (d *Decoder) addOutsideFields(o *Origin, c *change) {
	tp := d.topic
	for _, f := range d.folders.wanted {
		d.addText(f.slot, f.text)
	}
	if tp.kafkaKey != unused {
		if len(o.Key) > 0 && o.Key[0] == 0 {
			d.add(tp.kafkaKey, record.Field{Kind: record.Broken, Text: []byte("the Kafka key is binary; name a field of the message instead")})
		}
		d.addText(tp.kafkaKey, o.Key)
	}
	if tp.time != unused {
		if c.time >= value.Day {
			d.add(tp.time, record.Field{Kind: record.Instant, Number: c.time})
		} else if millis, _, _, fromKafka := o.Position.Kafka(); fromKafka {
			d.add(tp.time, record.Field{Kind: record.Instant, Number: record.Millis.Micros(millis)})
		}
	}
	if c.flat || c.image {
		d.addText(tp.op, opNames[c.op])
		d.addText(tp.database, c.database)
		d.addText(tp.table, c.table)
	}
}

func (d *Decoder) addText(slot int, text []byte) {
	if slot != unused && text != nil {
		d.add(slot, record.Field{Kind: record.Text, Text: text})
	}
}

func (d *Decoder) add(slot int, f record.Field) {
	if d.record.Fields[slot].Kind == record.Absent {
		d.record.Fields[slot] = f
	}
}
