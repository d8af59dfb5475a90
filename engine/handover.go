package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/internal/control"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/definition"
)

// A command sends one call to the running process, and reads replies until one is Done. Hanging up cancels the call.
type call struct {
	Source   *Source
	Key      []byte
	Backfill *Backfill
	Status   bool
}

type reply struct {
	Progress Progress
	Done     bool
	Timeline *table.Timeline
	Status   *table.Status
	Summary  Summary
	Error    string
	Refused  bool
}

// ErrNotRunning says that there is no running process to hand work to.
var ErrNotRunning = control.ErrNobody

// Running is the process that runs a definition's table, if there is one.
type Running struct {
	Definition *definition.Definition
	Source     *Source
}

// Find gives a row as of the last record that the process has read, or nil.
func (r Running) Find(ctx context.Context, key []byte) (*table.Timeline, error) {
	answer, err := r.call(ctx, call{Key: key}, func(Progress) {})
	return answer.Timeline, err
}

// Backfill has the process do a backfill while it goes on consuming and serving.
func (r Running) Backfill(ctx context.Context, request Backfill, progress func(Progress)) (Summary, error) {
	answer, err := r.call(ctx, call{Backfill: &request}, progress)
	return answer.Summary, err
}

func (r Running) call(ctx context.Context, c call, progress func(Progress)) (reply, error) {
	conn, err := control.Dial(r.Definition.Settings.StateDir)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if c.Source = r.Source; c.Backfill != nil {
		remove, err := spoolPipes(c.Backfill, state.ScratchDir(r.Definition.Settings.StateDir))
		defer remove()
		if err != nil {
			return reply{}, err
		}
	}
	err = json.NewEncoder(conn).Encode(c)
	for replies := json.NewDecoder(conn); err == nil; {
		var answer reply
		switch err = replies.Decode(&answer); {
		case err != nil:
		case !answer.Done:
			progress(answer.Progress)
		case answer.Refused:
			return answer, Refusal{errors.New(answer.Error)}
		case answer.Error != "":
			return answer, errors.New(answer.Error)
		default:
			return answer, nil
		}
	}
	if ctx.Err() != nil {
		return reply{}, ctx.Err()
	}
	return reply{}, fmt.Errorf("the running process ended before it answered (%w); it is safe to try again", err)
}

// serveControl never stops the table: without the socket, only handing work over is lost.
func (r *Runner) serveControl(ctx context.Context, w *writer) error {
	answer := func(running context.Context, conn net.Conn) { r.answer(running, w, conn) }
	if err := control.Serve(ctx, w.Settings.StateDir, answer); err != nil {
		w.log.Warn("commands cannot reach this process; `get` reads the files, and `backfill` needs it stopped", "cause", err)
	}
	return nil
}

func (r *Runner) answer(running context.Context, w *writer, conn net.Conn) {
	const patience = 10 * time.Second
	var c call
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if err := json.NewDecoder(conn).Decode(&c); err != nil || c.Source == nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	ctx, cancel := context.WithCancel(running)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	send := func(r reply) {
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
		if json.NewEncoder(conn).Encode(r) != nil {
			cancel()
		}
	}
	last, err := r.do(ctx, w, c, send)
	if last.Done = true; err != nil {
		if running.Err() != nil {
			err = fmt.Errorf("the running process is stopping (%w); it is safe to try again", err)
		}
		last.Error, last.Refused = err.Error(), errors.As(err, new(Refusal))
	}
	send(last)
}

func (r *Runner) do(ctx context.Context, w *writer, c call, send func(reply)) (last reply, err error) {
	// The caller's definition is used for reading, so that a retry sees sources that were mended since this process started.
	d, err := c.Source.parse(func(name string) (string, bool) { text, ok := c.Source.Variables[name]; return text, ok })
	if err != nil {
		return last, err
	}
	change, err := d.Adopt(w.Shape)
	if err != nil || change.Any && c.Backfill != nil || d.Settings.Sink.Location != w.Settings.Sink.Location {
		return last, Refuse("`accrue run` is using the state folder %s with another definition of the table; restart it first", w.Settings.StateDir)
	}
	if c.Status {
		return reply{Status: r.statusOf(w, true)}, nil
	}
	if c.Backfill == nil {
		last.Timeline, err = w.compactor.Find(ctx, c.Key)
		return last, err
	}
	if err := w.checkNow(c.Backfill.Now, w.compactor.Head().Clock); err != nil {
		return last, err
	}
	in, err := openInput(ctx, d, w.options, *c.Backfill)
	if err != nil {
		return last, err
	}
	defer in.close()
	sometimes := rate.Sometimes{Interval: 100 * time.Millisecond}
	last.Summary, err = w.backfill(ctx, *c.Backfill, in, func(p Progress) {
		if p.Publishing {
			send(reply{Progress: p})
		} else {
			sometimes.Do(func() { send(reply{Progress: p}) })
		}
	})
	return last, err
}
