package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// sqlClient fails until the file "up" exists, and then logs its statements.
const sqlClient = `cd "$(dirname "$0")"; script=$(cat); test -e up || { echo "connection refused" >&2; exit 1; }
case $script in
*expects_this*) exit 1 ;;
DESCRIBE*) exec cat table ;;
*"CREATE EXTERNAL"*) printf 'EXTERNAL_TABLE %s' "$script" > table ;;
esac
printf '%s\n' "$script" >> statements`

func TestRunStartsAndServesWhileTheCatalogIsDown(t *testing.T) {
	s := newShop(t, "")
	in := func(name string) string { return filepath.Join(s.dir, name) }
	check(t, os.WriteFile(in("client.sh"), []byte(sqlClient), 0o600))
	s.define("accrue.yaml", fmt.Sprintf("sink: {flush_every: 1s, sql_command: [sh, %q]}", in("client.sh")))
	s.send(0, created(1, time.Hour))

	log := must(os.Create(in("log")))(t)
	p := &process{T: t, cmd: command(s.dir, "run"), logPath: log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	check(t, p.cmd.Start())
	check(t, log.Close())
	t.Cleanup(func() { _ = p.cmd.Process.Kill(); _ = p.cmd.Wait() })
	p.await("a failed publication", func() bool { return strings.Contains(p.log(), "cannot publish") })
	p.address = regexp.MustCompile(`http://\S+`).FindString(p.log())
	p.awaitText("/v1/rows/1", "placed")
	p.awaitText("/readyz", "connection refused")

	check(t, os.WriteFile(in("up"), nil, 0o600))
	p.await("the partition to be published", func() bool {
		statements, _ := os.ReadFile(in("statements"))
		return strings.Contains(string(statements), "SET LOCATION") && p.status("/readyz") == http.StatusOK
	})
	if status := p.stop(syscall.SIGTERM); status != 0 {
		t.Fatalf("status %d\n%s", status, p.log())
	}

	check(t, os.Remove(in("up")))
	accrue(t, s.dir, 1, "backfill")
	accrue(t, s.dir, 1, "check")
	check(t, os.WriteFile(in("up"), nil, 0o600))
	check(t, os.WriteFile(in("table"), []byte("MANAGED_TABLE"), 0o600))
	for _, command := range []string{"check", "backfill", "run"} {
		accrue(t, s.dir, 2, command)
	}
}
