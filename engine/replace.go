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
	Default           bool
	AllowLoss, DryRun bool
	// RejectsMax holds the replacement back too, as the rows would lose what the rejected records gave them.
	RejectsMax uint64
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

// replace looks before it claims the table, so one that is held back changes nothing and displaces no one.
func (w *writer) replace(ctx context.Context, backfill Backfill, in *loaded) (result compactor.Result, held bool, err error) {
	r := backfill.Replace
	replace := &compactor.Replace{FirstDay: r.FirstDay, LastDay: r.LastDay, Default: r.Default, Approve: func(would compactor.Result) error {
		if r.DryRun || would.Lost > 0 && !r.AllowLoss || uint64(in.summary.Counts.Rejected) > r.RejectsMax {
			return errHeld
		}
		return nil
	}}
	request := func() compactor.Request {
		request := w.flushRequest(backfill, in)
		request.Replace = replace
		return request
	}
	if w.following {
		err = w.flushWaiting(ctx)
	} else if w.compactor == nil {
		err = w.recoverState(ctx)
	}
	if err == nil {
		result, err = w.compactor.Preview(ctx, request())
	}
	if err != nil || replace.Approve(result) != nil {
		return result, err == nil, err
	}
	// Changes that were read earlier are published first, or they would bring the wrong events back.
	if err = w.takeOver(ctx); err == nil {
		err = w.flushWaiting(ctx)
	}
	if err == nil {
		result, err = w.flush(ctx, request())
	}
	if errors.Is(err, errHeld) {
		return result, true, nil
	}
	return result, false, err
}
