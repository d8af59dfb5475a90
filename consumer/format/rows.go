package format

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// header is the columns of a flat file.
type header struct {
	names     []string
	separator string
	mark      value.Mark
	// wanted is in reverse order, so that of two columns with one name the first is set last.
	wanted []column
}

type column struct {
	index   int
	targets []record.Target
	inner   *jsonscan.Extractor // for names that reach into a cell that holds a JSON object
}

// SetHeader names the cells of the Rows that follow. A repeated name means its first column. Parquet has no separator.
func (d *Decoder) SetHeader(names []string, separator string) {
	d.header = header{names: slices.Clone(names), separator: separator, mark: d.topic.text.MarkWith(separator)}
	for i, name := range slices.Backward(names) {
		targets, inner := d.topic.scope.Resolve(name)
		if inner != nil {
			d.header.wanted = append(d.header.wanted, column{i, targets, jsonscan.NewExtractor(inner)})
		} else if targets != nil {
			d.header.wanted = append(d.header.wanted, column{i, targets, nil})
		}
	}
}

// Row reads a row of a CSV, Hive text, workbook or Parquet file. A nil cell, or one past the end, is null.
// Whatever the topic's format, the row is a plain record whose $op is snapshot, or delete if Debezium marked it so.
func (d *Decoder) Row(b *intake.Batch, o *Origin, cells [][]byte) {
	p := d.readCells(cells)
	if p == nil {
		c := change{flat: true, op: opSnapshot}
		if d.topic.format == table.Debezium && d.hasDeleteMark() {
			c.op = opDelete
		}
		if d.topic.sole == nil || !d.applySole(b, o, &c) {
			p = d.apply(b, o, &c)
		}
	}
	if p != nil {
		kept := d.reject(b, o, d.header.asJSON(cells), p)
		kept.Flat, kept.Separator = true, d.header.separator
	}
}

func (d *Decoder) readCells(cells [][]byte) *problem {
	d.record.Reset()
	size := 0
	for i := range d.header.wanted {
		c := &d.header.wanted[i]
		if c.index >= len(cells) || cells[c.index] == nil {
			d.record.Set(c.targets, record.Null, nil, 0)
			continue
		}
		text := cells[c.index]
		size += len(text)
		d.record.Set(c.targets, record.Text, text, 0)
		if c.inner != nil {
			c.inner.Within(d.record, text)
		}
	}
	if size > record.BytesMax {
		return tooLarge(size)
	}
	return nil
}

// asJSON spells a row as an object of strings, in order. Cells past the header get Hive's names for them.
func (h *header) asJSON(cells [][]byte) []byte {
	object := []byte{'{'}
	for i := range max(len(h.names), len(cells)) {
		if i > 0 {
			object = append(object, ',')
		}
		if i < len(h.names) {
			object = append(jsonscan.AppendString(object, []byte(h.names[i])), ':')
		} else {
			object = fmt.Appendf(object, `"_c%d":`, i)
		}
		if i < len(cells) && cells[i] != nil {
			object = jsonscan.AppendString(object, cells[i])
		} else {
			object = append(object, "null"...)
		}
	}
	return append(object, '}')
}

// retryRow undoes asJSON.
func (d *Decoder) retryRow(b *intake.Batch, o *Origin, object []byte, separator string) {
	var names []string
	var cells [][]byte
	err := jsonscan.Items(object, func(name, cell []byte) {
		if isNull(cell) {
			cell = nil
		} else if cell[0] == '"' {
			cell = jsonscan.Unescape(cell[1 : len(cell)-1])
		}
		names, cells = append(names, string(jsonscan.Unescape(name))), append(cells, cell)
	})
	if err != nil {
		d.reject(b, o, bytes.Clone(object), notJSON(err)).Flat = true
		return
	}
	d.SetHeader(names, separator)
	d.Row(b, o, cells)
}

// folders is the fields that a file's path gives.
type folders struct {
	all    [][2]string // never changed, since rejects share it
	wanted []folderField
}

type folderField struct {
	slot int
	text []byte
}

// SetFolderFields gives the names and values of the name=value folders, outermost first, that hold the Messages
// and Rows that follow. A record's own field wins.
func (d *Decoder) SetFolderFields(names, values []string) {
	var all [][2]string
	for i, name := range names {
		all = append(all, [2]string{name, values[i]})
	}
	d.setFolders(all)
}

func (d *Decoder) setFolders(all [][2]string) {
	d.record.Reset()
	for _, folder := range all {
		targets, _ := d.topic.scope.Resolve(folder[0])
		d.record.Set(targets, record.Text, []byte(folder[1]), 0)
	}
	d.folders = folders{all: all}
	for slot, f := range d.record.Fields {
		if f.Kind != record.Absent {
			d.folders.wanted = append(d.folders.wanted, folderField{slot, f.Text})
		}
	}
}
