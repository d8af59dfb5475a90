package backfill

import (
	"maps"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// Shift says that a milestone's times differ from those of the changes that set them by what looks like a zone's offset.
// Nothing in a message tells Maxwell's TIMESTAMP from its DATETIME, or a BIGINT from Debezium's timestamps without a schema.
type Shift struct {
	Milestone string `json:"milestone"`
	Minutes   int    `json:"minutes"` // by which its times are ahead
	Changes   int    `json:"changes"`
}

// Every zone's offset is a multiple of zoneStep. A time is stamped within stampedWithin of its change.
const (
	zoneStep      = 15 * time.Minute
	zoneOffsetMax = 14 * time.Hour
	stampedWithin = 5 * time.Second
)

// shiftsIn reports each milestone whose commonest offset is not zero, and is seen in at least a twentieth of its changes.
// The share is low because later changes to a row repeat its time, and so lag by arbitrary amounts.
func shiftsIn(t *table.Table, lags []intake.Lag) (shifts []Shift) {
	for m := range t.Milestones {
		counts, total := map[time.Duration]int{}, 0
		for _, lag := range lags {
			if lag.Milestone != m {
				continue
			}
			total++
			ahead := -time.Duration(lag.Micros) * time.Microsecond
			if offset := ahead.Round(zoneStep); (ahead-offset).Abs() <= stampedWithin && offset.Abs() <= zoneOffsetMax {
				counts[offset]++
			}
		}
		var commonest time.Duration
		for _, offset := range slices.Sorted(maps.Keys(counts)) {
			if counts[offset] > counts[commonest] {
				commonest = offset
			}
		}
		if commonest != 0 && 20*counts[commonest] >= total {
			shifts = append(shifts, Shift{t.Milestones[m].Name, int(commonest.Minutes()), counts[commonest]})
		}
	}
	return shifts
}
