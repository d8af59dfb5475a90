package iceberg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
)

// Each shard has folders of its own, so that it can tell its orphans from the files that others are about to commit.
func dataFolder(shard int) string { return catalog.Folder + "/data/shard-" + strconv.Itoa(shard) }

func manifestFolder(shard int) string {
	return catalog.MetadataFolder + "/shard-" + strconv.Itoa(shard)
}

// keyFolder is private, as a key may be a hidden column.
func keyFolder(shard int) string { return checkpoint.InShard(shard, storage.Private, "keys") }

// No file with another kind of name is ever removed.
var ownName = regexp.MustCompile(`^(?:data|deletes|manifest|snap)-[a-z2-7]{16}(?:\.|$)`)

func newName(kind string) string { return kind + "-" + strings.ToLower(rand.Text()[:16]) }

func parquetFile(shard int, name string) string { return dataFolder(shard) + "/" + name + ".parquet" }

func (a *area) address(name string) string { return ddl.WithScheme(a.store.Path(name)) }

// nameOf undoes address. It gives nothing for a file elsewhere, as those of a table that has been moved or copied are.
func (a *area) nameOf(address string) string {
	if rest, isHere := strings.CutPrefix(catalog.PathOf(address), a.location()+"/"); isHere {
		return path.Join(catalog.Folder, rest)
	}
	return ""
}

// errLost marks a file that is missing or damaged. What depends on it is written again.
var errLost = errors.New("is missing or damaged")

// read gives a whole file to parse, whose every error is taken for damage.
func (a *area) read(ctx context.Context, name string, parse func(content []byte) error) error {
	if name == "" {
		return fmt.Errorf("a file outside %s %w", a.location(), errLost)
	}
	content, err := storage.ReadAll(ctx, a.store, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && parse(content) != nil {
		return fmt.Errorf("%s %w", a.store.Path(name), errLost)
	}
	return err
}
