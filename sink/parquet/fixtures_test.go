package parquet

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

const fileName = "part-1.parquet"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tableOf makes a table in Asia/Shanghai with columns c0, c1, ..., of which the first is the key.
func tableOf(t testing.TB, types ...string) *table.Table {
	t.Helper()
	zone, err := value.NewZone("Asia/Shanghai")
	check(t, err)
	made := &table.Table{Zone: zone}
	for i, name := range types {
		typ, err := value.ParseType(name)
		check(t, err)
		made.Columns = append(made.Columns, table.Column{ID: i + 1, Name: fmt.Sprint("c", i), Type: typ})
	}
	return made
}

func everyType(t testing.TB, key string) *table.Table {
	return tableOf(t, key, "bigint", "int", "double", "boolean", "string", "timestamp", "date",
		"decimal(2,1)", "decimal(16,2)", "decimal(18,0)", "decimal(19,4)", "decimal(38,10)")
}

func number(n int64) value.Value   { return value.Value{Lo: n, Valid: true} }
func text(s string) value.Value    { return value.Value{Text: []byte(s), Valid: true} }
func double(f float64) value.Value { return number(int64(math.Float64bits(f))) }

const stretchRows = pageRowsMax + 500

// randomRows gives ascending keys with gaps, and in each column stretches with no, some and only nulls.
func randomRows(t *table.Table, count int) [][]value.Value {
	random := rand.New(rand.NewPCG(1, uint64(count)))
	rows := make([][]value.Value, count)
	for r := range rows {
		row := make([]value.Value, len(t.Columns))
		for i := range row {
			if random.IntN(2) >= (r/stretchRows+i)%3 {
				row[i] = randomValue(random, t.Columns[i].Type)
			}
		}
		row[0] = number(int64(2*r - count))
		if t.Columns[0].Type.Kind == value.String {
			row[0] = text(fmt.Sprintf("单%08d", 2*r))
		}
		rows[r] = row
	}
	return rows
}

func randomValue(random *rand.Rand, typ value.Type) value.Value {
	switch typ.Kind {
	case value.Int:
		return number(int64(int32(random.Uint32N(300) << 24)))
	case value.Double:
		return double(random.NormFloat64() * 1000)
	case value.Boolean:
		return number(random.Int64N(2))
	case value.String:
		return text([]string{"", "a", "Z", "已签收", "é", "😀"}[random.IntN(6)])
	case value.Timestamp:
		return number(value.Day + random.Int64N(30_000*value.Day))
	case value.Date:
		return number(random.Int64N(30_000))
	case value.Decimal:
		n := new(big.Int)
		for range typ.Precision {
			n.Mul(n, big.NewInt(10)).Add(n, big.NewInt(random.Int64N(10)))
		}
		if random.IntN(2) == 0 {
			n.Neg(n)
		}
		low := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
		return value.Value{Lo: int64(low.Uint64()), Hi: n.Rsh(n, 64).Int64(), Valid: true}
	}
	return number(int64(random.Uint64()))
}

func write(t testing.TB, w *Writer, rows [][]value.Value) []byte {
	t.Helper()
	var file bytes.Buffer
	w.Reset(&file, fileName)
	for _, row := range rows {
		check(t, w.Append(row))
	}
	check(t, w.Close())
	return file.Bytes()
}

func openOrdinary(t testing.TB, file []byte) *parquet.File {
	t.Helper()
	opened, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	check(t, err)
	return opened
}

// cell spells a value without the product's code.
func cell(typ value.Type, v value.Value, zone *time.Location) string {
	switch {
	case !v.Valid:
		return `\N`
	case typ.Kind == value.String:
		return string(v.Text)
	case typ.Kind == value.Boolean:
		return fmt.Sprint(v.Lo == 1)
	case typ.Kind == value.Double:
		return fmt.Sprint(math.Float64frombits(uint64(v.Lo)))
	case typ.Kind == value.Timestamp:
		return time.UnixMicro(v.Lo).In(zone).Format("2006-01-02 15:04:05.999999")
	case typ.Kind == value.Date:
		return time.Unix(v.Lo*86400, 0).UTC().Format(time.DateOnly)
	case typ.Kind == value.Decimal:
		n := new(big.Int).Lsh(big.NewInt(v.Hi), 64)
		n.Add(n, new(big.Int).SetUint64(uint64(v.Lo)))
		return new(big.Rat).SetFrac(n, big.NewInt(int64(math.Pow10(typ.Scale)))).FloatString(typ.Scale)
	}
	return fmt.Sprint(v.Lo)
}
