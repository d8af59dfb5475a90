package state

import (
	"encoding/binary"
	"errors"

	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

// Edits are changes to some rows' entries and to their indexes. One goroutine makes them, in ascending order of key.
type Edits struct {
	// In these runs an empty value deletes, except among the deadlines, which have none.
	rows, missing, deadlines, erased *runs.Run
	// unsorted are the deadlines so far, with their keys in keys.
	unsorted []item
	keys     []byte
	entry    []byte

	spool *runs.Spool
	// indexer is nil for a table without indexes. terms has each row's listing, which is empty if it has none.
	indexer *table.Indexer
	terms   *runs.Run
}

// NewEdits makes empty Edits.
func NewEdits(spool *runs.Spool, t *table.Table) *Edits {
	return &Edits{
		rows: spool.NewRun(), missing: spool.NewRun(), deadlines: spool.NewRun(), erased: spool.NewRun(),
		spool: spool, indexer: t.NewIndexer(), terms: spool.NewRun(),
	}
}

// Set upserts a row's entry. missing is what its look-ups sought in vain, and old is its entry so far, if that is known.
func (e *Edits) Set(key []byte, entry, old *Entry, missing []byte) error {
	if entry.Deadline != table.Never && (old == nil || old.Deadline != entry.Deadline) {
		e.unsorted = append(e.unsorted, item{uint64(entry.Deadline), uint64(len(e.keys))})
		e.keys = appendSized(e.keys, key)
	}
	entry.IsMissing = len(missing) > 0
	if entry.IsMissing || old != nil && old.IsMissing {
		if err := e.missing.Add(key, missing); err != nil {
			return err
		}
	}
	e.entry = entry.Append(e.entry[:0])
	return e.rows.Add(key, e.entry)
}

// Forget removes a row's entry.
func (e *Edits) Forget(key []byte, mayBeMissing bool) error {
	if mayBeMissing {
		if err := e.missing.Add(key, nil); err != nil {
			return err
		}
	}
	return errors.Join(e.rows.Add(key, nil), e.Index(key, nil))
}

// Seal ends the edits.
func (e *Edits) Seal() (err error) {
	new(radixSorter).sort(e.unsorted)
	var indexKey []byte
	for i := 0; i < len(e.unsorted) && err == nil; i++ {
		key, _ := cutSized(e.keys[e.unsorted[i].at:])
		indexKey = append(binary.BigEndian.AppendUint64(indexKey[:0], e.unsorted[i].word), key...)
		err = e.deadlines.Add(indexKey, nil)
	}
	e.unsorted, e.keys, e.entry = nil, nil, nil
	return errors.Join(err, e.rows.Seal(), e.missing.Seal(), e.deadlines.Seal(), e.erased.Seal(), e.terms.Seal())
}

// space is what some edits change under one first byte of Pebble's keys.
type space struct {
	prefix byte
	runs   []*runs.Run
}

func (s *space) add(run *runs.Run) {
	if run.Entries > 0 {
		s.runs = append(s.runs, run)
	}
}

func spacesOf(edits []*Edits) []space {
	spaces := []space{{prefix: rowSpace}, {prefix: deadlineSpace}, {prefix: missingSpace}, {prefix: erasedSpace}}
	for _, e := range edits {
		for i, run := range []*runs.Run{e.rows, e.deadlines, e.missing, e.erased} {
			spaces[i].add(run)
		}
	}
	return spaces
}

// write passes a span of the edits to a batch or a table.
func (s *space) write(span runs.Span, set func(key, value []byte) error, remove func(key []byte) error) error {
	full := []byte{s.prefix}
	return runs.Each(runs.ReadAll(s.runs, span), func(key, value []byte) error {
		full = append(full[:1], key...)
		switch {
		case len(value) == 0 && s.prefix != deadlineSpace:
			return remove(full)
		case s.prefix == postingSpace:
			return set(full, nil)
		}
		return set(full, value)
	})
}
