package backfill

import (
	"strings"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Replace asks for some time partitions, or the whole table, to be rebuilt from a backfill's input alone.
type Replace struct {
	compactor.Replace
	DryRun bool
	// RejectsMax is the most rejects with which the replacement is still made, as rows lose what those records gave them.
	RejectsMax uint64
}

// ParseReplace reads all, FROM..TO, or one value for both. Each end is a partition's value, or a day within it.
func ParseReplace(t *table.Table, text string) (*Replace, error) {
	if strings.EqualFold(text, "all") {
		return &Replace{Replace: compactor.Replace{All: true}}, nil
	}
	i := t.TimePartition()
	if i < 0 {
		return nil, engine.Refuse("--replace FROM..TO needs a table with a time partition; --replace all rebuilds the whole table")
	}
	p := &t.Partitions[i]
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	const lastDay = 2_932_896 // 9999-12-31
	// The default partition sorts after every day.
	r, days := &Replace{}, [2]int64{lastDay, lastDay}
	for end, text := range []string{from, to} {
		if text == p.Default && text != "" {
			r.Default = true
			continue
		}
		at, err := (&value.Reader{Zone: t.Zone, Format: p.Format}).Time([]byte(text))
		if err != nil || at == value.NoTime {
			return nil, engine.Refuse("--replace: %q is not a value of %s, whose format is %s; give FROM..TO, or all", text, p.Name, p.Format)
		}
		days[end] = t.Zone.Day(at)
	}
	r.FirstDay, _ = p.Grain.Period(days[0])
	_, r.LastDay = p.Grain.Period(days[1])
	if r.LastDay < r.FirstDay {
		return nil, engine.Refuse("--replace: %s comes after %s", from, to)
	}
	return r, nil
}
