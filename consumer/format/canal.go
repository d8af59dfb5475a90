package format

import (
	"bytes"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/intake"
)

const atIsDDL = atOwn

// The change time is es, when the database ran the statement; ts is when Canal read it.
var canalNames = []string{atOp: "type", atTime: "es", atDatabase: "database", atTable: "table", atRow: "data", atIsDDL: "isDdl"}

func (d *Decoder) canalMessage(b *intake.Batch, o *Origin) *problem {
	if string(d.cdc.text(atIsDDL)) == "true" {
		return skip(b, intake.SkipDDL)
	}
	switch string(d.cdc.lowerOp()) {
	case "insert":
		return d.canalRows(b, o, opInsert)
	case "update":
		return d.canalRows(b, o, opUpdate)
	case "delete":
		return d.canalRows(b, o, opDelete)
	case "init": // the first full copy, from Alibaba Cloud's DTS
		return d.canalRows(b, o, opSnapshot)
	case "create", "alter", "erase", "query", "truncate", "rename", "cindex", "dindex":
		return skip(b, intake.SkipDDL)
	case "gtid", "xacommit", "xarollback", "mheartbeat", "tidb_watermark":
		return skip(b, intake.SkipHeartbeat)
	}
	return d.unknownOp(atOp)
}

// canalRows applies or rejects each row on its own. It gives a problem only if the whole message is to be rejected.
func (d *Decoder) canalRows(b *intake.Batch, o *Origin, op op) *problem {
	r := d.cdc
	c, p := r.change(op)
	if p != nil {
		return p
	}
	r.rows = r.rows[:0]
	data := r.text(atRow)
	if bytes.HasPrefix(data, []byte("{")) { // as SeaTunnel writes it
		return d.object(b, o, data, &c)
	}
	if !bytes.HasPrefix(data, []byte("[")) || jsonscan.Items(data, func(_, row []byte) { r.rows = append(r.rows, row) }) != nil || len(r.rows) == 0 {
		return unparsable(`the envelope's field "data" holds no list of rows`)
	}
	defer clear(r.rows)
	if len(r.rows) == 1 {
		return d.object(b, o, r.rows[0], &c) // a retried row's position has its index already
	}
	at := *o
	for i, row := range r.rows {
		at.Position = o.Position.WithRow(o.Position.Row() + i)
		if p := d.object(b, &at, row, &c); p != nil {
			d.reject(b, &at, r.canalMessageOf(row), p)
		}
	}
	return nil
}

// canalMessageOf gives one row an envelope of its own, so that keeping every row of a message costs no more
// than the message, and a retry reads only that row.
func (r *cdcReader) canalMessageOf(row []byte) []byte {
	message := append(append([]byte(`{"data":[`), row...), ']')
	for slot, name := range r.names[:atRow] {
		text := r.text(slot)
		if text == nil {
			continue
		}
		message = append(message, `,"`+name+`":`...)
		message = jsonscan.AppendString(message, text)
	}
	return append(message, '}')
}
