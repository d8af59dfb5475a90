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
	warmEvery     = time.Hour
	// These bound what one pass costs.
	warmRowsMax    = 5_000_000
	warmColumnsMax = 4
)

// categories are the columns that are likeliest to be grouped by. The page opens with the first.
func categories(t *table.Table) []string {
	return slices.DeleteFunc(t.GroupNames(), func(name string) bool {
		column := columnNamed(t, name)
		return column < 0 || t.Columns[column].Kind != table.LookupColumn
	})
}

// withCompanion gives a query, and then any that the page asks at the same time, so that one scan serves both.
func withCompanion(t *table.Table, q SummaryQuery) []SummaryQuery {
	names := categories(t)
	switch {
	case len(names) == 0 || q.Duration != "":
	case q.By == "" && q.Stages:
		return []SummaryQuery{q, {By: names[0], WithoutSums: true}}
	case q.By == names[0] && q.WithoutSums && !q.Stages:
		return []SummaryQuery{q, {Stages: true}}
	}
	return []SummaryQuery{q}
}

// KeepWarm caches the likeliest summaries before anyone asks, on one core, until ctx ends. It reads the default range once
// the table is ready and has caught up. After that it never follows the flushes, but makes a pass each hour.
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

// Warm is one pass of KeepWarm. It counts new bases, and the deltas of the groups that have not changed since the pass that
// gave seen, or of all if that is nil. It does nothing in a catch-up. A failure is left for a request to meet and report.
func (r *Reader) Warm(ctx context.Context, seen map[string]bool) map[string]bool {
	queries := []SummaryQuery{{Stages: true}}
	names := categories(r.Table)
	for _, name := range names[:min(len(names), warmColumnsMax)] {
		queries = append(queries, SummaryQuery{By: name})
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
			var err error
			if f.Base.Name != "" {
				err = r.countBase(ctx, head, f, queries)
			}
			if err == nil && (seen == nil || seen[version(f)]) {
				_, err = r.breakDownFile(ctx, head, f, queries)
			}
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
