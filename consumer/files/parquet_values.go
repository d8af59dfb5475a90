package files

import (
	"encoding/binary"

	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

// printer appends the exact text of a value that is not null.
type printer func(dst []byte, v *parquet.Value) []byte

// printers chooses the printers of one file.
type printers struct {
	zone *value.Zone
	// leaves are the columns as stored, with the types that the library does not pass on.
	leaves []format.SchemaElement
	// int96AreInstants and writerZone are what Hive looks at to read INT96.
	int96AreInstants bool
	writerZone       string
}

func newPrinters(f *footer, zone *value.Zone) printers {
	return printers{zone, f.leaves(), strings.HasPrefix(f.CreatedBy, "parquet-mr"), f.lookUp("writer.time.zone")}
}

// of gives a column's printer, or nil if its bytes are its text.
func (p printers) of(column *parquet.Column) (printer, error) {
	kind := column.Type().Kind()
	stored, fixedBytes := &p.leaves[column.Index()], 0
	if kind == parquet.FixedLenByteArray {
		fixedBytes = column.Type().Length()
	}
	if _, half := stored.LogicalType.Value.(*format.Float16Type); half && fixedBytes == 2 {
		return printFloat16, nil
	}
	if stored.ConvertedType.Valid && stored.ConvertedType.V == deprecated.Interval && fixedBytes == 12 {
		return printInterval, nil
	}
	var logical any
	if annotation := column.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch t := logical.(type) {
	case *format.DecimalType:
		return decimalPrinter(kind, t)
	case *format.DateType:
		return func(dst []byte, v *parquet.Value) []byte {
			return appendValue(dst, value.Date, min(max(int64(v.Int32()), firstWall/value.Day), lastWall/value.Day))
		}, nil
	case *format.TimestampType:
		return p.timestampPrinter(t), nil
	case *format.TimeType:
		unit := t.Unit.Value.Duration()
		return func(dst []byte, v *parquet.Value) []byte {
			return time.Unix(0, integer(v)*int64(unit)).UTC().AppendFormat(dst, "15:04:05.999999999")
		}, nil
	case *format.UUIDType:
		return printUUID, nil
	case *format.IntType:
		if !t.IsSigned {
			return printUnsigned, nil
		}
	}
	switch kind {
	case parquet.Boolean:
		return func(dst []byte, v *parquet.Value) []byte { return strconv.AppendBool(dst, v.Boolean()) }, nil
	case parquet.Int32, parquet.Int64:
		return func(dst []byte, v *parquet.Value) []byte { return strconv.AppendInt(dst, integer(v), 10) }, nil
	case parquet.Float:
		return func(dst []byte, v *parquet.Value) []byte { return record.AppendFloat(dst, float64(v.Float()), 32) }, nil
	case parquet.Double:
		return func(dst []byte, v *parquet.Value) []byte {
			return record.AppendFloat(dst, v.Double(), 64)
		}, nil
	case parquet.Int96:
		return p.int96Printer()
	}
	return nil, nil
}

func appendValue(dst []byte, kind value.Kind, lo int64) []byte {
	return value.Append(dst, value.Type{Kind: kind}, &value.Value{Lo: lo, Valid: true}, value.UTC)
}

func printFloat16(dst []byte, v *parquet.Value) []byte {
	half := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(half>>10&31), float64(half&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	return appendValue(dst, value.Double, int64(math.Float64bits(f)|uint64(half>>15)<<63))
}

// printInterval prints months, days and milliseconds as ISO 8601 does.
func printInterval(dst []byte, v *parquet.Value) []byte {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
	return fmt.Appendf(dst, "P%dM%dDT%d.%03dS", part(0), part(1), part(2)/1000, part(2)%1000)
}

func integer(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func printUnsigned(dst []byte, v *parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(dst, v.Uint64(), 10)
}

func printUUID(dst []byte, v *parquet.Value) []byte { return record.AppendUUID(dst, v.ByteArray()) }

// decimalScaleMax is that of BigQuery's and Arrow's widest decimals.
const decimalScaleMax = 76

func decimalPrinter(kind parquet.Kind, decimal *format.DecimalType) (printer, error) {
	t := value.Type{Kind: value.Decimal, Precision: int(decimal.Precision), Scale: int(decimal.Scale)}
	if t.Scale < 0 || t.Scale > decimalScaleMax {
		return nil, fmt.Errorf("a decimal's scale must be 0 to %d, not %d", decimalScaleMax, t.Scale)
	}
	if kind == parquet.Int32 || kind == parquet.Int64 {
		return func(dst []byte, v *parquet.Value) []byte {
			n := integer(v)
			return value.Append(dst, t, &value.Value{Hi: n >> 63, Lo: n, Valid: true}, nil)
		}, nil
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
	return func(dst []byte, v *parquet.Value) []byte {
		stored := v.ByteArray()
		if hi, lo, ok := value.DecimalFromBytes(stored); ok && t.Precision <= 38 && t.Scale <= 38 {
			return value.Append(dst, t, &value.Value{Hi: hi, Lo: lo, Valid: true}, nil)
		}
		return append(dst, new(big.Rat).SetFrac(record.BigInt(stored), unit).FloatString(t.Scale)...)
	}, nil
}

// Times beyond these, such as the infinities of PostgreSQL and DuckDB, are printed as these. Both mean no time.
var (
	firstWall = value.DayOf(1, 1, 1) * value.Day
	lastWall  = value.DayOf(10000, 1, 1)*value.Day - 1
)

func appendWall(dst []byte, wall int64) []byte {
	return appendValue(dst, value.Timestamp, min(max(wall, firstWall), lastWall))
}

// appendInstant prints what the zone's clocks show, and their offset.
func appendInstant(dst []byte, instant int64, zone *value.Zone) []byte {
	const minute = 60 * value.Second
	instant = min(max(instant, firstWall), lastWall)
	minutes := (zone.Wall(instant) - instant) / minute
	dst = appendWall(dst, instant+minutes*minute)
	sign := byte('+')
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	h, m := byte(minutes/60), byte(minutes%60)
	return append(dst, sign, '0'+h/10, '0'+h%10, ':', '0'+m/10, '0'+m%10)
}

func (p printers) timestampPrinter(t *format.TimestampType) printer {
	unit := t.Unit.Value.Duration()
	return func(dst []byte, v *parquet.Value) []byte {
		micros := v.Int64()
		switch unit {
		case time.Millisecond:
			micros = min(max(micros, firstWall/1000), lastWall/1000) * 1000
		case time.Nanosecond:
			micros = time.Unix(0, micros).UnixMicro()
		}
		if t.IsAdjustedToUTC {
			return appendInstant(dst, micros, p.zone)
		}
		return appendWall(dst, micros)
	}
}

// int96Printer shows what Hive would. Only parquet-mr stores instants, which Hive shows in the writer's zone if the file names it.
func (p printers) int96Printer() (printer, error) {
	switch {
	case !p.int96AreInstants:
		return func(dst []byte, v *parquet.Value) []byte { return appendWall(dst, int96Micros(v)) }, nil
	case p.writerZone == "" || p.writerZone == p.zone.Name():
		return func(dst []byte, v *parquet.Value) []byte { return appendInstant(dst, int96Micros(v), p.zone) }, nil
	}
	zone, err := value.NewZone(p.writerZone)
	if err != nil {
		return nil, fmt.Errorf("writer.time.zone: %w", err)
	}
	return func(dst []byte, v *parquet.Value) []byte { return appendWall(dst, zone.Wall(int96Micros(v))) }, nil
}

func int96Micros(v *parquet.Value) int64 {
	const julianDayOf1970 = 2_440_588
	stored := v.ByteArray()
	day := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julianDayOf1970
	return min(max(day, firstWall/value.Day), lastWall/value.Day)*value.Day + int64(binary.LittleEndian.Uint64(stored))/1000
}
