package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

func TestAnOrdinaryReaderSeesEveryValue(t *testing.T) {
	shanghai, err := time.LoadLocation("Asia/Shanghai")
	check(t, err)
	for layout, zone := range map[config.Timestamps]*time.Location{
		config.Int96Local: shanghai, config.Int96Instant: time.UTC, config.Int64Local: shanghai,
	} {
		of := everyType(t, "bigint")
		rows := randomRows(of, 2*stretchRows+1)
		location := t.TempDir()
		folder := filepath.Join(location, "channel=a%2Fb 店+")
		check(t, os.Mkdir(folder, 0o700))
		check(t, os.WriteFile(filepath.Join(folder, "1.parquet"), write(t, NewWriter(of, layout), rows), 0o600))

		types, got, err := parquettest.ReadTable(location)
		check(t, err)
		const wantTypes = "map[c0:BIGINT c1:BIGINT c10:DECIMAL(18,0) c11:DECIMAL(19,4) c12:DECIMAL(38,10) c2:INTEGER c3:DOUBLE " +
			"c4:BOOLEAN c5:VARCHAR c6:TIMESTAMP c7:DATE c8:DECIMAL(2,1) c9:DECIMAL(16,2) channel:VARCHAR]"
		if fmt.Sprint(types) != wantTypes || len(got) != len(rows) || got[0]["channel"] != "a/b 店+" {
			t.Fatalf("%s: %d rows of %v", layout, len(got), types)
		}
		for r, row := range rows {
			for i, c := range of.Columns {
				if want := cell(c.Type, row[i], zone); got[r][c.Name] != want {
					t.Fatalf("%s: row %d, %s is %q, want %q", layout, r, c.Type, got[r][c.Name], want)
				}
			}
		}
	}
}

func TestSchemaIsOneThatHiveReads(t *testing.T) {
	of := everyType(t, "string")
	of.Columns[0].Hidden, of.Columns[2].Hidden = true, true
	footer := openOrdinary(t, write(t, NewWriter(of, config.Int96Local), randomRows(of, 10))).Metadata()
	var got []string
	for _, c := range footer.Schema[1:] {
		got = append(got, fmt.Sprintf("%s %s %d", c.Name, c.Type.V, c.TypeLength.V))
		if c.TypeLength.Valid != (c.Type.V == format.FixedLenByteArray) || c.FieldID == 0 {
			t.Errorf("%+v", c)
		}
	}
	want := []string{
		"c1 INT64 0", "c3 DOUBLE 0", "c4 BOOLEAN 0", "c5 BYTE_ARRAY 0", "c6 INT96 0", "c7 INT32 0",
		"c8 FIXED_LEN_BYTE_ARRAY 1", "c9 FIXED_LEN_BYTE_ARRAY 7", "c10 FIXED_LEN_BYTE_ARRAY 8",
		"c11 FIXED_LEN_BYTE_ARRAY 9", "c12 FIXED_LEN_BYTE_ARRAY 16",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestPagesAreVersion1WithoutStatistics(t *testing.T) {
	of := everyType(t, "bigint")
	file := write(t, NewWriter(of, config.Int96Local), randomRows(of, 100))
	for _, c := range openOrdinary(t, file).Metadata().RowGroups[0].Columns {
		var header format.PageHeader
		check(t, thrift.NewDecoder(compact.NewReaderFromBytes(file[c.MetaData.DataPageOffset:])).Decode(&header))
		data := header.DataPageHeader.V
		if header.Type != format.DataPage || data.Encoding > dictionaryEncoded || header.CRC == 0 ||
			data.Statistics.NullCount != 0 || data.Statistics.MaxValue != nil || c.MetaData.Codec > format.Snappy {
			t.Errorf("%s: %+v", c.MetaData.PathInSchema, header)
		}
	}
}

func TestFooterTellsHiveHowToReadTimestamps(t *testing.T) {
	for layout, wantZone := range map[config.Timestamps]string{config.Int96Local: "UTC", config.Int96Instant: "Asia/Shanghai"} {
		file := openOrdinary(t, write(t, NewWriter(tableOf(t, "bigint", "timestamp"), layout), nil))
		zone, _ := file.Lookup("writer.time.zone")
		if by := file.Metadata().CreatedBy; zone != wantZone || strings.Contains(by, "(build") || strings.HasPrefix(by, "parquet-mr version ") != (layout == config.Int96Instant) {
			t.Errorf("%s: created by %q in %q", layout, by, zone)
		}
	}
}

func TestStatisticsAreExact(t *testing.T) {
	of := everyType(t, "string")
	file := openOrdinary(t, write(t, NewWriter(of, config.Int64Local), randomRows(of, groupRowsMax+5000)))
	if len(file.RowGroups()) != 2 {
		t.Fatalf("%d row groups", len(file.RowGroups()))
	}
	for _, group := range file.RowGroups() {
		for _, chunk := range group.ColumnChunks()[:len(of.Columns)] {
			index, err := chunk.ColumnIndex()
			check(t, err)
			var all []parquet.Value
			pages := chunk.Pages()
			for i := range index.NumPages() {
				page, err := pages.ReadPage()
				check(t, err)
				values := make([]parquet.Value, page.NumValues())
				if _, err := page.Values().ReadValues(values); !errors.Is(err, io.EOF) {
					check(t, err)
				}
				if index.NullPage(i) != (page.NumNulls() == page.NumValues()) {
					t.Errorf("column %d, page %d: wrong about being all null", chunk.Column(), i)
				}
				checkBounds(t, chunk, values, index.MinValue(i), index.MaxValue(i), index.NullCount(i))
				all = append(all, values...)
			}
			check(t, pages.Close())
			least, greatest, _ := chunk.(*parquet.FileColumnChunk).Bounds()
			checkBounds(t, chunk, all, least, greatest, chunk.(*parquet.FileColumnChunk).NullCount())
		}
	}
}

func checkBounds(t *testing.T, chunk parquet.ColumnChunk, values []parquet.Value, least, greatest parquet.Value, nulls int64) {
	t.Helper()
	present := slices.DeleteFunc(slices.Clone(values), parquet.Value.IsNull)
	if int(nulls) != len(values)-len(present) {
		t.Errorf("column %d: %d nulls, want %d", chunk.Column(), nulls, len(values)-len(present))
	}
	if compare := chunk.Type().Compare; len(present) > 0 &&
		(!parquet.Equal(least, slices.MinFunc(present, compare)) || !parquet.Equal(greatest, slices.MaxFunc(present, compare))) {
		t.Errorf("column %d: wrong bounds %v and %v", chunk.Column(), least, greatest)
	}
}

// An index with empty bounds makes Spark skip every page, so a column has true bounds or no index.
func TestAwkwardBounds(t *testing.T) {
	for _, c := range []struct {
		name, typ string
		values    []value.Value
		want      string
	}{
		{"NaN", "double", []value.Value{double(1), double(math.NaN())}, "none, old true, index false"},
		{"zero", "double", []value.Value{double(0)}, "0000000000000080..0000000000000000, old true, index true"},
		{"empty text", "string", []value.Value{text("")}, ".., old false, index true"},
		{"unsigned text", "string", []value.Value{text("é"), text("z")}, "7a..c3a9, old false, index true"},
		{"long text", "string", []value.Value{text("a"), text(strings.Repeat("z", 2000))}, "none, old false, index false"},
		{"INT96", "timestamp", []value.Value{number(value.Day)}, "none, old false, index false"},
		{"only nulls", "int", []value.Value{{}}, "none, old false, index true"},
	} {
		var rows [][]value.Value
		for i, v := range c.values {
			rows = append(rows, []value.Value{number(int64(i)), v})
		}
		chunks := openOrdinary(t, write(t, NewWriter(tableOf(t, "bigint", c.typ), config.Int96Local), rows)).Metadata().RowGroups[0].Columns
		s, got := chunks[1].MetaData.Statistics, "none"
		if s.MinValue != nil || s.MaxValue != nil {
			got = fmt.Sprintf("%x..%x", s.MinValue, s.MaxValue)
		}
		got += fmt.Sprintf(", old %t, index %t", s.Max != nil, chunks[1].ColumnIndexLength > 0)
		if got != c.want {
			t.Errorf("%s: %s", c.name, got)
		}
	}
}

func TestLargeRowsAreWrittenOutAsTheyCome(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(tableOf(t, "bigint", "string"), config.Int96Local)
	w.Reset(&file, fileName)
	random, large := rand.NewChaCha8([32]byte{}), make([]byte, 1<<20)
	for i := range 60 {
		_, _ = random.Read(large)
		check(t, w.Append([]value.Value{number(int64(i)), {Text: large, Valid: true}}))
		if held := (i+1)*len(large) - file.Len(); held > groupBytesMax+pageBytesMax {
			t.Fatalf("after %d rows, %d bytes are not written", i+1, held)
		}
	}
	check(t, w.Close())
	if rows := openOrdinary(t, file.Bytes()).NumRows(); rows != 60 {
		t.Errorf("%d rows", rows)
	}
}

func TestHiddenColumnsLeaveNoTrace(t *testing.T) {
	of := tableOf(t, "string", "string", "int")
	of.Columns[0].Hidden, of.Columns[1].Hidden = true, true
	fileWith := func(secret string) []byte {
		return write(t, NewWriter(of, config.Int96Local), [][]value.Value{
			{text(secret + "1"), text(secret), number(2)}, {text(secret + "2"), {}, number(1)},
		})
	}
	file := fileWith("one")
	if !bytes.Equal(file, fileWith("another")) {
		t.Error("the file depends on hidden values")
	}
	if footer := openOrdinary(t, file).Metadata(); len(footer.Schema) != 2 || len(footer.RowGroups[0].SortingColumns) > 0 {
		t.Errorf("got %+v", footer)
	}
}

func TestAReusedWriterForgetsAnAbandonedFile(t *testing.T) {
	of := everyType(t, "string")
	w := NewWriter(of, config.Int96Local)
	rows := randomRows(of, 100)
	first := write(t, w, rows)
	w.Reset(io.Discard, fileName)
	for _, row := range randomRows(of, stretchRows) {
		check(t, w.Append(row))
	}
	if !bytes.Equal(write(t, w, rows), first) {
		t.Error("the same rows gave another file")
	}
}

func TestKeysMustAscend(t *testing.T) {
	w := NewWriter(tableOf(t, "string"), config.Int96Local)
	for _, second := range []value.Value{text("a"), text("b"), {}, text(strings.Repeat("c", table.KeyBytesMax+1))} {
		w.Reset(io.Discard, fileName)
		check(t, w.Append([]value.Value{text("b")}))
		if w.Append([]value.Value{second}) == nil || w.Close() == nil {
			t.Errorf("%.5q was taken after b", second.Text)
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	reader, closed := io.Pipe()
	check(t, reader.Close())
	w := NewWriter(tableOf(t, "bigint"), config.Int96Local)
	w.Reset(closed, fileName)
	if err := errors.Join(w.Append([]value.Value{number(1)}), w.Close()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestAppendAllocatesNothing(t *testing.T) {
	of := everyType(t, "string")
	w, rows := NewWriter(of, config.Int96Local), randomRows(of, pageRowsMax-1)
	if allocations := testing.AllocsPerRun(3, func() {
		w.Reset(io.Discard, fileName)
		for _, row := range rows {
			check(t, w.Append(row))
		}
	}); allocations > 2 { // both are in Reset
		t.Errorf("%v allocations for %d rows", allocations, len(rows))
	}
}
