package value

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// TimeFormat reads and prints times by Hive's pattern letters. It is immutable.
type TimeFormat struct {
	pattern string
	fields  []field
	hasYear bool
	next    *TimeFormat // reads what this one doesn't fit
}

// field is a run of one pattern letter, or literal text if letter is zero.
type field struct {
	letter  byte
	width   int
	literal string
}

// widthsMax holds the pattern letters and how often each may repeat.
var widthsMax = map[byte]int{
	'y': 4, 'M': 4, 'd': 2, 'H': 2, 'h': 2, 'a': 1, 'm': 2, 's': 2, 'S': 9, 'E': 4, 'X': 3, 'Z': 3, 'z': 3,
}

func (f field) isNumber() bool {
	return strings.IndexByte("ydHhmsS", f.letter) >= 0 || f.letter == 'M' && f.width <= 2
}

// NewTimeFormat compiles a pattern such as dd/MM/yyyy HH:mm. Text in single quotes is literal.
// A two-digit year (yy) is read as 2000 to 2099.
func NewTimeFormat(pattern string) (*TimeFormat, error) {
	f := &TimeFormat{pattern: pattern}
	problem := f.split()
	if problem == "" {
		problem = f.findSlip()
	}
	if problem != "" {
		return nil, refuse([]byte(pattern), "%s", problem)
	}
	f.hasYear = f.has('y')
	return f, nil
}

// String returns the pattern.
func (f *TimeFormat) String() string { return f.pattern }

// Or gives a format that reads with next whatever doesn't fit f. next may be nil.
func (f TimeFormat) Or(next *TimeFormat) *TimeFormat {
	f.next = next
	return &f
}

// read uses the first pattern that fits. Text that only has a pattern's shape gets the first such pattern's error.
func (f *TimeFormat) read(text []byte, zone *Zone) (_ reading, hasShape bool, failure error) {
	for ; f != nil; f = f.next {
		if w := (written{month: 1, day: 1}); f.scan(text, &w) {
			t, err := w.checkIn(zone, text)
			if err == nil {
				return t, true, nil
			}
			failure = cmp.Or(failure, err)
		}
	}
	return reading{}, failure != nil, failure
}

func (f *TimeFormat) quoted() string {
	if f.next == nil {
		return strconv.Quote(f.pattern)
	}
	return strconv.Quote(f.pattern) + " or " + f.next.quoted()
}

func (f *TimeFormat) has(letter byte) bool {
	return slices.ContainsFunc(f.fields, func(other field) bool { return other.letter == letter })
}

// split fills in the fields, or says what is wrong with the pattern.
func (f *TimeFormat) split() (problem string) {
	quoted := false
	for rest := f.pattern; rest != ""; {
		c, width := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			f.fields, width = append(f.fields, field{literal: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || !isLetter(c) && strings.IndexByte("%[]", c) < 0:
			f.fields = append(f.fields, field{literal: rest[:1]})
		case c == 'Y':
			return "has Y, the year of the week, which is wrong around New Year; use yyyy"
		case c == 'D':
			return "has D, the day of the year; use dd for the day of the month"
		default:
			width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if width > widthsMax[c] {
				return fmt.Sprintf("has %.10s, which is not one of yyyy yy MM M MMM MMMM dd d HH H hh h a mm m ss s SSS E X XXX Z z; "+
					"put literal text in single quotes, as in yyyy-MM-dd'T'HH:mm", rest[:width])
			}
			f.fields = append(f.fields, field{letter: c, width: width})
		}
		rest = rest[width:]
	}
	if quoted {
		return "has a quote that is not closed"
	}
	return ""
}

// findSlip names the mistakes that would otherwise give wrong times without an error.
func (f *TimeFormat) findSlip() (problem string) {
	switch {
	case f.has('h') && !f.has('a'):
		return "has h, the hour from 1 to 12, without a for AM or PM; use HH for 0 to 23"
	case f.has('m') && !f.has('H') && !f.has('h'):
		return "has m, the minute, without an hour; use MM for the month"
	case strings.Contains(strings.ToUpper(f.pattern), "H:M") && !f.has('m'):
		return "has M, the month, after the hour; use mm for the minute"
	case f.has('S') && !f.has('s'):
		return "has S, the fraction of a second, without seconds; use ss for the second"
	case f.has('y') && f.has('d') && !f.has('M'):
		return "has a year and a day but no month; use MM for the month"
	case !slices.ContainsFunc(f.fields, func(other field) bool { return other.letter != 0 }):
		return "has no pattern letters; write one such as yyyy-MM-dd"
	}
	return ""
}

// scan reports whether text has the format's shape. A format without a year fits nothing.
func (f *TimeFormat) scan(text []byte, w *written) bool {
	s := scanner{text: text}
	for i, field := range f.fields {
		var ok bool
		switch {
		case field.letter == 0:
			ok = s.skip(field.literal)
			if field.literal == " " && (i+1 == len(f.fields) || f.fields[i+1].literal != " ") {
				before := s.at
				s.spaces()
				ok = ok || s.at > before
			}
		case field.isNumber():
			abuts := i > 0 && f.fields[i-1].isNumber() || i+1 < len(f.fields) && f.fields[i+1].isNumber()
			ok = field.scanNumber(&s, w, abuts)
		case field.letter == 'M':
			w.month = s.name(monthNames)
			ok = w.month != 0
		case field.letter == 'E':
			ok = s.name(weekdayNames) != 0
		case field.letter == 'a':
			ok = s.halfDay(w)
		case field.letter == 'z':
			ok = s.zone(w) || s.abbreviation(w)
		default:
			ok = s.zone(w)
		}
		if !ok {
			return false
		}
	}
	if w.year == twoDigitCentury && w.month == 0 && w.day == 0 {
		w.year = 0 // 00/00/00
	}
	return s.done() && f.hasYear
}

const twoDigitCentury = 2000

// scanNumber takes a numeric field. Padding is optional, except where the field abuts another number.
func (f field) scanNumber(s *scanner, w *written, abuts bool) bool {
	switch {
	case f.letter == 'S':
		start := s.at
		w.micros = s.micros()
		return s.at > start && (!abuts || s.at-start == f.width)
	case f.letter == 'y' && f.width == 2:
		year, count := s.integer(2)
		w.year = twoDigitCentury + year
		return count == 2
	case f.letter == 'y':
		year, count := s.integer(4)
		w.year = year
		return count == 4
	}
	n, count := s.integer(2)
	switch f.letter {
	case 'M':
		w.month = n
	case 'd':
		w.day = n
	case 'H', 'h':
		w.hour = n
	case 'm':
		w.minute = n
	case 's':
		w.second = n
	}
	return count > 0 && (!abuts || count >= f.width)
}

// Append prints a wall-clock time. That has no offset, so X, Z and z print nothing.
func (f *TimeFormat) Append(dst []byte, wall int64) []byte {
	day, clock := splitDay(wall)
	year, month, dayOfMonth := Civil(day)
	for _, field := range f.fields {
		var n int64
		switch field.letter {
		case 0:
			dst = append(dst, field.literal...)
		case 'y':
			n = int64(year)
			if field.width == 2 {
				n %= 100
			}
		case 'M':
			n = int64(month)
			if field.width > 2 {
				dst = field.appendName(dst, monthNames[month-1])
			}
		case 'd':
			n = int64(dayOfMonth)
		case 'E':
			dst = field.appendName(dst, weekdayNames[(day%7+7)%7])
		case 'H':
			n = clock / hour
		case 'h':
			n = (clock/hour+11)%12 + 1
		case 'a':
			dst = append(dst, "AP"[clock/(12*hour)], 'M')
		case 'm':
			n = clock / minute % 60
		case 's':
			n = clock / Second % 60
		case 'S':
			n = clock % Second * 1000 / int64(powersOfTen[9-field.width].lo)
		}
		if field.isNumber() {
			dst = appendPadded(dst, uint64(n), field.width)
		}
	}
	return dst
}

func (f field) appendName(dst []byte, name string) []byte {
	if f.width < 4 {
		name = name[:3]
	}
	return append(dst, name...)
}
