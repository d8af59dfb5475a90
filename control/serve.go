package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/timeline"
)

// Process is a running process, as commands reach it.
type Process interface {
	timeline.Source
	Status(ctx context.Context, withPartitions bool) (*report.Status, error)
}

// loader is a Process that writes every shard, and so can do a backfill. An instance of a cluster is not one.
type loader interface {
	NewLoads() []engine.Load
}

// Serve answers commands until ctx ends. A failure is only logged, as the table runs well without the socket.
func Serve(ctx context.Context, t *engine.Table, process Process) {
	handle := func(running context.Context, conn net.Conn) { answer(running, t, process, conn) }
	if err := listen(ctx, t.Settings.StateDir, handle); err != nil {
		t.Options.Log.Warn("commands cannot reach this process; `get` reads the files, and `backfill` needs it stopped", "cause", err)
	}
}

// answer serves one connection: it reads the call, sends heartbeats while it works, and ends with the result.
func answer(running context.Context, t *engine.Table, process Process, conn net.Conn) {
	const patience = 10 * time.Second
	var c call
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if err := json.NewDecoder(conn).Decode(&c); err != nil || c.Protocol != protocol || c.Source == nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	ctx, cancel := context.WithCancel(running)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn) // returns when the command hangs up
		cancel()
	}()
	var sending sync.Mutex
	send := func(r reply) {
		sending.Lock()
		defer sending.Unlock()
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
		if json.NewEncoder(conn).Encode(r) != nil {
			cancel()
		}
	}
	// The first heartbeat fails if the command gave up while this process was frozen. Its call must then not be done.
	send(reply{Alive: true})
	if ctx.Err() != nil {
		return
	}
	answered := make(chan struct{})
	defer close(answered)
	go func() {
		for {
			select {
			case <-time.After(Heartbeat):
				send(reply{Alive: true})
			case <-answered:
				return
			}
		}
	}()
	last, err := do(ctx, t, process, c, send)
	last.Done = true
	if err != nil {
		if running.Err() != nil {
			err = fmt.Errorf("the running process is stopping (%w); it is safe to try again", err)
		}
		last.Error, last.Refused = err.Error(), errors.As(err, new(engine.Refusal))
	}
	send(last)
}

// do carries out a call, and returns its last reply.
func do(ctx context.Context, t *engine.Table, process Process, c call, send func(reply)) (last reply, err error) {
	d, err := c.Source.Definition()
	if err != nil {
		return last, err
	}
	change, err := d.Adopt(t.Shape)
	writer, isLoader := process.(loader)
	isSameTable := err == nil && d.Settings.Sink.Location == t.Settings.Sink.Location
	canBackfill := isLoader && change.Previous == nil
	canSearch := d.Table.IndexSignature() == t.Table.IndexSignature()
	switch {
	case !isSameTable, c.Backfill != nil && !canBackfill, cmp.Or(c.Find, c.FindKeys) != nil && !canSearch:
		err = engine.Refuse("`accrue run` is using the state folder %s with another definition of the table; restart it first", t.Settings.StateDir)
	case c.Status:
		last.Status, err = process.Status(ctx, true)
	case c.Find != nil:
		last.Found, err = timeline.NewTracker(t.Table).Find(ctx, process, *c.Find)
	case c.FindKeys != nil:
		last.Keys, err = timeline.NewTracker(t.Table).FindKeys(ctx, process, *c.FindKeys)
	case c.Backfill != nil:
		// Read with the command's definition, so that a retry sees sources that were fixed since this process started.
		edited := *t
		edited.Definition = d
		last.Summary, err = backfill.Into(ctx, &edited, *c.Backfill, writer.NewLoads(), progressSender(send))
		if err == nil && len(change.Edits) > 0 {
			last.Summary.Notice = cmp.Or(last.Summary.Notice, "Restart `accrue run` too: it still reads new records with the definition from before these edits: "+strings.Join(change.Edits, "; "))
		}
	default:
		last.Timeline, err = timeline.NewTracker(t.Table).LookUp(ctx, process, c.LookUp)
	}
	return last, err
}

// progressSender sends at most ten reports of reading a second, and always the start of publishing.
func progressSender(send func(reply)) func(backfill.Progress) {
	sometimes := rate.Sometimes{Interval: 100 * time.Millisecond}
	return func(p backfill.Progress) {
		if p.Publishing {
			send(reply{Progress: p})
		} else {
			sometimes.Do(func() { send(reply{Progress: p}) })
		}
	}
}
