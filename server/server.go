// Package server answers look-ups, reports, probes and scrapes over HTTP, as openapi.yaml describes.
// It changes nothing, and whatever a client can make it hold has a bound.
package server

import (
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

const (
	streamsMax   = 256
	reportsMax   = 32 // summaries and pages, at work or waiting for their turn
	batchesMax   = 8
	findsMax     = 64
	downloadsMax = 2
	// patience is how long a client may take to accept a response, or the next part of a long one.
	patience = 30 * time.Second
)

const (
	rowPath    = "/v1/rows/"
	rowPattern = "GET " + rowPath + "{key...}"
)

//go:embed openapi.yaml
var openAPI []byte

// Source is a running table. While it starts or stops, its answer is timeline.ErrNotServing.
type Source interface {
	// Ready says why the table is not being kept current, if it is not.
	Ready() error
	timeline.Source
	Status(ctx context.Context, withPartitions bool) (*report.Status, error)
	Summary(context.Context, report.SummaryQuery) (*report.Summary, error)
	Overdue(context.Context, report.PageQuery) (*report.OverduePage, error)
	EachOverdue(context.Context, func(report.OverdueRow) error) error
	Rejects(context.Context, report.PageQuery) (*report.RejectPage, error)
}

// Config is what a server works with.
type Config struct {
	Table  *table.Table
	Source Source
	// Page is served at / to anyone, so it must hold no data.
	Page http.Handler
	// Peers answers other instances under /peer/, behind the token. It may be nil.
	Peers   http.Handler
	Metrics *prometheus.Registry
	Log     *slog.Logger
	// Token is empty only for a loopback address. TLS is nil for plain HTTP.
	Token string
	TLS   *tls.Config
}

// Server is the HTTP server of one table.
type Server struct {
	Config
	http       *http.Server
	access     access
	durations  *prometheus.HistogramVec
	lookUps    sync.Pool
	failureLog rate.Sometimes
}

// handle answers a request. It returns an error only if it has written nothing.
type handle func(http.ResponseWriter, *http.Request) error

// route is one operation of openapi.yaml.
type route struct {
	pattern string
	handle  handle
	public  bool
}

func (s *Server) routes() []route {
	reports, metrics := limit(reportsMax, "reports"), promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{})
	return []route{
		{pattern: "GET /v1/table", handle: s.describe},
		{pattern: rowPattern, handle: s.row},
		{pattern: "POST /v1/rows", handle: limit(batchesMax, "calls for many rows")(s.rows)},
		{pattern: "GET /v1/find", handle: limit(findsMax, "searches")(s.find)},
		{pattern: "GET /v1/stream", handle: limit(streamsMax, "streams")(s.stream)},
		{pattern: "GET /v1/summary", handle: reports(s.summary)},
		{pattern: "GET /v1/overdue", handle: reports(paged(s.Source.Overdue))},
		{pattern: "GET /v1/overdue.csv", handle: limit(downloadsMax, "downloads")(s.overdueCSV)},
		{pattern: "GET /v1/rejects", handle: reports(paged(s.Source.Rejects))},
		{pattern: "GET /v1/status", handle: s.status},
		{pattern: "GET /v1/openapi.yaml", handle: sendOpenAPI},
		{pattern: "GET /metrics", handle: plain(metrics)},
		{pattern: "GET /healthz", handle: healthy, public: true},
		{pattern: "GET /readyz", handle: s.ready, public: true},
	}
}

// New makes a Server, and registers its metric.
func New(config Config) *Server {
	s := &Server{Config: config, access: newAccess(config.Token), failureLog: rate.Sometimes{First: 3, Interval: time.Minute}}
	s.lookUps.New = func() any { return &lookUp{tracker: timeline.NewTracker(s.Table)} }
	s.durations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "accrue_server_request_duration_seconds", Help: "How long requests took until their response began.",
		Buckets: []float64{0.00025, 0.001, 0.005, 0.02, 0.05, 0.2, 1, 5, 25},
	}, []string{"route", "code"})
	s.Metrics.MustRegister(s.durations)

	mux := http.NewServeMux()
	for _, r := range append(s.routes(), route{pattern: "GET /v1/", handle: noRoute}, route{pattern: "GET /", handle: plain(s.Page), public: true}) {
		mux.Handle(r.pattern, s.handler(r))
	}
	if s.Peers != nil {
		mux.Handle("GET /peer/", s.handler(route{pattern: "GET /peer/", handle: plain(s.Peers)}))
	}
	s.http = &http.Server{
		Handler: withRowShortcut(mux, s.handler(route{pattern: rowPattern, handle: s.row})), TLSConfig: s.TLS, ConnState: newConnections().track,
		// Most of what net/http logs is a stranger's failed handshake.
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
	}
	return s
}

// withRowShortcut spares the usual look-up the mux, which matches its path twice. A key that could need cleaning still goes there.
func withRowShortcut(mux, row http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key, isRow := strings.CutPrefix(r.URL.Path, rowPath)
		if isRow && r.Method == http.MethodGet && r.URL.RawPath == "" && !strings.ContainsAny(key, "/.") {
			r.Pattern = rowPattern
			row.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	}
}

// Serve answers on a listener until Close.
func (s *Server) Serve(listener net.Listener) (err error) {
	switch address, _ := listener.Addr().(*net.TCPAddr); {
	case s.Token == "" && (address == nil || !address.IP.IsLoopback()):
		return errors.Join(errors.New("rows are personal data, so listening on "+listener.Addr().String()+" needs server.token"), listener.Close())
	case s.TLS != nil:
		err = s.http.ServeTLS(listener, "", "")
	default:
		err = s.http.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close ends every connection.
func (s *Server) Close() error { return s.http.Close() }

func (s *Server) handler(route route) http.HandlerFunc {
	_, path, _ := strings.Cut(strings.ReplaceAll(route.pattern, "...", ""), " ")
	// Finding a histogram by its labels costs more than observing.
	succeeded := sync.OnceValue(func() prometheus.Observer { return s.durations.WithLabelValues(path, "200") })
	durations := func(code int) prometheus.Observer {
		if code == http.StatusOK {
			return succeeded()
		}
		return s.durations.WithLabelValues(path, strconv.Itoa(code))
	}
	return func(w http.ResponseWriter, r *http.Request) {
		timed := &timedWriter{ResponseWriter: w, durations: durations, started: time.Now()}
		secure(w.Header())
		err := s.access.check(r, route.public)
		if err == nil {
			err = route.handle(timed, r)
		}
		if err != nil {
			s.fail(timed, r, err)
		}
	}
}

// timedWriter measures to the start of the response, so that a stream's life is not taken for latency.
type timedWriter struct {
	http.ResponseWriter
	durations func(code int) prometheus.Observer
	started   time.Time
	begun     bool
}

func (w *timedWriter) WriteHeader(code int) {
	w.begun = true
	w.durations(code).Observe(time.Since(w.started).Seconds())
	w.ResponseWriter.WriteHeader(code)
}

func (w *timedWriter) Write(p []byte) (int, error) {
	if !w.begun {
		w.WriteHeader(http.StatusOK)
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap lets an http.ResponseController through.
func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
