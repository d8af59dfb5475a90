package iceberg

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// flushSummary is in the summary of accrue's snapshots, and of no other.
const flushSummary = "accrue.flush"

// commitPending commits the pending change, or a restoration if the table needs one. The caller holds w.committing.
// It reports whether readers now see the head, and gives the view that the commit was based on.
func (w *writer) commitPending(ctx context.Context, v *view, head *checkpoint.Manifest) (done bool, _ *view, err error) {
	if v == nil || w.Table.IsSharded() {
		if v, err = w.open(ctx, head.TableID); err != nil {
			return false, nil, err
		}
	}
	if w.pending == nil && !v.isCurrent() {
		w.pending, err = w.restore(ctx, v, head)
	}
	c := w.pending
	if c == nil {
		return false, nil, err
	}
	if !c.fits(v) {
		// An earlier try of this commit may have taken effect after all. The next step reads what the table has.
		w.pending, w.hasCommitted = nil, false
		w.scheduleListing()
		return false, nil, nil
	}
	if err := w.commit(ctx, v, c, head); err != nil {
		return false, nil, err
	}
	w.pending = nil
	return c.head == head, v, nil
}

// commit must check the claim after v was loaded, and not load it again. A successor's first act is a snapshot, so
// a superseded writer fails either that check or the catalog's.
func (w *writer) commit(ctx context.Context, v *view, c *change, head *checkpoint.Manifest) error {
	next := w.describe(v, c, head)
	var expiredLists []string
	next.Expired, expiredLists = w.expired(v, next.Millis)
	s, manifests := next.Snapshot, c.manifestsOn(v)
	list := manifestFolder(w.shard.Number) + "/" + newName("snap") + ".avro"
	s.ManifestList, next.Properties[listProperty] = w.address(list), w.address(list)
	summarize(s, manifests)
	if c.head == nil || c.erases {
		s.Summary["operation"] = "overwrite"
	}
	content, err := metadata.WriteList(s, manifests)
	if err == nil {
		err = w.store.Replace(ctx, list, content)
	}
	if err == nil {
		err = w.shard.CheckWriter(ctx)
	}
	if err == nil {
		err = w.catalog.Commit(ctx, v.Version, next)
	}
	if err != nil {
		return err // a listing finds the list, unless the commit did take effect
	}
	w.removeLists(ctx, expiredLists)
	w.written.Add(int64(len(content)))
	w.list, w.expiredAt, w.hasCommitted = list, next.Millis, true
	w.retire(w.nameOf(v.Properties[listProperty]))
	if c.head == nil {
		w.part.Store(nil)
	} else {
		w.adopt(c.parts[w.shard.Number], s)
	}
	return nil
}

// describe gives all of a commit but its manifest list and the snapshots that expire.
func (w *writer) describe(v *view, c *change, head *checkpoint.Manifest) metadata.Change {
	// Catalogs refuse a time that runs backwards, as it may between machines.
	now := max(w.Now().UnixMilli(), v.LastUpdatedMillis)
	if c.head != nil {
		head = c.head
	}
	s := &metadata.Snapshot{
		ID: c.snapshotID, ParentID: v.CurrentSnapshotID, SequenceNumber: v.LastSequenceNumber + 1, TimestampMillis: now, SchemaID: &v.layout.schema.ID,
		Summary: map[string]string{flushSummary: strconv.FormatUint(head.Sequence, 10), "accrue.shard": strconv.Itoa(w.shard.Number), "engine-name": "accrue"},
	}
	next := metadata.Change{
		Snapshot: s, Millis: now,
		Properties: map[string]string{catalog.IDProperty: head.TableID, snapshotProperty: strconv.FormatInt(s.ID, 10)},
	}
	var bytes int64
	for shard := range max(w.Table.Shards, 1) {
		m := v.mark(shard)
		if p := c.parts[shard]; p != nil {
			m = p.mark
			text, _ := json.Marshal(m) // it has only numbers and text
			next.Properties[markProperty+strconv.Itoa(shard)] = string(text)
		}
		bytes += m.Bytes
	}
	s.Summary["total-files-size"] = strconv.FormatInt(bytes, 10)
	if v.layout.fieldIDs != v.Properties[fieldsProperty] {
		next.Properties[fieldsProperty] = v.layout.fieldIDs
	}
	if v.layout.schema.ID != v.CurrentSchemaID {
		next.Schema = &v.layout.schema
	}
	if v.layout.spec.ID != v.DefaultSpecID {
		next.Spec = &v.layout.spec
	}
	if catalog.PathOf(v.Location) != w.location() {
		next.Location = w.address(catalog.Folder)
	}
	if comment := w.Table.Comment; comment != v.Properties["comment"] && comment != "" {
		next.Properties["comment"] = comment
	}
	return next
}

// manifestsOn gives the change's manifests, and the other shards'.
func (c *change) manifestsOn(v *view) (manifests []metadata.Manifest) {
	for _, shard := range slices.Sorted(maps.Keys(v.manifests)) {
		if c.parts[shard] == nil {
			manifests = append(manifests, v.manifests[shard]...)
		}
	}
	for _, p := range c.parts {
		for _, number := range slices.Sorted(maps.Keys(p.sections)) {
			manifests = append(manifests, p.sections[number].manifests...)
		}
	}
	return manifests
}

// summarize adds the counts that engines plan by, and names the operation.
func summarize(s *metadata.Snapshot, manifests []metadata.Manifest) {
	counts := map[string]int64{
		"total-data-files": 0, "total-records": 0, "total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0,
	}
	var added, removed bool
	for _, m := range manifests {
		files, rows, gone := "data-files", "records", "deleted-"
		if m.Content == metadata.Deletes {
			files, rows, gone = "delete-files", "position-deletes", "removed-"
		}
		counts["total-"+files] += int64(m.AddedFiles + m.ExistingFiles)
		counts["total-"+rows] += m.AddedRows + m.ExistingRows
		if m.SnapshotID == s.ID {
			counts["added-"+files] += int64(m.AddedFiles)
			counts["added-"+rows] += m.AddedRows
			counts[gone+files] += int64(m.DeletedFiles)
			counts[gone+rows] += m.DeletedRows
			added = added || m.Content == metadata.Data && m.AddedFiles > 0
			removed = removed || m.Content == metadata.Deletes && m.AddedFiles > 0 || m.DeletedFiles > 0
		}
	}
	for name, count := range counts {
		s.Summary[name] = strconv.FormatInt(count, 10)
	}
	switch {
	case added && removed:
		s.Summary["operation"] = "overwrite"
	case removed:
		s.Summary["operation"] = "delete"
	default:
		s.Summary["operation"] = "append"
	}
}

// adopt makes a part that has just been committed the current one, and retires the files that it has replaced.
func (w *writer) adopt(next *part, s *metadata.Snapshot) {
	from := w.part.Load()
	for number, changed := range next.sections {
		if from.section(number) == changed {
			continue
		}
		for i, m := range changed.manifests {
			changed.manifests[i] = m.In(s)
		}
		for _, content := range []metadata.Content{metadata.Data, metadata.Deletes} {
			for _, e := range w.entries(content, changed, nil) {
				if e.Status == metadata.Added {
					e.SequenceNumber = s.SequenceNumber
				}
			}
		}
	}
	w.retire(without(w.storedOf(w.shard.Number, from, next), w.storedOf(w.shard.Number, next, from))...)
	w.part.Store(next)
	w.lost = nil
}

// without gives the names of the files that are not among some others.
func without(files, others []stored) (names []string) {
	isOther := make(map[string]bool, len(others))
	for _, f := range others {
		isOther[f.name] = true
	}
	for _, f := range files {
		if !isOther[f.name] {
			names = append(names, f.name)
		}
	}
	return names
}
