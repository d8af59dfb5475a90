package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/cores"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// The indexes that users define are two spaces. One has a key for each term and posting. The other has each row's listing,
// which says what keys it has there, so that an update takes out exactly those that no longer hold without reading the old row.

// listing is a posting's time, and then a row's terms in ascending order. It is empty for a row without terms.
type listing []byte

func (l listing) time() []byte { return l[:min(len(l), table.PostingTimeBytes)] }

// without gives the terms whose keys another listing of the same row does not have.
func (l listing) without(other listing) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var kept []byte
		if bytes.Equal(l.time(), other.time()) {
			kept = other[len(other.time()):]
		}
		for term := range slices.Chunk(l[len(l.time()):], table.TermBytes) {
			for len(kept) > 0 && bytes.Compare(kept[:table.TermBytes], term) < 0 {
				kept = kept[table.TermBytes:]
			}
			if !bytes.HasPrefix(kept, term) && !yield(term) {
				return
			}
		}
	}
}

// HasIndexes reports whether Index has anything to do.
func (e *Edits) HasIndexes() bool { return e.indexer != nil }

// Index lists a row under its terms, in place of any that it had. A nil row has none.
func (e *Edits) Index(key []byte, row *table.Merged) error {
	if e.indexer == nil {
		return nil
	}
	e.entry = e.entry[:0]
	if row != nil {
		for i, term := range e.indexer.Terms(row) {
			if i == 0 {
				e.entry = row.AppendPostingTime(e.entry)
			}
			e.entry = binary.BigEndian.AppendUint64(e.entry, term)
		}
	}
	return e.terms.Add(key, e.entry)
}

// indexSpaces works out what some edits change in the two spaces.
func (u *Update) indexSpaces(edits []*Edits) ([]space, error) {
	listings, postings := space{prefix: termsSpace}, space{prefix: postingSpace}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(cores.Count())
	for _, e := range edits {
		if e.terms.Entries == 0 {
			continue
		}
		group.Go(func() error {
			changes := newIndexChanges(e)
			err := u.compareListings(e.terms, changes)
			mu.Lock()
			defer mu.Unlock()
			listings.add(changes.listings)
			postings.runs = append(postings.runs, changes.postings...)
			return err
		})
	}
	err := group.Wait()
	return []space{listings, postings}, err
}

func (u *Update) compareListings(edited *runs.Run, changes *indexChanges) error {
	stored, err := u.store.newSeeker(termsSpace)
	if err != nil {
		return err
	}
	err = runs.Each(edited.Read(runs.Span{}), func(key, now []byte) (err error) {
		var was listing
		if !u.replacesAll {
			was, err = stored.seek(key)
		}
		if err != nil || bytes.Equal(was, now) {
			return err
		}
		return changes.add(key, was, now)
	})
	return errors.Join(err, stored.Close(), changes.sortPostings(), changes.listings.Seal())
}

// heldBytesMax bounds the postings that are sorted in memory.
const heldBytesMax = 8 << 20

// indexChanges are sorted runs for the two spaces. As elsewhere, an empty value deletes.
type indexChanges struct {
	spool    *runs.Spool
	listings *runs.Run
	postings []*runs.Run
	// unsorted has a term for each posting so far, and the place in held of its sized key and value.
	unsorted []item
	held     []byte
}

// newIndexChanges makes room for the postings of new rows, as growing it step by step would take longer than sorting them.
func newIndexChanges(e *Edits) *indexChanges {
	room := min(2*e.terms.Bytes, heldBytesMax)
	return &indexChanges{
		spool: e.spool, listings: e.spool.NewRun(),
		held: make([]byte, 0, room), unsorted: make([]item, 0, room/(table.TermBytes+table.PostingTimeBytes)),
	}
}

func (c *indexChanges) add(key []byte, was, now listing) error {
	return errors.Join(c.hold(key, was, now, nil), c.hold(key, now, was, []byte{1}), c.listings.Add(key, now))
}

// hold gives a value to the postings that one listing of a row has, and another lacks.
func (c *indexChanges) hold(key []byte, has, lacks listing, value []byte) error {
	time := has.time()
	for term := range has.without(lacks) {
		if len(c.held) >= heldBytesMax {
			if err := c.sortPostings(); err != nil {
				return err
			}
		}
		c.unsorted = append(c.unsorted, item{binary.BigEndian.Uint64(term), uint64(len(c.held))})
		c.held = binary.AppendUvarint(c.held, uint64(len(term)+len(time)+len(key)))
		c.held = append(append(append(c.held, term...), time...), key...)
		c.held = append(append(c.held, byte(len(value))), value...)
	}
	return nil
}

func (c *indexChanges) sortPostings() error {
	if len(c.unsorted) == 0 {
		return nil
	}
	new(radixSorter).sort(c.unsorted)
	run := c.spool.NewRun()
	for rest := c.unsorted; len(rest) > 0; {
		ties := len(firstTies(rest))
		slices.SortFunc(rest[:ties], func(a, b item) int {
			first, _ := cutSized(c.held[a.at:])
			second, _ := cutSized(c.held[b.at:])
			return bytes.Compare(first, second)
		})
		for _, posting := range rest[:ties] {
			key, after := cutSized(c.held[posting.at:])
			value, _ := cutSized(after)
			if err := run.Add(key, value); err != nil {
				return err
			}
		}
		rest = rest[ties:]
	}
	c.postings, c.unsorted, c.held = append(c.postings, run), c.unsorted[:0], c.held[:0]
	return run.Seal()
}

// Postings reads a range of the index. It may be used beside the goroutine that flushes.
func (s *Store) Postings(wanted table.IndexRange) (postings [][]byte, err error) {
	term, before := binary.BigEndian.AppendUint64([]byte{postingSpace}, wanted.Term), wanted.Before
	if len(before) == 0 {
		before = []byte{0xff} // no time starts with it
	}
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: term, UpperBound: slices.Concat(term, before)})
	if err != nil {
		return nil, s.explain(err)
	}
	for found := iter.Last(); found && len(postings) < wanted.Limit; found = iter.Prev() {
		postings = append(postings, bytes.Clone(iter.Key()[len(term):]))
	}
	return postings, s.explain(iter.Close())
}
