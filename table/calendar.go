package table

import (
	"slices"
	"time"

	"github.com/accrue-stream/accrue/table/value"
)

// Calendar says when working time passes, on the table's wall clock. Open time is elapsed time, so a day that
// is open throughout has 23 or 25 hours when the clocks change.
type Calendar struct {
	Name string
	Days [7]bool // by time.Weekday
	// Opens and Closes are counted from midnight.
	Opens, Closes time.Duration
	// Closed and Open are day numbers, in order. Open overrules Days and Closed.
	Closed, Open []int64
}

// hoursOn gives the instants between which a day is open. They are equal if it is not.
func (c *Calendar) hoursOn(zone *value.Zone, day int64) (opens, closes int64) {
	isListed := func(days []int64) bool {
		_, found := slices.BinarySearch(days, day)
		return found
	}
	if (!c.Days[(day+int64(time.Thursday))%7] || isListed(c.Closed)) && !isListed(c.Open) {
		return 0, 0
	}
	opens = zone.Instant(day*value.Day + c.Opens.Microseconds())
	return opens, max(opens, zone.Instant(day*value.Day+c.Closes.Microseconds()))
}

// between gives the open seconds from one time to another, which are negative if that is earlier. It takes a step for each day.
func (c *Calendar) between(zone *value.Zone, from, to int64) int64 {
	if to < from {
		return -c.between(zone, to, from)
	}
	from, to = from-from%value.Second, to-to%value.Second
	var open int64
	for day, last := zone.Day(from), zone.Day(to); day <= last; day++ {
		opens, closes := c.hoursOn(zone, day)
		open += max(min(closes, to)-max(opens, from), 0)
	}
	return open / value.Second
}

// Deadline gives the first instant at which a span of open time has passed since another, cut to its second.
// It gives value.TimeEnd if that is not within DeadlineDaysMax.
func (c *Calendar) Deadline(zone *value.Zone, from int64, span time.Duration) int64 {
	from -= from % value.Second
	left, first := span.Microseconds(), zone.Day(from)
	if left == 0 {
		return from
	}
	for day := first; day <= first+DeadlineDaysMax; day++ {
		opens, closes := c.hoursOn(zone, day)
		opens = max(opens, from)
		if left <= closes-opens {
			return opens + left
		}
		left -= max(closes-opens, 0)
	}
	return value.TimeEnd
}

// DeadlineDaysMax bounds the days that one deadline or duration goes through. A longer duration is null.
const DeadlineDaysMax = 36500
