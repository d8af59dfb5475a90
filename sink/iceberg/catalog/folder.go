package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// HintFile has the number of the newest version, for readers that have no catalog.
const HintFile = MetadataFolder + "/version-hint.text"

// InFolder is a table without a catalog. Creating the next vN.metadata.json is the commit.
type InFolder struct{ jsonFiles }

// NewInFolder makes an InFolder.
func NewInFolder(store storage.Store) InFolder { return InFolder{jsonFiles{store: store}} }

func versionFile(number int) string {
	return fmt.Sprintf("%s/v%d.metadata.json", MetadataFolder, number)
}

// newest gives the highest version and its file, or zero.
func (f InFolder) newest(ctx context.Context) (number int, file string, err error) {
	names, err := f.store.List(ctx, MetadataFolder)
	for _, name := range names {
		if strings.HasPrefix(name, "v") && strings.HasSuffix(name, ".json") && numberOf(name) > number {
			number, file = numberOf(name), ddl.WithScheme(f.store.Path(path.Join(MetadataFolder, name)))
		}
	}
	return number, file, err
}

// Load implements Catalog.
func (f InFolder) Load(ctx context.Context) (*Version, error) {
	_, file, err := f.newest(ctx)
	if err != nil || file == "" {
		return nil, err
	}
	t, err := f.read(ctx, file)
	if err != nil {
		return nil, err
	}
	return &Version{t, pointer{file: file}}, nil
}

// Create implements Catalog.
func (f InFolder) Create(ctx context.Context, draft metadata.Draft, nowMillis int64) error {
	return f.add(ctx, 1, metadata.New(draft, nowMillis))
}

// Commit implements Catalog.
func (f InFolder) Commit(ctx context.Context, base *Version, change metadata.Change) error {
	return f.add(ctx, numberOf(base.pointer.file)+1, base.Apply(change, base.pointer.file))
}

func (f InFolder) add(ctx context.Context, number int, t *metadata.Table) error {
	content, err := t.Encode()
	if err == nil {
		err = f.store.Create(ctx, versionFile(number), content)
	}
	if errors.Is(err, fs.ErrExist) {
		return ErrConflict
	} else if err != nil {
		return err
	}
	newest, err := f.Hint(ctx)
	if err != nil {
		return err
	}
	// A writer that was paused may have taken a number that prune had freed, far behind the newest.
	if newest-number >= metadata.VersionsKept {
		return ErrConflict
	}
	f.prune(ctx, number)
	return nil
}

// Hint points readers at the newest version. It looks again after writing, as a slow writer may have replaced a faster one's hint.
func (f InFolder) Hint(ctx context.Context) (newest int, err error) {
	for {
		newest, _, err = f.newest(ctx)
		if err != nil || newest == 0 {
			return newest, err
		}
		if isHinted, err := f.hints(ctx, newest); isHinted || err != nil {
			return newest, err
		}
		if err := f.store.Replace(ctx, HintFile, []byte(strconv.Itoa(newest))); err != nil {
			return newest, err
		}
	}
}

// IsHinted reports whether readers are pointed at a version.
func (f InFolder) IsHinted(ctx context.Context, v *Version) (bool, error) {
	return f.hints(ctx, numberOf(v.pointer.file))
}

func (f InFolder) hints(ctx context.Context, number int) (bool, error) {
	content, err := storage.ReadAll(ctx, f.store, HintFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return string(bytes.TrimSpace(content)) == strconv.Itoa(number), err
}
