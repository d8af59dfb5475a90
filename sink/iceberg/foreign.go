package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// checkForeignWrites stops publishing once another engine has changed rows. The checkpoint cannot take in
// that change, and the next snapshot would silently undo it.
func (a *area) checkForeignWrites(v *view) error {
	last, current := v.lastSnapshot(), v.Snapshot(v.CurrentSnapshotID)
	if current == nil {
		return nil
	}
	remedy := "drop the table without its files, and it is published anew"
	if v.Snapshot(last) != nil {
		remedy = fmt.Sprintf("roll the table back to snapshot %d", last)
	}
	const consequence = "accrue neither keeps nor undoes that, and publishes nothing meanwhile. To discard it, "
	for s := current; s != nil; s = v.Snapshot(s.ParentID) {
		switch operation := s.Summary["operation"]; {
		case s.Summary[flushSummary] != "":
			return nil
		case operation != "replace":
			return fmt.Errorf("%s changed the rows of %s in snapshot %d (%s); %s%s",
				cmp.Or(s.Summary["engine-name"], "another engine"), a.name(), s.ID, operation, consequence, remedy)
		case s.ParentID == last:
			return nil
		}
	}
	// The snapshots in between have been expired, so only the counts can tell.
	if !a.mayHaveOurRows(v, current) {
		return fmt.Errorf("another engine changed the number of rows of %s by snapshot %d; %s%s", a.name(), current.ID, consequence, remedy)
	}
	return nil
}

// mayHaveOurRows reports whether a snapshot's counts fit the rows that accrue published. It allows for delete files
// that a rewrite has left behind, and that no longer delete anything.
func (a *area) mayHaveOurRows(v *view, s *metadata.Snapshot) bool {
	var ours int64
	for shard := range max(a.Table.Shards, 1) {
		ours += v.mark(shard).Rows
	}
	records, unknown := strconv.ParseInt(s.Summary["total-records"], 10, 64)
	deletes, _ := strconv.ParseInt(s.Summary["total-position-deletes"], 10, 64)
	return unknown != nil || records-deletes <= ours && ours <= records
}

// restore makes accrue's last snapshot current again, after another engine's rewrite or rollback, or the loss of its files.
// A rewrite mixes the shards' rows, so all come back at once. Whatever any of them has lost is written from its checkpoint.
func (w *writer) restore(ctx context.Context, v *view, head *checkpoint.Manifest) (*change, error) {
	w.shared.log.Warn("the Iceberg table was rewritten, rolled back, moved or damaged; publishing accrue's own files again", "table", w.name())
	c := newChange(v, nil)
	for shard := range max(w.Table.Shards, 1) {
		from, err := w.readPart(ctx, v, shard)
		if err != nil {
			return nil, err
		}
		names, err := w.listFiles(ctx, shard)
		if err != nil {
			return nil, err
		}
		u := &update{writer: w, layout: v.layout, snapshotID: c.snapshotID, number: shard, head: head, from: from, lost: w.missing(shard, from, names)}
		if from.Snapshot == 0 || from.Sequence > 0 && len(u.lost) == 0 {
			continue
		}
		if shard != w.shard.Number {
			// Its files are not pinned. If its owner removes one meanwhile, the next flush tries again.
			other, err := w.shard.OpenShard(ctx, shard)
			if err != nil {
				return nil, err
			}
			u.head = other.Head()
			if !bytes.Equal(u.head.Shape, head.Shape) {
				return nil, fmt.Errorf("shard %d has lost files of %s, and has yet to flush with this definition", shard, w.name())
			}
		}
		if c.parts[shard], err = u.run(ctx); err != nil {
			return nil, err
		}
		c.parts[shard].Snapshot = c.snapshotID
	}
	return c, nil
}
