package hive

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/pages"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/hive/versions"
	"github.com/accrue-stream/accrue/sink/parquet"
)

// missingFile is a file that a partition's folder lacks, or has damaged.
type missingFile struct {
	checkpoint.Located
	// source is a sound copy elsewhere, if there is one.
	source      string
	sourceBytes int64
	isDamaged   bool
}

// missingFiles gives the files that a partition's folder lacks. Where the previous version's folder has a sound copy, that is the source.
func (u *update) missingFiles(ctx context.Context, p *checkpoint.Partition) (missingFiles []missingFile, err error) {
	store, folder, known := u.hive.Store(p.Area), u.hive.readersFolder(p), u.inventory.get(placeOf(p))
	present, err := listStamps(ctx, store, folder)
	if err != nil {
		return nil, err
	}
	earlier := sync.OnceValues(func() (map[string]fileStamp, error) { return listStamps(ctx, store, known.Folder) })
	// hasSound reads a file only if its size or stamp is not the one in the inventory.
	hasSound := func(folder string, files map[string]fileStamp, edition string) (bool, error) {
		found, exists := files[edition]
		if !exists || found == known.Files[edition] {
			return exists, nil
		}
		return u.isSound(ctx, store, path.Join(folder, edition+versions.Suffix), edition)
	}
	for _, g := range checkpoint.GroupsOf(p) {
		if has, err := hasSound(folder, present, g.Edition); err != nil {
			return nil, err
		} else if has {
			continue
		}
		n := missingFile{Located: g}
		_, n.isDamaged = present[g.Edition]
		if seen, wasSeen := known.Files[g.Edition]; wasSeen && !n.isDamaged && known.Folder != folder {
			files, err := earlier()
			if err != nil {
				return nil, err
			}
			if has, err := hasSound(known.Folder, files, g.Edition); err != nil {
				return nil, err
			} else if has {
				n.source, n.sourceBytes = path.Join(known.Folder, g.Edition+versions.Suffix), seen.Bytes
			}
		}
		missingFiles = append(missingFiles, n)
	}
	return missingFiles, nil
}

// isSound reads a whole file, and checks its checksum.
func (p *Publisher) isSound(ctx context.Context, store storage.Store, name, edition string) (bool, error) {
	if err := p.hive.writing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer p.hive.writing.Release(1)
	content, err := storage.ReadAll(ctx, store, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil && parquet.Check(edition, content) == nil, err
}

// provide makes each missing file, at the path that to gives: from a draft, as a copy, or from the checkpoint. None appears half written.
func (u *update) provide(ctx context.Context, missingFiles []missingFile, to func(missingFile) string) error {
	return storage.Each(ctx, missingFiles, func(ctx context.Context, n missingFile) error {
		store := u.hive.Store(n.Partition.Area)
		if bytes, isDrafted := u.drafted.LoadAndDelete(n.Edition); isDrafted && !n.isDamaged {
			u.noteWritten(n.Located, bytes.(int64))
			if draft := u.own(draftFolder, n.Edition); draft != to(n) {
				return store.Copy(ctx, draft, to(n))
			}
			return nil
		}
		if n.source == "" {
			return u.write(ctx, n.Located, func(content []byte) error { return store.Replace(ctx, to(n), content) })
		}
		if u.hive.isRemote(n.Partition.Area) {
			u.written.Add(n.sourceBytes)
		}
		return store.Copy(ctx, n.source, to(n))
	})
}

// renderer is the memory for making one file after another.
type renderer struct {
	writer  *parquet.Writer
	content *bytes.Buffer
}

func (t *Table) startFile(edition string, stateBytes int64) *renderer {
	r, _ := t.renderers.Get().(*renderer)
	if r == nil {
		r = &renderer{writer: parquet.NewWriter(t.Table, t.Settings.Timestamps), content: &bytes.Buffer{}}
	}
	if int64(r.content.Cap()) < stateBytes {
		r.content = bytes.NewBuffer(pages.Large[byte](int(stateBytes + stateBytes/8)))
	}
	r.content.Reset()
	r.writer.Reset(r.content, edition)
	return r
}

// write derives a group's file from the checkpoint.
func (u *update) write(ctx context.Context, g checkpoint.Located, store func(content []byte) error) error {
	t := u.hive
	if err := t.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.writing.Release(1)
	r, scanner := t.startFile(g.Edition, g.StateBytes), t.Table.NewFullScanner(u.head.Clock)
	defer t.renderers.Put(r)
	err := u.shard.EachRow(ctx, u.head, g, func(key, state []byte) error {
		row, err := scanner.Read(key, state)
		if err != nil {
			return err
		}
		return r.writer.Append(row.Values)
	})
	if err == nil {
		err = r.writer.Close()
	}
	if err != nil {
		return err
	}
	u.noteWritten(g, int64(r.content.Len()))
	return store(r.content.Bytes())
}

func (u *update) noteWritten(g checkpoint.Located, bytes int64) {
	u.written.Add(bytes)
	i := &u.inventory
	i.mu.Lock()
	defer i.mu.Unlock()
	i.fileBytes, i.stateBytes = i.fileBytes+bytes, i.stateBytes+g.StateBytes
}
