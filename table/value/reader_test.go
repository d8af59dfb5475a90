package value

import (
	"runtime"
	"testing"
)

var wellFormed = []struct {
	t    Type
	text string
}{
	{timestamp, "2026-06-11 08:00:00"},
	{timestamp, "2026-06-11T08:00:00.123+08:00"},
	{timestamp, "1781136000123"},
	{timestamp, "June 11, 2026 8:00 PM"},
	{Type{Kind: Date}, "2026-06-11"},
	{Type{Kind: Bigint}, "1234567890"},
	{Type{Decimal, 16, 2}, "1299.90"},
	{Type{Decimal, 38, 2}, "-1234567890123456789012345.678"},
	{Type{Kind: Double}, "3.14159265358979323846264338327950288"},
	{Type{Kind: Boolean}, "False"},
}

func TestWellFormedValuesAllocateNothing(t *testing.T) {
	r, buffer := shanghaiReader(t), make([]byte, 0, 64)
	for _, format := range []*TimeFormat{nil, mustFormat(t, "MMMM d, yyyy h:mm a")} {
		r.Format = format
		for _, c := range wellFormed {
			text := []byte(c.text)
			allocations := testing.AllocsPerRun(10, func() {
				v, _ := r.Parse(c.t, text)
				Append(buffer, c.t, &v, r.Zone)
			})
			if allocations != 0 {
				t.Errorf("%s: %v allocations", c.text, allocations)
			}
		}
	}
}

func BenchmarkParse(b *testing.B) {
	r := shanghaiReader(b)
	for _, c := range wellFormed {
		b.Run(c.text, func(b *testing.B) {
			for text := []byte(c.text); b.Loop(); {
				_, _ = r.Parse(c.t, text)
			}
		})
	}
}

func BenchmarkTime(b *testing.B) {
	for _, zone := range []string{"Asia/Shanghai", "America/New_York"} {
		r, text := Reader{Zone: mustZone(b, zone)}, []byte("2026-06-11 08:00:00")
		b.Run(zone, func(b *testing.B) {
			for b.Loop() {
				_, _ = r.Time(text)
			}
		})
	}
}

func BenchmarkRatio(b *testing.B) {
	var sum int64
	for seconds := range int64(b.N) {
		var v Value
		v.SetRatio(Type{Decimal, 8, 2}, seconds&(1<<20-1), 3600)
		sum += v.Lo
	}
	runtime.KeepAlive(sum)
}
