package kafka

import (
	"context"

	"github.com/accrue-stream/accrue/intake"
)

// Lag counts the offsets that some topics hold beyond the saved ones. It asks once, and reads no record.
func (c *Client) Lag(ctx context.Context, topics []string, saved []intake.Offset) (lag int64, err error) {
	s, err := c.survey(ctx, topics)
	if err != nil {
		return 0, err
	}
	next := map[topicPartition]int64{}
	for _, o := range saved {
		next[topicPartition{o.Topic, o.Partition}] = o.Next
	}
	for _, p := range s.partitions {
		lag += max(0, s.ends[p]-max(s.first[p], next[p]))
	}
	return lag, nil
}
