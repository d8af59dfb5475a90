package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

// DeleteMarks are the fields by which Debezium's ExtractNewRecordState marks a deleted row. Such a row looks like any
// other, so every topic reads them: in a plain one, a delete would otherwise be applied as an event.
var DeleteMarks = []string{"__deleted", "__op"}

var unwrappedDelete = unparsable("its field __deleted or __op marks it as a row that Debezium saw deleted; " +
	"set `format: debezium` for the topic, or name that field in a milestone's `when`")

// watchDeleteMarks gives both marks one slot, unless the definition names one of them and so deals with deletes itself.
func (tp *topic) watchDeleteMarks() {
	tp.deleteMark = unused
	for _, field := range tp.fields {
		if slices.Contains(DeleteMarks, strings.ToLower(strings.TrimSpace(field[strings.LastIndexByte(field, '.')+1:]))) {
			return
		}
	}
	tp.deleteMark = tp.slot(DeleteMarks[0])
	marks := record.Scope{}.With(tp.deleteMark, DeleteMarks...)
	tp.scope = append(tp.scope, marks...)
	if tp.payload != unused {
		tp.scope = append(tp.scope, marks.Under("payload")...)
	}
}

// hasDeleteMark reports whether the current record has `__deleted: true` or `__op: d`.
func (d *Decoder) hasDeleteMark() bool {
	if d.topic.deleteMark == unused {
		return false
	}
	mark := d.record.Fields[d.topic.deleteMark].Text
	return len(mark) > 0 && (string(mark) == "d" || bytes.EqualFold(mark, []byte("true")))
}
