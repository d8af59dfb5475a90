package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/accrue-stream/accrue/compactor"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// lastChangesTimeout keeps an outage from holding up a stop.
const lastChangesTimeout = 10 * time.Second

// change is a message of the changes topic.
type change struct {
	Sequence uint64          `json:"sequence"`
	Key      string          `json:"key"`
	State    string          `json:"state"`
	AsOf     *time.Time      `json:"as_of,omitempty"`
	Row      timeline.Fields `json:"row,omitempty"`
	// TooLarge says that Row was left out, as the topic does not take a message of that size.
	TooLarge bool `json:"too_large,omitempty"`
}

// withoutRow is the message that stands in for one that is too large.
func withoutRow(message []byte) []byte {
	var c change
	if json.Unmarshal(message, &c) != nil {
		return nil
	}
	c.Row, c.TooLarge = nil, true
	short, _ := json.Marshal(c) // it has been marshalled before
	return short
}

// changeProducer writes the outbox's rows to the changes topic.
type changeProducer struct {
	*kafka.Producer
	table *table.Table
	topic string
	now   time.Time
}

func (p changeProducer) Receive(ctx context.Context, sequence uint64, key []byte, row *timeline.Timeline) error {
	c := change{Sequence: sequence, Key: p.table.KeyText(key), State: "removed"}
	if row != nil {
		c.State, c.AsOf, c.Row = row.State, row.AsOf, row.Row
	}
	message, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return p.Send(ctx, p.topic, []byte(c.Key), message, p.now)
}

// Erase sends a tombstone, for which a compacted topic drops all of the key's messages.
func (p changeProducer) Erase(ctx context.Context, key []byte) error {
	return p.Send(ctx, p.topic, []byte(p.table.KeyText(key)), nil, p.now)
}

func (p changeProducer) Confirm(ctx context.Context) error { return p.Flush(ctx) }

func (s *Shard) sendChanges(ctx context.Context) error {
	if s.table.Settings.ChangesTopic == "" || s.compactor.UnsentChanges() == 0 {
		return nil
	}
	producer, err := kafka.NewProducer(s.table.Settings.Kafka)
	if err != nil {
		return err
	}
	defer producer.Close()
	producer.Shorten = withoutRow
	return s.compactor.SendChanges(ctx, changeProducer{producer, s.table.Table, s.table.Settings.ChangesTopic, s.table.Options.Now()})
}

// keepSendingChanges sends the outbox after each flush. A failure delays neither flushing nor publishing.
func (s *Shard) keepSendingChanges(ctx context.Context) {
	for {
		var retry <-chan time.Time
		if err := s.sendChanges(ctx); err == nil {
			s.sendErr.Store(nil)
		} else if ctx.Err() == nil {
			s.sendErr.Store(new(fmt.Errorf("cannot write to the changes topic: %w", err)))
			s.log.Error("cannot write to the changes topic; the changes are kept, and will be sent", "topic", s.table.Settings.ChangesTopic, "cause", err)
			retry = time.After(retryAfterMax)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.toSend:
		case <-retry:
		}
	}
}

// SendLastChanges sends the outbox, and flushes to record that, so that the next start does not send it again.
func (s *Shard) SendLastChanges(ctx context.Context) {
	if len(s.compactor.Head().Outbox) == 0 {
		return
	}
	err := s.sendChanges(ctx)
	if err == nil {
		_, err = s.flush(ctx, compactor.Request{})
	}
	if err != nil {
		s.log.Warn("some changes may not have reached the changes topic; they are kept, and the next start sends them", "cause", err)
	}
}
