package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/sleep"
	"github.com/accrue-stream/accrue/report"
)

// api is a client of one table without a token.
type api struct {
	host   string
	client *http.Client
}

var errNoRow, errBadQuery = errors.New("no such row"), errors.New("a bad query")

func newAPI(url string) *api {
	host := strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/")
	return &api{host, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, MaxConnsPerHost: 256}}}
}

func (a *api) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+a.host+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	switch err = errors.Join(err, response.Body.Close()); {
	case err != nil || response.StatusCode == http.StatusOK:
		return body, err
	case response.StatusCode == http.StatusNotFound:
		return nil, errNoRow
	case response.StatusCode == http.StatusBadRequest:
		return nil, fmt.Errorf("%s: %w: %s", path, errBadQuery, body)
	}
	return nil, fmt.Errorf("%s: %s: %s", path, response.Status, body)
}

func (a *api) status(ctx context.Context) (status report.Status, err error) {
	body, err := a.get(ctx, "/v1/status")
	if err == nil {
		err = json.Unmarshal(body, &status)
	}
	return status, err
}

// getAll asks for some paths at once, as a browser does.
func (a *api) getAll(ctx context.Context, paths []string) error {
	var group errgroup.Group
	for _, path := range paths {
		group.Go(func() error {
			_, err := a.get(ctx, path)
			return err
		})
	}
	return group.Wait()
}

func (a *api) metric(ctx context.Context, name string) (float64, error) {
	metrics, err := a.get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(metrics), "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	figure, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("/metrics has no figure for %s", name)
	}
	return figure, nil
}

func (a *api) cpuSeconds(ctx context.Context) (float64, error) {
	return a.metric(ctx, "process_cpu_seconds_total")
}

// awaitFlush waits for a flush of all that the topics held at some time.
func (a *api) awaitFlush(ctx context.Context, since time.Time) error {
	for {
		status, err := a.status(ctx)
		if err != nil || status.AsOf != nil && status.AsOf.After(since) {
			return err
		}
		if err := sleep.For(ctx, 25*time.Millisecond); err != nil {
			return err
		}
	}
}

// awaitIdle waits until the server has used next to no CPU for a second and a half.
func (a *api) awaitIdle(ctx context.Context) error {
	for before := math.Inf(-1); ; {
		used, err := a.cpuSeconds(ctx)
		if err != nil || used-before < 0.06 {
			return err
		}
		before = used
		if err := sleep.For(ctx, 1500*time.Millisecond); err != nil {
			return err
		}
	}
}

// latency sums up some timings.
type latency struct {
	P50 float64 `json:"p50_ms"`
	P99 float64 `json:"p99_ms"`
	Max float64 `json:"max_ms"`
}

func latencyOf(timings []time.Duration) latency {
	if len(timings) == 0 {
		return latency{}
	}
	slices.Sort(timings)
	at := func(share float64) float64 {
		return milliseconds(timings[int(math.Ceil(share*float64(len(timings))))-1])
	}
	return latency{at(0.5), at(0.99), at(1)}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// every calls do at a steady pace until ctx ends, which is no error.
func every(ctx context.Context, period time.Duration, do func() error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		if err := do(); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
