package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// process is an `accrue run`.
type process struct {
	*exec.Cmd
	api     *api
	logPath string
}

var servingAt = regexp.MustCompile(`http://\S+`)

// start returns once the table is ready.
func (b *build) start(ctx context.Context) error {
	p := &process{Cmd: exec.CommandContext(ctx, b.binary, "run", "-c", filepath.Join(b.dir, "accrue.yaml")), logPath: filepath.Join(b.dir, "log")}
	out, err := os.Create(p.logPath)
	if err != nil {
		return err
	}
	p.Stderr = out
	if err := errors.Join(p.Start(), out.Close()); err != nil {
		return err
	}
	b.running = p
	for started := time.Now(); time.Since(started) < time.Minute && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		logged, _ := os.ReadFile(p.logPath)
		if bytes.Contains(logged, []byte("accrue: ")) {
			break
		}
		if url := servingAt.Find(logged); url != nil {
			p.api = newAPI(string(url))
			if _, err := p.api.get(ctx, "/readyz"); err == nil {
				return nil
			}
		}
	}
	return errors.Join(errors.New("the table did not become ready"), b.stop())
}

// settle starts the table if need be, and returns once it has flushed all that the topics hold and is idle.
func (b *build) settle(ctx context.Context) error {
	since := time.Now()
	if b.running == nil {
		if err := b.start(ctx); err != nil {
			return err
		}
	}
	if err := b.running.api.awaitFlush(ctx, since); err != nil {
		return err
	}
	return b.running.api.awaitIdle(ctx)
}

func (b *bench) settleAll(ctx context.Context) error {
	var group errgroup.Group
	for _, each := range b.builds {
		group.Go(func() error { return each.settle(ctx) })
	}
	return group.Wait()
}

// stop waits for the last flush, if the table is running.
func (b *build) stop() error {
	p := b.running
	if p == nil {
		return nil
	}
	b.running = nil
	if err := errors.Join(p.Process.Signal(syscall.SIGTERM), p.Wait()); err != nil {
		logged, _ := os.ReadFile(p.logPath)
		return fmt.Errorf("accrue run: %w\n%s", err, logged)
	}
	return nil
}
