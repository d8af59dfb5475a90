package format

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
)

// problem is why a record is rejected.
type problem struct{ cause, reason string }

// CauseUnparsable is the cause of a record that is not in its format at all.
const CauseUnparsable = "unparsable"

// The other causes.
const (
	causeTooLarge = "too_large"
	causeSchema   = "schema"
	causeEncoding = "encoding"
	causeKey      = "key"
	causeTime     = "time"
	causeVersion  = "version"
	causeValue    = "value"
)

// Causes lists every cause that a reject can have.
var Causes = []string{CauseUnparsable, causeTooLarge, causeSchema, causeEncoding, causeKey, causeTime, causeVersion, causeValue}

func unparsable(format string, args ...any) *problem {
	return &problem{CauseUnparsable, fmt.Sprintf(format, args...)}
}

func tooLarge(size int) *problem {
	return &problem{causeTooLarge, fmt.Sprintf("the record has %d bytes, and the most is %d MiB", size, record.BytesMax>>20)}
}

func notJSON(err error) *problem { return unparsable("the record cannot be read: %v", err) }

// badField describes a field of the current record that could not be read.
func (d *Decoder) badField(c *change, slot int, cause string, err error) *problem {
	slot = d.blamedSlot(slot)
	f, detail := &d.record.Fields[slot], err.Error()
	switch {
	case f.Kind == record.Broken:
		detail = string(f.Text)
	case !utf8.Valid(d.text(f)):
		cause = causeEncoding
		detail = fmt.Sprintf("%.40q is not valid UTF-8; if it is from a file in another character set, set the topic's encoding", f.Text)
	case c.image && c.types != nil && cause != causeKey:
		detail += d.untypedHint(f, c.types)
	}
	return &problem{cause, fmt.Sprintf("field %q: %s", d.topic.fields[slot], detail)}
}

// noteRowKeys reads what keys it can from the current record, which is about to be rejected.
func (d *Decoder) noteRowKeys(c *change) {
	d.rowKeys = nil
	for _, m := range d.topic.milestones {
		for i := range m.sources {
			if d.matches(&m.sources[i], c) {
				d.noteRowKey(&m.sources[i])
			}
		}
	}
}

func (d *Decoder) noteRowKey(s *source) {
	for i := range s.joins {
		d.fill(&s.joins[i])
	}
	err := d.readKey(&s.reader, &d.record.Fields[s.key])
	if err == nil && !slices.ContainsFunc(d.rowKeys, func(key []byte) bool { return bytes.Equal(key, d.key) }) {
		d.rowKeys = append(d.rowKeys, bytes.Clone(d.key))
	}
}

// reject adds a reject to the batch. It takes ownership of kept, the record's bytes.
func (d *Decoder) reject(b *intake.Batch, o *Origin, kept []byte, p *problem) *intake.Reject {
	b.Counts.Rejected++
	b.Rejects = append(b.Rejects, intake.Reject{
		Topic: d.topic.name, File: o.File, Position: o.Position, Key: bytes.Clone(o.Key),
		Record: kept, Folders: d.folders.all, Cause: p.cause, Reason: p.reason, Rows: d.rowKeys,
	})
	d.rowKeys = nil
	return &b.Rejects[len(b.Rejects)-1]
}

// Reject keeps bytes that a file's reader could not make a record of.
func (d *Decoder) Reject(b *intake.Batch, o *Origin, unsplit []byte, cause, reason string) {
	d.reject(b, o, bytes.Clone(unsplit), &problem{cause, reason}).Unsplit = true
}

// RejectRow is Reject for text that does not fit the header. It notes whatever may be a key, so that erasing that key
// finds the reject. The text's quotes cannot be trusted, so it is split at every line end and separator.
func (d *Decoder) RejectRow(b *intake.Batch, o *Origin, unsplit []byte, cause, reason string) {
	const linesMax, surplusMax = 1000, 16
	d.rowKeys = nil
	for _, line := range bytes.SplitN(unsplit, []byte("\n"), linesMax) {
		cells := bytes.Split(line, []byte(d.header.separator))
		for i := range cells {
			cells[i] = bytes.Trim(cells[i], "\" \r")
		}
		d.noteCellKeys(o, cells)
		// Any of the surplus cells may come before the key, unless that is first.
		for range min(len(cells)-len(d.header.names), surplusMax) {
			cells = slices.Delete(cells, 1, 2)
			d.noteCellKeys(o, cells)
		}
	}
	d.Reject(b, o, unsplit, cause, reason)
}

// noteCellKeys tries every source, as the cells that `when` tests may be out of place.
func (d *Decoder) noteCellKeys(o *Origin, cells [][]byte) {
	if d.readCells(cells) != nil {
		return
	}
	d.addOutsideFields(o, &change{flat: true, op: opSnapshot})
	for _, m := range d.topic.milestones {
		for i := range m.sources {
			d.noteRowKey(&m.sources[i])
		}
	}
}

// Retry reads a reject of this decoder's topic again, in its original position. Its errors are those of Message.
func (d *Decoder) Retry(ctx context.Context, b *intake.Batch, r *intake.Reject) error {
	defer func(h header, f folders) { d.header, d.folders = h, f }(d.header, d.folders)
	d.setFolders(r.Folders)
	o := &Origin{File: r.File, Position: r.Position, Key: r.Key}
	switch {
	case r.Unsplit:
		d.rowKeys = r.Rows
		d.Reject(b, o, r.Record, r.Cause, r.Reason)
	case r.Flat:
		d.retryRow(b, o, r.Record, r.Separator)
	case r.Record == nil:
		return d.Message(ctx, b, o, []byte{}) // a tombstone is never rejected
	default:
		return d.Message(ctx, b, o, r.Record)
	}
	return nil
}
