package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Replace asks for some time partitions to be rebuilt from a backfill's input alone.
type Replace struct {
	FirstDay, LastDay int64
	AllowLoss, DryRun bool
}

// ParseReplace reads FROM..TO, or one value for both. Each end is a partition's value, or a day within it.
func ParseReplace(t *table.Table, text string) (*Replace, error) {
	i := slices.IndexFunc(t.Partitions, func(p table.Partition) bool { return p.Grain != "" })
	if i < 0 {
		return nil, Refuse("--replace needs a table with a time partition")
	}
	p := &t.Partitions[i]
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	var days [2]int64
	for end, text := range []string{from, to} {
		at, err := (&value.Reader{Zone: t.Zone, Format: p.Format}).Time([]byte(text))
		if err != nil || at == value.NoTime {
			return nil, Refuse("--replace: %q is not a value of %s, whose format is %s; give FROM..TO", text, p.Name, p.Format)
		}
		days[end] = t.Zone.Day(at)
	}
	r := &Replace{}
	r.FirstDay, _ = p.Grain.Period(days[0])
	if _, r.LastDay = p.Grain.Period(days[1]); r.LastDay < r.FirstDay {
		return nil, Refuse("--replace: %s comes after %s", from, to)
	}
	return r, nil
}

var errHeld = errors.New("the replacement was held back")

func (w *writer) replace(ctx context.Context, request compactor.Request, r *Replace) (result compactor.Result, held bool, err error) {
	// Changes that were read earlier are published first, or they would bring the wrong events back.
	if err := w.flushWaiting(ctx); err != nil {
		return result, false, err
	}
	request.Replace = &compactor.Replace{FirstDay: r.FirstDay, LastDay: r.LastDay, Approve: func(would compactor.Result) error {
		if r.DryRun || would.Lost > 0 && !r.AllowLoss {
			return errHeld
		}
		return nil
	}}
	if result, err = w.flush(ctx, request); errors.Is(err, errHeld) {
		return result, true, nil
	}
	return result, false, err
}
