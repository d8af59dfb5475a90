package cluster

import (
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/accrue-stream/accrue/intake"
)

// wireVersion is part of the fingerprint, so instances with different message formats never share a session.
const wireVersion = 2

// A message is a header and a piece of a payload. A payload starts with its kind.
const (
	batchPayload = 'b' // marks, rejects and updates, which take effect together
	stepPayload  = 's' // a backfill's step, as JSON

	// pieceBytesMax keeps a message under a broker's default limit, whatever the size of a record.
	pieceBytesMax = 256 << 10
)

// header numbers the messages from one sender to one shard, so that the owner notices repeats and gaps.
type header struct {
	session, sender, sequence uint64
	last                      bool // of its payload
}

const headerBytes = 25

func (h header) append(dst []byte) []byte {
	for _, n := range []uint64{h.session, h.sender, h.sequence} {
		dst = binary.LittleEndian.AppendUint64(dst, n)
	}
	if h.last {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func cutHeader(message []byte) (h header, piece []byte, ok bool) {
	if len(message) < headerBytes {
		return h, nil, false
	}
	number := binary.LittleEndian.Uint64
	return header{number(message), number(message[8:]), number(message[16:]), message[24] == 1}, message[headerBytes:], true
}

// mark says how far a source partition has been routed. It follows all that came before that offset.
type mark struct {
	start  int // the partition's index in the plan's Starts
	offset intake.Offset
}

func markedFields(o *intake.Offset) [6]*int64 {
	return [...]*int64{&o.Next, &o.Epoch, &o.End, &o.Through, &o.Held, &o.HeldAt}
}

func appendBatch(dst []byte, marks []mark, batch *intake.Batch) (_ []byte, err error) {
	dst = binary.AppendUvarint(append(dst, batchPayload), uint64(len(marks)))
	for i := range marks {
		dst = binary.AppendUvarint(dst, uint64(marks[i].start))
		for _, field := range markedFields(&marks[i].offset) {
			dst = binary.AppendUvarint(dst, uint64(*field))
		}
	}
	var rejects []byte
	if len(batch.Rejects) > 0 {
		rejects, err = json.Marshal(batch.Rejects)
	}
	dst = appendSized(dst, rejects)
	for i := range batch.Updates.Len() {
		key, event := batch.Updates.At(i)
		dst = appendSized(appendSized(dst, key), event)
	}
	return dst, err
}

func appendSized(dst, content []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

var errDamagedPayload = errors.New("a message in the internal topic is damaged")

// readBatch adds a payload's updates and rejects to a batch, and gives its marks. Their offsets name no topic.
func readBatch(payload []byte, batch *intake.Batch) (marks []mark, err error) {
	r := payloadReader{rest: payload}
	for n := r.number(); n > 0 && !r.damaged; n-- {
		m := mark{start: int(r.number())}
		for _, field := range markedFields(&m.offset) {
			*field = int64(r.number())
		}
		marks = append(marks, m)
	}
	var rejects []intake.Reject
	if encoded := r.sized(); len(encoded) > 0 && json.Unmarshal(encoded, &rejects) != nil {
		return nil, errDamagedPayload
	}
	batch.Rejects = append(batch.Rejects, rejects...)
	for len(r.rest) > 0 {
		batch.Updates.AddEncoded(r.sized(), r.sized())
	}
	if r.damaged {
		return nil, errDamagedPayload
	}
	return marks, nil
}

// payloadReader gives zeros from the first fault on, so that its caller checks once.
type payloadReader struct {
	rest    []byte
	damaged bool
}

func (r *payloadReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.damaged = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *payloadReader) sized() (content []byte) {
	size := r.number()
	if size > uint64(len(r.rest)) {
		r.rest, r.damaged = nil, true
		return nil
	}
	content, r.rest = r.rest[:size], r.rest[size:]
	return content
}
