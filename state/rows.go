package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/accrue-stream/accrue/internal/runs"
)

// Entry is what is kept of a published row: where it lives and, until it ages out, its state.
type Entry struct {
	Partition, Group uint64
	Open             []byte
}

// Append appends the entry's stored form.
func (e Entry) Append(dst []byte) []byte {
	return append(binary.AppendUvarint(binary.AppendUvarint(dst, e.Partition), e.Group), e.Open...)
}

var rowPrefix = []byte{rowSpace}

// Rows finds entries, fastest when asked in ascending order of key. It sees those of the moment it was made.
type Rows struct {
	store  *Store
	iter   *pebble.Iterator
	sought []byte
	// highest spares new keys any search where keys ascend with time. Bloom filters spare random ones the reading of a block.
	highest []byte
}

// Rows opens a Rows.
func (s *Store) Rows() (*Rows, error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: rowPrefix, UpperBound: []byte{rowSpace + 1}, UseL6Filters: true})
	if err != nil {
		return nil, s.explain(err)
	}
	r := &Rows{store: s, iter: iter, sought: []byte{rowSpace}}
	if iter.Last() {
		r.highest = bytes.Clone(iter.Key()[1:])
	} else if iter.Error() != nil {
		return nil, r.Close()
	}
	return r, nil
}

// Find gives a key's entry, which is valid until the next call.
func (r *Rows) Find(key []byte) (entry Entry, found bool, err error) {
	if runs.Compare(key, r.highest) > 0 {
		return Entry{}, false, nil
	}
	if r.sought = append(r.sought[:1], key...); !r.iter.SeekPrefixGE(r.sought) {
		return Entry{}, false, r.store.explain(r.iter.Error())
	}
	stored, err := r.iter.ValueAndErr()
	if err != nil {
		return Entry{}, false, r.store.explain(err)
	}
	entry, err = r.store.decodeEntry(stored)
	return entry, true, err
}

func (s *Store) decodeEntry(stored []byte) (Entry, error) {
	partition, n := binary.Uvarint(stored)
	group, m := binary.Uvarint(stored[max(n, 0):])
	if n <= 0 || m <= 0 {
		return Entry{}, s.Damaged(errors.New("a row's entry cannot be read"))
	}
	return Entry{Partition: partition, Group: group, Open: stored[n+m:]}, nil
}

// Row gives one key's entry, for less than opening a Rows costs.
func (s *Store) Row(key []byte) (entry Entry, found bool, err error) {
	stored, closer, err := s.db.Get(slices.Concat(rowPrefix, key))
	if errors.Is(err, pebble.ErrNotFound) {
		return Entry{}, false, nil
	} else if err != nil {
		return Entry{}, false, s.explain(err)
	}
	entry, err = s.decodeEntry(bytes.Clone(stored))
	return entry, true, errors.Join(err, closer.Close())
}

// Close releases what Rows holds.
func (r *Rows) Close() error { return r.store.explain(r.iter.Close()) }
