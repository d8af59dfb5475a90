package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"runtime"

	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

const (
	keysMax      = 1000
	bodyBytesMax = 1 << 20
)

// lookUp is the scratch space of one request, which the next one uses again.
type lookUp struct {
	tracker *timeline.Tracker
	body    []byte
}

func (s *Server) row(w http.ResponseWriter, r *http.Request) error {
	if _, err := parameters(r); err != nil {
		return err
	}
	key, err := s.parseKey(r.URL.Path[len(rowPath):])
	if err != nil {
		return err
	}
	l := s.lookUps.Get().(*lookUp)
	defer s.lookUps.Put(l)
	row, err := l.tracker.LookUp(r.Context(), s.Source, key)
	if err != nil {
		return err
	}
	if row == nil {
		return refuse(http.StatusNotFound, "no row has the key %q", s.Table.KeyText(key[0]))
	}
	l.body = append(row.AppendJSON(l.body[:0]), '\n')
	send(w, http.StatusOK, jsonType, l.body)
	return nil
}

func (s *Server) rows(w http.ResponseWriter, r *http.Request) error {
	keys, err := s.keysOf(w, r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), readingMax)
	defer cancel()
	l := s.lookUps.Get().(*lookUp)
	defer s.lookUps.Put(l)
	body, separator, missing := []byte(`{"rows":[`), "", []string{}
	for _, key := range keys {
		row, err := l.tracker.LookUp(ctx, s.Source, key)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if row == nil {
			missing = append(missing, s.Table.KeyText(key[0]))
			continue
		}
		body, separator = row.AppendJSON(append(body, separator...)), ","
		if row.AgedOut {
			runtime.Gosched() // reading files is slow enough to hold up single look-ups
		}
	}
	list, err := json.Marshal(missing)
	if err == nil {
		send(w, http.StatusOK, jsonType, append(append(append(body, `],"missing":`...), list...), "}\n"...))
	}
	return err
}

func (s *Server) keysOf(w http.ResponseWriter, r *http.Request) (keys []table.PastedKey, err error) {
	if _, err := parameters(r); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, bodyBytesMax))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over %d bytes; ask for fewer keys at a time", bodyBytesMax)
	}
	var request map[string][]json.RawMessage
	if err != nil || json.Unmarshal(body, &request) != nil || len(request) != 1 || request["keys"] == nil {
		return nil, report.BadQueryf(`the body must be JSON such as {"keys": ["1001", "1002"]}`)
	}
	if len(request["keys"]) > keysMax {
		return nil, report.BadQueryf("a call takes at most %d keys", keysMax)
	}
	for i, raw := range request["keys"] {
		if first := raw[0]; first != '"' && first != '-' && (first < '0' || first > '9') {
			return nil, report.BadQueryf("keys[%d] is neither a string nor a number", i)
		}
		key, err := s.Table.ParsePastedKey(timeline.Field{Value: raw}.Text())
		if err != nil {
			return nil, report.BadQueryf("keys[%d]: %w", i, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}
