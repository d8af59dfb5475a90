package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/accrue-stream/accrue/intake"
)

// ErrNewPartition ends a Follow that has a Share, since the new partition has not been assigned to any reader.
var ErrNewPartition = errors.New("a topic has a new partition")

// Share picks the partitions that one of several readers follows.
type Share func(topic string, partition int32) bool

// Starts gives, for every partition, the offset at which Follow would start for the reader that is furthest behind.
// Each reader's offsets stand in for sub.Saved. lost says that a loss was accepted.
// Where a log was truncated, End is the offset at which it was cut: a reader that is past it has to go back.
func (c *Client) Starts(ctx context.Context, sub Subscription, readers [][]intake.Offset) (offsets []intake.Offset, lost bool, err error) {
	sub.Saved = slices.Concat(readers...)
	found, starts, err := c.surveyStarts(ctx, sub, c.outOfPatience)
	if err != nil {
		return nil, false, err
	}
	var losses []string
	for _, p := range found.partitions {
		offsets = append(offsets, newCursor(p, found.topics[p.topic].id, found.ends[p], found.ends[p]).offset())
	}
	for _, saved := range readers {
		resumes, own := resume(found, starts, saved)
		losses = append(losses, own...)
		for i, p := range found.partitions {
			if resumes[p].Next <= offsets[i].Next {
				offsets[i].MoveTo(resumes[p])
			}
		}
	}
	for cut, from := range found.truncations {
		i := slices.Index(found.partitions, cut.topicPartition)
		offsets[i].End = max(offsets[i].Next, min(offsets[i].End, from))
	}
	slices.Sort(losses)
	return offsets, len(losses) > 0, c.checkLosses(slices.Compact(losses), sub)
}
