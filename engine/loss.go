package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
)

// Loss is what a changed definition would drop at once.
type Loss struct {
	// Rows are those that a new or shorter drop_after drops, and that the stored one would keep.
	Rows   int64
	Values []table.Loss
}

// Loss counts what the definition would drop if it were applied at a clock. It reads rows only if the change may lose some.
func (t *Table) Loss(ctx context.Context, clock int64) (loss Loss, err error) {
	for shard, head := range t.Checkpoint.Heads() {
		// The manifest as last read is tried first. It is read again only if a flush has removed one of its files.
		newest := func(ctx context.Context) (*checkpoint.Manifest, error) {
			_, err := t.Checkpoint.Refresh(ctx)
			return t.Checkpoint.Heads()[shard], err
		}
		if loss, err = checkpoint.OnHeadFrom(ctx, head, newest, func(head *checkpoint.Manifest) (Loss, error) { return t.addLoss(ctx, loss, head, clock) }); err != nil {
			return Loss{}, err
		}
	}
	return loss, nil
}

func (t *Table) addLoss(ctx context.Context, loss Loss, head *checkpoint.Manifest, clock int64) (Loss, error) {
	f, err := t.fit(head)
	if err != nil || f.change.Previous == nil {
		return loss, err
	}
	rows, err := t.retentionLoss(ctx, f.change.Previous, head, clock)
	loss.Rows += rows
	converter := t.Table.NewConverter(f.change.Previous)
	if err != nil || !converter.MayLose() {
		return loss, err
	}
	for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
		if err := t.Checkpoint.EachRow(ctx, head, g, func(_, state []byte) error { _, err := converter.Convert(state); return err }); err != nil {
			return loss, err
		}
	}
	loss.Values = converter.Losses(loss.Values)
	return loss, nil
}

func (t *Table) retentionLoss(ctx context.Context, previous *table.Table, head *checkpoint.Manifest, clock int64) (rows int64, err error) {
	if was, now := previous.Retention.DropAfterDays, t.Table.Retention.DropAfterDays; now == 0 || was != 0 && was <= now {
		return 0, nil
	}
	moment := table.Moment{Clock: max(clock, head.Clock), Since: head.Clock}
	before := previous.NewMerger(moment)
	moment.Previous = previous
	after := t.Table.NewMerger(moment)
	for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
		if day := g.Partition.LastDay; day != 0 {
			if t.Table.IsExpired(day, moment.Clock) && !previous.IsExpired(day, moment.Clock) {
				rows += g.Rows
			}
			continue
		}
		// Outside a time partition, each row expires by its own times.
		err := t.Checkpoint.EachRow(ctx, head, g, func(key, state []byte) error {
			row, err := after.Merge(key, state, nil)
			if err != nil || row.Area != table.Expired {
				return err
			}
			if row, err = before.Merge(key, state, nil); err == nil && row.Area != table.Expired {
				rows++
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return rows, nil
}

// CheckLoss refuses a changed definition that would drop rows or values at a clock, unless that is allowed.
func (t *Table) CheckLoss(ctx context.Context, clock int64) error {
	if t.Options.AllowRowLoss {
		return nil
	}
	loss, err := t.Loss(ctx, clock)
	if err != nil {
		return err
	}
	totals := t.Checkpoint.Head().Totals()
	return t.RefuseLoss(loss, totals.AllRows())
}

// RefuseLoss describes a loss as a Refusal, or returns nil if nothing is lost. rows is the table's size.
func (t *Table) RefuseLoss(loss Loss, rows int64) error {
	var lines []string
	if loss.Rows > 0 {
		lines = append(lines, fmt.Sprintf("drop_after: %dd would drop %d of the table's %d rows at once, for good", t.Table.Retention.DropAfterDays, loss.Rows, rows))
	}
	for _, lost := range loss.Values {
		lines = append(lines, fmt.Sprintf("%d of the table's %d rows would lose what they hold of %s, for good", lost.Rows, rows, lost.What))
	}
	if len(loss.Values) > 0 {
		lines = append(lines, "To keep a column's values, give it its new name with `was: OLD`, or take it out of sight with `hidden: true`")
	}
	if lines == nil {
		return nil
	}
	return Refuse("%s. Nothing was changed. Undo the edit or, if that is meant, add --allow-row-loss once", strings.Join(lines, ".\n"))
}
