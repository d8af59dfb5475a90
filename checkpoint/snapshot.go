package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/storage"
)

// Snapshot copies the rows and rejects of each shard's newest manifest to a local folder, where no writer's sweep reaches them,
// and gives their reader. Heads gives those manifests afterwards. Files never change, so a flush meanwhile costs only its new ones.
func (t *Table) Snapshot(ctx context.Context, dir string) (*Reader, error) {
	const tries = 100
	local := storage.Local(dir)
	for range tries {
		heads := t.Heads()
		if slices.ContainsFunc(heads, func(head *Manifest) bool { return head.IsFormat1 }) {
			// download does not know where format 1 has its files, so they are read in place. If one goes meanwhile, the read fails.
			return t.Reader, nil
		}
		missing := t.download(ctx, heads, local)
		if !errors.Is(missing, fs.ErrNotExist) {
			return NewReader(local, t.table), missing
		}
		if _, err := t.Refresh(ctx); err != nil {
			return nil, err
		}
		if slices.Equal(heads, t.Heads()) {
			return nil, missing
		}
	}
	return nil, fmt.Errorf("%d times in a row, a flush replaced files before they could be read; try again when the table is less busy", tries)
}

// download goes on past a missing file, so that the next try has little left to do.
func (t *Table) download(ctx context.Context, heads []*Manifest, to storage.Store) error {
	var downloads errgroup.Group
	downloads.SetLimit(callsMax)
	for shard, head := range heads {
		rows := *head
		rows.Rejects, rows.Outbox = nil, nil
		var names []string
		for name := range rows.FileNames() {
			names = append(names, InShard(shard, rowFolder, name))
		}
		for _, file := range head.Rejects {
			names = append(names, InShard(shard, rejectFolder, file.File))
		}
		for _, name := range names {
			downloads.Go(func() error { return t.downloadFile(ctx, name, to.Path(name)) })
		}
	}
	return downloads.Wait()
}

// downloadFile syncs nothing, as a snapshot does not outlast its process.
func (t *Table) downloadFile(ctx context.Context, name, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	content, err := storage.ReadAll(ctx, t.Store, name)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
