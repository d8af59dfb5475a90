package value

import (
	"math"
	"strings"
	"time"
	_ "time/tzdata" // zones work on hosts that have none installed
)

// Zone converts between instants and wall-clock times. It is immutable.
type Zone struct {
	name     string
	location *time.Location // nil for a fixed offset
	// periods are the stretches of time with one offset, in order. The first has no beginning.
	periods []period
	// index holds, for each bucket of time since 1970, a period that began before it.
	index []uint32
}

type period struct {
	start int64
	// wallStart is the first wall-clock time that is read with this offset. Times that occur
	// twice, or not at all, come before it and so keep the previous offset.
	wallStart int64
	offset    int64
}

// bucketBits makes a bucket about 200 days, which hold one or two changes of offset.
const bucketBits = 44

// UTC is the zone whose wall clock is the instant.
var UTC = fixedZone("UTC", 0)

func fixedZone(name string, offset int64) *Zone {
	return &Zone{name: name, periods: []period{{math.MinInt64, math.MinInt64, offset}}}
}

// NewZone loads an IANA zone such as Asia/Shanghai, UTC, or a fixed offset such as +08:00.
func NewZone(name string) (*Zone, error) {
	const advice = "use a name such as Asia/Shanghai, UTC, or an offset such as +08:00"
	s := scanner{text: []byte(name)}
	var fixed written
	if s.zone(&fixed) && s.done() {
		return fixedZone(name, fixed.offset), nil
	}
	if name == "Local" || strings.HasSuffix(name, "localtime") {
		return nil, refuse([]byte(name), "would make the table depend on the host; %s", advice)
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, refuse([]byte(name), "is not a time zone; %s", advice)
	}
	return tabulate(name, location), nil
}

// tabulate lists a location's changes of offset up to the year 9999.
func tabulate(name string, location *time.Location) *Zone {
	// From 2100 on every zone follows a rule, which repeats with the calendar. Copying is much quicker than applying it.
	const cycle = daysPerCycle * Day
	repeatsFrom := DayOf(2100, 1, 1) * Day
	at := time.Date(1, time.January, 2, 0, 0, 0, 0, location)
	_, seconds := at.Zone()
	z := fixedZone(name, int64(seconds)*Second)
	z.location = location
	for at.UnixMicro() < repeatsFrom+cycle {
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) {
			// On the last day of a leap year, ZoneBounds reports an end that has passed.
			end = at.Add(24 * time.Hour)
		}
		at = end
		_, seconds = at.Zone()
		before, after := z.periods[len(z.periods)-1].offset, int64(seconds)*Second
		if after != before {
			z.periods = append(z.periods, period{at.UnixMicro(), at.UnixMicro() + max(before, after), after})
		}
	}
	for i := 1; i < len(z.periods) && z.periods[i].start+cycle < DayOf(sentinelYear+2, 1, 1)*Day; i++ {
		if p := z.periods[i]; p.start >= repeatsFrom && p.start+cycle > z.periods[len(z.periods)-1].start {
			z.periods = append(z.periods, period{p.start + cycle, p.wallStart + cycle, p.offset})
		}
	}
	for i, p := range z.periods[1:] {
		for int64(len(z.index))<<bucketBits <= max(p.start, p.wallStart) {
			z.index = append(z.index, uint32(i))
		}
	}
	return z
}

// Name returns the name that the zone was loaded by.
func (z *Zone) Name() string { return z.name }

// offsetNamed gives the offset that an abbreviation has in this zone around a time, in either season.
// Abbreviations of other years don't count: Shanghai's CDT of 1990 would pass for Chicago's.
func (z *Zone) offsetNamed(abbreviation []byte, wall int64) (offset int64, ok bool) {
	if z.location == nil {
		return 0, false
	}
	for _, days := range [...]int64{0, -91, 91, -182, 182} {
		if name, seconds := time.UnixMicro(z.Instant(wall) + days*Day).In(z.location).Zone(); strings.EqualFold(name, string(abbreviation)) {
			return int64(seconds) * Second, true
		}
	}
	return 0, false
}

// searchFrom returns a period that began before t, whether t is an instant or a wall-clock time.
func (z *Zone) searchFrom(t int64) int {
	switch bucket := t >> bucketBits; {
	case bucket >= int64(len(z.index)):
		return len(z.periods) - 1
	case bucket >= 0:
		return int(z.index[bucket])
	}
	return 0
}

func (z *Zone) periodOfWall(wall int64) int {
	i := z.searchFrom(wall)
	for i+1 < len(z.periods) && z.periods[i+1].wallStart <= wall {
		i++
	}
	return i
}

// Wall returns what the zone's clocks show at an instant.
func (z *Zone) Wall(instant int64) int64 {
	i := z.searchFrom(instant)
	for i+1 < len(z.periods) && z.periods[i+1].start <= instant {
		i++
	}
	return instant + z.periods[i].offset
}

// Time returns an instant with the offset that the zone has then.
func (z *Zone) Time(instant int64) time.Time {
	return time.UnixMicro(instant).In(time.FixedZone("", int((z.Wall(instant)-instant)/Second)))
}

// Instant returns when the zone's clocks show wall. As in Hive, a time that occurs twice is the
// earlier instant, and one in a gap moves forward by the gap.
func (z *Zone) Instant(wall int64) int64 {
	return wall - z.periods[z.periodOfWall(wall)].offset
}

// Day returns the number of the calendar day that an instant falls on.
func (z *Zone) Day(instant int64) int64 {
	day, _ := splitDay(z.Wall(instant))
	return day
}

// StartOfDay returns a day's first instant: midnight, or the end of a gap that skips midnight.
func (z *Zone) StartOfDay(day int64) int64 {
	i := z.periodOfWall(day * Day)
	start := day*Day - z.periods[i].offset
	if i+1 < len(z.periods) && z.periods[i+1].offset > z.periods[i].offset {
		return min(start, z.periods[i+1].start)
	}
	return start
}
