package definition

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

type calendarDoc struct {
	Days   []text `key:"days" enum:"weekday" doc:"The days of the week that are open. Default: mon to fri."`
	Hours  text   `key:"hours" default:"00:00-24:00" doc:"When an open day is open, in the table's zone, as in 09:00-18:00."`
	Closed []date `key:"closed" doc:"Dates that are closed, as in 2026-10-01."`
	Open   []date `key:"open" doc:"Dates that are open, whatever days and closed say."`
}

// date is a day number.
type date int64

func (d *date) read(written text) error {
	parsed, err := time.Parse(time.DateOnly, written.value)
	if err != nil {
		return fmt.Errorf("%q is not a date such as 2026-10-01", written.value)
	}
	*d = date(parsed.UnixMicro() / value.Day)
	return nil
}

func (*date) schema() object { return object{"type": "string"} }

func sortedDays(dates []date) []int64 {
	return slices.Compact(slices.Sorted(slices.Values(each(dates, func(day date) int64 { return int64(day) }))))
}

var (
	weekdays     = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	openingHours = regexp.MustCompile(`^(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d)$`)
)

func (b *builder) buildCalendars() {
	b.calendarNames = b.newNames("calendar")
	for _, entry := range b.doc.Calendars {
		b.checkLabel("calendar", entry.Name)
		b.calendarNames.declare(entry.Name)
		doc := entry.Value
		c := &table.Calendar{Name: entry.Name.value, Closed: sortedDays(doc.Closed), Open: sortedDays(doc.Open)}
		days := weekdays[time.Monday:time.Saturday]
		if isGiven(doc.Days) {
			days = values(doc.Days)
		}
		for i, name := range weekdays {
			c.Days[i] = slices.Contains(days, name)
		}
		c.Opens, c.Closes = b.hours(doc.Hours)
		b.calendars = append(b.calendars, c)
	}
}

func (b *builder) hours(written text) (opens, closes time.Duration) {
	if match := openingHours.FindStringSubmatch(written.value); match != nil {
		clock := func(hour, minute string) time.Duration {
			h, _ := strconv.Atoi(hour) // the pattern allows only digits
			m, _ := strconv.Atoi(minute)
			return time.Duration(60*h+m) * time.Minute
		}
		opens, closes = clock(match[1], match[2]), clock(match[3], match[4])
	}
	if opens >= closes || closes > day {
		b.add(written.line, `hours: %q is not a span within one day, such as "09:00-18:00" or "16:00-24:00"`, written.value)
		return 0, day
	}
	return opens, closes
}

// calendar finds a calendar by name. It returns nil if none is named, or if the name is unknown, which it reports.
func (b *builder) calendar(name text) *table.Calendar {
	if !name.given() {
		return nil
	}
	if i := b.calendarNames.find(name); i >= 0 {
		return b.calendars[i]
	}
	return nil
}

// checkDeadlineComes refuses a span that a calendar with few open hours would take a lifetime to fill.
func (b *builder) checkDeadlineComes(c *table.Column, after span) {
	start := value.DayOf(2000, 1, 1) * value.Day
	if c.Calendar.Deadline(value.UTC, start, c.After)-start > table.DeadlineDaysMax/2*value.Day {
		b.add(after.line, "after: calendar %q would take over 50 years to be open for that long", c.Calendar.Name)
	}
}

// CalendarShape is a stored table.Calendar.
type CalendarShape struct {
	Name   string        `json:"name"`
	Days   [7]bool       `json:"days"`
	Opens  time.Duration `json:"opens_ns"`
	Closes time.Duration `json:"closes_ns"`
	Closed []int64       `json:"closed,omitempty"`
	Open   []int64       `json:"open,omitempty"`
}
