package state

import (
	"errors"
	"slices"

	"github.com/accrue-stream/accrue/internal/runs"
)

// generation is one drained buffer, or several, sorted by key. It does not outlast the process: Kafka still has its records.
type generation struct {
	changed  *runs.Run
	rejected *runs.Run // without keys, in the order of their arrival
	// spool is closed with the generation. It is nil where a backfill's generations share one.
	spool *runs.Spool
	tier  int
}

// The first few generations stay in memory, and of later ones only a small part.
const (
	generationsInMemory   = 4
	generationMemoryBytes = 2 << 20
)

func (c *Changes) newGeneration() (*generation, *runs.Spool) {
	if c.shared != nil {
		return &generation{changed: c.shared.NewRun()}, c.shared
	}
	c.mu.Lock()
	memoryBytes := generationMemoryBytes
	if len(c.generations) < generationsInMemory {
		memoryBytes = c.bufferBytes()
	}
	c.mu.Unlock()
	spool := runs.NewSpool(c.dir, memoryBytes)
	return &generation{changed: spool.NewRun(), spool: spool}, spool
}

func (g *generation) close() {
	if g.spool != nil {
		g.spool.Close()
	}
}

// save sorts a buffer into a generation.
func (c *Changes) save(b *buffer) (*generation, error) {
	g, spool := c.newGeneration()
	g.rejected = spool.NewRun()
	err := c.sorter.each(b, g.changed.Add)
	for i := 0; i < len(b.rejects) && err == nil; i++ {
		err = g.rejected.Add(nil, b.rejects[i])
	}
	return g, g.seal(err)
}

func (g *generation) seal(err error) error {
	if err = errors.Join(err, g.changed.Seal(), g.rejected.Seal()); err != nil {
		g.close()
	}
	return err
}

// mergeAtOnce is how many generations of one tier make one of the next.
const mergeAtOnce = 8

// Merge keeps the generations few through an outage, so that look-ups stay quick. It leaves alone those of a cut
// that is still in use. It must not run beside Cut or Drop.
func (c *Changes) Merge(inUse *Cut) error {
	for {
		first := len(inUse.generations)
		c.mu.Lock()
		all := c.generations
		c.mu.Unlock()
		for first+mergeAtOnce <= len(all) && all[first].tier != all[first+mergeAtOnce-1].tier {
			first++
		}
		if first+mergeAtOnce > len(all) {
			return nil
		}
		merged, err := c.mergeGenerations(all[first : first+mergeAtOnce])
		if err != nil {
			return err
		}
		c.replace(first, first+mergeAtOnce, merged)
	}
}

func (c *Changes) mergeGenerations(old []*generation) (*generation, error) {
	g, spool := c.newGeneration()
	g.rejected, g.tier = spool.NewRun(), old[0].tier+1
	cut := Cut{generations: old}
	err := runs.Each(cut.Changes(runs.Span{}), g.changed.Add)
	if err == nil {
		err = cut.Rejects(func(reject []byte) error { return g.rejected.Add(nil, reject) })
	}
	return g, g.seal(err)
}

// Drop forgets the changes that a cut covered, and no later ones.
func (c *Changes) Drop(covered *Cut) { c.replace(0, len(covered.generations)) }

func (c *Changes) replace(from, to int, with ...*generation) {
	c.reading.Lock()
	defer c.reading.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range c.generations[from:to] {
		g.close()
	}
	c.generations = slices.Concat(c.generations[:from], with, c.generations[to:])
}

// Close throws the changes away.
func (c *Changes) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.drainRuns {
		c.drainEnded.Wait()
	}
	for _, g := range c.generations {
		g.close()
	}
	if c.shared != nil {
		c.shared.Close()
	}
	c.generations, c.shared = nil, nil
}
