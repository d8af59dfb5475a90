package format

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

// AheadMax is how far past the wall clock a milestone's time may be. It allows for any mistake about the zone.
const AheadMax = 2 * value.Day

// isAhead reports whether an instant is past the wall clock. It reads the clock only if its last reading leaves doubt.
func (d *Decoder) isAhead(at int64) bool {
	if at > d.present {
		d.present = d.plan.now().UnixMicro()
	}
	return at > d.present
}

// tooFarAhead explains the reject of a time that cannot have come yet.
func (d *Decoder) tooFarAhead(c *change, m *milestone, s *source, at int64) *problem {
	t, f := d.plan.table, &d.record.Fields[s.time]
	what, advice := t.LocalTime(at).Format("2006-01-02 15:04:05"), ""
	if f.Kind == record.Text || f.Kind == record.Integer || f.Kind == record.WallEpoch || f.Kind == record.Decimal {
		text := bytes.TrimSpace(d.text(f))
		if _, err := strconv.ParseFloat(string(text), 64); err == nil {
			what, advice = fmt.Sprintf("%.40s is read as %s, which", text, what), "if its digits mean something else, set time_format; "
		}
	}
	return d.badField(c, s.time, causeTime, fmt.Errorf("%s is more than 2 days in the future; %sif milestone %q may lie ahead, give it `future: true`",
		what, advice, t.Milestones[m.index].Name))
}
