package state

import (
	"errors"

	"github.com/accrue-stream/accrue/internal/runs"
)

// Scratch holds the changes of one backfill apart from the table's, so that they are published whole or not at all.
type Scratch struct {
	*Changes
	spool *runs.Spool
}

// NewScratch makes an empty Scratch.
func (s *Store) NewScratch() *Scratch {
	spool := runs.NewSpool(s.ScratchDir(), s.options.Budget.part(spoolMemoryBytes))
	return &Scratch{spool: spool, Changes: newChanges(s.options.Table, s.bufferBytes, func(content drained, _ Progress) (generation, error) {
		g := spooled{spool.NewRun(), spool.NewRun()}
		return g, errors.Join(content.changes(g.changed.Add), g.changed.Seal(), content.rejects(g.rejected.Add), g.rejected.Seal())
	})}
}

// Finish gives the last cut, and frees the buffers for the flush that follows.
func (s *Scratch) Finish() (*Cut, error) {
	cut, err := s.Cut()
	if err == nil {
		s.active, s.spare, s.sorter = nil, nil, sorter{}
	}
	return cut, err
}

// Close throws the changes away.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.spool.Close()
}

type spooled struct{ changed, rejected *runs.Run }

func (g spooled) changes(span runs.Span) runs.Cursor { return g.changed.Read(span) }
func (g spooled) rejects() runs.Cursor               { return g.rejected.Read(runs.Span{}) }
func (g spooled) samples() [][]byte                  { return g.changed.Samples() }
