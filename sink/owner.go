package sink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
)

// ownerFile says which table an archive belongs to. A table's own location needs none, as it has the manifests.
const ownerFile = "_accrue/owner.json"

// owner has both locations, since a copy of a table has the same id.
type owner struct {
	TableID string `json:"table_id"`
	Table   string `json:"table"`
	Archive string `json:"archive"`
}

// ErrForeign marks a location that belongs to something else.
var ErrForeign = errors.New("name an empty folder as the location")

func (t *Target) ownerFor(tableID string) owner {
	return owner{tableID, realPath(t.Settings.Location), realPath(t.Settings.ArchiveLocation)}
}

func realPath(location string) string {
	if storage.IsRemote(location) {
		return strings.TrimRight(strings.Replace(location, "s3a://", "s3://", 1), "/")
	}
	if real, err := filepath.EvalSymlinks(location); err == nil {
		return real
	}
	return location
}

func readOwner(ctx context.Context, store storage.Store) (*owner, error) {
	content, err := storage.ReadAll(ctx, store, ownerFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	o := &owner{}
	if err == nil && json.Unmarshal(content, o) != nil {
		err = fmt.Errorf("%s is damaged; %w", store.Path(ownerFile), ErrForeign)
	}
	return o, err
}

// CheckEmpty refuses to start a table among files that readers would take for its rows, or in another's archive.
func (t *Target) CheckEmpty(ctx context.Context) error {
	if o, err := readOwner(ctx, t.Main); err != nil {
		return err
	} else if o != nil {
		return fmt.Errorf("%s is the archive of the table at %s; %w", t.Main.Path(""), o.Table, ErrForeign)
	}
	return checkEmpty(ctx, t.Main)
}

func checkEmpty(ctx context.Context, store storage.Store) error {
	names, err := store.List(ctx, "")
	for _, name := range names {
		if !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, ".") && name != "lost+found" {
			return fmt.Errorf("%s already holds %q, and is not this table's; %w. To load an old table's rows, give its files to `accrue backfill`",
				store.Path(""), name, ErrForeign)
		}
	}
	return err
}

// HoldsTable reports whether a location has manifests. To be safe, it says yes if the location cannot be read.
func (t *Target) HoldsTable(ctx context.Context, location string) bool {
	store, err := t.OpenStore(ctx, location)
	if err != nil {
		return true
	}
	exists, err := checkpoint.Exists(ctx, store)
	return exists || err != nil
}

// CheckArchive changes nothing. It refuses an archive that another table, or another copy of this one, is using.
// isFormat1 says that the table had this archive before archives had owners.
func (t *Target) CheckArchive(ctx context.Context, tableID string, isFormat1 bool) error {
	if t.Archive == nil {
		return nil
	}
	found, err := readOwner(ctx, t.Archive)
	if err != nil {
		return err
	}
	return t.mayTake(ctx, found, t.ownerFor(tableID), isFormat1)
}

func (t *Target) mayTake(ctx context.Context, found *owner, own owner, isFormat1 bool) error {
	if found != nil && *found == own {
		return nil
	}
	if exists, err := checkpoint.Exists(ctx, t.Archive); err != nil {
		return err
	} else if exists {
		return fmt.Errorf("%s holds a table, and so cannot be an archive; %w", t.Archive.Path(""), ErrForeign)
	}
	switch {
	// An archive that was copied, or moved, along with its table names another place as its own.
	case found != nil && found.Table != own.Table && found.Archive == own.Archive && t.HoldsTable(ctx, found.Table):
		return fmt.Errorf("%s is the archive of the table at %s; under retention.archive, %w. Nothing is lost: an archive's files are written from the table's checkpoint",
			t.Archive.Path(""), found.Table, ErrForeign)
	case found != nil && found.TableID == own.TableID, found == nil && isFormat1:
		return nil
	}
	return checkEmpty(ctx, t.Archive)
}

// ClaimArchive is CheckArchive, and then marks the archive as this table's.
func (t *Target) ClaimArchive(ctx context.Context, tableID string, isFormat1 bool) error {
	if t.Archive == nil {
		return nil
	}
	for isWritten := false; ; isWritten = true {
		found, err := readOwner(ctx, t.Archive)
		own := t.ownerFor(tableID)
		if err == nil {
			err = t.mayTake(ctx, found, own, isFormat1)
		}
		// A mark that is found is written again: the write that left it may have failed before it was durable.
		if err != nil || isWritten && found != nil && *found == own {
			return err
		}
		content, err := json.Marshal(own)
		if err != nil {
			return err
		}
		write := t.Archive.Replace
		if found == nil {
			write = t.Archive.Create
		}
		// It is read again, as another may have come first, and as a path resolves only once it exists.
		if err := write(ctx, ownerFile, content); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
