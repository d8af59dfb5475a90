package engine

import (
	"context"
	"hash/maphash"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/intake"
)

// Rejects calls each with the committed rejects, oldest first. It leaves out expired ones, and repeats from a replay.
func (t *Table) Rejects(ctx context.Context, each func(*intake.Reject) error) error {
	return t.ReadRejects(ctx, t.Checkpoint.Head().Rejects, each)
}

// ReadRejects is Rejects for the files of one manifest.
func (t *Table) ReadRejects(ctx context.Context, files []checkpoint.RejectFile, each func(*intake.Reject) error) error {
	type identity struct {
		topic, file, record string
		offset, part        uint64
	}
	// Keeping a 128-bit hash in place of each record bounds the memory.
	seeds, seen := [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, map[[2]uint64]bool{}
	oldest := t.Options.Now().Add(-t.Settings.KeepRejects)
	return t.Checkpoint.ReadRejects(ctx, files, func(r *intake.Reject) error {
		id := identity{r.Topic, r.File, string(r.Record), r.Position.Offset, r.Position.Part}
		hash := [2]uint64{maphash.Comparable(seeds[0], id), maphash.Comparable(seeds[1], id)}
		if r.At.Before(oldest) || seen[hash] {
			return nil
		}
		seen[hash] = true
		return each(r)
	})
}
