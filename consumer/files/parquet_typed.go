package files

import (
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

// typing spares a column's values from being printed and read back. It is only for those whose field is spelled
// and read just as their text is, because a reject is tried again as text.
type typing struct {
	kind       record.Kind // absent for a column that is always printed
	unitMicros int64
}

func typingOf(column *parquet.Column) typing {
	if kind := column.Type().Kind(); kind != parquet.Int32 && kind != parquet.Int64 {
		return typing{}
	}
	var logical any
	if annotation := column.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch t := logical.(type) {
	case nil:
		return typing{kind: record.Integer}
	case *format.IntType:
		if t.IsSigned {
			return typing{kind: record.Integer}
		}
	case *format.TimestampType:
		if unit := t.Unit.Value.Duration(); !t.IsAdjustedToUTC && unit >= time.Microsecond {
			return typing{record.Wall, unit.Microseconds()}
		}
	}
	return typing{}
}

// Times outside these are printed, as text has its own rules for which of them mean no time.
var firstTypedWall, lastTypedWall = 2 * value.Day, value.DayOf(9000, 1, 1) * value.Day

// set reports whether the field now stands for the value. Otherwise it is absent.
func (t *typing) set(f *record.Field, v *parquet.Value) bool {
	n := integer(v)
	ok := !v.IsNull()
	if t.kind == record.Wall {
		// The first test keeps the product from overflowing.
		ok = ok && uint64(n) < 1<<53 && n*t.unitMicros >= firstTypedWall && n*t.unitMicros <= lastTypedWall
		n *= t.unitMicros
	}
	if f.Kind, f.Number = record.Absent, n; ok {
		f.Kind = t.kind
	}
	return ok
}
