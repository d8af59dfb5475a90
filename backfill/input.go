package backfill

import (
	"context"
	"slices"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
)

// A file's number holds the backfill's run in its high bits, and its index within the run in these low ones.
const filesPerRunBits = 24

// input is a backfill's source of records. Opening it checks all that can be checked before the table is claimed.
type input struct {
	read func(ctx context.Context, start engine.LoadStart, apply consumer.Apply, progress func(Progress)) error
	// fill says which gaps the reading has filled. It is nil for an input that fills none.
	fill  func(context.Context) (compactor.Fill, error)
	close func()
}

func openInput(ctx context.Context, t *engine.Table, request Request) (input, error) {
	if !request.readsRecords() {
		return input{close: func() {}}, nil
	}
	if request.isReplay() {
		return openReplay(ctx, t, request)
	}
	plan, err := format.NewPlan(t.Table, t.Settings.Registry)
	if err != nil {
		return input{}, engine.Refuse("%w", err)
	}
	if request.Rejects {
		return input{close: func() {}, read: func(ctx context.Context, start engine.LoadStart, apply consumer.Apply, _ func(Progress)) error {
			return retryRejects(ctx, t, start.Rejects, plan, apply)
		}}, nil
	}
	return openFiles(t, request.Files, plan)
}

func openFiles(t *engine.Table, paths []consumer.Input, plan *format.Plan) (input, error) {
	files, err := consumer.ListFiles(t.Table, paths)
	switch {
	case err != nil:
		return input{}, err
	case files.Len() == 0:
		t.Options.Log.Warn("the paths hold no files; names that start with _ or . are passed over")
	case files.Len() > 1<<filesPerRunBits:
		return input{}, engine.Refuse("a backfill reads at most %d files; load them in parts", 1<<filesPerRunBits)
	}
	in := input{close: func() {}}
	in.read = func(ctx context.Context, start engine.LoadStart, apply consumer.Apply, progress func(Progress)) error {
		read := Progress{Total: files.Bytes()}
		return files.Read(ctx, plan, start.Run<<filesPerRunBits, apply, func(bytes int64) { read.Done += bytes; progress(read) })
	}
	in.fill = func(context.Context) (fill compactor.Fill, _ error) {
		fill.Loaded = t.MilestonesOf(files.Topics())
		inKafka := t.KafkaMilestones()
		// A milestone that is no longer read from Kafka has no replay to wait for.
		fill.Replayed = slices.DeleteFunc(slices.Clone(fill.Loaded), func(id int) bool { return slices.Contains(inKafka, id) })
		return fill, nil
	}
	return in, nil
}

func openReplay(ctx context.Context, t *engine.Table, request Request) (input, error) {
	of, within := t.Table, request.Replay
	fill := compactor.Fill{Replayed: t.KafkaMilestones()}
	if request.Gaps != nil {
		of, within, fill = replayFor(t, request.Gaps)
	}
	kafka, err := t.NewKafka(of)
	if err != nil {
		return input{}, err
	}
	if _, err := kafka.Check(ctx); err != nil {
		kafka.Close()
		return input{}, err
	}
	in := input{close: kafka.Close}
	in.read = func(ctx context.Context, start engine.LoadStart, apply consumer.Apply, progress func(Progress)) error {
		return kafka.Replay(ctx, within, start.Offsets, len(start.Offsets) == 0, func(batch *intake.Batch) error {
			// A replay moves the offsets only if no consumer owns them, and if it is no replacement, which leaves records out.
			if start.Following || request.Replace != nil {
				batch.Offsets = batch.Offsets[:0]
			}
			return apply(batch)
		}, func(done, total int64) { progress(Progress{Done: done, Total: total}) })
	}
	if request.Replay == (consumer.ReplayRange{}) {
		in.fill = func(ctx context.Context) (_ compactor.Fill, err error) {
			fill.HeldSince, err = kafka.HeldSince(ctx)
			return fill, err
		}
	}
	return in, nil
}
