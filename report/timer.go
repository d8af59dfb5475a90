package report

import (
	"cmp"
	"math"

	"github.com/accrue-stream/accrue/internal/sketch"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// durationScaleMax is how many decimals of a duration column count.
const durationScaleMax = 6

// timer fills and reads the sketches that a query asks for. They are in this order: the time in each stage but the last,
// the total time, and the duration column.
type timer struct {
	table  *table.Table
	stages int // how many sketches come before the duration column's
	column int // the duration column, or -1
	// A duration is sketched as a count of its column's last digit, so that whole minutes or days stay whole.
	stepsPerStored, secondsPerStep float64
}

func newTimer(t *table.Table, q SummaryQuery) *timer {
	k := &timer{table: t, column: columnNamed(t, q.Duration)}
	if q.Stages {
		k.stages = len(t.Milestones)
	}
	if k.column >= 0 {
		c := &t.Columns[k.column]
		scale := min(c.Type.Scale, durationScaleMax)
		if c.Type.Kind == value.Double {
			scale = durationScaleMax
		}
		k.stepsPerStored = math.Pow10(scale - c.Type.Scale)
		k.secondsPerStep = float64(cmp.Or(int64(c.Unit), value.Day/value.Second)) / math.Pow10(scale)
	}
	return k
}

func (k *timer) sketches() int {
	if k.column >= 0 {
		return k.stages + 1
	}
	return k.stages
}

// count measures stages as a Tally does. The total time runs from a row's first milestone to its last final one.
func (k *timer) count(sketches []sketch.Sketch, row *table.Merged, sign int64) {
	note := func(i int, n int64) {
		if sign > 0 {
			sketches[i].Add(n)
		} else {
			sketches[i].Remove(n)
		}
	}
	last, isEnded := -1, false
	var start, end, lastSecond int64
	for i := range k.stages {
		at := row.Row.Time(i)
		if at == value.NoTime {
			continue
		}
		second := at / value.Second
		if last < 0 {
			start = second
		} else {
			note(last, second-lastSecond)
			if k.table.Milestones[i].Final {
				end, isEnded = second, true
			}
		}
		last, lastSecond = i, second
	}
	if isEnded {
		note(k.stages-1, end-start)
	}
	if k.column >= 0 && row.Values[k.column].Valid {
		stored := storedNumber(&row.Values[k.column], k.table.Columns[k.column].Type.Kind)
		note(k.stages, int64(math.Round(stored*k.stepsPerStored)))
	}
}

// storedNumber gives a number without its decimal scale.
func storedNumber(v *value.Value, kind value.Kind) float64 {
	if kind == value.Double {
		return math.Float64frombits(uint64(v.Lo))
	}
	hi, lo := v.Unscaled(kind)
	return float64(hi-lo>>63)*0x1p64 + float64(lo)
}

// describe adds the sketches' quantiles to the figures of the same rows.
func (k *timer) describe(f *Figures, sketches []sketch.Sketch) {
	if k.stages > 0 {
		for i := range k.stages - 1 {
			f.Stages[i].Time = quantilesOf(&sketches[i], 1)
		}
		f.TotalTime = quantilesOf(&sketches[k.stages-1], 1)
	}
	if k.column >= 0 {
		f.Duration = quantilesOf(&sketches[k.stages], k.secondsPerStep)
	}
}

func quantilesOf(s *sketch.Sketch, secondsPerStep float64) *Quantiles {
	rows := s.Count()
	if rows == 0 {
		return nil
	}
	seconds := func(q float64) float64 { return math.Round(s.Quantile(q)*secondsPerStep*1000) / 1000 }
	return &Quantiles{Rows: rows, MedianSeconds: seconds(0.5), P95Seconds: seconds(0.95)}
}
