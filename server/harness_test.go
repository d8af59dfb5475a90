package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/report/reporttest"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

var noon = time.Date(2026, 6, 10, 12, 0, 0, 0, time.FixedZone("", 8*3600))

// site serves a published table, with a clock and a failure that the test sets.
type site struct {
	*reporttest.Table
	*report.Reader
	server  *Server
	url     string
	client  *http.Client
	loading sync.Mutex
	clock   atomic.Int64
	failure atomic.Pointer[error]
}

func (s *site) Ready() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *site) Fetch(ctx context.Context, key []byte) (table.Stored, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	if err := s.Ready(); err != nil {
		return table.Stored{}, err
	}
	w := s.Open().Checkpoint
	state, err := w.Search(ctx, w.Head(), key)
	return table.Stored{Moment: table.Moment{Clock: s.clock.Load(), Since: w.Head().Clock}, State: state}, err
}

func (s *site) Postings(ctx context.Context, wanted table.IndexRange) ([][]byte, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	return s.Open().Committed().Postings(ctx, wanted)
}

func (s *site) Status(ctx context.Context, withPartitions bool) (*report.Status, error) {
	head, err := s.Head(ctx)
	return s.Reader.Status(head, value.NoTime, report.Published{Publication: sink.Publication{Clock: head.Clock}}, withPartitions), errors.Join(err, s.Ready())
}

func (s *site) EachOverdue(ctx context.Context, each func(report.OverdueRow) error) error {
	return errors.Join(s.Reader.EachOverdue(ctx, each), s.Ready())
}

func newSite(t *testing.T, config Config) *site {
	return newSiteOf(t, config, reporttest.Parcels,
		`{"id": "a/b 中", "step": "sent", "at": "2026-06-09 08:00:00", "city": "杭州\n\"<x>\"", "amount": "12.5"}`,
		`{"id": "a/b 中", "step": "moving", "at": "2026-06-09 09:30:00"}`,
		`{"id": "9007199254740993", "step": "sent", "at": "2026-06-01 08:00:00", "city": "=1+1", "amount": "-3"}`,
		`{"id": "late", "step": "sent", "at": "2026-06-02 08:00:00", "city": "杭州"}`,
		`{"id": "done", "step": "sent", "at": "2026-06-02 08:00:00"}`, `{"id": "done", "step": "signed", "at": "2026-06-02 07:59:00"}`,
		`{"id": "waits", "step": "moving", "at": "2026-06-02 08:00:00"}`, `{"id": "bad", "step": "sent", "at": "soon"}`)
}

func newSiteOf(t *testing.T, config Config, definition string, records ...string) *site {
	t.Parallel()
	s := &site{Table: reporttest.New(t, definition), client: &http.Client{}}
	s.Load(noon, records...)
	s.Reader = s.Table.Reader()
	s.clock.Store(noon.UnixMicro())
	config.Table, config.Source, config.Metrics, config.Log = s.Definition.Table, s, prometheus.NewRegistry(), slog.New(slog.DiscardHandler)
	config.Page = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	s.server, s.url = New(config), "http://"+listener.Addr().String()
	go func() { _ = s.server.Serve(listener) }()
	t.Cleanup(func() { s.Check(s.server.Close()) })
	return s
}

var specification = sync.OnceValues(func() (*openapi3.T, error) {
	spec, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		return nil, err
	}
	openapi3filter.RegisterBodyDecoder("text/event-stream", openapi3filter.PlainBodyDecoder)
	return spec, spec.Validate(context.Background())
})

// open sends "METHOD PATH" or "METHOD PATH BODY". Headers are names and values in turn.
func (s *site) open(line string, headers ...string) *http.Response {
	s.Helper()
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	s.Check(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	s.Check(err)
	s.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// call gives a response's body, once it has the status and keeps to openapi.yaml.
func (s *site) call(want int, line string, headers ...string) string {
	s.Helper()
	response := s.open(line, headers...)
	body, err := io.ReadAll(response.Body)
	s.Check(err)
	if response.StatusCode != want {
		s.Fatalf("%.100s gave %d, want %d: %s", line, response.StatusCode, want, body)
	}
	s.validate(response, body)
	return string(body)
}

func (s *site) validate(response *http.Response, body []byte) {
	s.Helper()
	spec, err := specification()
	s.Check(err)
	request, path := response.Request, response.Request.URL.Path
	if strings.HasPrefix(path, "/v1/rows/") {
		path = "/v1/rows/{key}"
	}
	route := &routers.Route{Spec: spec, Operation: spec.Paths.Value(path).GetOperation(request.Method)}
	s.Check(openapi3filter.ValidateResponse(s.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}))
}

func (s *site) has(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%s is not in %s", part, text)
		}
	}
}
