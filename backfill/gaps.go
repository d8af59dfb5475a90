package backfill

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
)

// gapRetryEvery is the pause after a failed replay for gaps.
const gapRetryEvery = 15 * time.Second

// FillGaps replays the past events of new milestones and columns into a running table, and retries until it succeeds or ctx ends.
// Pass shard 0's gaps: it commits a backfill last, so its gaps close only after all others. run does one backfill.
func FillGaps(ctx context.Context, t *engine.Table, gaps []checkpoint.Gap, run func(Request) (Summary, error)) {
	inKafka := t.KafkaMilestones()
	gaps = slices.DeleteFunc(slices.Clone(gaps), func(g checkpoint.Gap) bool { return !g.NeedsReplay || !slices.Contains(inKafka, g.Milestone) })
	log := t.Options.Log.With("milestones", MilestoneNames(t, gaps))
	for len(gaps) > 0 {
		log.Info("replaying the past events of new milestones and columns; deadlines that depend on them are null until then")
		summary, err := run(Request{Gaps: gaps})
		switch {
		case ctx.Err() != nil || engine.IsLost(err):
			return
		case err == nil || errors.As(err, new(sink.NotPublishedError)):
			log.Info("replayed the past events", "changed", summary.Changed)
			return
		}
		log.Error("cannot replay the past events", "cause", err, "retry_in", gapRetryEvery)
		select {
		case <-ctx.Done():
			return
		case <-time.After(gapRetryEvery):
		}
	}
}

// MilestoneNames returns the names of the gaps' milestones.
func MilestoneNames(t *engine.Table, gaps []checkpoint.Gap) (names []string) {
	for _, m := range t.Table.Milestones {
		if slices.ContainsFunc(gaps, func(g checkpoint.Gap) bool { return g.Milestone == m.ID }) {
			names = append(names, m.Name)
		}
	}
	return names
}

// replayFor returns a copy of the table that reads only the gaps' milestones, as a replacement may have removed other events on purpose.
func replayFor(t *engine.Table, gaps []checkpoint.Gap) (of *table.Table, within consumer.ReplayRange, fill compactor.Fill) {
	of = new(*t.Table)
	of.Milestones = slices.Clone(of.Milestones)
	var topics []string
	for i, m := range of.Milestones {
		if !slices.ContainsFunc(gaps, func(g checkpoint.Gap) bool { return g.Milestone == m.ID }) {
			of.Milestones[i].Sources = nil
			continue
		}
		fill.Replayed = append(fill.Replayed, m.ID)
		for _, source := range m.Sources {
			topics = append(topics, source.Topic)
		}
	}
	of.Topics = slices.DeleteFunc(slices.Clone(of.Topics), func(topic table.Topic) bool { return !slices.Contains(topics, topic.Name) })
	// Add no rows that kafka.start left out. A new column, unlike a new milestone, concerns only the rows that exist.
	start := t.Settings.Kafka.Start
	within.From = max(start, 0)
	fill.KnownKeysOnly = start == config.StartLatest || !slices.ContainsFunc(gaps, func(g checkpoint.Gap) bool { return g.IsNew })
	return of, within, fill
}
