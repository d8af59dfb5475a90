package table

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/table/value"
)

// Converter encodes the rows of an earlier definition for a later one. A stored value is known by its place and has its
// column's type, so each goes to the place of the column with the same ID. It is scratch space for one goroutine.
type Converter struct {
	from, to *Row
	// milestones and columns have, by the later definition's indexes, those of the earlier one, or -1.
	milestones, columns []int
	// successors and cells have, by earlier milestone, its later index or -1, and the earlier place of each later cell.
	successors []int
	cells      [][]int
	// keepsPlacers says that the time partition has the same sources, so Row.passedOver stays valid.
	keepsPlacers bool
	// keepsEncoding says that no row needs converting.
	keepsEncoding bool

	// lost counts the rows that lose something: by earlier column, and then by earlier milestone.
	lost         []int64
	losing       []int // the indexes of lost that the current row has added to
	read         []rankedCell
	out          []byte
	text, echoed []byte
}

// Loss is a column or a milestone of which a changed definition would drop what some rows hold.
type Loss struct {
	What string `json:"what"`
	Rows int64  `json:"rows"`
}

// NewConverter makes a Converter from an earlier definition.
func (t *Table) NewConverter(previous *Table) *Converter {
	c := &Converter{from: previous.NewRow(), to: t.NewRow(), lost: make([]int64, len(previous.Columns)+len(previous.Milestones))}
	for i := range t.Columns {
		c.columns = append(c.columns, slices.IndexFunc(previous.Columns, func(was Column) bool { return was.ID == t.Columns[i].ID }))
	}
	for i := range t.Milestones {
		c.milestones = append(c.milestones, slices.IndexFunc(previous.Milestones, func(was Milestone) bool { return was.ID == t.Milestones[i].ID }))
	}
	for was := range previous.Milestones {
		now := slices.Index(c.milestones, was)
		var cells []int
		if now >= 0 {
			for _, column := range t.Milestones[now].Columns {
				cells = append(cells, slices.Index(previous.Milestones[was].Columns, c.columns[column]))
			}
		}
		c.successors, c.cells = append(c.successors, now), append(c.cells, cells)
	}
	c.keepsPlacers = slices.EqualFunc(c.from.placers, c.to.placers, func(was, now placer) bool {
		return was.column == c.columns[now.column] && (now.milestone < 0 || was.milestone == c.milestones[now.milestone])
	})
	c.keepsEncoding = c.keepsPlacers && !c.MayLose() && c.hasSameCells(c.from.lookups, c.to.lookups) &&
		slices.EqualFunc(previous.Milestones, t.Milestones, func(was, now Milestone) bool {
			return was.ID == now.ID && was.Pick == now.Pick && c.hasSameCells(was.Columns, now.Columns)
		})
	return c
}

func (c *Converter) hasSameCells(was, now []int) bool {
	return slices.EqualFunc(was, now, func(was, now int) bool {
		return c.columns[now] == was && c.from.table.Columns[was].Type == c.to.table.Columns[now].Type
	})
}

// MayLose reports whether any row could hold something that the later definition has no place for.
func (c *Converter) MayLose() bool {
	was, now := c.from.table, c.to.table
	for i := range was.Columns {
		successor := slices.Index(c.columns, i)
		isStored := was.Columns[i].Kind.ReadsField() || was.Columns[i].Kind == LookupColumn
		if isStored && (successor < 0 || now.Columns[successor].Kind != was.Columns[i].Kind || !was.Columns[i].Type.FitsIn(now.Columns[successor].Type)) {
			return true
		}
	}
	for m := range was.Milestones {
		for place := range was.Milestones[m].Columns {
			if !slices.Contains(c.cells[m], place) {
				return true
			}
		}
	}
	return slices.Contains(c.successors, -1)
}

// Losses adds what the rows that were converted have lost to some earlier counts.
func (c *Converter) Losses(sum []Loss) []Loss {
	was := c.from.table
	for i, rows := range c.lost {
		if rows == 0 {
			continue
		}
		var what string
		if m := i - len(was.Columns); m >= 0 {
			what = fmt.Sprintf("milestone %q", was.Milestones[m].Name)
		} else {
			what = fmt.Sprintf("column %q", was.Columns[i].Name)
		}
		if known := slices.IndexFunc(sum, func(l Loss) bool { return l.What == what }); known >= 0 {
			sum[known].Rows += rows
		} else {
			sum = append(sum, Loss{what, rows})
		}
	}
	return sum
}

func (c *Converter) lose(index int) {
	if !slices.Contains(c.losing, index) {
		c.losing = append(c.losing, index)
		c.lost[index]++
	}
}

// Convert gives a row's state in the later encoding. That is valid until the next call.
func (c *Converter) Convert(state []byte) (_ []byte, err error) {
	c.losing, c.text = c.losing[:0], c.text[:0]
	if c.keepsEncoding {
		return state, nil
	}
	c.out, err = c.appendList(c.out[:0], state)
	return c.out, err
}

func (c *Converter) appendList(dst []byte, data encoding) (_ []byte, err error) {
	for at := 0; at < len(data) && err == nil; {
		var tag, kind uint64
		var rank Rank
		tag, at = data.uvarint(at)
		rank.Time, at = data.time(at, tag)
		id, payload := tag>>tagBits, at
		if id == 0 {
			kind, at = data.uvarint(at)
			payload, at = data.sized(at)
		} else if tag&tagDetailed != 0 {
			payload, at = data.sized(data.change(at, &rank))
		}
		switch {
		case at == damaged:
			err = errDamagedRow
		case id != 0:
			dst, err = c.appendFact(dst, id, nil, &rank, data[payload:at])
		default:
			dst, err = c.appendRowEntry(dst, kind, rank.Time, data[payload:at])
		}
	}
	return dst, err
}

// appendRowEntry converts an entry with the ID 0.
func (c *Converter) appendRowEntry(dst []byte, kind uint64, time int64, payload encoding) ([]byte, error) {
	switch kind {
	case kindMerged:
		return c.appendFound(dst, time, payload)
	case kindUnread:
		times, at := payload.uvarint(0)
		values, _ := payload.uvarint(at)
		return c.appendUnread(dst, unread{times, values}), nil
	case kindErased:
		return AppendErasure(dst), nil
	case kindPin, kindVoid:
		return c.appendCorrection(dst, CorrectionKind(kind), time, payload)
	case kindOld:
		return c.appendOld(dst, time, payload)
	case kindPart:
		m, p := c.from.readPart(payload, time)
		rank, cells := Rank{Time: time}, 0
		if len(p.body) > 0 {
			cells = p.body.change(0, &rank)
		}
		if m < 0 || cells == damaged {
			return dst, errDamagedRow
		}
		return c.appendFact(dst, uint64(c.from.table.Milestones[m].ID), p.id, &rank, p.body[cells:])
	}
	return dst, errNewerRow
}

// appendFact converts the entry of a milestone, or of one of its parts.
func (c *Converter) appendFact(dst []byte, id uint64, partID []byte, rank *Rank, cells encoding) ([]byte, error) {
	if id >= uint64(len(c.from.byID)) || c.from.byID[id] < 0 {
		return dst, errDamagedRow
	}
	was := c.from.byID[id]
	if c.successors[was] < 0 {
		c.lose(len(c.from.table.Columns) + was)
		return dst, nil
	}
	m := &c.to.table.Milestones[c.successors[was]]
	// Only last_written lets an event take a time or a value away.
	takesAway := m.Pick == LastWritten || c.from.table.Milestones[was].Pick != LastWritten
	if rank.Time == value.NoTime && !takesAway {
		return dst, nil
	}
	if !c.readCells(was, cells) {
		return dst, errDamagedRow
	}
	dst, start, hasCells := appendFactHead(dst, m, partID, rank)
	if !hasCells {
		return dst, nil
	}
	for i, place := range c.cells[was] {
		if place < 0 || place >= len(c.read) {
			dst = append(dst, cellUnknown)
			continue
		}
		cell, column := &c.read[place], m.Columns[i]
		c.retype(&cell.Value, column)
		var ownRank *Rank
		if cell.ownRank {
			ownRank = &cell.rank
		}
		dst = appendCell(dst, &c.to.table.Columns[column].Type, &cell.Value, cell.Known && (cell.Value.Valid || takesAway), ownRank)
	}
	return closeCells(dst, start), nil
}

// readCells decodes an entry's cells into c.read, and counts the values that will have no place.
func (c *Converter) readCells(milestone int, data encoding) (ok bool) {
	t := c.from.table
	c.read = c.read[:0]
	at := 0
	for place, column := range t.Milestones[milestone].Columns {
		if at >= len(data) {
			break
		}
		var head uint64
		head, at = data.uvarint(at)
		cell := rankedCell{ownRank: head&cellOwnRank != 0}
		cell.Known = head != cellUnknown
		if cell.ownRank {
			cell.rank.Time, at = data.time(at, head)
			at = data.change(at, &cell.rank)
		}
		at = data.value(at, &cell.Value, head, &t.Columns[column].Type)
		if cell.Value.Valid && !slices.Contains(c.cells[milestone], place) {
			c.lose(column)
		}
		c.read = append(c.read, cell)
	}
	return at == len(data)
}

// appendFound converts what look-ups found.
func (c *Converter) appendFound(dst []byte, writtenAt int64, payload encoding) ([]byte, error) {
	c.from.Reset()
	if c.from.foldLookups(payload, 0, len(payload)) != len(payload) {
		return dst, errDamagedRow
	}
	dst = appendRowHead(dst, kindMerged, writtenAt)
	start := len(dst)
	for _, column := range c.to.lookups {
		var found value.Value
		if was := c.columns[column]; was >= 0 {
			found.SetTo(&c.from.found[was])
			c.from.found[was].SetNull()
			c.retype(&found, column)
		}
		dst = appendCell(dst, &c.to.table.Columns[column].Type, &found, true, nil)
	}
	for _, column := range c.from.lookups {
		if c.from.found[column].Valid {
			c.lose(column)
		}
	}
	return closeCells(dst, start), nil
}

// appendUnread drops the marks of milestones that have gone, whose IDs may come again.
func (c *Converter) appendUnread(dst []byte, marks unread) []byte {
	for was, now := range c.successors {
		if now < 0 {
			marks = marks.without(c.from.table.Milestones[was].bit())
		}
	}
	return marks.append(dst)
}

func (c *Converter) appendOld(dst []byte, keptFrom int64, payload encoding) (_ []byte, err error) {
	passedOver, aside := payload.uvarint(0)
	if !c.keepsPlacers {
		passedOver = 0
	}
	dst = appendRowHead(dst, kindOld, keptFrom)
	start := len(dst)
	dst = binary.AppendUvarint(dst, passedOver)
	if aside == len(payload) {
		return closeCells(dst, start), nil
	}
	old, recent := payload.sized(aside)
	if recent == damaged {
		return dst, errDamagedRow
	}
	oldStart := len(dst) + 1
	if dst, err = c.appendList(append(dst, 0), payload[old:recent]); err != nil {
		return dst, err
	}
	dst, err = c.appendList(closeCells(dst, oldStart), payload[recent:])
	return closeCells(dst, start), err
}

// retype gives a stored value the type that its column has now. One that the type cannot hold exactly is lost.
func (c *Converter) retype(v *value.Value, column int) {
	if !c.cast(v, column) {
		c.lose(c.columns[column])
	}
}

// cast reads a value's text as the column's later type, which makes it null if it does not fit.
func (c *Converter) cast(v *value.Value, column int) (isExact bool) {
	was, now := c.from.table.Columns[c.columns[column]].Type, c.to.table.Columns[column].Type
	if was == now || !v.Valid {
		return true
	}
	start, reader, before := len(c.text), value.Reader{Zone: c.to.table.Zone}, *v
	c.text = value.Append(c.text, was, v, reader.Zone)
	*v, _ = reader.Parse(now, c.text[start:])
	c.echoed = value.Append(c.echoed[:0], now, v, reader.Zone)
	back, _ := reader.Parse(was, c.echoed)
	return back.Equal(&before)
}

// convertValues puts a row's earlier columns at their later indexes and types. It follows Convert, and is valid for as long.
func (c *Converter) convertValues(into, values []value.Value) {
	for column, was := range c.columns {
		into[column].SetNull()
		if was >= 0 {
			into[column].SetTo(&values[was])
			c.cast(&into[column], column)
		}
	}
}
