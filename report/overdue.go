package report

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
	"github.com/accrue-stream/accrue/timeline"
)

// overdueSources gives the files that hold overdue rows, and how many such rows there are.
// An item's order is when the row became overdue and its key, and its body is the row's state.
func (r *Reader) overdueSources(head *checkpoint.Manifest) (sources []source, total int64) {
	for _, f := range checkpoint.GroupsOf(head.Sorted()...) {
		if f.Overdue == 0 {
			continue
		}
		total += f.Overdue
		sources = append(sources, source{"overdue " + version(f), f.OverdueSince, func(ctx context.Context) (items []item, err error) {
			err = r.readRows(ctx, head, f, r.Table.NewScannerWithoutSums(clockOf(head, f)), func(key []byte, row *table.Merged) error {
				if row.OverdueSince != value.NoTime {
					items = append(items, item{append(appendRank(nil, row.OverdueSince), key...), bytes.Clone(row.State)})
				}
				return nil
			})
			sortItems(items)
			return items, err
		}})
	}
	return sources, total
}

func overdueRow(tracker *timeline.Tracker, clock int64, it item) (OverdueRow, error) {
	clock = max(clock, rankOf(it.order)) // its shard's clock may be ahead of the table's
	row, err := tracker.Track(it.order[rankBytes:], table.Stored{Moment: table.Moment{Clock: clock, Since: clock}, State: it.body})
	if err != nil {
		return OverdueRow{}, err
	}
	if row == nil {
		return OverdueRow{}, errors.New("a stored row is past retention; run `accrue verify`")
	}
	return OverdueRow{Key: row.Key, Status: row.Status(), OverdueSince: row.OverdueSince, Deadline: row.OverdueFor(), Row: row.Row}, nil
}

// Overdue gives a page of the overdue rows, oldest first.
func (r *Reader) Overdue(ctx context.Context, q PageQuery) (*OverduePage, error) {
	return checkpoint.OnHead(ctx, r.Head, func(head *checkpoint.Manifest) (*OverduePage, error) {
		sources, total := r.overdueSources(head)
		found, next, err := r.page(ctx, sources, q)
		page := &OverduePage{
			Page:   Page{AsOf: r.Table.LocalTime(head.Clock), Total: total, Next: next},
			Before: int64(found.before), Rows: make([]OverdueRow, len(found.items)),
		}
		// Each row needs a Tracker of its own, as it points into that.
		for i := 0; i < len(found.items) && err == nil; i++ {
			page.Rows[i], err = overdueRow(timeline.NewTracker(r.Table), head.Clock, found.items[i])
		}
		return page, err
	})
}

// EachOverdue calls each with every overdue row of one manifest, oldest first. A row is valid only during its call.
// The rows are sorted on disk first, so a slow caller holds neither memory, nor a file, nor a turn to scan.
func (r *Reader) EachOverdue(ctx context.Context, each func(OverdueRow) error) error {
	spool := runs.NewSpool(r.ScratchDir, 0)
	defer spool.Close()
	var mu sync.Mutex
	var clock int64
	spooled := map[string]*runs.Run{} // kept for a second try, after a flush has removed a file
	sorted, err := checkpoint.OnHead(ctx, r.Head, func(head *checkpoint.Manifest) ([]*runs.Run, error) {
		clock = head.Clock
		sources, _ := r.overdueSources(head)
		sorted := make([]*runs.Run, len(sources))
		scans, ctx := errgroup.WithContext(ctx)
		scans.SetLimit(scansAtOnce())
		for i, s := range sources {
			mu.Lock()
			sorted[i] = spooled[s.name]
			mu.Unlock()
			if sorted[i] == nil {
				scans.Go(func() (err error) {
					sorted[i], err = r.spool(ctx, spool, s)
					if err == nil {
						mu.Lock()
						defer mu.Unlock()
						spooled[s.name] = sorted[i]
					}
					return err
				})
			}
		}
		return sorted, scans.Wait()
	})
	if err != nil {
		return err
	}
	rows, tracker := runs.ReadAll(sorted, runs.Span{}), timeline.NewTracker(r.Table)
	for order, state, ok := rows.Next(); ok && err == nil; order, state, ok = rows.Next() {
		var row OverdueRow
		row, err = overdueRow(tracker, clock, item{order, state})
		if err == nil {
			err = each(row)
		}
	}
	return errors.Join(err, rows.Close())
}

func (r *Reader) spool(ctx context.Context, spool *runs.Spool, s source) (*runs.Run, error) {
	run := spool.NewRun()
	return run, r.scan(ctx, func() error {
		items, err := s.read(ctx)
		for i := 0; i < len(items) && err == nil; i++ {
			err = run.Add(items[i].order, items[i].body)
		}
		return errors.Join(err, run.Seal())
	})
}
