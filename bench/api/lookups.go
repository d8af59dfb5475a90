package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// lookUpKind is a kind of request to time. Only answers that hold the mark count.
type lookUpKind struct {
	id, name    string
	connections int
	mark        string
	appendPath  func(dst []byte, random uint64) []byte
}

type lookUpResult struct {
	PerSecond float64 `json:"per_second"`
	// ServerMicroseconds is the server's CPU time for each answer.
	ServerMicroseconds float64 `json:"server_cpu_us"`
	latency
}

// lookUpKinds returns once the table is idle.
func lookUpKinds(ctx context.Context, a *api, connections int) ([]lookUpKind, error) {
	status, statusErr := a.status(ctx)
	body, err := a.get(ctx, "/v1/overdue.csv")
	lines, csvErr := csv.NewReader(bytes.NewReader(body)).ReadAll()
	if err := errors.Join(statusErr, err, csvErr); err != nil {
		return nil, err
	}
	if len(lines) < 2 {
		return nil, errors.New("the table has no overdue order; it must hold what `accrue generate` makes")
	}
	overdue := make([]uint64, len(lines)-1)
	for i, line := range lines[1:] {
		if overdue[i], err = strconv.ParseUint(line[1], 10, 64); err != nil {
			return nil, err
		}
	}
	row := func(dst []byte, order uint64) []byte {
		return strconv.AppendUint(append(dst, "/v1/rows/"...), order, 10)
	}
	return []lookUpKind{
		{"open_look_ups", "Look-ups of open orders", connections, `"state":"open"`, func(dst []byte, n uint64) []byte {
			return row(dst, overdue[n%uint64(len(overdue))])
		}},
		{"aged_out_look_ups", "Look-ups of aged-out orders", max(1, connections/4), `"aged_out":true`, func(dst []byte, n uint64) []byte {
			return row(dst, 1+n%uint64(status.Total.Rows))
		}},
		{"health_checks", "Health checks", connections, `"ok"`, func(dst []byte, _ uint64) []byte { return append(dst, "/healthz"...) }},
	}, a.awaitIdle(ctx)
}

func (b *bench) compareLookUps(ctx context.Context) error {
	if err := b.settleAll(ctx); err != nil {
		return err
	}
	// Every build has the same rows.
	kinds, err := lookUpKinds(ctx, b.builds[0].running.api, b.connections)
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		for round := range 1 + b.rounds {
			err := b.inTurns(round, func(each *build) error {
				result, err := timeLookUps(ctx, each.running.api, kind, b.each)
				if round > 0 { // the first fills the caches
					b.note(each, kind.name+", a second", result.PerSecond)
					b.note(each, kind.name+", server's CPU µs", result.ServerMicroseconds)
					b.note(each, kind.name+", p99 ms", result.P99)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// timeLookUps has each connection ask again as soon as it is answered.
func timeLookUps(ctx context.Context, a *api, kind lookUpKind, span time.Duration) (lookUpResult, error) {
	cpuBefore, err := a.cpuSeconds(ctx)
	if err != nil {
		return lookUpResult{}, err
	}
	var timings []time.Duration
	answers, mark, started := 0, []byte(kind.mark), time.Now()
	appendPath := func(dst []byte) []byte { return kind.appendPath(dst, rand.Uint64()) }
	err = sendLoad(a.host, kind.connections, span, appendPath, func(body []byte, took time.Duration) {
		answers++
		if bytes.Contains(body, mark) {
			timings = append(timings, took)
		}
	})
	took := time.Since(started)
	if err == nil && len(timings) == 0 {
		err = fmt.Errorf("no answer had %s", mark)
	}
	cpuAfter, cpuErr := a.cpuSeconds(ctx)
	return lookUpResult{float64(len(timings)) / took.Seconds(), 1e6 * (cpuAfter - cpuBefore) / float64(answers), latencyOf(timings)}, errors.Join(err, cpuErr)
}
