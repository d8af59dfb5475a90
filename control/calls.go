package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/state"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// protocol must rise whenever a call or a reply changes. A process hangs up on a call with another number, as it would
// ignore the fields that it does not know, and so do something else than was asked.
const protocol = 2

// call is what a command sends to the running process. It then reads replies until one is Done. Hanging up cancels the call.
type call struct {
	Protocol int
	// Source is the command's definition, which may differ from the one that the process started with.
	// The first release checks no Protocol, but hangs up unless a member is named "Source".
	Source *engine.Source `json:"Definition"`

	// One of these is set.
	LookUp   table.PastedKey
	Find     *timeline.Query
	FindKeys *timeline.Query
	Backfill *backfill.Request
	Status   bool
}

type reply struct {
	// Alive is a heartbeat, which says nothing else.
	Alive    bool
	Progress backfill.Progress
	Done     bool
	Timeline *timeline.Timeline
	Found    *timeline.Found
	Keys     [][]byte
	Status   *report.Status
	Summary  backfill.Summary
	Error    string
	Refused  bool
}

// How long a command waits without a heartbeat. A look-up can read the files instead; a backfill would lose its work.
const (
	lookUpPatience   = 3 * time.Second
	backfillPatience = 10 * time.Second
)

// Running is a client of the process that runs a definition's table. If there is none, its calls fail with ErrNotRunning.
type Running struct {
	Definition *definition.Definition
	Source     *engine.Source
}

// LookUp gives a row as of the last record that the process has read, or nil.
func (r Running) LookUp(ctx context.Context, key table.PastedKey) (*timeline.Timeline, error) {
	answer, err := r.call(ctx, call{LookUp: key}, nil)
	return answer.Timeline, err
}

// Find gives a page of the rows that have a value.
func (r Running) Find(ctx context.Context, query timeline.Query) (*timeline.Found, error) {
	answer, err := r.call(ctx, call{Find: &query}, nil)
	return answer.Found, err
}

// FindKeys gives the stored keys of all rows that have a value.
func (r Running) FindKeys(ctx context.Context, query timeline.Query) ([][]byte, error) {
	answer, err := r.call(ctx, call{FindKeys: &query}, nil)
	return answer.Keys, err
}

// Status asks the process for the table's status, with every partition.
func (r Running) Status(ctx context.Context) (*report.Status, error) {
	answer, err := r.call(ctx, call{Status: true}, nil)
	return answer.Status, err
}

// Backfill has the process do a backfill while it goes on consuming and serving.
func (r Running) Backfill(ctx context.Context, request backfill.Request, progress func(backfill.Progress)) (backfill.Summary, error) {
	answer, err := r.call(ctx, call{Backfill: &request}, progress)
	return answer.Summary, err
}

// call makes a call, and explains a silence. Only a backfill needs progress.
func (r Running) call(ctx context.Context, c call, progress func(backfill.Progress)) (reply, error) {
	c.Protocol, c.Source = protocol, r.Source
	patience, advice := lookUpPatience, ""
	if c.Backfill != nil {
		patience, advice = backfillPatience, "; resume or restart it, and then it is safe to try again"
	}
	answer, err := r.exchange(ctx, c, patience, progress)
	holder := "`accrue run` holds the state folder " + r.Definition.Settings.StateDir
	switch {
	case errors.Is(err, ErrSilent):
		err = silentError(fmt.Sprintf("%s and has not answered for %s; it may be frozen%s", holder, patience, advice))
	case errors.Is(err, errHungUp):
		err = silentError(holder + " and did not take the call; it is stopping, or is another release of accrue and needs a restart")
	}
	return answer, err
}

var errHungUp = errors.New("the process hung up before its first heartbeat")

type silentError string

func (e silentError) Error() string { return string(e) }
func (silentError) Unwrap() error   { return ErrSilent }

func (r Running) exchange(ctx context.Context, c call, patience time.Duration, progress func(backfill.Progress)) (reply, error) {
	dir := r.Definition.Settings.StateDir
	socket, err := Dial(dir)
	if err != nil {
		return reply{}, err
	}
	if c.Backfill != nil {
		// Copying a pipe may take longer than the process waits for a call, so hang up and dial again afterwards.
		_ = socket.Close()
		remove, err := copyStreams(c.Backfill, state.ScratchDir(dir))
		defer remove()
		if err != nil {
			return reply{}, err
		}
		// ErrNotRunning would have the caller read the pipes again, and find them empty.
		socket, err = Dial(dir)
		if errors.Is(err, ErrNotRunning) {
			return reply{}, errors.New("the running process ended before it took the work; it is safe to try again")
		}
		if err != nil {
			return reply{}, err
		}
	}
	conn := Watch(socket, patience)
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err = json.NewEncoder(conn).Encode(c)
	wasTaken := false
	for replies := json.NewDecoder(conn); err == nil; {
		var answer reply
		err = replies.Decode(&answer)
		wasTaken = wasTaken || err == nil
		switch {
		case err != nil, answer.Alive:
		case !answer.Done:
			progress(answer.Progress)
		case answer.Refused:
			return answer, engine.Refuse("%s", answer.Error)
		case answer.Error != "":
			return answer, errors.New(answer.Error)
		default:
			return answer, nil
		}
	}
	if ctx.Err() != nil {
		return reply{}, ctx.Err()
	}
	if !wasTaken && !errors.Is(err, ErrSilent) {
		return reply{}, errHungUp
	}
	return reply{}, fmt.Errorf("the running process ended before it answered (%w); it is safe to try again", err)
}
