package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// apply adds the current record's events to the batch and counts it. If it gives a problem, it has added none.
func (d *Decoder) apply(b *intake.Batch, o *Origin, c *change) *problem {
	if d.topic.wantsOutside || len(d.folders.wanted) > 0 {
		d.addOutsideFields(o, c)
	}
	if len(d.topic.tests) > 0 {
		d.runTests(c)
	}
	d.event.Rank.Position = o.Position
	before, newest, matched, timed := b.Updates.Len(), value.NoTime, false, false
	for i := range d.topic.milestones {
		m := &d.topic.milestones[i]
		s, at, p := d.chooseSource(m, c)
		if s != nil {
			matched, timed = true, timed || at != value.NoTime
			if !d.isAhead(at) {
				newest = max(newest, at)
			}
			if c.time >= value.Day && at != value.NoTime && c.op <= opUpdate && !m.future {
				b.Lags = append(b.Lags, intake.Lag{Milestone: m.index, Micros: c.time - at})
			}
			p = d.emit(&b.Updates, m, s, at, c)
		}
		if p != nil {
			b.Updates.Truncate(before)
			d.noteRowKeys(c)
			return p
		}
	}
	switch {
	case matched && !c.image && c.op != opDelete && d.hasDeleteMark():
		b.Updates.Truncate(before)
		d.noteRowKeys(c)
		return unwrappedDelete
	case timed:
		b.Counts.Applied++
		b.NewestTime = max(b.NewestTime, newest)
	case matched && c.image && (!c.unwrapped || !d.lacksTimes(c)):
		b.Counts.Skipped[intake.SkipNoTime]++
	case matched:
		d.noteRowKeys(c)
		return d.noTime(c)
	case c.op == opDelete:
		b.Counts.Skipped[intake.SkipDelete]++
	default:
		return d.skipUnmatched(c, &b.Counts)
	}
	return nil
}

// chooseSource gives the first matching source that has a time. Failing that it gives the first whose time
// field is at least present, or else any that matches.
func (d *Decoder) chooseSource(m *milestone, c *change) (_ *source, at int64, p *problem) {
	var timeless *source
	for i := range m.sources {
		s := &m.sources[i]
		if !d.matches(s, c) {
			continue
		}
		for j := range s.joins {
			d.fill(&s.joins[j])
		}
		at, err := d.instant(&s.reader, &d.record.Fields[s.time])
		switch {
		case err != nil:
			return nil, value.NoTime, d.badField(c, s.time, causeTime, err)
		case !m.future && d.isAhead(at-AheadMax):
			return nil, value.NoTime, d.tooFarAhead(c, m, s, at)
		case at != value.NoTime:
			return s, at, nil
		case timeless == nil || d.record.Fields[timeless.time].Kind == record.Absent:
			timeless = s
		}
	}
	return timeless, value.NoTime, nil
}

// emit adds the event that sets a milestone. With no time, it adds one that clears the milestone if the record is
// a row image under `pick: last_written`, and otherwise nothing.
func (d *Decoder) emit(updates *intake.Updates, m *milestone, s *source, at int64, c *change) *problem {
	nullClears := c.image && m.lastWritten
	clearing := at == value.NoTime
	if clearing && (!nullClears || d.record.Fields[s.time].Kind == record.Absent) {
		return nil
	}
	reader := &s.reader
	if err := d.readKey(reader, &d.record.Fields[s.key]); err != nil {
		if clearing {
			return nil // no row has such a key
		}
		return d.badField(c, s.key, causeKey, err)
	}
	if s.part != unused {
		if err := d.readPart(&d.record.Fields[s.part]); err != nil {
			if clearing {
				return nil // no part has such an id
			}
			return d.badField(c, s.part, causeKey, err)
		}
	}
	e := &d.event
	e.Milestone, e.Rank.Time, e.Rank.Version, e.Cells = m.index, at, timeVersion(c.orderedAt(e.Rank.Position)), e.Cells[:len(s.cells)]
	if s.version != unused {
		var err error
		if e.Rank.Version, err = d.version(reader, &d.record.Fields[s.version]); err != nil {
			return d.badField(c, s.version, causeVersion, err)
		}
	}
	for i := range s.cells {
		from, to := &s.cells[i], &e.Cells[i]
		if clearing || from.slot == unused || d.record.Fields[from.slot].Kind == record.Absent {
			*to = table.Cell{Known: clearing}
			continue
		}
		f := &d.record.Fields[from.slot]
		if c.flat && d.header.mark != "" && f.Kind == record.Text {
			text, err := d.header.mark.Respell(from.typ, f.Text)
			if err != nil {
				return d.badField(c, from.slot, causeValue, err)
			}
			d.respelled = record.Field{Kind: record.Text, Text: text}
			f = &d.respelled
		}
		if err := d.convert(&to.Value, &from.reader, from.typ, f); err != nil {
			return d.badField(c, from.slot, causeValue, err)
		}
		if from.emptyIsNull && len(to.Value.Text) == 0 {
			to.Value.SetNull()
		}
		to.Known = to.Value.Valid || nullClears
	}
	updates.Add(d.plan.table, d.key, e)
	return nil
}

var errNoKey = errors.New("the key is missing or empty")

// formulaErrors are what a spreadsheet shows for a failed formula. As keys they would merge unrelated rows.
var formulaErrors = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!", "#NULL!"}

// readKey checks a key field, and encodes it into d.key.
func (d *Decoder) readKey(reader *value.Reader, f *record.Field) error {
	if d.plan.hasNumericKey && f.Kind == record.Text {
		if n, ok := plainInteger(f.Text); ok {
			d.key = table.AppendNumericKey(d.key[:0], n)
			return nil
		}
	}
	return d.convertKey(reader, f)
}

func (d *Decoder) convertKey(reader *value.Reader, f *record.Field) error {
	t := d.plan.table
	typ := &t.Columns[t.Key].Type
	if f.Kind == record.Text || f.Kind == record.WallEpoch {
		if err := value.CheckID(typ.Kind, f.Text); err != nil {
			return err
		}
	}
	var key value.Value
	if err := d.convert(&key, reader, *typ, f); err != nil {
		return err
	}
	if typ.Kind == value.String {
		key.Text = value.WithoutZeroFraction(bytes.TrimSpace(key.Text))
		key.Valid = len(key.Text) > 0
		if key.Valid && key.Text[0] == '#' && slices.Contains(formulaErrors, string(key.Text)) {
			return fmt.Errorf("%s is a spreadsheet's error, and no key; fix the formula", key.Text)
		}
	}
	if !key.Valid {
		return errNoKey
	}
	if len(key.Text) > table.KeyBytesMax {
		return fmt.Errorf("the key has %d bytes, and the most is %d", len(key.Text), table.KeyBytesMax)
	}
	d.key = t.AppendKey(d.key[:0], &key)
	return nil
}

var errNoPart = errors.New("the part's id, which `each` names, is missing or empty")

// readPart sets the event's Part.
func (d *Decoder) readPart(f *record.Field) error {
	id := bytes.TrimSpace(d.text(f))
	switch {
	case f.Kind == record.Broken:
		return errBroken
	case len(id) == 0:
		return errNoPart
	case !utf8.Valid(id):
		return errNotUTF8
	case len(id) > table.PartBytesMax:
		return fmt.Errorf("the part's id has %d bytes, and the most is %d", len(id), table.PartBytesMax)
	}
	d.event.Part = value.WithoutZeroFraction(id)
	return value.CheckID(value.String, id)
}

// lacksTimes reports whether the time fields of all matching sources are absent, and not merely null.
func (d *Decoder) lacksTimes(c *change) bool {
	for _, m := range d.topic.milestones {
		for i := range m.sources {
			if s := &m.sources[i]; d.matches(s, c) && d.record.Fields[d.blamedSlot(s.time)].Kind != record.Absent {
				return false
			}
		}
	}
	return true
}

// noTime names the time fields of all the sources that matched.
func (d *Decoder) noTime(c *change) *problem {
	var fields []string
	for _, m := range d.topic.milestones {
		for i := range m.sources {
			s := &m.sources[i]
			slot, state := d.blamedSlot(s.time), "holds no time"
			if d.record.Fields[slot].Kind == record.Absent {
				state = "is missing"
			}
			if field := fmt.Sprintf("field %q %s", d.topic.fields[slot], state); d.matches(s, c) && !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	return &problem{causeTime, strings.Join(fields, ", ") + ", so the record sets no milestone"}
}
