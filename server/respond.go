package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/timeline"
)

// refusal is an error with its own status.
type refusal struct {
	error
	code int
}

func refuse(code int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), code}
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	var refused refusal
	code := http.StatusServiceUnavailable
	switch {
	case errors.As(err, &refused):
		code = refused.code
	case errors.As(err, new(report.BadQuery)):
		code = http.StatusBadRequest
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("reading the files takes too long; try again, which goes on from what was read, or ask for less")
	case !errors.Is(err, timeline.ErrNotServing) && r.Context().Err() == nil:
		code = http.StatusInternalServerError
		s.logFailure(r, err)
	}
	switch code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = sendJSON(w, code, map[string]string{"error": err.Error()}) // a string always encodes
}

// logFailure names the route and not the path, which may hold a key.
func (s *Server) logFailure(r *http.Request, err error) {
	s.failureLog.Do(func() { s.Log.Error("a request failed", "route", r.Pattern, "cause", err) })
}

const jsonType = "application/json; charset=utf-8"

func sendJSON(w http.ResponseWriter, code int, body any) error {
	encoded, err := json.Marshal(body)
	if err == nil {
		send(w, code, jsonType, append(encoded, '\n'))
	}
	return err
}

func send(w http.ResponseWriter, code int, contentType string, body []byte) {
	header, values := w.Header(), []string{contentType, strconv.Itoa(len(body))}
	header["Content-Type"], header["Content-Length"] = values[:1:1], values[1:]
	w.WriteHeader(code)
	_, _ = w.Write(body) // it fails only if the client has gone
}

// longResponse is a body of no set length. It may last for as long as the client keeps reading.
type longResponse struct{ w http.ResponseWriter }

func (l longResponse) Write(p []byte) (int, error) {
	control := http.NewResponseController(l.w)
	if err := control.SetWriteDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	n, err := l.w.Write(p)
	if err == nil {
		err = control.Flush()
	}
	return n, err
}

func plain(handler http.Handler) handle {
	return func(w http.ResponseWriter, r *http.Request) error {
		handler.ServeHTTP(w, r)
		return nil
	}
}

func noRoute(http.ResponseWriter, *http.Request) error {
	return refuse(http.StatusNotFound, "there is no such route; /v1/openapi.yaml lists them")
}

func sendOpenAPI(w http.ResponseWriter, r *http.Request) error {
	_, err := parameters(r)
	if err == nil {
		send(w, http.StatusOK, "application/yaml", openAPI)
	}
	return err
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	return sendJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) error {
	switch err := s.Source.Ready(); {
	case err == nil:
		return sendJSON(w, http.StatusOK, map[string]string{"status": "ready"})
	case s.access.trusts(r):
		return refusal{err, http.StatusServiceUnavailable}
	}
	return refuse(http.StatusServiceUnavailable, "not ready")
}
