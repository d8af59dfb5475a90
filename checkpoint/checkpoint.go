// Package checkpoint owns what a table stores for itself: numbered manifests, the rows' merge state, rejects and the outbox.
// Files never change, and count only once a manifest names them. Creating the next manifest is both the commit
// and the proof of being the only writer. All that readers see is derived from here.
package checkpoint

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/accrue-stream/accrue/internal/cache"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/table"
)

// The folders that each shard has of its own.
const (
	manifestFolder = "manifests"
	rowFolder      = storage.Private + "/rows"
	rejectFolder   = storage.Private + "/rejects"
	outboxFolder   = storage.Private + "/outbox"
)

// InShard gives the name of a file in a shard's own folder.
func InShard(shard int, name ...string) string {
	return "_accrue/shard-" + strconv.Itoa(shard) + "/" + path.Join(name...)
}

// Shard is one shard's manifests, and the files that they name. A table without shards has one.
type Shard struct {
	*Log
	*Reader
	Number int

	// salt keeps a name from coming again when a restored checkpoint repeats an epoch, as readers may still have that file.
	salt  int
	names atomic.Uint64

	mu sync.Mutex
	// existing has the files that may exist, so that a sweep need not list them.
	existing map[string]bool
	sweeps   int
	pinned   map[*Manifest]int
	// isFormat1ArchiveGone saves looking for it at each sweep.
	isFormat1ArchiveGone bool
}

// OpenShard reads a shard's newest manifest, and writes nothing.
func (r *Reader) OpenShard(ctx context.Context, number int) (*Shard, error) {
	log, err := Load(ctx, r.Store, InShard(number, manifestFolder))
	return &Shard{Log: log, Reader: r, Number: number, salt: rand.IntN(1_000_000), existing: map[string]bool{}, pinned: map[*Manifest]int{}}, err
}

// Reader reads the files that any shard's manifests name. It is safe for concurrent use.
type Reader struct {
	Store storage.Store
	// Format1Archive is where format 1 kept archived rows.
	Format1Archive storage.Store

	table *table.Table
	cache *cache.Cache
}

const cacheBytes = 32 << 20

// NewReader makes a Reader of the table at a store's root.
func NewReader(store storage.Store, t *table.Table) *Reader {
	return &Reader{Store: store, table: t, cache: cache.New(cacheBytes)}
}

// create stores a file in one of the shard's folders.
func (s *Shard) create(ctx context.Context, folder, name string, content []byte) error {
	full := InShard(s.Number, folder, name)
	s.mu.Lock()
	s.existing[full] = true
	s.mu.Unlock()
	return s.Store.Create(ctx, full, content)
}

// A name has its writer's epoch, its salt and a count, and the start of the table's id.
var namePattern = regexp.MustCompile(`^part-(\d+)-\d+-([a-z0-9]+)(\.draft-\w+)?$`)

const tableIDChars = 8

// NewName gives a name that no file of the shard has had.
func (s *Shard) NewName() string {
	return fmt.Sprintf("part-%06d-%06d%06d-%s", s.Epoch(), s.salt, s.names.Add(1), s.Head().TableID[:tableIDChars])
}

// IsOfTable reports whether any writer of the table gave a file its name. No other file is ever removed.
func (s *Shard) IsOfTable(name string) bool {
	parts := namePattern.FindStringSubmatch(name)
	return parts != nil && strings.HasPrefix(s.Head().TableID, parts[2])
}

// Owns reports whether this writer or an earlier one named a file. Only those may be swept.
func (s *Shard) Owns(name string) bool {
	if !s.IsOfTable(name) {
		return false
	}
	epoch, err := strconv.ParseUint(namePattern.FindStringSubmatch(name)[1], 10, 64)
	return err == nil && epoch <= s.Epoch()
}

// Exists reports whether any process has begun to write a table at a store's root.
func Exists(ctx context.Context, store storage.Store) (bool, error) {
	names, err := store.List(ctx, InShard(0, manifestFolder))
	return len(names) > 0, err
}
