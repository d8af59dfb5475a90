package value

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// sentinelYear is the year that databases write for "not yet".
const sentinelYear = 9999

// TimeEnd is past every time: the start of the year 9999.
var TimeEnd = DayOf(sentinelYear, 1, 1) * Day

// written is a time's fields as they were written, not yet checked.
type written struct {
	year, month, day             int
	hour, minute, second, micros int
	half                         uint8 // zero on a 24-hour clock
	hasOffset                    bool
	offset                       int64
	// abbreviation is a zone's, such as PDT, padded with zeros.
	abbreviation [abbreviationBytesMax]byte
}

const (
	morning = iota + 1
	afternoon
)

// reading is a time that has been read, before any zone is applied. The zero reading is no time.
type reading struct {
	micros    int64
	isInstant bool // otherwise a wall-clock time
	isSet     bool
}

// Time reads an instant. It returns NoTime for empty text, null, 0, 0000-00-00, anything before
// 1970-01-02 UTC, and the year 9999.
func (r *Reader) Time(text []byte) (int64, error) {
	if wall, ok := standardTime(text); ok && r.Format == nil {
		return r.Zone.Instant(wall), nil
	}
	t, err := r.read(text, false)
	return r.instant(t), err
}

// Epoch gives what Time does for a number's digits, if it can tell without them.
func (r *Reader) Epoch(n int64) (instant int64, ok bool) {
	if r.Format != nil || n <= 0 {
		return NoTime, false
	}
	digits := bits.Len64(uint64(n)) * 1233 >> 12 // that is, times log10(2); it may be one short
	if uint64(n) >= powersOfTen[digits].lo {
		digits++
	}
	scale, ok := epochScale(digits)
	if !ok || digits == 12 { // those may be a yyyyMMddHHmm
		return NoTime, false
	}
	return r.instant(r.epoch(uint64(n)*powersOfTen[scale].lo, scale)), true
}

func (r *Reader) instant(t reading) int64 {
	if t.micros != NoTime && !t.isInstant {
		t.micros = r.Zone.Instant(t.micros)
	}
	if t.micros < Day {
		return NoTime
	}
	return t.micros
}

// read takes a negative number for an epoch only where old times count.
func (r *Reader) read(text []byte, old bool) (reading, error) {
	text = trim(text)
	if r.Format != nil {
		// Text of a format's shape never falls back: a wrong 2026133108 is not epoch seconds.
		if t, hasShape, err := r.Format.read(text, r.Zone); hasShape {
			return t, err
		}
	}
	if w := (written{}); w.scanStandard(text) {
		return w.check(text)
	}
	if scale, ok := epochScale(len(text)); ok && len(text) != 12 {
		if units, places, ok := plainNumber(text); ok && places == 0 {
			return r.epoch(units*powersOfTen[scale].lo, scale), nil
		}
	}
	t, err := r.readUnusual(text, old)
	if err != nil && r.Format != nil {
		err = refuse(text, "doesn't fit time_format %s", r.Format.quoted())
	}
	return t, err
}

func (r *Reader) readUnusual(text []byte, old bool) (reading, error) {
	if len(text) == 0 || string(text) == "null" {
		return reading{}, nil
	}
	if n := (number{}); n.scan(text) {
		return r.readDigits(text, &n, old)
	}
	return readSpelled(text, r.Zone)
}

// standardBytes is the length of yyyy-MM-dd HH:mm:ss. Nearly every time starts so, which is why it is read eight bytes at once.
const standardBytes = 19

// standardFields reads that start, also with a T. date and clock have their three numbers in the bytes 0, 3 and 6.
func standardFields(text *[standardBytes]byte) (date, clock uint64, ok bool) {
	// Taking away "00-00-00" or "00:00:00" leaves each digit's value, and zero for a separator.
	date = binary.LittleEndian.Uint64(text[2:]) ^ 0x30302d30302d3030
	clock = binary.LittleEndian.Uint64(text[11:]) ^ 0x30303a30303a3030
	const overflow = 0x76767f76767f7676 // sets the top bit of a byte that is too large
	return date*10 + date>>8, clock*10 + clock>>8, (date|clock|(date+overflow)|(clock+overflow))&0x8080808080808080 == 0
}

// monthStarts has the first day of each month from 2000 to 2099, and of the next.
var monthStarts = func() (days [100*12 + 1]int32) {
	for i := range days {
		days[i] = int32(DayOf(2000+i/12, 1+i%12, 1))
	}
	return days
}()

// standardTime is a short cut for a wall-clock time of this century in whole seconds.
func standardTime(text []byte) (wall int64, ok bool) {
	if len(text) != standardBytes || string(text[:2]) != "20" || text[10] != ' ' && text[10] != 'T' {
		return 0, false
	}
	date, clock, ok := standardFields((*[standardBytes]byte)(text))
	year, month, dayOfMonth := date&0xff, date>>24&0xff-1, date>>48&0xff-1
	hours, minutes, seconds := clock&0xff, clock>>24&0xff, clock>>48&0xff
	if !ok || month > 11 || hours > 23 || minutes > 59 || seconds > 59 {
		return 0, false
	}
	first, next := uint64(monthStarts[year*12+month]), uint64(monthStarts[year*12+month+1])
	return int64(((first+dayOfMonth)*24+hours)*3600+minutes*60+seconds) * Second, dayOfMonth < next-first
}

// scanStandard takes any standard time, also with a fraction or an offset.
func (w *written) scanStandard(text []byte) bool {
	if len(text) < standardBytes || text[10] != ' ' && text[10] != 'T' {
		return false
	}
	date, clock, ok := standardFields((*[standardBytes]byte)(text))
	if !ok || !isDigit(text[0]) || !isDigit(text[1]) {
		return false
	}
	w.year = int(text[0]-'0')*1000 + int(text[1]-'0')*100 + int(byte(date))
	w.month, w.day = int(byte(date>>24)), int(byte(date>>48))
	w.hour, w.minute, w.second = int(byte(clock)), int(byte(clock>>24)), int(byte(clock>>48))
	if len(text) == standardBytes {
		return true
	}
	s := scanner{text: text, at: standardBytes}
	s.fraction(w)
	return s.done() || s.zone(w) && s.done()
}

// check turns the fields into a time, if there is such a time.
func (w *written) check(text []byte) (reading, error) {
	if w.year == sentinelYear || w.year == 0 && w.month == 0 && w.day == 0 {
		return reading{}, nil
	}
	if !isDate(w.year, w.month, w.day) {
		return reading{}, refuse(text, "is not a date: %04d has no day %d in month %d", w.year, w.day, w.month)
	}
	hours := w.hour
	switch {
	case w.half == morning && hours == 12:
		hours = 0
	case w.half == afternoon && hours < 12:
		hours += 12
	}
	if hours > 23 || w.minute > 59 || w.second > 59 || w.half == morning && hours > 12 {
		return reading{}, refuse(text, "has an hour, minute or second that is out of range")
	}
	seconds := DayOf(w.year, w.month, w.day)*(Day/Second) + int64(hours*3600+w.minute*60+w.second)
	return reading{seconds*Second + int64(w.micros) - w.offset, w.hasOffset, true}, nil
}

// checkIn is check for a time that may have an abbreviation. Only the zone's own are read, since most have several meanings.
func (w *written) checkIn(zone *Zone, text []byte) (reading, error) {
	t, err := w.check(text)
	if w.abbreviation[0] == 0 || !t.isSet || t.isInstant {
		return t, err
	}
	name := bytes.TrimRight(w.abbreviation[:], "\x00")
	offset, ok := zone.offsetNamed(name, t.micros)
	if !ok {
		return reading{}, refuse(text, "names its zone as %s, which is no abbreviation of %s, and such names are ambiguous; "+
			"set the source's timezone to the zone that is meant, such as America/Los_Angeles for PST", string(name), zone.name)
	}
	return reading{t.micros - offset, true, true}, nil
}
