package sink

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/internal/storage"
)

// costlyPublisher is one whose every publication takes more than the pace allows.
type costlyPublisher struct {
	Publisher
	published int
}

func (*costlyPublisher) Cost(*checkpoint.Manifest) int64        { return 1e12 }
func (*costlyPublisher) Maintain(context.Context) (bool, error) { return true, nil }

func (p *costlyPublisher) Publish(context.Context, *checkpoint.Manifest) (int64, error) {
	p.published++
	return 1e12, nil
}

func TestASuccessMarkerThatFallsDueIsPublishedAtOnce(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d, err := definition.Parse("/accrue.yaml", []byte(`{table: t, timezone: UTC, milestones: [{name: m, topic: in, time: at}],
columns: [{name: id, type: bigint, key: true}, {name: at, milestone: m}], partitions: [{name: dt, column: at, grain: day}]}`), os.LookupEnv)
	check(err)
	midnight := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	target := &Target{Table: d.Table, Settings: d.Settings.Sink, Main: storage.Local(t.TempDir()), Now: func() time.Time { return midnight }}
	shard, err := checkpoint.NewReader(target.Main, d.Table).OpenShard(t.Context(), 0)
	check(err)
	check(shard.Claim(t.Context(), func(*checkpoint.Manifest) error { return nil }))
	publisher := &costlyPublisher{}
	follower := NewFollower(target, shard, publisher)
	// By default _SUCCESS is due 15 minutes after its period.
	for _, step := range []struct{ minute, published int }{{-1, 1}, {14, 1}, {15, 2}, {16, 2}} {
		next := shard.Head().Next()
		next.Sequence, next.Complete = next.Sequence+1, midnight.Add(time.Duration(step.minute)*time.Minute).UnixMicro()
		check(shard.Commit(t.Context(), next))
		_, err := follower.Follow(t.Context(), false)
		check(err)
		if publisher.published != step.published {
			t.Fatalf("%d publications by minute %d, want %d", publisher.published, step.minute, step.published)
		}
	}
}
