package format

import (
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// soleSource gives the source of a topic whose every record sets the same milestone from its own fields, or nil.
func (tp *topic) soleSource() *source {
	if len(tp.milestones) != 1 || len(tp.milestones[0].sources) != 1 || len(tp.tests)+len(tp.joins) > 0 ||
		tp.wantsOutside || tp.schema != unused || tp.deleteMark == unused || tp.format != table.JSON {
		return nil
	}
	return &tp.milestones[0].sources[0]
}

// applySole is a short cut for a good record of such a topic. If it gives false, it has added nothing.
func (d *Decoder) applySole(b *intake.Batch, o *Origin, c *change) bool {
	s, m, fields := d.topic.sole, &d.topic.milestones[0], d.record.Fields
	if fields[s.time].Kind != record.Text || fields[d.topic.deleteMark].Kind != record.Absent || len(d.folders.wanted) > 0 {
		return false
	}
	at, err := s.reader.Time(fields[s.time].Text)
	if err != nil || at == value.NoTime || d.isAhead(at) {
		return false
	}
	key, isNumber := int64(0), false
	if s.isOnlyTime && d.plan.hasNumericKey && fields[s.key].Kind == record.Text {
		key, isNumber = plainInteger(fields[s.key].Text)
	}
	if isNumber {
		b.Updates.AddTime(key, m.id, at)
	} else {
		d.event.Rank.Position = o.Position
		if d.emit(&b.Updates, m, s, at, c) != nil {
			return false
		}
	}
	b.Counts.Applied++
	b.NewestTime = max(b.NewestTime, at)
	return true
}
