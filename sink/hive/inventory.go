package hive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/hive/versions"
	"github.com/accrue-stream/accrue/table"
)

const (
	inventoryFile = "inventory.json"
	// inspectAtOnce is how many partitions each flush looks at, in turn.
	inspectAtOnce = 16
	// scrubBytes is about how much a comparison of every folder reads, to find damage that leaves a file's stamp as it was.
	scrubBytes = 16 << 20
)

// inventory remembers how readers' files looked when they were known to be sound. Losing it only costs reading them.
type inventory struct {
	mu     sync.Mutex
	places map[sink.Place]*partitionFiles // nil until it is loaded
	// unsaved counts what has been written since it was saved, and savedBytes is its own size.
	isChanged           bool
	unsaved, savedBytes int64
	// toInspect are the partitions that have not had their turn.
	toInspect []sink.Place
	// fileBytes and stateBytes are those of the rows that have been written so far.
	fileBytes, stateBytes int64
}

// partitionFiles is the inventory's entry for one partition. It is replaced, never changed.
type partitionFiles struct {
	Area      table.Area `json:"area"`
	Partition string     `json:"partition"`
	Folder    string     `json:"folder"`
	// Files is by edition.
	Files map[string]fileStamp `json:"files"`
}

// fileStamp is enough to tell that a file has been changed or replaced, without reading it.
type fileStamp struct {
	Bytes int64  `json:"bytes"`
	Stamp string `json:"stamp"`
}

func placeOf(p *checkpoint.Partition) sink.Place { return sink.Place{Area: p.Area, Folder: p.Folder} }

func (i *inventory) get(place sink.Place) *partitionFiles {
	i.mu.Lock()
	defer i.mu.Unlock()
	return cmp.Or(i.places[place], &partitionFiles{})
}

func (i *inventory) set(s *partitionFiles) {
	i.mu.Lock()
	defer i.mu.Unlock()
	place := sink.Place{Area: s.Area, Folder: s.Partition}
	if old := i.places[place]; old == nil || old.Folder != s.Folder || !maps.Equal(old.Files, s.Files) {
		i.places[place], i.isChanged = s, true
	}
}

// listStamps gives the files in a folder, by their editions.
func listStamps(ctx context.Context, store storage.Store, folder string) (map[string]fileStamp, error) {
	entries, err := store.Entries(ctx, folder)
	files := make(map[string]fileStamp, len(entries))
	for _, entry := range entries {
		if edition, isParquet := strings.CutSuffix(entry.Name, versions.Suffix); isParquet {
			files[edition] = fileStamp{entry.Bytes, entry.Stamp}
		}
	}
	return files, err
}

// addToInventory notes the files of a partition that are in its folder and have just been written or checked.
func (p *Publisher) addToInventory(ctx context.Context, partition *checkpoint.Partition) error {
	folder := p.hive.readersFolder(partition)
	files, err := listStamps(ctx, p.hive.Store(partition.Area), folder)
	maps.DeleteFunc(files, func(edition string, _ fileStamp) bool {
		return !slices.ContainsFunc(partition.Groups, func(g checkpoint.Group) bool { return g.Edition == edition })
	})
	if err == nil {
		p.inventory.set(&partitionFiles{partition.Area, partition.Folder, folder, files})
	}
	return err
}

func (p *Publisher) readInventory(ctx context.Context) (places map[sink.Place]*partitionFiles, size int64, err error) {
	content, err := storage.ReadAll(ctx, p.hive.Main, p.own(inventoryFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	var entries []partitionFiles
	if json.Unmarshal(content, &entries) != nil {
		entries = nil
	}
	places = map[sink.Place]*partitionFiles{}
	for i, s := range entries {
		places[sink.Place{Area: s.Area, Folder: s.Partition}] = &entries[i]
	}
	return places, int64(len(content)), nil
}

// loadInventory reads the inventory if need be. It then forgets the stamps of about scrubBytes of files, picked at random,
// so that those are read and checked.
func (p *Publisher) loadInventory(ctx context.Context) (err error) {
	i := &p.inventory
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.places == nil {
		if i.places, i.savedBytes, err = p.readInventory(ctx); err != nil {
			return err
		}
	}
	places, left := slices.Collect(maps.Keys(i.places)), int64(scrubBytes)
	rand.Shuffle(len(places), func(a, b int) { places[a], places[b] = places[b], places[a] })
	for _, place := range places {
		doubted := *i.places[place]
		doubted.Files = maps.Clone(doubted.Files)
		for edition, seen := range doubted.Files {
			if left > 0 {
				doubted.Files[edition], left = fileStamp{Bytes: seen.Bytes}, left-max(seen.Bytes, 64<<10)
			}
		}
		i.places[place] = &doubted
		if left <= 0 {
			break
		}
	}
	return nil
}

// saveInventory stores a changed inventory. A large one is stored only once it is a small share of the bytes published since the last time.
func (p *Publisher) saveInventory(ctx context.Context, written int64) error {
	const smallBytes = 256 << 10
	i, held := &p.inventory, map[sink.Place]bool{}
	for _, partition := range p.published.Partitions {
		held[placeOf(partition)] = true
	}
	i.mu.Lock()
	before := len(i.places)
	maps.DeleteFunc(i.places, func(place sink.Place, _ *partitionFiles) bool { return !held[place] })
	i.unsaved, i.isChanged = i.unsaved+written, i.isChanged || len(i.places) < before
	entries, isDue := slices.Collect(maps.Values(i.places)), i.isChanged && i.savedBytes <= smallBytes+i.unsaved/8
	i.mu.Unlock()
	if !isDue {
		return nil
	}
	content, err := json.Marshal(entries)
	if err == nil {
		err = p.hive.Main.Replace(ctx, p.own(inventoryFile), content)
	}
	if err == nil {
		i.isChanged, i.unsaved, i.savedBytes = false, 0, int64(len(content))
	}
	return err
}

// inspect reports whether the files of the next few partitions still have the sizes and stamps in the inventory.
func (p *Publisher) inspect(ctx context.Context) (intact bool, err error) {
	if p.published == nil {
		return true, nil // the next publication compares all
	}
	i := &p.inventory
	if len(i.toInspect) == 0 {
		i.mu.Lock()
		i.toInspect = slices.Collect(maps.Keys(i.places))
		i.mu.Unlock()
	}
	turn := i.toInspect[:min(len(i.toInspect), inspectAtOnce)]
	i.toInspect = i.toInspect[len(turn):]
	var differs atomic.Bool
	err = storage.Each(ctx, turn, func(ctx context.Context, place sink.Place) error {
		s := i.get(place)
		if len(s.Files) == 0 {
			return nil
		}
		found, err := listStamps(ctx, p.hive.Store(place.Area), s.Folder)
		for edition, seen := range s.Files {
			if err == nil && found[edition] != seen {
				differs.Store(true)
			}
		}
		return err
	})
	if differs.Load() {
		p.published, p.marked = nil, nil // whatever took the files may have taken their markers
	}
	return !differs.Load(), err
}

// Cost implements sink.Publisher.
func (p *Publisher) Cost(head *checkpoint.Manifest) (bytes int64) {
	i, ratio := &p.inventory, 1.0
	if i.stateBytes > 0 {
		ratio = float64(i.fileBytes) / float64(i.stateBytes)
	}
	for _, area := range p.hive.Areas() {
		// On a local disk a copy is a link.
		copies := p.hive.isRemote(area)
		for _, partition := range differing(area, head, p.published) {
			s := i.get(placeOf(partition))
			for _, g := range checkpoint.GroupsOf(partition) {
				if seen, exists := s.Files[g.Edition]; !exists {
					bytes += int64(ratio*float64(g.StateBytes)) + 1
				} else if copies && s.Folder != p.hive.readersFolder(partition) {
					bytes += seen.Bytes
				}
			}
		}
	}
	return bytes
}

// Sizes implements sink.Publisher.
func (p *Publisher) Sizes(ctx context.Context) (_ map[sink.Place]sink.Size, err error) {
	p.inventory.mu.Lock()
	places := maps.Clone(p.inventory.places)
	p.inventory.mu.Unlock()
	if places == nil {
		places, _, err = p.readInventory(ctx)
	}
	sizes := make(map[sink.Place]sink.Size, len(places))
	if head := p.shard.Head(); head.IsFormat1 {
		for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
			sizes[placeOf(g.Partition)] = sink.Size{Bytes: sizes[placeOf(g.Partition)].Bytes + g.Base.Bytes}
		}
	}
	for place, s := range places {
		for _, seen := range s.Files {
			sizes[place] = sink.Size{Bytes: sizes[place].Bytes + seen.Bytes}
		}
	}
	return sizes, err
}
