package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/intake"
)

// Subscription says what a table reads and how far it has read.
type Subscription struct {
	Topics []string
	Saved  []intake.Offset
	// Start is where a partition without a saved offset starts: config.StartEarliest, config.StartLatest or an instant.
	Start int64
	// AcceptLoss lets Follow carry on from the earliest offset there is, after a loss that it finds while starting,
	// and give up the batches that were there by then and cannot be read.
	AcceptLoss bool
	// Share, if set, leaves some partitions to other readers. Saved must then name them all.
	Share Share
}

// Follow reads until ctx ends, when it returns nil, or until a failure that waiting will not fix.
// Its first Flush holds an offset for every partition and no records; a new partition is announced the same way.
func (c *Client) Follow(ctx context.Context, sub Subscription, newHandler func() Handler) error {
	err := c.follow(ctx, sub, newHandler)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

func (c *Client) follow(ctx context.Context, sub Subscription, newHandler func() Handler) error {
	found, starts, err := c.surveyStarts(ctx, sub, func(err error, lasted time.Duration) bool {
		if lasted >= c.outageAfter {
			c.setOutage(err)
		}
		return false
	})
	if err != nil {
		return err
	}
	resumes, losses := resume(found, starts, sub.Saved)
	if err := c.checkLosses(losses, sub); err != nil {
		return err
	}
	r := &read{listedAt: found.takenAt, client: c, topics: sub.Topics, layout: found.layout, newHandler: newHandler, isShare: sub.Share != nil}
	if r.isShare && len(found.partitions) > len(sub.Saved) {
		return ErrNewPartition
	}
	var own []*cursor
	for _, p := range found.partitions {
		cursor := newCursor(p, found.topics[p.topic].id, resumes[p].Next, found.ends[p])
		cursor.epoch = resumes[p].Epoch
		if sub.AcceptLoss {
			cursor.mayLose, cursor.skipsBefore = true, found.held[p]
		}
		r.cursors = append(r.cursors, cursor)
		if r.isShare && !sub.Share(p.topic, p.partition) {
			cursor.stop = cursor.next
		} else {
			own = append(own, cursor)
		}
	}
	if err := r.announce(own); err != nil {
		return err
	}
	return r.run(ctx)
}

// surveyStarts retries surveySaved until it succeeds or giveUp stops it.
func (c *Client) surveyStarts(ctx context.Context, sub Subscription, giveUp func(error, time.Duration) bool) (found *survey, starts map[topicPartition]int64, err error) {
	err = retry(ctx, giveUp, func() (err error) {
		found, starts, err = c.surveySaved(ctx, sub)
		return err
	})
	return found, starts, cmp.Or(ctx.Err(), err)
}

// surveySaved is a survey that also checks the saved offsets for truncation. starts is for partitions with no saved offset.
func (c *Client) surveySaved(ctx context.Context, sub Subscription) (found *survey, starts map[topicPartition]int64, err error) {
	found, err = c.survey(ctx, sub.Topics)
	if err != nil {
		return nil, nil, err
	}
	var positions []logPosition
	for _, o := range sub.Saved {
		if idLoss(o.Topic, o.TopicID, found.topics[o.Topic].id) == "" {
			positions = append(positions, positionOf(o))
		}
	}
	found.truncations, err = c.findTruncations(ctx, found.layout, positions)
	if err != nil {
		return nil, nil, err
	}
	starts, err = c.offsetsAt(ctx, found, sub.Start)
	return found, starts, err
}

// checkLosses fails on any loss, unless the subscription accepts losses, in which case it logs them.
func (c *Client) checkLosses(losses []string, sub Subscription) error {
	if len(losses) > 0 && !sub.AcceptLoss {
		return lossError(losses)
	}
	c.logLosses(losses)
	return nil
}

// resume gives the position from which each partition is to be followed, and says what has been lost since the offsets were
// saved. After a loss, that is the earliest offset there is, or the one at which the log was truncated.
func resume(found *survey, starts map[topicPartition]int64, saved []intake.Offset) (offsets map[topicPartition]intake.Offset, losses []string) {
	offsets = map[topicPartition]intake.Offset{}
	for p, start := range starts {
		offsets[p] = intake.Offset{Next: start}
	}
	// Once a re-created topic has been accepted, offsets that remain from the old one mean nothing.
	accepted := map[string]bool{}
	for _, o := range saved {
		if o.TopicID != "" && o.TopicID == found.topics[o.Topic].id.String() {
			accepted[o.Topic] = true
		}
	}
	for _, o := range slices.Concat(saved, addedSince(found, saved)) {
		topic, isRead := found.topics[o.Topic]
		if !isRead {
			continue
		}
		p := topicPartition{o.Topic, o.Partition}
		offsets[p] = intake.Offset{Next: found.first[p]}
		loss := idLoss(o.Topic, o.TopicID, topic.id)
		switch {
		case loss != "" && accepted[o.Topic]:
			continue
		case loss != "":
		case int(o.Partition) >= len(topic.leaders):
			loss = partitionLoss(o.Topic, len(topic.leaders), o.Partition+1)
		default:
			loss = cmp.Or(found.truncations.loss(positionOf(o)), rangeLoss(p, o.Next, found.first[p], found.ends[p]))
			offsets[p] = intake.Offset{Next: max(found.first[p], min(found.truncations[positionOf(o)], found.ends[p]))}
		}
		if loss == "" {
			offsets[p] = o
		} else if !slices.Contains(losses, loss) {
			losses = append(losses, loss)
		}
	}
	return offsets, losses
}

// addedSince gives offset 0 for each partition that has been added to a topic since its offsets were saved.
func addedSince(found *survey, saved []intake.Offset) (added []intake.Offset) {
	counts := map[string]int32{}
	for _, o := range saved {
		if idLoss(o.Topic, o.TopicID, found.topics[o.Topic].id) == "" {
			counts[o.Topic] = max(counts[o.Topic], o.Partition+1)
		}
	}
	for _, p := range found.partitions {
		if count, known := counts[p.topic]; known && p.partition >= count {
			added = append(added, intake.Offset{Topic: p.topic, Partition: p.partition})
		}
	}
	return added
}

func rangeLoss(p topicPartition, next, first, end int64) string {
	switch {
	case next < first:
		return fmt.Sprintf("%s: need offset %d, but the log starts at %d, so offsets %d to %d were deleted before they were read", p, next, first, next, first-1)
	case next > end:
		return fmt.Sprintf("%s: need offset %d, but the log ends at %d, so it was cut short or re-created, or this is another cluster", p, next, end)
	}
	return ""
}

func idLoss(topic, was string, now topicID) string {
	if was == "" || now == (topicID{}) || was == now.String() {
		return ""
	}
	return fmt.Sprintf("topic %s was re-created, or this is another cluster (its id was %s and is now %s), so whatever had not been read of the old topic is lost", topic, was, now)
}

func partitionLoss(topic string, count int, was int32) string {
	if count == 0 {
		return fmt.Sprintf("topic %s has been deleted, with whatever had not been read of it, and must be created again", topic)
	}
	return fmt.Sprintf("%s: the partition is gone, as the topic now has only %d, so whatever had not been read of it is lost", topicPartition{topic, was - 1}, count)
}

// lossesShownMax keeps the error readable when every partition has lost records.
const lossesShownMax = 20

func lossError(losses []string) error {
	if more := len(losses) - lossesShownMax; more > 0 {
		losses = append(losses[:lossesShownMax:lossesShownMax], fmt.Sprintf("and %d more", more))
	}
	return fatalf("%s; to carry on from the earliest records there are, start with `accrue run --accept-data-loss`, "+
		"and load what is missing from files with `accrue backfill`", strings.Join(losses, ";\n"))
}

func (c *Client) logLosses(losses []string) {
	for _, loss := range losses {
		c.log.Warn("records were lost; carrying on with those that are left", "loss", loss)
	}
}
