package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

var (
	errNotUTF8  = errors.New("its text is not valid UTF-8")
	errBroken   = errors.New("it cannot be read") // the field's Text says why
	errFarAhead = errors.New("its time is after the year 9999; check the unit that the schema gives it")
)

// The year 9999 means no time, in whichever zone it was meant.
var (
	sentinelFrom = (value.DayOf(9999, 1, 1) - 1) * value.Day
	sentinelTo   = (value.DayOf(10000, 1, 1) + 1) * value.Day
)

// convert reads a field as a column's type. A typed field that is not of that very type goes by way of its text,
// so every format follows the same rules.
func (d *Decoder) convert(v *value.Value, reader *value.Reader, t value.Type, f *record.Field) error {
	text := f.Text
	switch f.Kind {
	case record.WallEpoch:
		reader = onWallClock(*reader)
		fallthrough
	case record.Text, record.Nested:
		if t.Kind == value.Bigint || t.Kind == value.Int && len(text) < len("2147483647") {
			if n, ok := plainInteger(text); ok {
				v.Set(0, n, true)
				return nil
			}
		}
	case record.Absent, record.Null:
		*v = value.Value{}
		return nil
	case record.Broken:
		return errBroken
	case record.Integer:
		if t.Kind == value.Bigint || t.Kind == value.Int && f.Number == int64(int32(f.Number)) {
			*v = value.Value{Lo: f.Number, Valid: true}
			return nil
		}
		text = d.text(f)
	case record.Decimal:
		text = d.text(f)
	case record.TimeOfDay:
		if t.Kind != value.String && t.Kind != value.Timestamp && t.Kind != value.Date {
			text = d.record.Keep(strconv.AppendInt(d.record.Scratch, f.Number, 10))
		}
	default:
		if t.Kind == value.Timestamp || t.Kind == value.Date {
			return convertTime(v, reader, t, f)
		}
		text = d.text(f)
	}
	if t.Kind == value.String {
		*v = value.Value{Text: text, Valid: true}
		if !utf8.Valid(text) {
			return errNotUTF8
		}
		return nil
	}
	parsed, err := reader.Parse(t, text)
	v.Lo, v.Hi, v.Text, v.Valid = parsed.Lo, parsed.Hi, nil, parsed.Valid // copying it whole stalls the processor
	return err
}

// plainInteger is a short cut for the digits that nearly every key is.
func plainInteger(text []byte) (n int64, ok bool) {
	if len(text) > 0 && len(text) <= 8 && cap(text) >= 8 {
		// All eight bytes at once, with those past the end shifted out and zeros in front.
		digits := (binary.LittleEndian.Uint64(text[:8]) ^ 0x3030303030303030) << (64 - 8*len(text))
		ok = (digits|(digits+0x7676767676767676))&0x8080808080808080 == 0
		digits = (digits * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		digits = (digits * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		return int64(digits * (10000<<32 + 1) >> 32), ok
	}
	if high := len(text) - 8; high > 0 && high <= 8 {
		first, firstOK := plainInteger(text[:high])
		last, lastOK := plainInteger(text[high:])
		return first*1e8 + last, firstOK && lastOK
	}
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + int64(c)
	}
	return n, len(text) > 0 && len(text) < 19
}

func convertTime(v *value.Value, reader *value.Reader, t value.Type, f *record.Field) (err error) {
	*v = value.Value{}
	switch at := f.Micros(); {
	case at >= sentinelTo:
		return errFarAhead
	case at < sentinelFrom && (at != 0 || f.Kind == record.Day):
		v.Lo, v.Valid, err = reader.TimeValue(t.Kind, at, f.Kind == record.Instant)
	}
	return err
}

func onWallClock(reader value.Reader) *value.Reader {
	reader.EpochIsWall = true
	return &reader
}

// instant gives a field's time, or value.NoTime.
func (d *Decoder) instant(reader *value.Reader, f *record.Field) (int64, error) {
	switch f.Kind {
	case record.Text:
		return reader.Time(f.Text)
	case record.Absent, record.Null:
		return value.NoTime, nil
	case record.Broken:
		return value.NoTime, errBroken
	case record.Instant, record.Wall, record.Day:
	case record.WallEpoch:
		return onWallClock(*reader).Time(f.Text)
	case record.Integer:
		if at, ok := reader.Epoch(f.Number); ok {
			return at, nil
		}
		fallthrough
	default:
		return reader.Time(d.text(f))
	}
	at := f.Micros()
	switch {
	case at >= sentinelTo:
		return value.NoTime, errFarAhead
	case at >= sentinelFrom || at <= 0:
		return value.NoTime, nil
	case f.Kind != record.Instant:
		at = reader.Zone.Instant(at)
	}
	if at < value.Day {
		return value.NoTime, nil
	}
	return at, nil
}

// text spells any field. An instant is spelled in the table's zone, and null is empty.
func (d *Decoder) text(f *record.Field) []byte {
	switch f.Kind {
	case record.Text, record.Nested, record.WallEpoch, record.TimeOfDay:
		return f.Text
	case record.Absent, record.Null, record.Broken:
		return nil
	}
	return d.record.Keep(f.AppendTyped(d.record.Scratch, d.plan.table.Zone))
}

// version reads a number, or else a time.
func (d *Decoder) version(reader *value.Reader, f *record.Field) (table.Version, error) {
	// A time's usual spelling is not tried as a number, because a failure allocates.
	if !f.IsTime() && bytes.IndexByte(f.Text, ':') < 0 || f.Kind == record.Decimal {
		var v value.Value
		if d.convert(&v, reader, table.VersionType, f) == nil {
			return table.Version{Hi: v.Hi, Lo: v.Lo, Valid: v.Valid}, nil
		}
	}
	at, err := d.instant(reader, f)
	if err != nil {
		err = fmt.Errorf("a version is a number of up to 29 digits, or a time: %w", err)
	}
	return timeVersion(at), err
}

// timeVersion counts milliseconds, with the nine decimal places of table.VersionType.
func timeVersion(micros int64) table.Version {
	hi, lo := bits.Mul64(uint64(micros), 1e6)
	return table.Version{Hi: int64(hi), Lo: int64(lo), Valid: micros != value.NoTime}
}
