package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
)

// The internal topic needs little retention, as a session never reads an earlier one's messages.
var (
	topicConfigs = map[string]string{"cleanup.policy": "delete", "retention.ms": "3600000"}
	// shortSegments lets retention work on time. Some managed services do not let it be set.
	shortSegments = map[string]string{"segment.ms": "600000"}
)

// connection reaches what everyone who works on a table shares: the warehouse, the group and the internal topic.
type connection struct {
	table       *engine.Table
	client      *kafka.Client
	topic       string
	fingerprint fingerprint
}

var notInTopicName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

func connect(t *engine.Table) (*connection, error) {
	client, err := kafka.NewClient(t.Settings.Kafka, t.Options.Log)
	if err != nil {
		return nil, engine.Refuse("%w", err)
	}
	shape, err := json.Marshal(t.Shape.WithoutInputs())
	if err != nil {
		return nil, err
	}
	return &connection{
		table: t, client: client,
		topic:       fmt.Sprintf("%s.shards-%d", notInTopicName.ReplaceAllString(t.Settings.Kafka.Group, "_"), t.Table.Shards),
		fingerprint: fingerprint{Shape: xxhash.Sum64(append(shape, wireVersion)), Topics: t.Sink.TopicSet},
	}, nil
}

// groupOf is named for the table's id too, so that two tables with one kafka.group never share out each other's shards.
func (c *connection) groupOf(tableID string) *kafka.Group {
	return c.client.Group(fmt.Sprintf("%s.%.8s", c.table.Settings.Kafka.Group, tableID))
}

// prepareTopic creates the internal topic if it is missing, and refuses one that cannot serve.
func (c *connection) prepareTopic(ctx context.Context) error {
	shards, names := c.table.Table.Shards, []string{c.topic}
	if err := c.client.CreateTopics(ctx, names, int32(shards), topicConfigs, shortSegments); err != nil {
		return fmt.Errorf("the instances need the topic %s, with %d partitions and cleanup.policy=delete: %w", c.topic, shards, err)
	}
	found, err := c.client.Check(ctx, names)
	if err != nil {
		return err
	}
	policy, err := c.client.TopicConfig(ctx, c.topic, "cleanup.policy")
	if found[0].Partitions < shards || strings.Contains(policy, "compact") {
		return engine.Refuse("the topic %s needs %d partitions and cleanup.policy=delete, and has %d and %q; delete it, and accrue creates it again",
			c.topic, shards, found[0].Partitions, policy)
	}
	return err
}

// sources is the table's topics, as a leader needs them.
type sources interface {
	Starts(ctx context.Context, saved [][]intake.Offset, newTable, acceptLoss bool) (starts []intake.Offset, lost bool, err error)
}

// lead makes a session's plan. A failure that no other leader could fix is passed on to every member.
func (c *connection) lead(ctx context.Context, from sources, packed [][]byte) (_ []byte, err error) {
	members := make([]member, len(packed))
	for i := range packed {
		members[i], err = unpack[member](packed[i])
		if err != nil {
			return nil, err
		}
	}
	p := newPlan(rand.Uint64(), members, c.table.Table.Shards)
	if p.Fingerprint.Topics != c.fingerprint.Topics {
		return nil, errOutdated
	}
	if err = c.prepareTopic(ctx); err == nil {
		p.Ends, _, err = c.client.Starts(ctx, kafka.Subscription{Topics: []string{c.topic}, Start: config.StartLatest}, [][]intake.Offset{nil})
	}
	if err == nil {
		err = p.findStarts(ctx, c.table.Checkpoint, from)
	}
	if isLasting(err) {
		p.Failure = err.Error()
	} else if err != nil {
		return nil, err
	}
	return pack(p)
}

// findStarts sets Starts to the offsets that every shard has committed. A new table's start is stored first, as `latest` moves on.
func (p *plan) findStarts(ctx context.Context, stored *checkpoint.Table, from sources) error {
	if _, err := stored.Refresh(ctx); err != nil {
		return err
	}
	saved, err := stored.SavedOffsets(ctx)
	var start []intake.Offset
	for i := 0; i < len(saved) && err == nil; i++ {
		if saved[i] == nil && start == nil {
			start, _, err = from.Starts(ctx, [][]intake.Offset{nil}, true, false)
			if err == nil {
				start, err = stored.SetStart(ctx, start)
			}
		}
		if saved[i] == nil {
			saved[i] = start
		}
	}
	if err == nil {
		p.Starts, p.Lost, err = from.Starts(ctx, saved, false, p.AcceptsLoss)
	}
	return err
}

func (c *connection) producing(producer *kafka.Producer) produce {
	return func(ctx context.Context, shard int, message []byte) error {
		return producer.SendTo(ctx, c.topic, shard, message)
	}
}
