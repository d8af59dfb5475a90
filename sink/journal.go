package sink

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/internal/storage"
)

// Journal remembers when each old file or version folder stopped being published, so that it can be removed after
// the grace period. Losing the journal only makes them stay longer.
type Journal struct {
	store  storage.Store
	folder string
	// stored are the journal's files. Each holds the whole of it, and they sort by age.
	stored  []string
	retired map[string]time.Time
	changed bool
}

// LoadJournal reads the journal that is kept in a folder.
func LoadJournal(ctx context.Context, store storage.Store, folder string) (*Journal, error) {
	j := &Journal{store: store, folder: folder, retired: map[string]time.Time{}}
	var err error
	if j.stored, err = store.List(ctx, folder); err != nil {
		return nil, err
	}
	for _, name := range slices.Backward(j.stored) {
		if strings.HasSuffix(name, ".json") {
			content, err := storage.ReadAll(ctx, store, path.Join(folder, name))
			var retired map[string]time.Time
			if err == nil && json.Unmarshal(content, &retired) == nil {
				maps.Copy(j.retired, retired)
			}
			return j, err
		}
	}
	return j, nil
}

// Retire notes that some paths are no longer published, unless that is known already.
func (j *Journal) Retire(paths []string, now time.Time) {
	for _, name := range paths {
		if _, known := j.retired[name]; !known {
			j.retired[name], j.changed = now.UTC(), true
		}
	}
}

// Keep forgets every path but these.
func (j *Journal) Keep(paths []string) {
	kept := map[string]time.Time{}
	for _, name := range paths {
		if retired, known := j.retired[name]; known {
			kept[name] = retired
		}
	}
	j.changed = j.changed || len(kept) < len(j.retired)
	j.retired = kept
}

// Forget forgets some paths.
func (j *Journal) Forget(paths []string) {
	before := len(j.retired)
	for _, name := range paths {
		delete(j.retired, name)
	}
	j.changed = j.changed || len(j.retired) < before
}

// RetiredBefore gives the paths that were retired before a time, sorted.
func (j *Journal) RetiredBefore(t time.Time) (paths []string) {
	for name, retired := range j.retired {
		if retired.Before(t) {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}

// Save stores any change, in a new file, and then removes the older ones.
func (j *Journal) Save(ctx context.Context) error {
	if !j.changed {
		return nil
	}
	content, err := json.Marshal(j.retired)
	if err != nil {
		return err
	}
	var number uint64
	if len(j.stored) > 0 {
		_, _ = fmt.Sscanf(j.stored[len(j.stored)-1], "%d-", &number) // a stray file is removed below
	}
	name := fmt.Sprintf("%020d-%s.json", number+1, rand.Text()[:8])
	if err := j.store.Create(ctx, path.Join(j.folder, name), content); err != nil {
		return err
	}
	for _, old := range j.stored {
		err = errors.Join(err, j.store.Remove(ctx, path.Join(j.folder, old)))
	}
	j.stored, j.changed = []string{name}, false
	return err
}
