package format

import (
	"bytes"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/intake"
)

// rowsPerRecordMax spaces the positions of a message's records, to leave room for the rows of each, as Canal's have.
const rowsPerRecordMax = 1 << 12

// jsonMessage reads JSON text, which like a file may have a byte order mark and several records. Each of those is applied
// or rejected on its own. It gives a problem only if the whole message is to be rejected.
func (d *Decoder) jsonMessage(b *intake.Batch, o *Origin, message []byte, types *rowTypes) *problem {
	if len(message) == 0 || message[0] != '[' {
		if p := d.jsonRecord(b, o, message, types); p == nil || p.cause != CauseUnparsable {
			return p
		}
	}
	return d.jsonRecords(b, o, message, types)
}

// jsonRecords is the slow path of jsonMessage, for text that could not be read as a single record.
func (d *Decoder) jsonRecords(b *intake.Batch, o *Origin, message []byte, types *rowTypes) *problem {
	message = bytes.TrimPrefix(message, []byte("\ufeff"))
	records := jsonscan.Records(message)
	if len(records) == 0 || len(records) > (1<<32)/rowsPerRecordMax {
		return d.jsonRecord(b, o, message, types)
	}
	if len(records) == 1 {
		return d.jsonRecord(b, o, records[0], types)
	}
	at := *o
	for i, text := range records {
		at.Position = o.Position.WithRow(i * rowsPerRecordMax)
		if isNull(text) {
			b.Counts.Skipped[intake.SkipTombstone]++
		} else if p := d.jsonRecord(b, &at, text, types); p != nil {
			d.reject(b, &at, append(bytes.Clone(d.frame), text...), p)
		}
	}
	return nil
}
