package engine

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/table"
)

// NewKafka returns a consumer of the topics of a table: t.Table, or a copy of it with fewer sources.
func (t *Table) NewKafka(of *table.Table) (*consumer.Kafka, error) {
	if t.Settings.Kafka == nil {
		return nil, Refuse("the definition names no brokers; add `kafka: {brokers: [localhost:9092]}`, or give `accrue backfill` files to read")
	}
	plan, err := format.NewPlan(of, t.Settings.Registry)
	if err != nil {
		return nil, Refusal{err}
	}
	kafka, err := consumer.NewKafka(of, t.Settings.Kafka, plan, t.Options.Log)
	if err != nil {
		return nil, Refusal{err}
	}
	return kafka, nil
}

// KafkaTopics are the topics that `accrue run` reads.
func (t *Table) KafkaTopics() []string { return kafkaTopics(t.Definition) }

func kafkaTopics(d *definition.Definition) (names []string) {
	for _, topic := range d.Table.Topics {
		if d.Settings.Kafka != nil && !topic.FilesOnly {
			names = append(names, topic.Name)
		}
	}
	return names
}

// topicSet is a checksum of the Kafka topics' names. A manifest is complete only for the set that it was read from.
func topicSet(d *definition.Definition) uint32 {
	return crc32.ChecksumIEEE([]byte(strings.Join(slices.Sorted(slices.Values(kafkaTopics(d))), " ")))
}

// KafkaMilestones returns the IDs of the milestones that have a source in Kafka.
func (t *Table) KafkaMilestones() []int { return t.MilestonesOf(t.KafkaTopics()) }

// MilestonesOf returns the IDs of the milestones that have a source in one of the topics.
func (t *Table) MilestonesOf(topics []string) (ids []int) {
	for _, m := range t.Table.Milestones {
		if slices.ContainsFunc(m.Sources, func(s table.Source) bool { return slices.Contains(topics, s.Topic) }) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}
