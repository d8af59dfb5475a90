package metadata

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/iskorotkov/avro/v2"
)

// Content tells data files from delete files, and their manifests likewise.
type Content int

// The contents.
const (
	Data Content = iota
	Deletes
)

// Status says what a manifest's snapshot did to a file.
type Status int

// The statuses.
const (
	Existing Status = iota
	Added
	Deleted
)

// The field IDs of a position delete file's columns.
const (
	DeletePathID     = 2147483546
	DeletePositionID = 2147483545
)

// File is a data file or a delete file, as a manifest describes it.
type File struct {
	Path        string
	Rows, Bytes int64
	// SnapshotID and SequenceNumber are those of the snapshot that added it. The number is zero until that is committed.
	SnapshotID, SequenceNumber int64
	// encoded is the whole description, whose statistics are only passed on.
	encoded []byte
}

// Entry is a manifest's line.
type Entry struct {
	*File
	Status    Status
	Partition []string
}

// Description is what a new file holds.
type Description struct {
	Content     Content
	Path        string
	Partition   []string
	Rows, Bytes int64
	Columns     []Column
	// DataFile is the one file whose rows a delete file deletes.
	DataFile string
}

// Column is a column's statistics. A bound is nil where there is none.
type Column struct {
	ID              int
	Nulls           int64
	Least, Greatest []byte
}

type entryRecord struct {
	Status         Status     `avro:"status"`
	SnapshotID     *int64     `avro:"snapshot_id"`
	SequenceNumber *int64     `avro:"sequence_number"`
	File           fileRecord `avro:"data_file"`
}

type fileRecord struct {
	Content   Content         `avro:"content"`
	Path      string          `avro:"file_path"`
	Format    string          `avro:"file_format"`
	Partition map[string]any  `avro:"partition"`
	Rows      int64           `avro:"record_count"`
	Bytes     int64           `avro:"file_size_in_bytes"`
	Values    *[]pair[int64]  `avro:"value_counts"`
	Nulls     *[]pair[int64]  `avro:"null_value_counts"`
	Least     *[]pair[[]byte] `avro:"lower_bounds"`
	Greatest  *[]pair[[]byte] `avro:"upper_bounds"`
	DataFile  *string         `avro:"referenced_data_file"`
}

type pair[T any] struct {
	ID    int `avro:"key"`
	Value T   `avro:"value"`
}

// Manifests reads and writes the manifests of a table whose partitions are text. It is safe for concurrent use.
type Manifests struct {
	spec        Spec
	levels      []string // the partitions' names in Avro
	entry, file avroSchema
	header      map[string][]byte
}

// NewManifests makes a Manifests.
func NewManifests(schema Schema, spec Spec) (*Manifests, error) {
	m := &Manifests{spec: spec}
	var levels []object
	for _, level := range spec.Fields {
		name := level.Name
		if strings.IndexAny(name, "0123456789") == 0 {
			name = "_" + name
		}
		m.levels, levels = append(m.levels, name), append(levels, optional(level.FieldID, name, "string"))
	}
	file := record("r2",
		required(134, "content", "int"), required(100, "file_path", "string"), required(101, "file_format", "string"),
		required(102, "partition", record("r102", levels...)), required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
		optional(109, "value_counts", byColumn("k119_v120", 119, "long")), optional(110, "null_value_counts", byColumn("k121_v122", 121, "long")),
		optional(125, "lower_bounds", byColumn("k126_v127", 126, "bytes")), optional(128, "upper_bounds", byColumn("k129_v130", 129, "bytes")),
		optional(135, "equality_ids", listOf(136, "int")), optional(143, "referenced_data_file", "string"))
	entry := record("manifest_entry", required(0, "status", "int"), optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"), required(2, "data_file", file))

	m.header = map[string][]byte{
		"format-version": []byte(strconv.Itoa(Version)), "schema-id": []byte(strconv.Itoa(schema.ID)), "partition-spec-id": []byte(strconv.Itoa(spec.ID)),
	}
	var failed [4]error
	m.file, failed[0] = parseAvro(file)
	m.entry, failed[1] = parseAvro(entry)
	m.header["schema"], failed[2] = json.Marshal(schema)
	m.header["partition-spec"], failed[3] = json.Marshal(spec.Fields)
	return m, cmp.Or(failed[:]...)
}

// Describe gives a file that a snapshot is to add.
func (m *Manifests) Describe(d Description, snapshotID int64) (*File, error) {
	var values, nulls []pair[int64]
	var least, greatest []pair[[]byte]
	for _, c := range d.Columns {
		values, nulls = append(values, pair[int64]{c.ID, d.Rows}), append(nulls, pair[int64]{c.ID, c.Nulls})
		if c.Least != nil && c.Greatest != nil {
			least, greatest = append(least, pair[[]byte]{c.ID, c.Least}), append(greatest, pair[[]byte]{c.ID, c.Greatest})
		}
	}
	r := fileRecord{
		Content: d.Content, Path: d.Path, Format: "PARQUET", Partition: map[string]any{}, Rows: d.Rows, Bytes: d.Bytes,
		Values: &values, Nulls: &nulls, Least: &least, Greatest: &greatest,
	}
	for i, level := range m.levels {
		r.Partition[level] = d.Partition[i]
	}
	if d.DataFile != "" {
		r.DataFile = &d.DataFile
	}
	return m.fileOf(&r, snapshotID, 0)
}

func (m *Manifests) fileOf(r *fileRecord, snapshotID, sequenceNumber int64) (*File, error) {
	encoded, err := avro.Marshal(m.file.Schema, r)
	return &File{r.Path, r.Rows, r.Bytes, snapshotID, sequenceNumber, encoded}, err
}

// noteKey is where a manifest's header has what its writer wants to remember.
const noteKey = "accrue"

// Write makes a manifest for a snapshot, and gives its description without a path.
func (m *Manifests) Write(content Content, entries []Entry, note []byte, snapshotID int64) ([]byte, Manifest, error) {
	described := Manifest{SpecID: m.spec.ID, Content: content, SnapshotID: snapshotID, Levels: m.boundsOf(entries)}
	records := make([][]byte, len(entries))
	for i, e := range entries {
		described.count(e)
		by := e.SnapshotID
		if e.Status == Deleted {
			by = snapshotID
		}
		// Avro's numbers are Go's varints. A file's two sequence numbers are always the same.
		head := appendOptional(binary.AppendVarint(nil, int64(e.Status)), by)
		records[i] = slices.Concat(appendOptional(appendOptional(head, e.SequenceNumber), e.SequenceNumber), e.encoded)
	}
	header := map[string][]byte{"content": []byte([]string{Data: "data", Deletes: "deletes"}[content]), noteKey: note}
	maps.Copy(header, m.header)
	file, err := writeAvro(m.entry, header, records)
	described.Bytes = int64(len(file))
	return file, described, err
}

// appendOptional appends a number, or null for zero.
func appendOptional(dst []byte, n int64) []byte {
	if n == 0 {
		return binary.AppendVarint(dst, 0)
	}
	return binary.AppendVarint(binary.AppendVarint(dst, 1), n)
}

func (m *Manifest) count(e Entry) {
	switch e.Status {
	case Added:
		m.AddedFiles, m.AddedRows = m.AddedFiles+1, m.AddedRows+e.Rows
	case Deleted:
		m.DeletedFiles, m.DeletedRows = m.DeletedFiles+1, m.DeletedRows+e.Rows
	case Existing:
		m.ExistingFiles, m.ExistingRows = m.ExistingFiles+1, m.ExistingRows+e.Rows
		m.MinSequenceNumber = min(cmp.Or(m.MinSequenceNumber, e.SequenceNumber), e.SequenceNumber)
	}
}

// boundsOf needs at least one entry.
func (m *Manifests) boundsOf(entries []Entry) *[]levelBounds {
	bounds := make([]levelBounds, len(m.levels))
	for level := range bounds {
		order := func(a, b Entry) int { return strings.Compare(a.Partition[level], b.Partition[level]) }
		bounds[level].Least = new([]byte(slices.MinFunc(entries, order).Partition[level]))
		bounds[level].Greatest = new([]byte(slices.MaxFunc(entries, order).Partition[level]))
	}
	return &bounds
}

// Read gives the files that a manifest from Write has not deleted, and its note.
func (m *Manifests) Read(content []byte, described Manifest) (files []*File, note []byte, err error) {
	entries, header, err := readAvro[entryRecord](content)
	for i := 0; i < len(entries) && err == nil; i++ {
		if e := &entries[i]; e.Status != Deleted {
			var file *File
			file, err = m.fileOf(&e.File, *cmp.Or(e.SnapshotID, &described.SnapshotID), *cmp.Or(e.SequenceNumber, &described.SequenceNumber))
			files = append(files, file)
		}
	}
	return files, header[noteKey], err
}

// PathsIn gives the paths of the files that any writer's manifest has not deleted.
func PathsIn(content []byte) (paths []string, err error) {
	entries, _, err := readAvro[struct {
		Status Status `avro:"status"`
		File   struct {
			Path string `avro:"file_path"`
		} `avro:"data_file"`
	}](content)
	for _, e := range entries {
		if e.Status != Deleted {
			paths = append(paths, e.File.Path)
		}
	}
	return paths, err
}
