package value

const (
	minute = 60 * Second
	hour   = 60 * minute
)

// The calendar arithmetic counts years from March, which puts the leap day last, and starts
// whole 400-year cycles early, which keeps every quantity positive.
const (
	daysPerCycle = 146_097
	cyclesEarly  = 1000
	daysEarly    = cyclesEarly*daysPerCycle + 719_468 // from there to 1970-01-01
)

// DayOf returns the number of a Gregorian date, counted from 1970-01-01. The month is 1 to 12.
func DayOf(year, month, dayOfMonth int) int64 {
	if month < 3 {
		year, month = year-1, month+12
	}
	y := uint32(year + cyclesEarly*400)
	return int64(y*1461/4-y/100+y/400+uint32(153*month-457)/5) + int64(dayOfMonth-1-daysEarly)
}

// Civil is the inverse of DayOf.
func Civil(day int64) (year, month, dayOfMonth int) {
	quarters := 4*uint64(day+daysEarly) + 3
	century, inCentury := quarters/daysPerCycle, quarters%daysPerCycle|3
	year = int(100*century+inCentury/1461) - cyclesEarly*400
	dayOfYear := inCentury % 1461 / 4
	month = int((5*dayOfYear + 461) / 153)
	dayOfMonth = int((5*dayOfYear+461)%153/5) + 1
	if month > 12 {
		return year + 1, month - 12, dayOfMonth
	}
	return year, month, dayOfMonth
}

// splitDay divides a wall-clock time into its day number and the time since midnight.
func splitDay(wall int64) (day, sinceMidnight int64) {
	day, sinceMidnight = wall/Day, wall%Day
	if sinceMidnight < 0 {
		return day - 1, sinceMidnight + Day
	}
	return day, sinceMidnight
}

var monthLengths = [...]int{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func isDate(year, month, day int) bool {
	if month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= monthLengths[month] || day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0)
}

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	// weekdayNames starts with the weekday of day 0.
	weekdayNames = []string{"Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"}
)
