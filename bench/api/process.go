package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/internal/workload"
)

// prepare writes the table's definition, and fills the topics if that has not been done.
func prepare(ctx context.Context, o options, dir string) error {
	if !o.filled {
		log.Printf("generating %d orders", o.orders)
		if out, err := exec.CommandContext(ctx, o.accrue, "generate", "--orders", fmt.Sprint(o.orders), "--brokers", o.brokers).CombinedOutput(); err != nil {
			return fmt.Errorf("accrue generate: %w: %s", err, out)
		}
	}
	definition, err := examples.Definition("orders")
	brokers, _ := json.Marshal(strings.Split(o.brokers, ",")) // strings always encode
	definition = fmt.Appendf(definition, "\nkafka: {brokers: %s}\nsink: {flush_every: 2s}\nserver: {listen: \"127.0.0.1:0\"}\n", brokers)
	return errors.Join(err, workload.WriteDimensions(dir), os.WriteFile(filepath.Join(dir, "accrue.yaml"), definition, 0o600))
}

// process is an `accrue run`.
type process struct {
	*exec.Cmd
	api     *api
	logPath string
}

var servingAt = regexp.MustCompile(`http://\S+`)

// start returns once the table is ready.
func start(ctx context.Context, binary, dir string) (*process, error) {
	p := &process{Cmd: exec.CommandContext(ctx, binary, "run", "-c", filepath.Join(dir, "accrue.yaml")), logPath: filepath.Join(dir, "log")}
	out, err := os.Create(p.logPath)
	if err != nil {
		return nil, err
	}
	p.Stderr = out
	if err := errors.Join(p.Start(), out.Close()); err != nil {
		return nil, err
	}
	for started := time.Now(); time.Since(started) < time.Minute && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		logged, _ := os.ReadFile(p.logPath)
		if bytes.Contains(logged, []byte("accrue: ")) {
			break
		}
		if p.api = newAPI(string(servingAt.Find(logged))); p.api.host != "" {
			if _, err := p.api.get(ctx, "/readyz"); err == nil {
				return p, nil
			}
		}
	}
	return nil, errors.Join(errors.New("the table did not become ready"), p.stop())
}

// stop waits for the last flush.
func (p *process) stop() error {
	if err := errors.Join(p.Process.Signal(syscall.SIGTERM), p.Wait()); err != nil {
		logged, _ := os.ReadFile(p.logPath)
		return fmt.Errorf("accrue run: %w\n%s", err, logged)
	}
	return nil
}
