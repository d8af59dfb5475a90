package report

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/table"
)

const (
	warmPollEvery = time.Second
	// warmEvery is also how long a file must have been unchanged to be read again. One that changes more often
	// would be out of date by the time that it is asked for.
	warmEvery = time.Hour
	// These bound what one pass costs.
	warmRowsMax    = 5_000_000
	warmColumnsMax = 4
)

var stagesQuery = SummaryQuery{Stages: true}

// categories are the columns that are likeliest to be grouped by. The page opens with the first.
func categories(t *table.Table) []string {
	return slices.DeleteFunc(t.GroupNames(), func(name string) bool {
		column := columnNamed(t, name)
		return column < 0 || t.Columns[column].Kind != table.LookupColumn
	})
}

// companionsOf gives what the page asks for at the same time as a query, so that one scan serves both.
func companionsOf(t *table.Table, q SummaryQuery) []SummaryQuery {
	names := categories(t)
	switch {
	case len(names) == 0 || q.Duration != "":
	case q.By == "" && q.Stages:
		return []SummaryQuery{{By: names[0], WithoutSums: true}}
	case q.By == names[0] && q.WithoutSums && !q.Stages:
		return []SummaryQuery{stagesQuery}
	}
	return nil
}

// KeepWarm caches the likeliest summaries before anyone asks, on one core, until ctx ends. It reads the default range once
// the table is ready and has caught up, and after that only files that have stopped changing. It never follows the flushes.
func (r *Reader) KeepWarm(ctx context.Context, ready func() error) {
	var seen map[string]bool
	for pause := warmPollEvery; sleep.For(ctx, pause) == nil; {
		if ready() == nil {
			seen = r.Warm(ctx, seen)
		}
		if seen != nil {
			pause = warmEvery
		}
	}
}

// Warm is one pass of KeepWarm. It reads the files whose versions are in seen, or all if that is nil, and gives the versions
// that it saw. It reads none while the table is catching up. A failure is left for a request to meet and report.
func (r *Reader) Warm(ctx context.Context, seen map[string]bool) map[string]bool {
	var companions []SummaryQuery
	names := categories(r.Table)
	for _, name := range names[:min(len(names), warmColumnsMax)] {
		companions = append(companions, SummaryQuery{By: name})
	}
	versions, err := checkpoint.OnHead(ctx, r.Head, func(head *checkpoint.Manifest) (map[string]bool, error) {
		if r.IsCatchingUp(head) {
			return seen, nil
		}
		_, covered := r.summarize(head, SummaryQuery{Undated: true})
		versions, rows := map[string]bool{}, int64(0)
		// The oldest periods come first, and they change least.
		for _, f := range checkpoint.GroupsOf(covered...) {
			rows += f.Rows
			if rows > warmRowsMax {
				break
			}
			versions[version(f)] = true
			if seen != nil && !seen[version(f)] {
				continue
			}
			_, err := r.breakDownFile(ctx, head, f, stagesQuery, companions)
			if errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
				return versions, err
			}
		}
		return versions, nil
	})
	if err != nil && versions == nil {
		return seen
	}
	return versions
}
