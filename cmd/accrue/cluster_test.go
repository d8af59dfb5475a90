package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/timeline"
)

// instance starts one with its own state folder. Its definition is NAME.yaml.
func (s *shop) instance(name, settings string, flags ...string) *process {
	s.define(name+".yaml", fmt.Sprintf("%s\nstate: {dir: state-%s}", settings, name))
	return start(s.T, s.dir, append([]string{"run", "-c", name + ".yaml"}, flags...)...)
}

func (p *process) awaitInstances(n int) (status report.Status) {
	p.Helper()
	p.await(fmt.Sprint(n, " sound instances"), func() bool {
		code, body := p.get("/v1/status")
		status = report.Status{}
		return code == http.StatusOK && json.Unmarshal([]byte(body), &status) == nil && len(status.Instances) == n && status.Problem == nil
	})
	return status
}

func (s *shop) create(from, to int) (ids string) {
	var lines, records []string
	for id := from; id <= to; id++ {
		lines, records = append(lines, fmt.Sprintln(id)), append(records, created(id, 50*time.Hour))
	}
	s.send(0, records...)
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func TestInstancesShareTheShardsAndAnswerForEachOther(t *testing.T) {
	const settings = "shards: 4\nsink: {flush_every: 1s}\nchanges: {topic: changes}"
	s := newShop(t, settings)
	check(t, s.CreateTopic("changes", 1, nil))
	first, second := s.instance("first", settings), s.instance("second", settings)
	if status := first.awaitInstances(2); len(status.Instances[0].Shards) != 2 || status.LagRecords == nil {
		t.Errorf("got %+v", status)
	}
	s.create(1, 20)
	s.send(0, "not JSON")
	accrue(t, s.dir, 0, "wait", "--through", "now", "--timeout", "2m")
	for id := 1; id <= 20; id++ {
		var rows [2]timeline.Timeline
		for i, p := range []*process{first, second} {
			_, body := p.get(fmt.Sprint("/v1/rows/", id))
			check(t, json.Unmarshal([]byte(body), &rows[i]))
		}
		if len(rows[0].Row) == 0 || fmt.Sprint(rows[0].Row) != fmt.Sprint(rows[1].Row) {
			t.Errorf("the instances give %+v and %+v", rows[0], rows[1])
		}
	}
	for _, p := range []*process{first, second} {
		if _, body := p.get("/v1/find?user_id=1"); strings.Count(body, `"user_id":"1"`) != 10 {
			t.Errorf("half of the orders should be found: %s", body)
		}
	}
	if said := accrue(t, s.dir, 0, "get", "-c", "second.yaml", "--by", "user_id=0", "--limit", "3"); !regexp.MustCompile(`(?s)  20 .*  18 .*  16 .*--cursor`).MatchString(said) {
		t.Error(said)
	}
	second.awaitText("/v1/summary", `"rows":20`)
	second.awaitText("/v1/rejects", "not JSON")
	accrue(t, s.dir, 0, "get", "-c", "first.yaml", "7")
	accrue(t, s.dir, 0, "verify")
	if said := accrue(t, s.dir, 0, "status", "-c", "second.yaml"); strings.Count(said, "has shards") != 2 {
		t.Error(said)
	}

	// The shards that stay put are not claimed again.
	if status := second.stop(syscall.SIGTERM); status != 0 {
		t.Fatalf("status %d\n%s", status, second.log())
	}
	first.awaitInstances(1)
	if strings.Count(first.log(), "rebuilt") > 2 {
		t.Error(first.log())
	}
	want := s.create(1, 40)
	accrue(t, s.dir, 0, "wait", "--through", "now", "--timeout", "2m")
	first.awaitText("/metrics", "accrue_changes_unsent_rows 0\n")
	first.stop(syscall.SIGTERM)
	if s.table("warehouse", "order_id") != want {
		t.Errorf("got %q", s.table("warehouse", "order_id"))
	}
	if said := accrue(t, s.dir, 0, "status", "--json"); !strings.Contains(said, `"rejects": 1`) && !strings.Contains(said, `"rejects":1`) {
		t.Error(said)
	}
	if marks := must(filepath.Glob(filepath.Join(s.dir, "warehouse", "dt=*", "_SUCCESS")))(t); len(marks) == 0 {
		t.Error("the day is not marked as done")
	}
}

func TestBackfillsGoThroughTheInstances(t *testing.T) {
	const settings = "shards: 3\nsink: {flush_every: 1h}"
	s := newShop(t, settings)
	load := func(status int, records string, flags ...string) string {
		t.Helper()
		check(t, os.WriteFile(filepath.Join(s.dir, "in.jsonl"), []byte(records), 0o600))
		return accrue(t, s.dir, status, append([]string{"backfill", workload.Topics[0] + "=in.jsonl"}, flags...)...)
	}
	old := func(ids ...int) (records string) {
		for _, id := range ids {
			records += fmt.Sprintf(`{"order_id": %d, "create_time": "2026-03-01 10:00:00"}`+"\n", id)
		}
		return records
	}
	load(0, old(1, 2)) // with no instance yet
	first, second := s.instance("first", settings), s.instance("second", settings)
	first.awaitInstances(2)
	s.send(0, `{"order_id": 9, "create_time": "03/04/2026"}`)
	load(0, old(3, 4, 5, 6))
	second.awaitText("/v1/rows/6", "create_time")
	said := load(exitRefused, old(1, 3, 5), "--replace", "2026-03-01")
	if s.table("warehouse", "order_id") != "1\n2\n3\n4\n5\n6\n" {
		t.Error(said)
	}
	load(0, old(1, 3, 5), "--replace", "2026-03-01", "--allow-row-loss")

	path := filepath.Join(s.dir, "accrue.yaml")
	text := string(must(os.ReadFile(path))(t))
	check(t, os.WriteFile(path, []byte(strings.Replace(text, "time: create_time,", "time: create_time, time_format: dd/MM/yyyy,", 1)), 0o600))
	accrue(t, s.dir, 0, "rejects", "retry")
	if got := s.table("warehouse", "order_id"); got != "1\n3\n5\n9\n" {
		t.Errorf("got %q", got)
	}
	check(t, os.WriteFile(path, []byte(strings.Replace(text, "after: 72h", "after: 48h", 1)), 0o600))
	if said := load(exitRefused, old(7)); !strings.Contains(said, "restart them first") {
		t.Error(said)
	}
	if log := first.log() + second.log(); strings.Contains(log, "joining the other") {
		t.Errorf("a backfill displaced an owner:\n%s", log)
	}
	first.stop(syscall.SIGTERM)
	second.stop(syscall.SIGTERM)
	s.define("accrue.yaml", settings)
	if said := load(exitRefused, old(1), "--replace", "2026-03-01", "--allow-row-loss"); !strings.Contains(said, "start `accrue run`") {
		t.Error(said)
	}
}

func TestABackfillMarksADayOnlyWhenEveryShardHasItsPart(t *testing.T) {
	s := newShop(t, "shards: 8 # and no kafka")
	load := func(status int, month, now string) int {
		var records string
		for id := range 40 {
			records += fmt.Sprintf(`{"order_id": 1%s%d, "create_time": "2026-%[1]s-%02[3]d 10:00:00"}`+"\n", month, id, 1+id%10)
		}
		check(t, os.WriteFile(filepath.Join(s.dir, "in.jsonl"), []byte(records), 0o600))
		accrue(t, s.dir, status, "backfill", "--now", now, workload.Topics[0]+"=in.jsonl")
		return len(must(filepath.Glob(filepath.Join(s.dir, "warehouse", "dt=2026-"+month+"-*", "_SUCCESS")))(t))
	}
	if marked := load(0, "03", "2026-04-01"); marked != 10 {
		t.Errorf("%d of 10 days are marked", marked)
	}
	data := filepath.Join(s.dir, "warehouse", "_accrue", "shard-0", "_private")
	check(t, os.Rename(data, data+".away"))
	check(t, os.WriteFile(data, nil, 0o600))
	load(exitFailed, "02", "2026-04-01")
	check(t, errors.Join(os.Remove(data), os.Rename(data+".away", data)))

	// Another process publishes the half that was committed.
	accrue(t, s.dir, 0, "rejects", "retry")
	marked := must(filepath.Glob(filepath.Join(s.dir, "warehouse", "dt=2026-02-*", "_SUCCESS")))(t)
	if len(marked) != 0 || !strings.Contains(s.table("warehouse", "dt"), "2026-02") || !strings.Contains(accrue(t, s.dir, 0, "status"), "run it again") {
		t.Errorf("%d days are marked, with a shard's rows missing; or no shard has published; or status is silent", len(marked))
	}
	if marked := load(0, "02", "2026-04-01"); marked != 10 {
		t.Errorf("after the second try, %d of 10 days are marked", marked)
	}
}

func TestAShardThatCannotBeClaimedHoldsUpNoOther(t *testing.T) {
	const settings = "shards: 3\nsink: {flush_every: 1s}"
	s := newShop(t, settings)
	p := s.instance("first", settings)
	s.create(1, 30)
	p.awaitText("/metrics", "accrue_table_rows 30\n")
	p.stop(syscall.SIGTERM)
	file := must(filepath.Glob(filepath.Join(s.dir, "warehouse", "_accrue", "shard-1", "_private", "rows", "*")))(t)[0]
	check(t, os.Rename(file, filepath.Join(s.dir, "away")))

	p = launch(t, s.dir, "run")
	p.awaitText("/readyz", "shard 1: cannot read the checkpoint file")
	s.create(31, 60)
	p.await("a new row", func() bool {
		return slices.ContainsFunc([]string{"31", "32", "33", "34"}, func(id string) bool { return p.status("/v1/rows/"+id) == http.StatusOK })
	})
	check(t, os.Rename(filepath.Join(s.dir, "away"), file))
	p.awaitText("/metrics", "accrue_table_rows 60\n")
}

func TestAFlushThatHangsHoldsUpNoHandover(t *testing.T) {
	const settings = "shards: 8\nsink: {flush_every: 1s, sql_command: [sh, -c, 'test -e $PPID.slow && touch hung && while kill -0 $PPID; do sleep 0.2; done; exit 1']}"
	s := newShop(t, settings)
	s.define("first.yaml", settings+"\nstate: {dir: first}")
	first := launch(t, s.dir, "run", "-c", "first.yaml")
	first.awaitText("/metrics", "accrue_shards_owned 8\n")
	check(t, os.WriteFile(filepath.Join(s.dir, fmt.Sprint(first.cmd.Process.Pid, ".slow")), nil, 0o600))
	first.await("a flush to hang", func() bool { _, err := os.Stat(filepath.Join(s.dir, "hung")); return err == nil })
	launch(t, s.dir, "run").awaitText("/metrics", "accrue_shards_owned 4\n")
	first.await("four shards to be let go", func() bool { return len(must(filepath.Glob(filepath.Join(s.dir, "first", "shard-*")))(t)) == 4 })
}

func TestADefinitionChangesOneInstanceAtATime(t *testing.T) {
	const settings = "shards: 2\nsink: {flush_every: 1s}"
	s := newShop(t, settings)
	old := s.instance("old", settings)
	s.create(1, 6)
	old.awaitText("/metrics", "accrue_table_rows 6\n")
	text := strings.NewReplacer("after: 72h", "after: 48h", "state-old", "state-new").Replace(string(must(os.ReadFile(filepath.Join(s.dir, "old.yaml")))(t)))
	check(t, os.WriteFile(filepath.Join(s.dir, "new.yaml"), []byte(text), 0o600))
	changed := start(t, s.dir, "run", "-c", "new.yaml")
	old.awaitText("/readyz", "stands by")
	changed.stop(syscall.SIGKILL)
	if s.table("warehouse", "is_timeout") != strings.Repeat("1\n", 6) {
		t.Errorf("got %q", s.table("warehouse", "is_timeout"))
	}
}

func TestInstancesAreLoudAboutKafka(t *testing.T) {
	const settings = "shards: 2\nsink: {flush_every: 1s}"
	s := newShop(t, settings)
	const internal = "accrue-dwd.dwd_trade_order_lifecycle.shards-2"
	check(t, s.CreateTopic(internal, 1, nil))
	if said := accrue(t, s.dir, exitRefused, "run"); !strings.Contains(said, "needs 2 partitions") {
		t.Error(said)
	}
	check(t, s.DeleteTopic(internal))
	p := start(t, s.dir, "run")
	check(t, s.DeleteTopic(internal)) // which loses nothing
	s.create(1, 3)
	p.awaitText("/metrics", "accrue_table_rows 3\n")
	p.stop(syscall.SIGTERM)

	s.create(4, 6)
	check(t, s.DeleteRecords(workload.Topics[0], 0, 5))
	if said := accrue(t, s.dir, exitFailed, "run"); !strings.Contains(said, "--accept-data-loss") {
		t.Error(said)
	}
	p = start(t, s.dir, "run", "--accept-data-loss")
	p.awaitText("/v1/rows/6", "create_time")
	p.stop(syscall.SIGTERM)
	start(t, s.dir, "run").awaitText("/metrics", "accrue_table_rows 4\n")
}

func TestReshardKeepsEveryValueAndGoesOnFromTheSameOffsets(t *testing.T) {
	s := newShop(t, "")
	accrue(t, s.dir, 0, "generate", "--orders", "500", "--days", "5", "--brokers", s.Addr())
	s.send(0, "not JSON")
	s.send(1, `{"order_id": 900001, "pay_time": "2026-03-01 10:00:00"}`)
	accrue(t, s.dir, exitRejected, "backfill")
	// Look-ups that were made stay as they are.
	items := filepath.Join(s.dir, "dim_item.csv")
	check(t, os.WriteFile(items, []byte(strings.Join(strings.SplitAfter(string(must(os.ReadFile(items))(t)), "\n")[:2], "")), 0o600))
	columns := []string{"order_id", "dt", "etl_time", "current_status", "is_timeout", "cate_level1_name", "order_amount"}
	want := s.table("warehouse", columns...)
	check(t, s.DeleteRecords(workload.Topics[0], 0, -1))

	s.define("five.yaml", "shards: 5\nsink: {location: five}")
	s.define("two.yaml", "shards: 2\nsink: {location: two, flush_every: 1s}")
	accrue(t, s.dir, exitRefused, "reshard", "--into", "accrue.yaml")
	// A copy that stops part of the way cannot be used, and can be finished.
	blocked := filepath.Join(s.dir, "five", "_accrue", "shard-3")
	check(t, os.MkdirAll(blocked, 0o700))
	check(t, os.WriteFile(filepath.Join(blocked, "_private"), nil, 0o600))
	accrue(t, s.dir, exitFailed, "reshard", "--into", "five.yaml")
	if said := accrue(t, s.dir, exitRefused, "run", "-c", "five.yaml"); !strings.Contains(said, "not finished") {
		t.Error(said)
	}
	check(t, os.Remove(filepath.Join(blocked, "_private")))
	accrue(t, s.dir, 0, "reshard", "--into", "five.yaml")
	accrue(t, s.dir, exitRefused, "reshard", "--into", "five.yaml")
	accrue(t, s.dir, 0, "reshard", "-c", "five.yaml", "--into", "two.yaml")
	for _, name := range []string{"five", "two"} {
		accrue(t, s.dir, 0, "verify", "-c", name+".yaml")
		if s.table(name, columns...) != want {
			t.Errorf("%s differs", name)
		}
	}
	p := start(t, s.dir, "run", "-c", "two.yaml")
	s.send(0, `{"order_id": 900001, "create_time": "2026-03-01 09:00:00"}`)
	p.awaitText("/v1/rows/900001", `"pay_time":"2026-03-01`)
	p.awaitText("/metrics", "accrue_table_rows 501\n")
	p.awaitText("/metrics", "accrue_table_kept_rejects 1\n")
	p.awaitText("/metrics", `accrue_consumer_records_total{outcome="applied",reason=""} 1`+"\n")
}

func TestEveryCommandTakesEveryExampleWithShards(t *testing.T) {
	for _, name := range examples.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			accrue(t, dir, 0, "init", name)
			path := filepath.Join(dir, "accrue.yaml")
			check(t, os.WriteFile(path, append(must(os.ReadFile(path))(t), "\nshards: 3\n"...), 0o600))
			for _, line := range []string{"check events", "ddl --engine hive", "backfill events", "status", "verify", "rejects retry", "rejects list"} {
				accrue(t, dir, 0, strings.Fields(line)...)
			}
			for _, engine := range []string{"hive", "spark", "trino", "duckdb"} {
				if said := accrue(t, dir, 0, "ddl", "--engine", engine); !strings.Contains(said, "shard") {
					t.Error(said)
				}
			}
		})
	}
}
