package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/accrue-stream/accrue/table/value"
)

// An index lists rows under terms. A term is a hash of a name and a value, so an index holds no values, and whoever
// reads it checks each row for the value. A posting is a row's earliest time and then its key, so postings sort by age.

// TermBytes is the length of a term, and PostingTimeBytes that of the time that starts a posting.
const (
	TermBytes        = 8
	PostingTimeBytes = 8
)

// Index is a column, or a milestone with parts, by whose values rows can be found.
type Index struct {
	Name string
	Type value.Type
	// One of these is -1.
	column, milestone int
}

// Indexes lists the indexed columns, and then the indexed milestones.
func (t *Table) Indexes() (indexes []Index) {
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Indexed {
			indexes = append(indexes, Index{Name: c.Name, Type: c.Type, column: i, milestone: -1})
		}
	}
	for i := range t.Milestones {
		if m := &t.Milestones[i]; m.Indexed {
			indexes = append(indexes, Index{Name: m.Name, Type: value.Type{Kind: value.String}, column: -1, milestone: i})
		}
	}
	return indexes
}

// IndexNamed gives an index, or an error that lists those that there are. It does not quote the name, which may come from a URL.
func (t *Table) IndexNamed(name string) (Index, error) {
	var names []string
	for _, index := range t.Indexes() {
		if index.Name == name {
			return index, nil
		}
		names = append(names, index.Name)
	}
	if names == nil {
		return Index{}, fmt.Errorf("%s has no index; add `index: true` to a column, or to a milestone with `each`", t.Name)
	}
	return Index{}, fmt.Errorf("that name has no index; rows can be found by %s", strings.Join(names, ", "))
}

// IndexSignature differs between two tables whose rows may have different terms. It is empty without indexes.
func (t *Table) IndexSignature() string {
	var parts []string
	for _, index := range t.Indexes() {
		kind := index.Type.String()
		if index.milestone >= 0 {
			kind = "parts"
		}
		parts = append(parts, index.Name+" "+kind)
	}
	slices.Sort(parts)
	return strings.Join(parts, "; ")
}

// Term gives the term of a value, spelled as ParseIndexed does.
func (x *Index) Term(text []byte) uint64 {
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.WriteString(x.Name) // a hash never fails
	_, _ = hash.WriteString("=")
	_, _ = hash.Write(text)
	return hash.Sum64()
}

// IndexRange asks for the postings of a term that come before another, newest first. Before is empty for the newest.
type IndexRange struct {
	Term   uint64
	Before []byte
	Limit  int
}

// Newest sorts postings, and gives those that the range asks for.
func (r *IndexRange) Newest(postings [][]byte) [][]byte {
	slices.SortFunc(postings, func(a, b []byte) int { return bytes.Compare(b, a) })
	return postings[:min(len(postings), r.Limit)]
}

// Indexer reads the indexed values of rows. It is scratch space for one goroutine.
type Indexer struct {
	zone    *value.Zone
	indexes []Index
	text    []byte
	terms   []uint64
}

// NewIndexer makes an Indexer, or gives nil for a table without indexes.
func (t *Table) NewIndexer() *Indexer {
	indexes := t.Indexes()
	if indexes == nil {
		return nil
	}
	return &Indexer{zone: t.Zone, indexes: indexes}
}

// eachValue calls each with the trimmed text of every value that a row has for an index. Null and blank ones are left out.
func (x *Indexer) eachValue(index *Index, row *Merged, each func(text []byte)) {
	if index.milestone >= 0 {
		for _, p := range row.Row.parts[index.milestone] {
			if p.time != value.NoTime {
				each(p.id)
			}
		}
		return
	}
	if v := &row.Values[index.column]; v.Valid {
		x.text = value.Append(x.text[:0], index.Type, v, x.zone)
		if text := bytes.TrimSpace(x.text); len(text) > 0 {
			each(text)
		}
	}
}

// Has reports whether a row has a value.
func (x *Indexer) Has(row *Merged, index *Index, text string) (has bool) {
	x.eachValue(index, row, func(own []byte) { has = has || string(own) == text })
	return has
}

// Terms gives a row's terms in ascending order, which are valid until the next call.
func (x *Indexer) Terms(row *Merged) []uint64 {
	x.terms = x.terms[:0]
	for i := range x.indexes {
		index := &x.indexes[i]
		x.eachValue(index, row, func(text []byte) { x.terms = append(x.terms, index.Term(text)) })
	}
	slices.Sort(x.terms)
	return slices.Compact(x.terms)
}

// AppendPostingTime appends the start of a row's posting. It counts milestones that are undone or wait for more parts,
// so that neither moves the row.
func (m *Merged) AppendPostingTime(dst []byte) []byte {
	earliest := value.NoTime
	for _, at := range m.Row.picked {
		if at != value.NoTime && (earliest == value.NoTime || at < earliest) {
			earliest = at
		}
	}
	return binary.BigEndian.AppendUint64(dst, uint64(earliest))
}
