package files

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

func TestTypedValuesAreSpelledAsTheyArePrinted(t *testing.T) {
	type row struct {
		Small    int32  `parquet:"small"`
		Unsigned uint64 `parquet:"unsigned"`
		Optional *int64 `parquet:"optional"`
		Millis   int64  `parquet:"millis,timestamp(millisecond:local)"`
		Micros   int64  `parquet:"micros,timestamp(microsecond:local)"`
		Nanos    int64  `parquet:"nanos,timestamp(nanosecond:local)"`
		Instant  int64  `parquet:"instant,timestamp(millisecond)"`
	}
	var rows []row
	for _, n := range []int64{1_781_136_000_120, 0, -1, 1_781_136_000_000_000, 1 << 52, math.MinInt64, math.MaxInt64} {
		rows = append(rows, row{int32(n), uint64(n), &n, n, n, n, n}, row{})
	}
	content := asParquet(t, rows)
	f := &openFile{Input: Input{Options: &Options{
		Fields: []string{"small", "unsigned", "optional", "millis", "micros", "nanos", "instant"}, Zone: value.UTC,
	}}}
	cutter, err := f.openParquet(strings.NewReader(content), int64(len(content)))
	var chunk Chunk
	if err == nil {
		_, err = cutter.cut(&chunk)
	}
	if err != nil {
		t.Fatal(err)
	}
	spell := func() (cells []string, typed int) {
		err := chunk.Records(func(r *Record) error {
			for i, cell := range r.Cells {
				if r.Typed != nil && r.Typed[i].Kind != record.Absent {
					cell, typed = r.Typed[i].AppendTyped(nil, value.UTC), typed+1
				}
				cells = append(cells, string(cell))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return cells, typed
	}
	got, typed := spell()
	chunk.Partial = false
	want, stillTyped := spell()
	if !slices.Equal(got, want) || typed == 0 || stillTyped > 0 {
		t.Errorf("with %d typed got %q, and with %d typed %q", typed, got, stillTyped, want)
	}
}
