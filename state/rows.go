package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// Entry is what is kept of a committed row: its place in the checkpoint and, until it ages out, its state.
type Entry struct {
	Group uint64
	// WrittenIn is the flush whose delta has the row, unless the group has been folded since.
	WrittenIn uint64
	// Deadline is the next clock at which the row changes with no event, or table.Never.
	Deadline int64
	// IsMissing says that a look-up has found nothing yet.
	IsMissing bool
	Open      []byte
}

// The bits below the group in an entry's first number.
const (
	hasDeadline = 1 << iota
	isMissing
	isInDelta
	entryFlagBits = iota
)

// Append appends the entry's stored form.
func (e *Entry) Append(dst []byte) []byte {
	head := e.Group << entryFlagBits
	if e.Deadline != table.Never {
		head |= hasDeadline
	}
	if e.IsMissing {
		head |= isMissing
	}
	if e.WrittenIn != 0 {
		head |= isInDelta
	}
	dst = binary.AppendUvarint(dst, head)
	if head&isInDelta != 0 {
		dst = binary.AppendUvarint(dst, e.WrittenIn)
	}
	if head&hasDeadline != 0 {
		dst = binary.AppendUvarint(dst, uint64(e.Deadline))
	}
	return append(dst, e.Open...)
}

// Decode undoes Append, and reports whether it could. Open borrows the bytes.
func (e *Entry) Decode(stored []byte) (ok bool) {
	ok = true
	number := func() uint64 {
		n, size := binary.Uvarint(stored)
		stored, ok = stored[max(size, 0):], ok && size > 0
		return n
	}
	head := number()
	e.Group, e.WrittenIn, e.Deadline, e.IsMissing = head>>entryFlagBits, 0, table.Never, head&isMissing != 0
	if head&isInDelta != 0 {
		e.WrittenIn = number()
	}
	if head&hasDeadline != 0 {
		e.Deadline = int64(number())
	}
	e.Open = stored
	return ok
}

var errUnreadableEntry = errors.New("a row's entry cannot be read")

// Rows finds entries, fastest when asked in ascending order of key. It sees those of the moment it was made.
type Rows struct {
	*seeker
	entry Entry
}

// Rows opens a Rows.
func (s *Store) Rows() (*Rows, error) {
	seeker, err := s.newSeeker(rowSpace)
	return &Rows{seeker: seeker}, err
}

// Find gives a key's entry, which is valid until the next call, or nil.
func (r *Rows) Find(key []byte) (*Entry, error) {
	stored, err := r.seek(key)
	if stored == nil {
		return nil, err
	}
	if !r.entry.Decode(stored) {
		return nil, r.store.Damaged(errUnreadableEntry)
	}
	return &r.entry, nil
}

// seeker finds the values of rows' keys in one space.
type seeker struct {
	store  *Store
	iter   *pebble.Iterator
	sought []byte
	// highest is the largest stored key. A larger one needs no seek, which is the usual case where keys ascend with time.
	highest []byte
}

func (s *Store) newSeeker(space byte) (*seeker, error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{space}, UpperBound: []byte{space + 1}, UseL6Filters: true})
	if err != nil {
		return nil, s.explain(err)
	}
	r := &seeker{store: s, iter: iter, sought: []byte{space}}
	if iter.Last() {
		r.highest = bytes.Clone(iter.Key()[1:])
	} else if iter.Error() != nil {
		return nil, r.Close()
	}
	return r, nil
}

// seek gives a key's value, which is valid until the next call, or nil.
func (r *seeker) seek(key []byte) ([]byte, error) {
	if runs.Compare(key, r.highest) > 0 {
		return nil, nil
	}
	r.sought = append(r.sought[:1], key...)
	if !r.iter.SeekPrefixGE(r.sought) {
		return nil, r.store.explain(r.iter.Error())
	}
	stored, err := r.iter.ValueAndErr()
	if err != nil {
		return nil, r.store.explain(err)
	}
	return stored, nil
}

// Close releases Pebble's iterator.
func (r *seeker) Close() error { return r.store.explain(r.iter.Close()) }

// Row gives one key's entry, for less than opening a Rows costs.
func (s *Store) Row(key []byte) (entry Entry, found bool, err error) {
	stored, closer, err := s.db.Get(slices.Concat([]byte{rowSpace}, key))
	if errors.Is(err, pebble.ErrNotFound) {
		return entry, false, nil
	} else if err != nil {
		return entry, false, s.explain(err)
	}
	if !entry.Decode(bytes.Clone(stored)) {
		err = s.Damaged(errUnreadableEntry)
	}
	return entry, true, errors.Join(err, closer.Close())
}
