package engine

import (
	"errors"
	"strings"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Replace asks for some time partitions to be rebuilt from a backfill's input alone.
type Replace struct {
	FirstDay, LastDay int64
	Default           bool
	AllowLoss, DryRun bool
	// RejectsMax holds the replacement back too, as the rows would lose what the rejected records gave them.
	RejectsMax uint64
}

// ParseReplace reads FROM..TO, or one value for both. Each end is a partition's value, or a day within it.
func ParseReplace(t *table.Table, text string) (*Replace, error) {
	i := t.TimePartition()
	if i < 0 {
		return nil, Refuse("--replace needs a table with a time partition")
	}
	p := &t.Partitions[i]
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	const lastDay = 2_932_896 // 9999-12-31
	r, days := &Replace{}, [2]int64{lastDay, lastDay}
	for end, text := range []string{from, to} {
		if text == p.Default && text != "" {
			r.Default = true
			continue
		}
		at, err := (&value.Reader{Zone: t.Zone, Format: p.Format}).Time([]byte(text))
		if err != nil || at == value.NoTime {
			return nil, Refuse("--replace: %q is not a value of %s, whose format is %s; give FROM..TO", text, p.Name, p.Format)
		}
		days[end] = t.Zone.Day(at)
	}
	r.FirstDay, _ = p.Grain.Period(days[0])
	if _, r.LastDay = p.Grain.Period(days[1]); r.LastDay < r.FirstDay {
		return nil, Refuse("--replace: %s comes after %s", from, to)
	}
	return r, nil
}

var errHeld = errors.New("the replacement was held back")

func (r *Replace) loses(would compactor.Result) bool { return would.Lost > 0 && !r.AllowLoss }

// forCompactor looks for lost rows again, as Kafka may have added some since the preview. It gives nil for nil.
func (r *Replace) forCompactor() *compactor.Replace {
	if r == nil {
		return nil
	}
	return &compactor.Replace{FirstDay: r.FirstDay, LastDay: r.LastDay, Default: r.Default, Approve: func(would compactor.Result) error {
		if r.loses(would) {
			return errHeld
		}
		return nil
	}}
}
