package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/accrue-stream/accrue/internal/workload"
)

func (s *shop) client(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(s.Addr()))...))(s.T)
	s.Cleanup(client.Close)
	return client
}

func (s *shop) markers() int {
	return len(must(filepath.Glob(filepath.Join(s.dir, "warehouse", "dt=*", "_SUCCESS")))(s.T))
}

func TestDoneSignalsAreNeverEarly(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}")
	s.send(0, created(1, 72*time.Hour))
	// A committed record waits behind a transaction that is still open.
	open := s.client(kgo.TransactionalID("slow"), kgo.TransactionTimeout(5*time.Minute))
	check(t, open.BeginTransaction())
	check(t, open.ProduceSync(t.Context(), &kgo.Record{Topic: workload.Topics[0], Value: []byte(created(2, 0))}).FirstErr())
	s.send(0, created(3, 72*time.Hour), created(4, 0))

	// Neither does a backfill's clock say anything about Kafka.
	check(t, os.WriteFile(filepath.Join(s.dir, "old.jsonl"), []byte(created(5, 72*time.Hour)), 0o600))
	accrue(t, s.dir, 0, "backfill", "--now", time.Now().Format(time.RFC3339), workload.Topics[0]+"=old.jsonl")
	accrue(t, s.dir, 0, "backfill")
	p := start(t, s.dir, "run")
	p.awaitText("/metrics", "accrue_table_rows 2\n")
	if said := accrue(t, s.dir, exitFailed, "wait", "--through", "now", "--timeout", "3s"); s.markers() > 0 || !strings.Contains(said, "after 3s") {
		t.Fatalf("%d partitions are marked; wait said %s", s.markers(), said)
	}
	p.stop(syscall.SIGKILL)

	check(t, open.EndTransaction(t.Context(), kgo.TryAbort))
	start(t, s.dir, "run")
	accrue(t, s.dir, 0, "wait", "--through", "now", "--timeout", "2m")
	if got := s.table("warehouse", "order_id"); got != "1\n3\n4\n5\n" || s.markers() != 1 {
		t.Errorf("after wait the table has %q, and %d partitions are marked; today's must not be", got, s.markers())
	}
}

func TestChangesThatWaitFollowAChangeOfColumns(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}\nchanges: {topic: changed}")
	p := start(t, s.dir, "run")
	s.send(0, strings.Replace(created(1, time.Hour), "{", `{"shop_id": 8, `, 1))
	p.awaitText("/readyz", "cannot write to the changes topic")
	p.stop(syscall.SIGKILL)
	path := filepath.Join(s.dir, "accrue.yaml")
	edited := strings.Replace(string(must(os.ReadFile(path))(t)), "columns:\n", "columns:\n  - {name: note, from: create}\n", 1)
	check(t, os.WriteFile(path, []byte(strings.Replace(edited, "name: user_id,", "name: buyer, was: user_id,", 1)), 0o600))
	check(t, s.CreateTopic("changed", 1, nil))
	start(t, s.dir, "run")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	fetches := s.client(kgo.ConsumeTopics("changed")).PollRecords(ctx, 1)
	check(t, fetches.Err())
	var change struct{ Row map[string]any }
	check(t, json.Unmarshal(fetches.Records()[0].Value, &change))
	if row := change.Row; row["note"] != nil || row["buyer"] != "1" || row["shop_id"] != "8" {
		t.Errorf("the row is %v", row)
	}
}

func TestChangesOutliveAnOutageAndACrash(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}\nchanges: {topic: changed}")
	p := start(t, s.dir, "run")
	s.send(0, created(1, 72*time.Hour-6*time.Second))
	p.awaitText("/readyz", "cannot write to the changes topic")
	p.stop(syscall.SIGKILL)
	check(t, os.RemoveAll(filepath.Join(s.dir, "state")))
	check(t, s.CreateTopic("changed", 2, nil))
	p = start(t, s.dir, "run")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	reader := s.client(kgo.ConsumeTopics("changed"))
	var last uint64
	for overdue := false; !overdue; {
		fetches := reader.PollFetches(ctx)
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			var change struct {
				Sequence uint64
				Key      string
				Row      struct {
					IsTimeout int `json:"is_timeout"`
				}
			}
			check(t, json.Unmarshal(record.Value, &change))
			if string(record.Key) != "1" || change.Key != "1" || change.Sequence <= last {
				t.Fatalf("after sequence %d: %s %s", last, record.Key, record.Value)
			}
			last, overdue = change.Sequence, change.Row.IsTimeout == 1
		}
	}
	p.stop(syscall.SIGTERM)
	if len(must(os.ReadDir(filepath.Join(s.dir, "warehouse/_accrue/shard-0/_private/outbox")))(t)) > 0 {
		t.Error("changes that were sent are still stored")
	}
}

func TestDoneSignalsStartAfreshWithKafka(t *testing.T) {
	s := newShop(t, "")
	check(t, os.WriteFile(filepath.Join(s.dir, "old.jsonl"), []byte(created(1, 72*time.Hour)), 0o600))
	s.define("files.yaml", "# no kafka section")
	accrue(t, s.dir, 0, "backfill", "-c", "files.yaml", workload.Topics[0]+"=old.jsonl")
	earlier := time.Now().Add(-time.Hour).Format(time.RFC3339)
	accrue(t, s.dir, 0, "wait", "-c", "files.yaml", "--through", earlier)

	accrue(t, s.dir, exitFailed, "wait", "--through", earlier, "--timeout", "10ms")
	accrue(t, s.dir, 0, "backfill", workload.Topics[0]+"=old.jsonl")
	if s.markers() != 0 {
		t.Error("a partition is marked, and the topics have not been read")
	}
	accrue(t, s.dir, 0, "backfill")
	accrue(t, s.dir, 0, "wait", "--through", earlier, "--timeout", "10ms")
	if s.markers() != 1 {
		t.Error("a replay of all the topics marked nothing")
	}
}

func TestRunWithoutItsKafkaSectionIsRefused(t *testing.T) {
	s := newShop(t, "")
	s.send(0, created(1, 0))
	accrue(t, s.dir, 0, "backfill")
	s.define("files.yaml", "# no kafka section")
	accrue(t, s.dir, exitRefused, "run", "-c", "files.yaml")
}

func TestWaitCoversAPartitionThatWasJustAdded(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}")
	start(t, s.dir, "run")
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: workload.Topics[0], Count: 2}}
	client := s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(request.RequestWith(t.Context(), client))(t)
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: workload.Topics[0], Partition: 1, Value: []byte(created(1, 0))}).FirstErr())
	accrue(t, s.dir, 0, "wait", "--through", "now", "--timeout", "2m")
	if s.table("warehouse", "order_id") != "1\n" {
		t.Error("wait returned without the new partition's record")
	}
}

func TestAReplayKeepsItsOffsetsWhileItSendsChanges(t *testing.T) {
	s := newShop(t, "")
	s.define("accrue.yaml", fmt.Sprintf("changes: {topic: changed}\nkafka: {brokers: [%q], start: latest}", s.Addr()))
	check(t, s.CreateTopic("changed", 1, nil))
	s.send(0, created(1, 0))
	accrue(t, s.dir, 0, "backfill")
	s.send(0, created(2, 0))
	start(t, s.dir, "run").awaitText("/v1/rows/2", "create_time")
}

func TestARowTooLargeForTheChangesTopicIsFlagged(t *testing.T) {
	s := newShop(t, "")
	check(t, s.CreateTopic("changed", 1, map[string]string{"max.message.bytes": "2000"}))
	definition := limitsDefinition + fmt.Sprintf("changes: {topic: changed}\nkafka: {brokers: [%q]}\n", s.Addr())
	var long string
	for range 200 {
		long += rand.Text()
	}
	var in string
	for id, note := range []string{"first", long, "last"} {
		in += fmt.Sprintf(`{"id":%d,"at":"2026-06-11","note":%q}`+"\n", id, note)
	}
	for name, text := range map[string]string{"accrue.yaml": definition, "dimension.csv": "part,found\na,b\n", "in.jsonl": in} {
		check(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	accrue(t, s.dir, 0, "backfill", "in.jsonl")

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for reader := s.client(kgo.ConsumeTopics("changed")); len(got) < 3; {
		fetches := reader.PollFetches(ctx)
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			var c map[string]any
			check(t, json.Unmarshal(record.Value, &c))
			row, hasRow := c["row"].(map[string]any)
			got = append(got, fmt.Sprintln(string(record.Key), c["key"], c["state"], c["sequence"] != 0.0, c["too_large"], hasRow, row["note"]))
		}
	}
	if want := "0 0 open true <nil> true first\n1 1 open true true false <nil>\n2 2 open true <nil> true last\n"; strings.Join(got, "") != want {
		t.Errorf("got %q", got)
	}
}

func TestReadinessFollowsTheChangesTopic(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}\nchanges: {topic: changed}")
	check(t, s.CreateTopic("changed", 1, nil))
	p := start(t, s.dir, "run")
	refusing := s.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "changed", Err: kerr.TopicAuthorizationFailed, Count: -1})
	s.send(0, created(1, time.Hour))
	p.awaitText("/readyz", "refused access")
	refusing.Remove()
	s.send(0, created(2, time.Hour))
	p.await("the table to be ready again", func() bool { return p.status("/readyz") == http.StatusOK })
}
