package main

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestStatusAndVerify(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1s}")
	p := start(t, s.dir, "run")
	s.send(0, strings.Replace(created(1, 100*time.Hour), "}", `, "order_amount": 12.5}`, 1), created(2, time.Hour), created(3, 200*24*time.Hour))
	p.awaitText("/v1/status", `"total":{"rows":3,`)
	p.awaitText("/v1/rows/3", `"aged_out":true,"row":{"order_id":"3"`)
	p.awaitText("/v1/overdue.csv", ",12.50,")
	wantText(t, accrue(t, s.dir, 0, "get", "2"), "Next deadline: sign by")
	wantText(t, accrue(t, s.dir, 0, "status"), "process running lag 0 records", "1 0.0% 1 12.50 0.00 dt=", "3 33.3% 2 12.50 0.00 the table")
	wantText(t, accrue(t, s.dir, 0, "verify"), "is sound: 3 rows in 3 files")
	p.stop(syscall.SIGTERM)

	s.send(0, created(4, 0), created(5, 0))
	wantText(t, accrue(t, s.dir, 0, "status", "--json"), `"running":false,"problem":null,"lag_records":2`, `"order_amount":"12.50"`)
	s.SetDown(true)
	wantText(t, accrue(t, s.dir, 0, "status"), "lag unknown", "cannot ask Kafka", "the table")
	file := must(filepath.Glob(filepath.Join(s.dir, "warehouse/dt=*/*.parquet")))(t)[0]
	check(t, os.Remove(file))
	wantText(t, accrue(t, s.dir, 1, "verify", "--json", "--settle", "0s"), `"ok":false`, filepath.Base(file))
}

// An unflushed row's written_at follows the clock, which must not count as a change.
func TestStreamSendsOnlyChanges(t *testing.T) {
	s := newShop(t, "sink: {flush_every: 1h}")
	p := start(t, s.dir, "run")
	response := must(http.Get(p.address + "/v1/stream?key=1"))(t)
	defer func() { check(t, response.Body.Close()) }()
	lines := bufio.NewScanner(response.Body)
	next := func() string {
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "data: ") {
		}
		return lines.Text()
	}
	wantText(t, next(), `{"key":"1"}`)
	s.send(0, created(1, time.Hour))
	wantText(t, next(), `"current_status":"placed"`)
	time.Sleep(1500 * time.Millisecond)
	s.send(1, `{"order_id": 1, "pay_time": "2026-01-01"}`)
	wantText(t, next(), `"current_status":"paid"`)
}

func TestRunNeedsItsToken(t *testing.T) {
	s := newShop(t, "")
	path := filepath.Join(s.dir, "accrue.yaml")
	check(t, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))(t)), "server: {", "server: {token_file: token, ", 1)), 0o600))
	wantText(t, accrue(t, s.dir, 2, "run"), "token_file")
	check(t, os.WriteFile(filepath.Join(s.dir, "token"), []byte(" \n"), 0o600))
	wantText(t, accrue(t, s.dir, 2, "run"), "token is empty")
	check(t, os.WriteFile(filepath.Join(s.dir, "token"), []byte("secret\n"), 0o600))
	p := start(t, s.dir, "run")
	request := must(http.NewRequest(http.MethodGet, p.address+"/v1/status", nil))(t)
	request.Header.Set("Authorization", "Bearer secret")
	response := must(http.DefaultClient.Do(request))(t)
	check(t, response.Body.Close())
	if response.StatusCode != 200 || p.status("/v1/status") != 401 || p.status("/metrics") != 401 || p.status("/") != 200 {
		t.Errorf("with the token: %s", response.Status)
	}
}
