package files

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/accrue-stream/accrue/table/value"
)

func asParquet[Row any](t testing.TB, rows []Row, options ...parquet.WriterOption) string {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows, options...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// readOneValue writes a value as a column of this type, and reads it for a table in Asia/Shanghai.
func readOneValue(t *testing.T, node parquet.Node, v any, options ...parquet.WriterOption) string {
	t.Helper()
	var out bytes.Buffer
	w := parquet.NewWriter(&out, append(options, parquet.NewSchema("t", parquet.Group{"v": node}))...)
	if _, err := w.WriteRows([]parquet.Row{{parquet.ValueOf(v).Level(0, 0, 0)}}); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	zone, _ := value.NewZone("Asia/Shanghai")
	got, err := readPath(t, write(t, filepath.Join(t.TempDir(), "000000_0"), out.String()), Options{Zone: zone})
	if err != nil || len(got) != 1 {
		t.Fatal(got, err)
	}
	return strings.TrimPrefix(got[0], "1: v=")
}

func TestParquetValuesAreExact(t *testing.T) {
	at := time.Date(2026, 6, 11, 20, 0, 0, 123456789, time.UTC)
	for _, c := range []struct {
		node  parquet.Node
		value any
		want  string
	}{
		{parquet.Int(64), int64(9007199254740993), "9007199254740993"},
		{parquet.Int(8), int32(-5), "-5"},
		{parquet.Uint(32), int32(-1), "4294967295"},
		{parquet.Uint(64), int64(-1), "18446744073709551615"},
		{parquet.Leaf(parquet.BooleanType), true, "true"},
		{parquet.Leaf(parquet.FloatType), float32(0.1), "0.1"},
		{parquet.Leaf(parquet.DoubleType), 1234567.25, "1234567.25"},
		{parquet.String(), "", ""},
		{parquet.String(), "NULL", "NULL"},
		{parquet.Decimal(2, 9, parquet.Int32Type), int32(-5), "-0.05"},
		{parquet.Decimal(1, 4, parquet.FixedLenByteArrayType(2)), [2]byte{0xff, 0x85}, "-12.3"},
		{parquet.Decimal(38, 76, parquet.FixedLenByteArrayType(32)), [32]byte{15: 1}, "3.40282366920938463463374607431768211456"},
		{parquet.UUID(), [16]byte{0: 0xab, 15: 1}, "ab000000-0000-0000-0000-000000000001"},
		{parquet.Date(), int32(20615), "2026-06-11"},
		{parquet.Time(parquet.Millisecond), int32(3_600_500), "01:00:00.5"},
		{parquet.Timestamp(parquet.Millisecond), at.UnixMilli(), "2026-06-12 04:00:00.123+08:00"},
		{parquet.TimestampAdjusted(parquet.Nanosecond, false), at.UnixNano(), "2026-06-11 20:00:00.123456"},
		{parquet.TimestampAdjusted(parquet.Millisecond, false), int64(math.MaxInt64), "9999-12-31 23:59:59.999"},
	} {
		if got := readOneValue(t, c.node, c.value); got != c.want {
			t.Errorf("%s: got %q, want %q", c.node.Type(), got, c.want)
		}
	}
}

func TestInt96FollowsHive(t *testing.T) {
	nanos := uint64(20 * time.Hour)
	at := deprecated.Int96{uint32(nanos), uint32(nanos >> 32), 2_440_588 + 20615}
	for _, c := range []struct{ writer, zone, want string }{
		{"impala", "", "2026-06-11 20:00:00"},
		{"impala", "Asia/Tokyo", "2026-06-11 20:00:00"},
		{"parquet-mr", "", "2026-06-12 04:00:00+08:00"},
		{"parquet-mr", "Asia/Shanghai", "2026-06-12 04:00:00+08:00"},
		{"parquet-mr", "Asia/Tokyo", "2026-06-12 05:00:00"},
	} {
		got := readOneValue(t, parquet.Leaf(parquet.Int96Type), at, parquet.CreatedBy(c.writer, "1", "a"), parquet.KeyValueMetadata("writer.time.zone", c.zone))
		if got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

type nestedRow struct {
	ID    int64 `parquet:"id"`
	Order *struct {
		Total int32 `parquet:"total"`
	} `parquet:"order,optional"`
	Tags  []string           `parquet:"tags,list"`
	Props map[string][]int32 `parquet:"props"`
}

func nestedRows(count int) (rows []nestedRow, want []string) {
	for i := range count {
		row, total, tags, props := nestedRow{ID: int64(i)}, "∅", "[]", "{}"
		if i%3 == 1 {
			row.Order, total = &struct {
				Total int32 `parquet:"total"`
			}{int32(i)}, fmt.Sprint(i)
		}
		if i%2 == 1 {
			row.Tags, tags = []string{`"`, fmt.Sprint(i)}, fmt.Sprintf(`["\"","%d"]`, i)
			row.Props, props = map[string][]int32{"k": {1, 2}}, `{"k":["1","2"]}`
		}
		rows, want = append(rows, row), append(want, fmt.Sprintf("%d: id=%d|order.total=%s|tags=%s|props=%s", i+1, i, total, tags, props))
	}
	return rows, want
}

func TestParquetAcrossPagesAndRowGroups(t *testing.T) {
	rows, want := nestedRows(12_000)
	content := asParquet(t, rows, parquet.PageBufferSize(3000), parquet.MaxRowsPerRowGroup(5000))
	for name, stored := range map[string]string{"a.parquet": content, "named.parquet.gz": content, "packed.parquet.gz": gzipped(content)} {
		withSizes(2000, sampleBytes, func() {
			got, err := readPath(t, write(t, filepath.Join(t.TempDir(), name), stored), Options{})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: got %v and %d rows: %q", name, err, len(got), got[:min(3, len(got))])
			}
		})
	}
}

func TestDamagedParquetIsAnErrorThatNamesTheFile(t *testing.T) {
	rows, _ := nestedRows(1000)
	content := []byte(asParquet(t, rows))
	content[100] ^= 1
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), string(content))
	if _, err := readPath(t, path, Options{}); err == nil || !strings.Contains(err.Error(), "a.parquet: row 1 of column id") {
		t.Errorf("got %v", err)
	}
}

func TestTypesThatTheLibraryDoesNotWrite(t *testing.T) {
	for _, c := range []struct {
		print  printer
		stored []byte
		want   string
	}{
		{printFloat16, []byte{0x00, 0x3e}, "1.5"},
		{printFloat16, []byte{0x00, 0xb4}, "-0.25"},
		{printFloat16, []byte{0x00, 0x02}, "0.000030517578125"},
		{printInterval, []byte{0: 1, 4: 2, 8: 0xac, 9: 0x0d, 11: 0}, "P1M2DT3.500S"},
	} {
		if v := parquet.FixedLenByteArrayValue(c.stored); string(c.print(nil, &v)) != c.want {
			t.Errorf("%x: got %s, want %s", c.stored, c.print(nil, &v), c.want)
		}
	}
}

// FuzzParquet checks that damage is an error that names the file, never a crash.
func FuzzParquet(f *testing.F) {
	rows, _ := nestedRows(6)
	content, root := asParquet(f, rows), f.TempDir()
	for back := range uint16(20) {
		f.Add(back*37, byte(1))
	}
	f.Fuzz(func(t *testing.T, back uint16, flip byte) {
		damaged := []byte(content)
		damaged[len(damaged)-1-int(back)%len(damaged)] ^= flip
		path := write(t, filepath.Join(root, "a.parquet"), string(damaged))
		if _, err := readPath(t, path, Options{}); err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
