package avro

import (
	"bytes"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
)

// appendJSON spells a value that has been checked as plain JSON, in which a union is just its value.
func (r *Reader) appendJSON(dst []byte, n *node) []byte {
	if len(dst) > record.BytesMax {
		r.fail(errTooLong)
	}
	if r.err != nil {
		return dst
	}
	first := true
	item := func(part *node, name []byte) {
		if !first {
			dst = append(dst, ',')
		}
		if n.encoding != asArray {
			dst = append(jsonscan.AppendString(dst, name), ':')
		}
		dst, first = r.appendJSON(dst, part), false
	}
	switch n.encoding {
	case asUnion:
		return r.appendJSON(dst, n.parts[r.long()])
	case asArray:
		dst = append(dst, '[')
		r.items(n, func([]byte) { item(n.parts[0], nil) })
		return append(dst, ']')
	case asMap:
		dst = append(dst, '{')
		r.items(n, func(key []byte) { item(n.parts[0], key) })
		return append(dst, '}')
	case asRecord:
		dst = append(dst, '{')
		for i, part := range n.parts {
			item(part, n.names[i])
		}
		return append(dst, '}')
	}
	switch f := r.scalar(n); {
	case f.Kind == record.Null:
		return append(dst, "null"...)
	case f.IsTime():
		return append(f.AppendTyped(append(dst, '"'), nil), '"')
	case f.Kind != record.Text:
		return f.AppendTyped(dst, nil)
	case n.encoding == asBoolean, (n.encoding == asFloat || n.encoding == asDouble) && !bytes.ContainsAny(f.Text, "NI"): // not NaN or Inf
		return append(dst, f.Text...)
	default:
		return jsonscan.AppendString(dst, f.Text)
	}
}
