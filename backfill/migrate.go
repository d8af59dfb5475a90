package backfill

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
)

// MigrationRequest says where to copy a table.
type MigrationRequest struct {
	Into   *definition.Definition
	DryRun bool
	// IsRunning says that the old table is known to go on meanwhile.
	IsRunning bool
}

// Migration says how a copy differs from its table.
type Migration struct {
	// Differences are those of the layout, and Edits those of how records are read.
	Differences, Edits []string
	// Unread names the milestones whose past events the copy must read again.
	Unread []string
	Effects
}

// workFolder lies in the copy's state.dir. The old table may be running there, and ignores names that start with a dot.
const workFolder = ".migrate"

// Migrate copies the table's rows, rejects and offsets to where another definition says. It only reads this table, which may be
// running. After a failure, calling it again does the shards that are left.
func Migrate(ctx context.Context, t *engine.Table, request MigrationRequest, progress func(Progress)) (m Migration, err error) {
	d := request.Into
	if err := checkChangesTopic(t, request); err != nil {
		return m, err
	}
	to, change, err := t.OpenCopy(ctx, d)
	if err == nil {
		err = to.CheckLocations(ctx)
	}
	if err != nil {
		return m, err
	}
	gaps := to.GapsOf(change)
	m = Migration{Differences: change.Differences, Edits: change.Edits, Unread: MilestoneNames(to, gaps)}
	err = inWorkFolder(d.Settings.StateDir, func(dir string) error {
		c, err := newCopier(ctx, t, to, change, filepath.Join(dir, "snapshot"))
		if err != nil {
			return err
		}
		defer func() { m.Effects = c.effects }()
		if request.DryRun {
			return c.read(ctx, func(*intake.Batch) error { return nil }, progress)
		}
		d.Settings.StateDir = filepath.Join(dir, "state")
		return c.load(ctx, inheritance(t, to, gaps, change.Edits), progress)
	})
	return m, err
}

// checkChangesTopic refuses a copy that would interleave the changes topic with the old table's messages, or leave unsent ones behind.
func checkChangesTopic(t *engine.Table, request MigrationRequest) error {
	topic := t.Settings.ChangesTopic
	switch {
	case topic == "":
	case request.IsRunning && !request.DryRun && topic == request.Into.Settings.ChangesTopic:
		return engine.Refuse("both tables would write to the changes topic %s; stop this one with SIGTERM first, or give the copy another", topic)
	case !request.IsRunning && slices.ContainsFunc(t.Checkpoint.Heads(), func(head *checkpoint.Manifest) bool { return len(head.Outbox) > 0 }):
		return engine.Refuse("some changes have not reached the changes topic; run the table, stop it with SIGTERM, and try again")
	}
	return nil
}

// inWorkFolder calls work with an empty, locked scratch folder, and removes it afterwards.
func inWorkFolder(stateDir string, work func(dir string) error) error {
	if _, err := os.Stat(stateDir); errors.Is(err, fs.ErrNotExist) {
		defer func() { _ = os.Remove(stateDir) }() // which fails if something else has come to use it
	}
	dir := filepath.Join(stateDir, workFolder)
	lock, err := state.Lock(nil, dir)
	if err != nil {
		return err
	}
	scratch := state.ScratchDir(dir)
	if err = os.RemoveAll(scratch); err == nil {
		err = work(scratch)
	}
	return errors.Join(err, os.RemoveAll(dir), lock.Close())
}

// inheritance is what the copy takes over besides rows.
func inheritance(from, to *engine.Table, gaps []checkpoint.Gap, edits []string) *compactor.Copy {
	all := from.Checkpoint.Head()
	kept := slices.DeleteFunc(slices.Clone(all.Gaps), func(g checkpoint.Gap) bool { return MilestoneNames(to, []checkpoint.Gap{g}) == nil })
	copied := &compactor.Copy{Sequence: all.Sequence, Complete: table.Never, Gaps: compactor.WithGaps(kept, gaps), Edits: checkpoint.Union(all.Edits, edits)}
	for _, head := range from.Checkpoint.Heads() {
		copied.Complete = min(copied.Complete, head.CompleteFor(to.Sink.TopicSet))
	}
	return copied
}

// load backfills the copy. It writes nothing to the copy's location until every row has been read and checked for loss.
func (c *copier) load(ctx context.Context, copied *compactor.Copy, progress func(Progress)) error {
	read := func(ctx context.Context, _ engine.LoadStart, apply consumer.Apply, progress func(Progress)) error {
		if err := c.read(ctx, apply, progress); err != nil {
			return err
		}
		if !c.to.Options.AllowRowLoss {
			if err := c.to.RefuseLoss(c.effects.Loss, c.total); err != nil {
				return err
			}
		}
		id := c.from.Checkpoint.Head().TableID
		source, err := c.to.Checkpoint.BeginCopy(ctx, id)
		if err == nil && source != id {
			err = engine.Refuse("%s holds part of a copy of another table; name an empty folder as the location", c.to.Settings.Sink.Location)
		}
		return err
	}
	return withShards(ctx, c.to, func(shards []*engine.Shard) error {
		loads := engine.NewLoads(shards...)
		for i, s := range shards {
			if s.Head().Sequence > 0 {
				loads[i] = copiedAlready{loads[i], s.Head()}
			}
		}
		j := newJob(c.to, Request{Now: c.clock}, input{read: read}, loads)
		j.loadRequest.Copy = copied
		_, err := j.run(ctx, progress)
		return err
	})
}

// copiedAlready is the Load of a shard that an earlier try has committed, with offsets of its own. It is only published.
type copiedAlready struct {
	engine.Load
	head *checkpoint.Manifest
}

func (copiedAlready) Begin(context.Context, engine.LoadRequest) (engine.LoadStart, error) {
	return engine.LoadStart{}, nil
}

func (copiedAlready) Apply(*intake.Batch) error { return nil }

func (c copiedAlready) Commit(context.Context, engine.LoadRequest) (engine.Outcome, error) {
	return engine.OutcomeOf(c.head), nil
}
