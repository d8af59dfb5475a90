package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/consumer/kafka"
	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/internal/broker"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/timeline"
)

// process is a command that runs until it is stopped.
type process struct {
	*testing.T
	cmd     *exec.Cmd
	logPath string
	address string
}

func start(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	p := launch(t, dir, args...)
	p.await("the table to be ready", func() bool { return p.status("/readyz") == http.StatusOK })
	return p
}

// launch waits only until the process answers.
func launch(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	log := must(os.CreateTemp(t.TempDir(), "log"))(t)
	p := &process{T: t, cmd: command(dir, args...), logPath: log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	check(t, p.cmd.Start())
	check(t, log.Close())
	t.Cleanup(func() { _ = p.cmd.Process.Kill(); _ = p.cmd.Wait() })
	p.await("an address", func() bool {
		p.address = regexp.MustCompile(`http://\S+`).FindString(p.log())
		return p.address != ""
	})
	return p
}

func (p *process) log() string { return string(must(os.ReadFile(p.logPath))(p.T)) }

func (p *process) await(what string, done func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("gave up waiting for %s\n%s", what, p.log())
		}
	}
}

func (p *process) get(path string) (int, string) {
	response := must(http.Get(p.address + path))(p.T)
	defer func() { check(p.T, response.Body.Close()) }()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(p.T))
}

func (p *process) status(path string) int { status, _ := p.get(path); return status }

func (p *process) awaitText(path, text string) {
	p.Helper()
	p.await(text+" at "+path, func() bool { _, body := p.get(path); return strings.Contains(body, text) })
}

func (p *process) stop(signal syscall.Signal) int {
	check(p.T, p.cmd.Process.Signal(signal))
	return statusOf(p.cmd.Wait())
}

// shop is the orders table on an embedded broker.
type shop struct {
	*testing.T
	*broker.Broker
	dir string
}

func newShop(t *testing.T, settings string) *shop {
	t.Parallel()
	partitions := map[string]int32{}
	for i, topic := range workload.Topics {
		partitions[topic] = int32(1 + i%3)
	}
	s := &shop{T: t, Broker: must(broker.Start(partitions))(t), dir: t.TempDir()}
	t.Cleanup(s.Close)
	check(t, workload.WriteDimensions(s.dir))
	s.define("accrue.yaml", settings)
	return s
}

func (s *shop) define(name, settings string) {
	text := fmt.Appendf(must(examples.Definition("orders"))(s.T), "server: {listen: \"127.0.0.1:0\"}\n%s\n", settings)
	text = bytes.Replace(text, []byte("type: bigint, from: create}"), []byte("type: bigint, from: create, index: true}"), 1) // user_id
	if !strings.Contains(settings, "kafka") {
		text = fmt.Appendf(text, "kafka: {brokers: [%q]}\n", s.Addr())
	}
	check(s.T, os.WriteFile(filepath.Join(s.dir, name), text, 0o600))
}

func (s *shop) send(topic int, values ...string) {
	producer := must(kafka.NewProducer(&config.Kafka{Brokers: []string{s.Addr()}}))(s.T)
	defer producer.Close()
	for _, v := range values {
		check(s.T, producer.Send(s.Context(), workload.Topics[topic], nil, []byte(v), time.Now()))
	}
	check(s.T, producer.Flush(s.Context()))
}

func created(id int, ago time.Duration) string {
	return fmt.Sprintf(`{"order_id": %d, "user_id": %d, "create_time": %d}`, id, id%2, time.Now().Add(-ago).Unix())
}

func (s *shop) table(location string, columns ...string) string {
	return must(tableText(filepath.Join(s.dir, location), columns...))(s.T)
}

func TestRunSurvivesKillsAndLostState(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}")
	files := t.TempDir()
	generate := []string{"generate", "--orders", "3000", "--days", "5", "--end", "2026-01-31"}
	accrue(t, files, 0, append(generate, "--out", ".")...)
	accrue(t, files, 0, append([]string{"backfill"}, must(filepath.Glob(filepath.Join(files, "*.jsonl")))(t)...)...)
	want := must(tableText(filepath.Join(files, "warehouse")))(t)

	producing := command(files, append(generate, "--brokers", s.Addr())...)
	p := start(t, s.dir, "run")
	check(t, producing.Start())
	p.await("a row", func() bool { return p.status("/v1/rows/1") == http.StatusOK })
	p.stop(syscall.SIGKILL)
	start(t, s.dir, "run").stop(syscall.SIGKILL)
	check(t, producing.Wait())
	check(t, os.RemoveAll(filepath.Join(s.dir, "state")))
	p = start(t, s.dir, "run")
	p.awaitText("/metrics", "accrue_table_rows 3000\n")
	p.awaitText("/metrics", "accrue_state_open_rows 0\n")
	accrue(t, s.dir, 0, "wait", "--through", "now", "--timeout", "2m")
	if status := p.stop(syscall.SIGTERM); status != 0 || s.table("warehouse") != want {
		t.Fatalf("status %d, or the table differs from the one from files\n%s", status, p.log())
	}

	s.define("replay.yaml", "sink: {location: replayed}\nstate: {dir: replay-state}")
	accrue(t, s.dir, 0, "backfill", "-c", "replay.yaml", "--to", "2026-01-28")
	if part := s.table("replayed"); part == "" || part == want {
		t.Fatal("--to gave none of the table, or all of it")
	}
	accrue(t, s.dir, 0, "backfill", "-c", "replay.yaml", "--from", "2026-01-28")
	if s.table("replayed") != want {
		t.Fatal("a replay in two parts differs from the table from files")
	}
}

func TestRunServesAtOnceAndFlushesOnSIGTERM(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1h}")
	p := start(t, s.dir, "run")
	s.send(0, created(1, time.Hour), created(2, 72*time.Hour-2*time.Second), `{"order_id": 3, "create_time": "secret"}`)
	p.awaitText("/v1/rows/1", `"current_status":"placed"`)
	p.awaitText("/v1/rows/2", `"is_timeout":1`)
	p.awaitText("/metrics", `accrue_consumer_records_total{outcome="rejected",reason="time"} 1`)
	for path, want := range map[string]int{"/healthz": 200, "/v1/rows/9": 404, "/v1/rows/x": 400} {
		if got := p.status(path); got != want {
			t.Errorf("%s gave %d, want %d", path, got, want)
		}
	}
	var found timeline.Timeline
	check(t, json.Unmarshal([]byte(accrue(t, s.dir, 0, "get", "--json", "1")), &found))
	if found.State != "open" || found.Row[0].Text() != "1" {
		t.Errorf("get gave %+v", found)
	}
	if status := p.stop(syscall.SIGTERM); status != 0 || s.table("warehouse", "order_id", "is_timeout") != "1,0\n2,1\n" {
		t.Errorf("status %d, table %q", status, s.table("warehouse", "order_id", "is_timeout"))
	}
	if log := p.log(); !strings.Contains(log, "rejected") || strings.Contains(log, "secret") {
		t.Errorf("the log must tell of the reject without its content:\n%s", log)
	}
	if list := accrue(t, s.dir, 0, "rejects", "list"); !strings.Contains(list, "dwd_trade_order_create_di/0 offset 2") {
		t.Errorf("rejects: %s", list)
	}
}

func TestStartLatestOutlivesACrash(t *testing.T) {
	s := newShop(t, "")
	s.define("accrue.yaml", fmt.Sprintf("kafka: {brokers: [%q], start: latest}", s.Addr()))
	s.send(0, created(1, 0))
	start(t, s.dir, "run").stop(syscall.SIGKILL)
	s.send(0, created(2, 0))
	p := start(t, s.dir, "run")
	p.awaitText("/v1/rows/2", "create_time")
	if p.status("/v1/rows/1") != http.StatusNotFound {
		t.Error("a record from before the start was read")
	}
}

func TestBackfillAndRetryGoThroughTheRunningProcess(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1h}")
	p := start(t, s.dir, "run")
	s.send(0, `{"order_id": 1, "create_time": "03/04/2026"}`)
	p.awaitText("/metrics", `outcome="rejected",reason="time"} 1`)
	piped := command(s.dir, "backfill", workload.Topics[0]+"=/dev/stdin")
	piped.Stdin = strings.NewReader(created(2, time.Hour))
	check(t, piped.Run())

	// Neither a dry run nor a backfill that fails displaces it, even from another state folder.
	s.define("elsewhere.yaml", "state: {dir: elsewhere}")
	check(t, os.WriteFile(filepath.Join(s.dir, "bad.jsonl.gz"), []byte("not gzip"), 0o600))
	accrue(t, s.dir, exitFailed, "backfill", "-c", "elsewhere.yaml", workload.Topics[0]+"=bad.jsonl.gz")
	accrue(t, s.dir, 0, "backfill", "-c", "elsewhere.yaml", "--replace", "2026-01-01", "--dry-run", "--max-rejects", "1")

	path := filepath.Join(s.dir, "accrue.yaml")
	text := string(must(os.ReadFile(path))(t))
	check(t, os.WriteFile(path, []byte(strings.Replace(text, "time: create_time,", "time: create_time, time_format: dd/MM/yyyy,", 1)), 0o600))
	accrue(t, s.dir, 0, "rejects", "retry")
	if got := s.table("warehouse", "order_id"); got != "1\n2\n" {
		t.Errorf("got %q", got)
	}
	check(t, os.WriteFile(path, []byte(strings.Replace(text, "after: 72h", "after: 48h", 1)), 0o600))
	if said := accrue(t, s.dir, exitRefused, "backfill"); !strings.Contains(said, "restart it first") {
		t.Error(said)
	}
	s.send(0, created(3, 0))
	p.awaitText("/v1/rows/3", "create_time")
}

func TestASecondWriterTakesOverOrIsRefused(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}")
	first := start(t, s.dir, "run")
	if said := accrue(t, s.dir, exitFailed, "run"); !strings.Contains(said, "another accrue process is using the state folder") {
		t.Error(said)
	}
	s.send(0, created(1, 0))
	first.awaitText("/metrics", "accrue_table_rows 1\n")

	s.define("second.yaml", "state: {dir: second}")
	second := start(t, s.dir, "run", "-c", "second.yaml")
	s.send(0, created(2, 0))
	if status := statusOf(first.cmd.Wait()); status != exitSuperseded || !strings.Contains(first.log(), "has taken over") {
		t.Errorf("the first writer ended with %d:\n%s", status, first.log())
	}
	second.awaitText("/v1/rows/2", "create_time")
	second.stop(syscall.SIGTERM)
	if s.table("warehouse", "order_id") != "1\n2\n" {
		t.Errorf("got %q", s.table("warehouse", "order_id"))
	}
}

func TestKafkaFaultsAreLoud(t *testing.T) {
	s := newShop(t, "")
	expect := func(want string, args ...string) {
		t.Helper()
		if said := accrue(t, s.dir, exitFailed, args...); !strings.Contains(said, want) {
			t.Errorf("want %q in: %s", want, said)
		}
	}
	start(t, s.dir, "run").stop(syscall.SIGTERM)
	s.send(0, created(1, 0), created(2, 0))
	check(t, s.DeleteRecords(workload.Topics[0], 0, 1))
	expect("--accept-data-loss", "run")
	p := start(t, s.dir, "run", "--accept-data-loss")
	p.awaitText("/v1/rows/2", "create_time")
	p.stop(syscall.SIGTERM)

	check(t, s.DeleteTopic(workload.Topics[3]))
	expect(workload.Topics[3], "run")
	expect(workload.Topics[3], "check")
	check(t, s.CreateTopic(workload.Topics[3], 1, nil))
	expect("--accept-data-loss", "run")
	s.SetDown(true)
	expect(s.Addr(), "run")
}

func TestDemoNeedsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 2 {
		p := start(t, dir, "demo")
		p.await("the next steps", func() bool { return strings.Contains(p.log(), "Ctrl-C") })
		p.awaitText("/v1/rows/1000001", "create_time")
		accrue(t, dir, 0, "get", "-c", "accrue-demo/accrue.yaml", "42")
		if status := p.stop(syscall.SIGINT); status != 0 {
			t.Fatalf("status %d\n%s", status, p.log())
		}
	}
}

func TestEveryExampleRunsAtOnce(t *testing.T) {
	for _, name := range examples.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			accrue(t, dir, 0, "init", name)
			accrue(t, dir, exitRefused, "init", name)
			accrue(t, dir, 0, "check", "events")
			var summary struct{ Rows, Expired int }
			check(t, json.Unmarshal([]byte(accrue(t, dir, 0, "backfill", "--json", "events")), &summary))
			if summary.Rows < 3 || summary.Expired > 0 {
				t.Errorf("got %+v", summary)
			}
		})
	}
}

func TestMigrateWorksBesideRun(t *testing.T) {
	s := newShop(t, "")
	s.define("two.yaml", "shards: 2\nsink: {location: two}")
	s.send(0, created(1, time.Hour))
	p := start(t, s.dir, "run")
	p.awaitText("/metrics", "accrue_table_rows 1\n")
	if said := accrue(t, s.dir, 0, "migrate", "--into", "two.yaml"); !strings.Contains(said, "Copied 1 rows") {
		t.Error(said)
	}
	s.send(0, created(2, time.Hour))
	p.awaitText("/v1/rows/2", "create_time")
	if status := p.stop(syscall.SIGTERM); status != 0 || !strings.Contains(p.log(), "msg=stopped") {
		t.Errorf("status %d, or the log does not say that it stopped\n%s", status, p.log())
	}
	p = start(t, s.dir, "run", "-c", "two.yaml")
	p.awaitText("/metrics", "accrue_table_rows 2\n")
	p.awaitText("/metrics", `accrue_consumer_records_total{outcome="applied",reason=""} 1`+"\n")
}

func TestATimeAheadDoesNotMakeAFirstBackfillLate(t *testing.T) {
	s := newShop(t, "")
	events := strings.Join([]string{created(1, 10*24*time.Hour), created(2, 9*24*time.Hour), created(3, -24*time.Hour)}, "\n")
	check(t, os.WriteFile(filepath.Join(s.dir, "old.jsonl"), []byte(events), 0o600))
	accrue(t, s.dir, 0, "backfill", workload.Topics[0]+"=old.jsonl")
	if got := s.table("warehouse", "order_id", "is_timeout"); got != "1,0\n2,0\n3,0\n" {
		t.Errorf("got %q", got)
	}
}
