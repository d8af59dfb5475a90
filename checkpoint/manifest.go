package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Manifest is the whole state of a shard. It never changes once committed; Next gives a copy to change.
type Manifest struct {
	Header
	// Shape is the definition that the rows were merged with.
	Shape      json.RawMessage
	Partitions map[uint64]*Partition
	Rejects    []RejectFile
	// IsFormat1 says that no commit has converted the shard yet.
	IsFormat1 bool

	deltasByShard map[int][]Delta // set by Join, in place of Deltas
}

// Header is the part of a manifest that every commit stores whole.
type Header struct {
	TableID string `json:"table_id"`
	// Sequence counts the flushes.
	Sequence uint64 `json:"sequence"`
	// Lineage has the last flush of each of the last few writers, oldest first.
	Lineage []Flush `json:"lineage,omitempty"`
	// LastRemoval is the last flush that removed rows, which leaves no trace in the files.
	LastRemoval uint64 `json:"forgot,omitempty"`
	// LastErasure is the last flush that erased keys.
	LastErasure uint64 `json:"erased,omitempty"`
	// Voided are the sorted keys whose rows have an event struck out.
	Voided [][]byte `json:"voided,omitempty"`

	Clock   int64           `json:"clock"`
	Offsets []intake.Offset `json:"offsets,omitempty"`
	// Complete is a wall-clock time: the rows have all that Kafka held then, in the topics that TopicSet stands for.
	Complete int64  `json:"through,omitempty"`
	TopicSet uint32 `json:"through_of,omitempty"`
	// Dimensions is the version of the dimensions that missing values were last sought in.
	Dimensions string `json:"dimensions,omitempty"`

	// Deltas hold the rows that have changed since their groups' bases were written, oldest first.
	Deltas []Delta `json:"deltas,omitempty"`
	// Outbox holds changed rows until the changes topic has them.
	Outbox []ChangeFile `json:"outbox,omitempty"`
	// Gaps are the milestones whose past events the rows may lack.
	Gaps []Gap `json:"gaps,omitempty"`
	// Edits describe the changes of sources that older rows have not been rebuilt with.
	Edits []string `json:"edits,omitempty"`

	LastPartition uint64 `json:"last_partition"`
	LastGroup     uint64 `json:"last_group"`
}

// Flush names a flush. A sequence alone would not, as it comes again after a warehouse is restored.
type Flush struct {
	Writer   string `json:"writer"`
	Sequence uint64 `json:"sequence"`
}

// lineageMax is how many writers back a state folder may be, and still catch up.
const lineageMax = 4

// Flush names the manifest's own flush.
func (h *Header) Flush() Flush {
	if len(h.Lineage) == 0 {
		return Flush{}
	}
	return h.Lineage[len(h.Lineage)-1]
}

// SetWriter notes whose flush the manifest is. It comes after Sequence is set.
func (h *Header) SetWriter(writer string) {
	earlier := h.Lineage
	if len(earlier) > 0 && h.Flush().Writer == writer {
		earlier = earlier[:len(earlier)-1]
	}
	h.Lineage = append(slices.Clone(earlier[max(0, len(earlier)-lineageMax+1):]), Flush{writer, h.Sequence})
}

// Follows reports whether the manifest is known to be, or to build on, a flush.
func (h *Header) Follows(earlier Flush) bool {
	return slices.ContainsFunc(h.Lineage, func(last Flush) bool { return last.Writer == earlier.Writer && last.Sequence >= earlier.Sequence })
}

// CompleteFor gives Complete, or value.NoTime if that speaks of other topics.
func (h *Header) CompleteFor(topicSet uint32) int64 {
	if h.TopicSet != topicSet {
		return value.NoTime
	}
	return h.Complete
}

// IsVoided reports whether a key is among Voided.
func (h *Header) IsVoided(key []byte) bool {
	_, found := slices.BinarySearchFunc(h.Voided, key, runs.Compare)
	return found
}

// SetVoided adds a key to a copy of Voided, or takes it out of one.
func (h *Header) SetVoided(key []byte, isVoided bool) {
	i, found := slices.BinarySearchFunc(h.Voided, key, runs.Compare)
	if isVoided && !found {
		h.Voided = slices.Insert(slices.Clip(h.Voided), i, key)
	} else if found && !isVoided {
		h.Voided = slices.Concat(h.Voided[:i], h.Voided[i+1:])
	}
}

// Gap is a milestone that was added, or gained a column, when the table had rows.
type Gap struct {
	Milestone int  `json:"milestone"` // its ID
	IsNew     bool `json:"new,omitempty"`
	// NeedsReplay lasts until its topics have been replayed, and NeedsHistory until what they no longer hold is loaded.
	NeedsReplay  bool `json:"needs_replay,omitempty"`
	NeedsHistory bool `json:"needs_history,omitempty"`
}

// Partition is one folder's rows.
type Partition struct {
	ID     uint64     `json:"id"`
	Area   table.Area `json:"area"`
	Folder string     `json:"folder"`
	// FirstDay and LastDay bound its period. LastDay is zero without one.
	FirstDay int64   `json:"first_day,omitempty"`
	LastDay  int64   `json:"last_day,omitempty"`
	Groups   []Group `json:"groups"` // by ascending ID
	// Revision is the last flush that changed what readers are to see of it.
	Revision uint64 `json:"revision"`
	// Shard and Clock are those of its manifest. Only Join sets Clock.
	Shard int   `json:"shard,omitempty"`
	Clock int64 `json:"-"`
}

// Group is some of a partition's rows: a base file, and their later versions in the deltas. A row stays in its group.
type Group struct {
	ID   uint64 `json:"id"`
	Base File   `json:"base,omitzero"`
	// LastFold is the flush that wrote Base. Deltas up to it no longer count for the group.
	LastFold uint64 `json:"folded,omitempty"`
	// DeltaRows and DeltaBytes count all that has been written to deltas since.
	DeltaRows  int64 `json:"delta_rows,omitempty"`
	DeltaBytes int64 `json:"delta_bytes,omitempty"`
	// LastChange is the last flush that changed a row.
	LastChange uint64 `json:"changed"`
	// Edition names readers' file for the group. It changes whenever they would see different rows.
	Edition string `json:"edition"`
	Stats
}

// Stats describe a group's rows.
type Stats struct {
	table.Tally
	StateBytes int64 `json:"state_bytes"`
	// No key lies outside MinKey and MaxKey. They are left out where the key is hidden.
	MinKey []byte `json:"min_key,omitempty"`
	MaxKey []byte `json:"max_key,omitempty"`
}

// Note adds a row.
func (s *Stats) Note(t *table.Table, key []byte, row *table.Merged) {
	s.Count(t, row)
	s.StateBytes += int64(len(row.State))
	if t.Columns[t.Key].Hidden {
		return
	}
	if s.MinKey == nil || runs.Compare(key, s.MinKey) < 0 {
		s.MinKey = bytes.Clone(key)
	}
	if runs.Compare(key, s.MaxKey) > 0 {
		s.MaxKey = append(s.MaxKey[:0], key...)
	}
}

// Clone gives a copy to change.
func (s *Stats) Clone() Stats {
	return Stats{Tally: s.Tally.Clone(), StateBytes: s.StateBytes, MinKey: s.MinKey, MaxKey: bytes.Clone(s.MaxKey)}
}

// MayHold reports whether a key is within the bounds.
func (s *Stats) MayHold(key []byte) bool {
	return s.MinKey == nil || bytes.Compare(key, s.MinKey) >= 0 && bytes.Compare(key, s.MaxKey) <= 0
}

// File is a file of rows. Its index, which ends it, has the checksum of each block.
type File struct {
	Name       string `json:"name"`
	Bytes      int64  `json:"bytes"`
	IndexBytes int64  `json:"index_bytes"`
	CRC32      uint32 `json:"crc32"` // IEEE, of the index; in format 1, of the whole file
	// Format1Area is set for a Parquet file of format 1, to the area whose location has it.
	Format1Area table.Area `json:"-"`
}

// Delta holds the rows that the flushes from First to Last changed, sorted by group and key.
type Delta struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	// Tier is how many times its oldest rows have been merged.
	Tier  int         `json:"tier,omitempty"`
	Files []DeltaFile `json:"files"`
}

// DeltaFile has all that its delta holds of the groups from FirstGroup to LastGroup.
type DeltaFile struct {
	File
	FirstGroup uint64 `json:"first_group"`
	LastGroup  uint64 `json:"last_group"`
	RowBytes   int64  `json:"row_bytes"` // before compression
}

// RejectFile is one file of rejected records.
type RejectFile struct {
	File    string    `json:"file"`
	Records int64     `json:"records"`
	Bytes   int64     `json:"bytes"`
	Oldest  time.Time `json:"oldest"`
	Newest  time.Time `json:"newest"`
}

// ChangeFile is some of one flush's changed rows.
type ChangeFile struct {
	File      string `json:"file"`
	Sequence  uint64 `json:"sequence"`
	Clock     int64  `json:"clock"`
	Rows      int64  `json:"rows"`
	CRC32     uint32 `json:"crc32"`
	IsFormat1 bool   `json:"-"`
}

// Next gives a copy that shares its partitions and lists. Replace one to change it.
func (m *Manifest) Next() *Manifest {
	next := *m
	next.Partitions, next.IsFormat1 = make(map[uint64]*Partition, len(m.Partitions)), false
	maps.Copy(next.Partitions, m.Partitions)
	return &next
}

// Sorted gives the partitions by area and folder.
func (m *Manifest) Sorted() []*Partition {
	return slices.SortedFunc(maps.Values(m.Partitions), func(a, b *Partition) int {
		return cmp.Or(cmp.Compare(a.Area, b.Area), cmp.Compare(a.Folder, b.Folder))
	})
}

// Located is a group with the partition that it is in.
type Located struct {
	Partition *Partition
	*Group
}

// GroupsOf lists some partitions' groups.
func GroupsOf(partitions ...*Partition) (groups []Located) {
	for _, p := range partitions {
		for i := range p.Groups {
			groups = append(groups, Located{p, &p.Groups[i]})
		}
	}
	return groups
}

// GroupsByID gives all of one shard's groups.
func (m *Manifest) GroupsByID() map[uint64]Located {
	groups := make(map[uint64]Located, len(m.Partitions))
	for _, p := range m.Partitions {
		for i := range p.Groups {
			groups[p.Groups[i].ID] = Located{p, &p.Groups[i]}
		}
	}
	return groups
}
