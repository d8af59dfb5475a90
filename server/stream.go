package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// A stream polls its row. So it sees what the clock changes too, and ingest need not know about watchers.
const (
	pollEvery      = 250 * time.Millisecond
	heartbeatEvery = 15 * time.Second
)

// watcher turns the look-ups of one key into events.
type watcher struct {
	lookUp
	key table.PastedKey
	// seen and last are this look-up and the one before, without what only follows the clock.
	seen, last []byte
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "key")
	if err != nil {
		return err
	}
	watch := &watcher{lookUp: lookUp{tracker: timeline.NewTracker(s.Table)}}
	if watch.key, err = s.parseKey(query.Get("key")); err != nil {
		return err
	}
	event, err := s.nextEvent(r.Context(), watch)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	poll, heartbeat := time.NewTicker(pollEvery), time.NewTicker(heartbeatEvery)
	defer poll.Stop()
	defer heartbeat.Stop()
	for err == nil {
		if event != nil {
			if _, gone := (longResponse{w}).Write(event); gone != nil || r.Method == http.MethodHead {
				return nil
			}
		}
		select {
		case <-r.Context().Done():
			return nil
		case <-heartbeat.C:
			event = []byte(":\n\n")
		case <-poll.C:
			event, err = s.nextEvent(r.Context(), watch)
		}
	}
	if !errors.Is(err, timeline.ErrNotServing) && r.Context().Err() == nil {
		s.logFailure(r, err)
	}
	return nil
}

// nextEvent gives nil if the row is as it was.
func (s *Server) nextEvent(ctx context.Context, w *watcher) ([]byte, error) {
	row, err := w.tracker.LookUp(ctx, s.Source, w.key)
	if err != nil {
		return nil, err
	}
	name := "row"
	w.last, w.seen = w.seen, w.last[:0]
	if row != nil {
		w.body = row.AppendJSON(w.body[:0])
		w.seen = w.tracker.Steady().AppendJSON(w.seen)
	} else {
		name = "missing"
		w.body, err = json.Marshal(map[string]string{"key": s.Table.KeyText(w.key[0])})
		w.seen = append(w.seen, name...)
	}
	if bytes.Equal(w.seen, w.last) {
		return nil, err
	}
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, w.body), err
}
