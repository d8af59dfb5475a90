package avro

import (
	"encoding/binary"

	"errors"
	"fmt"
	"math"

	"github.com/accrue-stream/accrue/consumer/format/connect"
	"github.com/accrue-stream/accrue/consumer/format/record"
)

var (
	errShort   = errors.New("it ends too soon")
	errChoice  = errors.New("it picks a union branch, enum symbol or boolean that does not exist")
	errTooDeep = fmt.Errorf("it nests more than %d levels deep", record.DepthMax)
	errTooMany = fmt.Errorf("it holds more than %d values", record.BytesMax)
	errTooLong = fmt.Errorf("a field's JSON text has more than %d MiB", record.BytesMax>>20)
)

// Reader reads the messages of one schema. It is not safe for concurrent use.
type Reader struct {
	root   step
	schema *connect.Schema
	json   []byte // where nested values are spelled, since their scalars use the record's scratch

	// The current message. After a failure every read gives zero, and loops end.
	record *record.Record
	data   []byte
	at     int
	err    error
	// valuesLeft bounds the work, since nulls and empty records take no bytes.
	valuesLeft int
}

// Extract sets the wanted fields that a message has.
func (r *Reader) Extract(into *record.Record, message []byte) error {
	r.record, r.data, r.at, r.err, r.valuesLeft = into, message, 0, nil, record.BytesMax
	r.walk(&r.root, 0)
	if r.err == nil && r.at < len(message) {
		return fmt.Errorf("%d bytes are left over", len(message)-r.at)
	}
	return r.err
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

func (r *Reader) long() int64 {
	var zigzag uint64
	for i, shift := r.at, uint(0); i < len(r.data) && shift < 64; i, shift = i+1, shift+7 {
		c := r.data[i]
		zigzag |= uint64(c&0x7f) << (shift & 63)
		if c < 0x80 {
			r.at = i + 1
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	r.fail(errShort)
	return 0
}

// take reads some bytes, or fails and gives nil.
func (r *Reader) take(size int64) []byte {
	if uint64(size) > uint64(len(r.data)-r.at) {
		r.fail(errShort)
		return nil
	}
	r.at += int(size)
	return r.data[r.at-int(size) : r.at]
}

// choose reads the index of one of count things.
func (r *Reader) choose(count int) (index int64, ok bool) {
	if index = r.long(); uint64(index) >= uint64(count) {
		r.fail(errChoice)
	}
	return index, r.err == nil
}

func (r *Reader) walk(s *step, depth int) {
	if s.encoding == asUnion {
		branch, ok := r.choose(len(s.steps))
		if !ok {
			return
		}
		s = &s.steps[branch]
	}
	switch {
	case s.encoding == asLong:
		r.record.Set(s.targets, s.kind, nil, s.unit.Micros(r.long()))
	case s.encoding == asBytes:
		content := r.take(r.long())
		r.record.Set(s.targets, s.kind, content, s.scale)
		if s.inText != nil {
			s.inText.Within(r.record, content)
		}
	case s.encoding >= asRecord:
		r.walkNested(s, depth)
	case s.targets == nil:
		r.skip(s.node, depth)
	default:
		f := r.scalar(s.node)
		r.record.Set(s.targets, f.Kind, f.Text, f.Number)
	}
}

func (r *Reader) walkNested(s *step, depth int) {
	start := r.at
	switch {
	case s.scope == nil || s.encoding == asArray:
		r.skip(s.node, depth)
	case s.encoding == asRecord:
		for i := range s.steps {
			r.walk(&s.steps[i], depth+1)
		}
	default:
		r.items(s.node, func(key []byte) {
			if targets, inner := s.scope.Resolve(string(key)); targets == nil && inner == nil {
				r.skip(s.parts[0], depth+1)
			} else {
				entry := bind(s.parts[0], targets, inner)
				r.walk(&entry, depth+1)
			}
		})
	}
	if s.targets != nil && r.err == nil {
		r.at = start
		r.json = r.appendJSON(r.json[:0], s.node)
		r.record.Set(s.targets, record.Nested, r.record.Keep(append(r.record.Scratch, r.json...)), 0)
	}
}

// items calls read, which must read the value, for each item of an array or map.
func (r *Reader) items(n *node, read func(key []byte)) {
	for count := r.long(); count != 0; count = r.long() {
		if count < 0 {
			count = max(-count, -(count + 1))
			r.long() // the block's size in bytes
		}
		if count > int64(r.valuesLeft) {
			r.fail(errTooMany)
		}
		for ; count > 0 && r.err == nil; count-- {
			var key []byte
			if n.encoding == asMap {
				key = r.take(r.long())
			}
			read(key)
		}
	}
}

func (r *Reader) skip(n *node, depth int) {
	r.valuesLeft--
	if r.valuesLeft < 0 {
		r.fail(errTooMany)
	}
	if n.encoding >= asRecord && depth >= record.DepthMax {
		r.fail(errTooDeep)
	}
	if r.err != nil {
		return
	}
	switch n.encoding {
	case asFloat:
		r.take(4)
	case asDouble:
		r.take(8)
	case asUUID:
		r.take(uuidBytes)
	case asUnion:
		if branch, ok := r.choose(len(n.parts)); ok {
			r.skip(n.parts[branch], depth)
		}
	case asRecord:
		for _, part := range n.parts {
			r.skip(part, depth+1)
		}
	case asArray, asMap:
		r.items(n, func([]byte) { r.skip(n.parts[0], depth+1) })
	default:
		r.scalar(n)
	}
}

var booleans = [2][]byte{[]byte("false"), []byte("true")}

// scalar reads a value that has no parts. After a failure it gives null.
func (r *Reader) scalar(n *node) record.Field {
	text := func(text []byte) record.Field { return record.Field{Kind: record.Text, Text: text} }
	switch n.encoding {
	case asLong:
		return record.Field{Kind: n.kind, Number: n.unit.Micros(r.long())}
	case asBytes:
		return record.Field{Kind: n.kind, Text: r.take(r.long()), Number: n.scale}
	case asFixed:
		return record.Field{Kind: n.kind, Text: r.take(int64(n.size)), Number: n.scale}
	case asEnum:
		if symbol, ok := r.choose(len(n.names)); ok {
			return text(n.names[symbol])
		}
	case asBoolean:
		if b := r.take(1); r.err == nil && b[0] <= 1 {
			return text(booleans[b[0]])
		}
		r.fail(errChoice)
	case asFloat:
		if b := r.take(4); b != nil {
			return text(r.record.Keep(record.AppendFloat(r.record.Scratch, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)))
		}
	case asDouble:
		if b := r.take(8); b != nil {
			return text(r.record.Keep(record.AppendFloat(r.record.Scratch, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)))
		}
	case asUUID:
		if b := r.take(uuidBytes); b != nil {
			return text(r.record.Keep(record.AppendUUID(r.record.Scratch, b)))
		}
	}
	return record.Field{Kind: record.Null}
}
