package state

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/accrue-stream/accrue/internal/runs"
)

// stored is a generation in Pebble. Its keys are generationSpace, its number, and one of these.
type stored struct {
	store   *Store
	number  uint64
	sampled [][]byte
}

const (
	changesPart  = 'c' // then a block's last key
	progressPart = 'p'
	rejectsPart  = 'r' // then a block's last key
)

// storedBlockBytes is small, as a look-up reads one block of each generation.
const storedBlockBytes = 8 << 10

func generationKey(number uint64, rest ...byte) []byte {
	return append(binary.BigEndian.AppendUint64([]byte{generationSpace}, number), rest...)
}

// saveGeneration ingests one table, so the changes and their offsets are stored together or not at all.
func (s *Store) saveGeneration(content drained, progress Progress) (generation, error) {
	g := &stored{store: s, number: s.lastGeneration + 1}
	path, err := s.writeTable(func(w *tableWriter) error {
		prefix, blocks := generationKey(g.number, changesPart), 0
		packer := runs.Packer{BlockBytes: storedBlockBytes, Emit: func(lastKey, block []byte) error {
			if blocks++; blocks%8 == 0 {
				g.sampled = append(g.sampled, bytes.Clone(lastKey))
			}
			return w.set(prefix, lastKey, block)
		}}
		if err := errors.Join(content.changes(packer.Add), packer.Flush(), w.setJSON(generationKey(g.number, progressPart), progress)); err != nil {
			return err
		}
		prefix = generationKey(g.number, rejectsPart)
		packer.Emit = func(lastKey, block []byte) error { return w.set(prefix, lastKey, block) }
		return errors.Join(content.rejects(packer.Add), packer.Flush())
	}, uncompressed)
	if err == nil {
		err = s.db.Ingest(context.Background(), []string{path})
	}
	if err != nil {
		return nil, s.explain(err)
	}
	s.lastGeneration = g.number
	return g, nil
}

// Resume takes up the generations that an earlier process left, and their progress beyond the published one.
func (s *Store) Resume(published Progress) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{generationSpace}, UpperBound: []byte{generationSpace + 1}})
	if err != nil {
		return s.explain(err)
	}
	progress := published
	s.Live.generations, s.lastGeneration = nil, 0
	for found := iter.First(); found; found = iter.SeekGE(generationKey(s.lastGeneration + 1)) {
		s.lastGeneration = binary.BigEndian.Uint64(iter.Key()[1:])
		s.Live.generations = append(s.Live.generations, &stored{store: s, number: s.lastGeneration})
	}
	if err := iter.Close(); err != nil {
		return s.explain(err)
	}
	if s.lastGeneration > 0 {
		var saved Progress
		if err := s.getJSON(generationKey(s.lastGeneration, progressPart), &saved); err != nil {
			return err
		}
		progress = Progress{Clock: published.Clock}.Then(saved)
	}
	s.Live.tracker = newTracker(progress)
	return nil
}

func (s *Store) getJSON(key []byte, into any) error {
	data, closer, err := s.db.Get(key)
	if err != nil {
		return s.explain(err)
	}
	return s.explain(errors.Join(json.Unmarshal(data, into), closer.Close()))
}

func (g *stored) changes(span runs.Span) runs.Cursor { return g.read(changesPart, span) }
func (g *stored) rejects() runs.Cursor               { return g.read(rejectsPart, runs.Span{}) }
func (g *stored) samples() [][]byte                  { return g.sampled }

func (g *stored) read(part byte, span runs.Span) runs.Cursor {
	iter, err := g.store.db.NewIter(&pebble.IterOptions{
		LowerBound: slices.Concat(generationKey(g.number, part), span.From), UpperBound: generationKey(g.number, part+1),
	})
	return runs.Unpack(&storedBlocks{store: g.store, iter: iter, err: err}, span)
}

type storedBlocks struct {
	store   *Store
	iter    *pebble.Iterator
	err     error
	started bool
}

func (b *storedBlocks) Next() ([]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	step := b.iter.Next
	if !b.started {
		step, b.started = b.iter.First, true
	}
	if !step() {
		return nil, b.store.explain(b.iter.Error())
	}
	block, err := b.iter.ValueAndErr()
	return block, b.store.explain(err)
}

func (b *storedBlocks) Close() error {
	if b.err != nil {
		return nil
	}
	return b.iter.Close()
}
