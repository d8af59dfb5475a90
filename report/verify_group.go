package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/table"
)

// checkGroup derives each of a group's rows, and compares the manifest's figures with them.
// It gives the first thing that is wrong, and otherwise adds the group's keys to the set.
func (v Verifier) checkGroup(ctx context.Context, t *table.Table, head *checkpoint.Manifest, g checkpoint.Located, keys *keySet) error {
	p, merger, own := g.Partition, t.NewMerger(table.Moment{Clock: head.Clock, Since: head.Clock}), keys.start()
	var tally table.Tally
	var last []byte
	err := v.Checkpoint.EachRow(ctx, head, g, func(key, state []byte) error {
		row, err := merger.Merge(key, state, nil)
		switch {
		case err != nil:
		case tally.Rows > 0 && bytes.Compare(key, last) <= 0:
			err = errors.New("it is repeated or out of order")
		case !g.MayHold(key):
			err = errors.New("it is outside the keys that the manifest gives")
		case t.ShardOf(key) != v.Shard && p.Area != table.Erased:
			err = fmt.Errorf("it belongs in shard %d", t.ShardOf(key))
		case row.Area != p.Area || string(row.Folder) != p.Folder || row.FirstDay != p.FirstDay || row.LastDay != p.LastDay:
			err = fmt.Errorf("it belongs in %s", checkpoint.PlaceText(row.Area, string(row.Folder)))
		default:
			err = own.add(key)
		}
		if err != nil {
			return fmt.Errorf("row %q: %w", t.KeyText(key), err)
		}
		tally.Count(t, row)
		last = append(last[:0], key...)
		return nil
	})
	if err == nil {
		err = compareTallies(t, &g.Tally, &tally)
	}
	if err != nil {
		return err
	}
	return keys.finish(g, own)
}

func compareTallies(t *table.Table, stated, found *table.Tally) error {
	a, b := FiguresOf(t, stated), FiguresOf(t, found)
	for _, pair := range []struct {
		what          string
		stated, found any
	}{
		{"rows", a.Rows, b.Rows}, {"open rows", a.Open, b.Open}, {"overdue rows", a.Overdue, b.Overdue}, {"sums", a.Sums, b.Sums},
		{"stages", a.Stages, b.Stages},
		// The manifest has only a lower bound.
		{"oldest overdue row", t.LocalTime(max(stated.OverdueSince, found.OverdueSince)), t.LocalTime(found.OverdueSince)},
	} {
		statedText, statedErr := json.Marshal(pair.stated)
		foundText, foundErr := json.Marshal(pair.found)
		if err := errors.Join(statedErr, foundErr); err != nil {
			return err
		}
		if !bytes.Equal(statedText, foundText) {
			return fmt.Errorf("the manifest gives its %s as %s, and its rows give %s", pair.what, statedText, foundText)
		}
	}
	return nil
}
