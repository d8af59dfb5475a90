package iceberg

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

const (
	// snapshotsMax bounds the table's JSON, which every commit and every query handles whole.
	// A running query needs only its snapshot's files, and those stay for the whole grace.
	snapshotsMax = 100
	// inspectAtOnce is how many files each publication looks at, in turn.
	inspectAtOnce = 32
	// listingsInGrace is how often a shard lists its folders, which finds orphans, and saves the journal.
	listingsInGrace = 8
	journalFolder   = "retired"
)

// upkeep is what a writer knows of the files in its folders.
type upkeep struct {
	// lost are the part's files that are missing or damaged, and toInspect those that have not had their turn.
	lost      map[string]bool
	toInspect []stored
	// listed is the last listing of the folders, until clean has compared the journal with it.
	listed   []string
	listedAt time.Time
	// retired are the files that have left the table and are not yet in the journal.
	retired []string
	journal *sink.Journal
	// list is the last manifest list that this writer has committed.
	list string
	// expiredAt is the last time as of which no snapshot was due to expire.
	expiredAt int64
	// held has the files that each tag or branch of someone else's needs.
	held map[int64][]string
}

// scheduleListing makes the next publication list the folders.
func (u *upkeep) scheduleListing() { u.listedAt, u.toInspect, u.lost = time.Time{}, nil, nil }

// retire notes files that have left the table. It skips other shards' files, which those find by listing.
func (w *writer) retire(names ...string) {
	for _, name := range names {
		if slices.Contains(foldersOf(w.shard.Number), path.Dir(name)) {
			w.retired = append(w.retired, name)
		}
	}
}

func foldersOf(shard int) []string {
	return []string{dataFolder(shard), manifestFolder(shard), keyFolder(shard)}
}

// listFiles gives the files that accrue has written for a shard, sorted.
func (a *area) listFiles(ctx context.Context, shard int) ([]string, error) {
	files := []string{}
	for _, folder := range foldersOf(shard) {
		names, err := a.store.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if ownName.MatchString(name) {
				files = append(files, folder+"/"+name)
			}
		}
	}
	slices.Sort(files)
	return files, nil
}

func containsSorted(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

func (a *area) missing(shard int, p *part, listed []string) map[string]bool {
	missing := map[string]bool{}
	for _, f := range a.storedOf(shard, p, nil) {
		if !containsSorted(listed, f.name) {
			missing[f.name] = true
		}
	}
	return missing
}

// inspect looks for lost files: among all when a listing is due, and by their sizes among the next few.
func (w *writer) inspect(ctx context.Context) (err error) {
	p, now := w.part.Load(), w.Now()
	if now.Sub(w.listedAt) >= w.Settings.Grace/listingsInGrace {
		if w.listed, err = w.listFiles(ctx, w.shard.Number); err != nil {
			return err
		}
		w.listedAt, w.lost = now, w.missing(w.shard.Number, p, w.listed)
	}
	if len(w.toInspect) == 0 {
		w.toInspect = w.storedOf(w.shard.Number, p, nil)
	}
	turn := w.toInspect[:min(len(w.toInspect), inspectAtOnce)]
	w.toInspect = w.toInspect[len(turn):]
	var mu sync.Mutex
	var isDamaged bool
	err = storage.Each(ctx, turn, func(ctx context.Context, f stored) error {
		size, err := storage.SizeOf(ctx, w.store, f.name)
		if errors.Is(err, fs.ErrNotExist) || err == nil && f.bytes != 0 && size != f.bytes {
			mu.Lock()
			defer mu.Unlock()
			if w.lost == nil {
				w.lost = map[string]bool{}
			}
			w.lost[f.name], isDamaged, err = true, true, nil
		}
		return err
	})
	if err != nil || !isDamaged {
		return err
	}
	// Whatever took one file may have taken more.
	listed, err := w.listFiles(ctx, w.shard.Number)
	if err == nil {
		for name := range w.missing(w.shard.Number, p, listed) {
			w.lost[name] = true
		}
	}
	return err
}

// expired gives the snapshots that were replaced more than the grace ago, and the oldest of too many. A tag or a branch keeps its own.
// It also gives the manifest lists that accrue wrote for those whose grace is over.
func (a *area) expired(v *view, nowMillis int64) (ids []int64, lists []string) {
	snapshots := slices.SortedFunc(slices.Values(v.Snapshots), func(a, b metadata.Snapshot) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	isNamed := map[int64]bool{v.CurrentSnapshotID: true}
	for _, ref := range v.Refs {
		isNamed[ref.SnapshotID] = true
	}
	for i := 0; i+1 < len(snapshots); i++ {
		s, isOld := &snapshots[i], snapshots[i+1].TimestampMillis < nowMillis-a.Settings.Grace.Milliseconds()
		if isNamed[s.ID] || !isOld && len(snapshots)-i < snapshotsMax {
			continue
		}
		ids = append(ids, s.ID)
		if list := a.nameOf(s.ManifestList); isOld && s.ID != v.lastSnapshot() && ownName.MatchString(path.Base(list)) {
			lists = append(lists, list)
		}
	}
	return ids, lists
}

// removeLists removes the manifest lists of snapshots that have just expired, whichever shard wrote them. A list's partition
// values may reveal an erased row, so it should not wait for its writer's next listing. If this fails, that listing finds it.
func (w *writer) removeLists(ctx context.Context, lists []string) {
	if storage.Each(ctx, lists, w.store.Remove) == nil && w.journal != nil {
		w.journal.Forget(lists)
	}
}

// expire does the upkeep of a publication that has no snapshot to add.
func (w *writer) expire(ctx context.Context, v *view) (done bool, err error) {
	now := max(w.Now().UnixMilli(), v.LastUpdatedMillis)
	ids, lists := w.expired(v, now)
	if len(ids) > 0 {
		err = w.shard.CheckWriter(ctx)
		if err == nil {
			err = w.catalog.Commit(ctx, v.Version, metadata.Change{Expired: ids, Millis: now})
		}
	} else if w.folder != nil {
		_, err = w.folder.Hint(ctx) // it may have been lost
	}
	if err != nil {
		return false, err
	}
	w.removeLists(ctx, lists)
	w.expiredAt, w.list = now, w.nameOf(v.Properties[listProperty])
	return true, w.clean(ctx, v)
}

// clean removes the files whose grace is over. A crash loses the journal's latest entries, whose files then stay longer.
func (w *writer) clean(ctx context.Context, v *view) (err error) {
	if !w.hasCommitted {
		return nil
	}
	if w.journal == nil {
		if err := w.openJournal(ctx); err != nil {
			return err
		}
	}
	now := w.Now()
	w.journal.Retire(w.retired, now)
	w.retired = nil
	if w.listed != nil {
		var files []stored
		for _, name := range w.listed {
			files = append(files, stored{name: name})
		}
		unused := without(files, append(w.storedOf(w.shard.Number, w.part.Load(), nil), stored{name: w.list}))
		w.journal.Keep(unused)
		w.journal.Retire(unused, now)
	}
	due := w.journal.RetiredBefore(time.UnixMilli(min(w.expiredAt, now.UnixMilli())).Add(-w.Settings.Grace))
	if len(due) == 0 && w.listed == nil {
		return nil
	}
	if due, err = w.withoutHeld(ctx, v, due); err != nil {
		return err
	}
	if err := w.shard.CheckWriter(ctx); err != nil {
		return err
	}
	if err := storage.Each(ctx, due, w.store.Remove); err != nil {
		return err
	}
	w.journal.Forget(due)
	w.toInspect = slices.DeleteFunc(w.toInspect, func(f stored) bool { return containsSorted(due, f.name) })
	if w.listed == nil {
		return nil
	}
	w.listed = nil
	return w.journal.Save(ctx)
}

func (w *writer) openJournal(ctx context.Context) (err error) {
	// The hint of a table that has gained a catalog would show readers old rows for ever.
	if w.folder == nil {
		err = w.store.Remove(ctx, catalog.HintFile)
	}
	if err == nil {
		w.journal, err = sink.LoadJournal(ctx, w.store, checkpoint.InShard(w.shard.Number, journalFolder))
	}
	return err
}

// withoutHeld leaves out the files that a tag, or a branch other than the main one, needs.
func (w *writer) withoutHeld(ctx context.Context, v *view, names []string) (_ []string, err error) {
	held := map[int64][]string{}
	for name, ref := range v.Refs {
		s := v.Snapshot(ref.SnapshotID)
		if name == metadata.MainBranch || s == nil {
			continue
		}
		held[s.ID] = w.held[s.ID]
		if held[s.ID] == nil {
			held[s.ID], err = w.filesOf(ctx, s)
			if err != nil && !errors.Is(err, errLost) {
				return nil, err
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return containsSorted(held[s.ID], name) })
	}
	w.held = held
	return names, nil
}

// filesOf gives the files that readers of any snapshot need, sorted.
func (a *area) filesOf(ctx context.Context, s *metadata.Snapshot) (names []string, err error) {
	var manifests []metadata.Manifest
	names = []string{a.nameOf(s.ManifestList)}
	err = a.read(ctx, names[0], func(content []byte) (err error) {
		manifests, err = metadata.ReadList(content)
		return err
	})
	for i := 0; i < len(manifests) && err == nil; i++ {
		names = append(names, a.nameOf(manifests[i].Path))
		err = a.read(ctx, a.nameOf(manifests[i].Path), func(content []byte) error {
			paths, err := metadata.PathsIn(content)
			for _, address := range paths {
				names = append(names, a.nameOf(address))
			}
			return err
		})
	}
	slices.Sort(names)
	return names, err
}
