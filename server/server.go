// Package server answers look-ups, probes and scrapes over HTTP. It changes nothing.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/accrue-stream/accrue/table"
)

// Rows is a running table.
type Rows interface {
	// Find gives the row with a stored key, or nil.
	Find(ctx context.Context, key []byte) (*table.Timeline, error)
	// Ready says why the table is not being kept current, if it is not.
	Ready() error
}

type server struct {
	table *table.Table
	rows  Rows
	log   *slog.Logger
}

// New makes the HTTP server, for a listener on a loopback address.
func New(t *table.Table, rows Rows, metrics prometheus.Gatherer, log *slog.Logger) *http.Server {
	s := &server{table: t, rows: rows, log: log}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/rows/{key...}", s.row)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { send(w, http.StatusOK, status{"ok"}) })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	return &http.Server{
		Handler: loopbackOnly(mux), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
}

// loopbackOnly keeps a web page from reading orders by pointing its own host name at this machine.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		if address, _ := netip.ParseAddr(host); !address.IsLoopback() && !strings.EqualFold(host, "localhost") {
			fail(w, http.StatusForbidden, errors.New("this server answers only as localhost or a loopback address"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

type status struct {
	Status string `json:"status"`
}

func (s *server) ready(w http.ResponseWriter, _ *http.Request) {
	if err := s.rows.Ready(); err != nil {
		fail(w, http.StatusServiceUnavailable, err)
		return
	}
	send(w, http.StatusOK, status{"ready"})
}

func (s *server) row(w http.ResponseWriter, r *http.Request) {
	key, err := s.table.ParseKey(r.PathValue("key"))
	if err != nil {
		fail(w, http.StatusBadRequest, err)
		return
	}
	switch row, err := s.rows.Find(r.Context(), key); {
	case errors.Is(err, table.ErrNotServing):
		fail(w, http.StatusServiceUnavailable, err)
	case err != nil:
		s.log.Error("a look-up failed", "cause", err)
		fail(w, http.StatusInternalServerError, err)
	case row == nil:
		fail(w, http.StatusNotFound, fmt.Errorf("no row has the key %q", s.table.KeyText(key)))
	default:
		send(w, http.StatusOK, row)
	}
}

func fail(w http.ResponseWriter, code int, err error) {
	send(w, code, map[string]string{"error": err.Error()})
}

func send(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
