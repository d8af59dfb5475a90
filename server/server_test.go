package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/report/reporttest"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
	"github.com/accrue-stream/accrue/timeline"
)

func TestTheRoutesAreThoseOfTheOpenAPIFile(t *testing.T) {
	s := newSite(t, Config{Token: "secret"})
	spec, err := specification()
	s.Check(err)
	var described, served []string
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			described = append(described, method+" "+path)
			// Only what the file opens to all answers without the token.
			line := method + " " + path
			if operation.Security == nil {
				s.call(401, line)
				s.call(401, line, "Authorization", "Bearer secre")
				s.call(401, line, "Authorization", "Basic secret")
				s.call(401, line+"?access_token=secret&token=secret")
			} else {
				s.call(200, line)
			}
		}
	}
	for _, r := range s.server.routes() {
		served = append(served, strings.ReplaceAll(r.pattern, "...", ""))
	}
	slices.Sort(described)
	if !slices.Equal(described, slices.Sorted(slices.Values(served))) {
		t.Errorf("described %q, served %q", described, served)
	}
}

func TestAnswers(t *testing.T) {
	s := newSite(t, Config{})
	for line, parts := range map[string][]string{
		"GET /v1/table": {`"group_by":["city","late"]`, `"has_deadlines":true`, `"type":"decimal(38,2)"`, `"grain":"day"`, "已发出"},
		"GET /v1/rows/a%2Fb%20%E4%B8%AD": {
			`"state":"open"`, `"amount":"12.50"`, `"time":"2026-06-09T08:00:00+08:00","seconds":5400,"current":false`, `"seconds":95400,"current":true`,
			`"next_deadline":{"column":"late","due":"2026-06-12T08:00:00+08:00","milestones":["signed"]},"overdue_since":null`,
		},
		"GET /v1/rows/late":  {`"next_deadline":null,"overdue_since":"2026-06-05T08:00:01+08:00"`},
		"GET /v1/rows/done":  {`"state":"finished"`, `"seconds":-60`, `07:59:00+08:00","seconds":null,"current":false`, `"next_deadline":null`},
		"GET /v1/rows/waits": {`"state":"pending"`, `"dt":null`},
		`POST /v1/rows {"keys": [9007199254740993, "no", " late"]}`: {`{"rows":[{"key":"9007199254740993"`, `,{"key":"late"`, `"missing":["no"]`},
		`POST /v1/rows {"keys": []}`:                                {`{"rows":[],"missing":[]}`},
		"GET /v1/summary":                                           {`"as_of":"2026-06-10T12:00:00+08:00"`, `"amount":"9.50"`, `"pending":1`},
		"GET /v1/summary?by=city&limit=2&from=2026-06-02":           {`{"value":null,`, `"other":{"rows":1`},
		"GET /v1/summary?by=late&to=2020-01-01":                     {`"periods":[]`, `"groups":[]`, `"finished_share":null`},
		"GET /v1/summary?by=city&stages=true&undated=false":         {`"time":{"rows":1,"median_seconds":-60,`, `"ended":{"signed":1}`},
		"GET /v1/overdue?limit=1":                                   {`"total":2,"next":"`, `"key":"9007199254740993"`},
		"GET /v1/rejects":                                           {`events.jsonl:8`, "soon"},
		"GET /v1/status?partitions=true":                            {`"partition":"dt=2026-06-09"`, `"rejects":1`},
		"GET /v1/openapi.yaml":                                      {"openapi: 3"},
	} {
		s.has(s.call(200, line), parts...)
	}
	s.call(404, "GET /v1/rows/nobody")
	metrics := s.call(200, "GET /metrics")
	if s.has(metrics, `accrue_server_request_duration_seconds_count{code="404",route="/v1/rows/{key}"} 1`); strings.Contains(metrics, "nobody") {
		t.Error("a key is in a label")
	}

	// The appended form and the tags must agree.
	body := s.call(200, "GET /v1/rows/a%2Fb%20%E4%B8%AD")
	var row timeline.Timeline
	s.Check(json.Unmarshal([]byte(body), &row))
	if again, err := json.Marshal(row); err != nil || string(again)+"\n" != body || row.Row[1].Text() != "杭州\n\"<x>\"" {
		t.Errorf("%s\n%s", again, body)
	}
}

func TestRefusals(t *testing.T) {
	s := newSite(t, Config{})
	for _, line := range []string{
		"GET /v1/rows/%20", "GET /v1/rows/" + strings.Repeat("k", table.KeyBytesMax+1), "GET /v1/stream", "GET /v1/table?token=secret",
		"GET /v1/summary?from=June", "GET /v1/summary?from=2026-06-02&to=2026-06-01", "GET /v1/summary?by=amount", "GET /v1/summary?by=city&by=late",
		"GET /v1/summary?stages=all", "GET /v1/summary?duration=amount",
		"GET /v1/overdue?limit=1001", "GET /v1/overdue?limit=0", "GET /v1/overdue?cursor=AAAA", "GET /v1/rejects?cursor=*", "GET /v1/status?partitions=%zz",
		"POST /v1/rows {", `POST /v1/rows {"key": []}`, `POST /v1/rows {"keys": [null]}`, `POST /v1/rows {"keys": [""]}`,
		`POST /v1/rows {"keys": [` + strings.Repeat("1,", keysMax) + "1]}",
	} {
		if strings.Contains(s.call(400, line), "secret") {
			t.Errorf("%s is quoted back", line)
		}
	}
	s.call(413, "POST /v1/rows "+strings.Repeat(" ", bodyBytesMax+1))
	for _, host := range []string{"shop.example", "localhost.shop.example:80", "10.0.0.1"} {
		s.call(403, "GET /v1/rows/late", "Host", host)
	}
	for _, host := range []string{"LOCALHOST:1", "[::1]", "127.0.0.2:80"} {
		s.call(200, "GET /v1/rows/late", "Host", host)
	}
	if s.open("DELETE /v1/rows/late").StatusCode != 405 || s.open("GET /v1/row").StatusCode != 404 {
		t.Error("a route that does not exist answered")
	}
	s.failure.Store(&timeline.ErrNotServing)
	s.call(503, "GET /v1/status")
	s.call(503, "GET /v1/stream?key=late")
	s.failure.Store(new(errors.New("the disk is gone")))
	s.call(500, "GET /v1/rows/late")
}

func TestTokenAndTLS(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	t.Cleanup(certified.Close)
	s := newSite(t, Config{Token: "secret", TLS: certified.TLS.Clone()})
	s.url, s.client = strings.Replace(s.url, "http", "https", 1), certified.Client()
	s.call(200, "GET /v1/rows/late", "Authorization", "bearer secret", "Host", "orders.example")
	page := s.open("GET /")
	s.has(page.Status+page.Header.Get("Content-Security-Policy"), "200", "default-src 'none'", "frame-ancestors 'none'")
	s.failure.Store(new(errors.New("broker-7 is down")))
	s.has(s.call(503, "GET /readyz", "Authorization", "Bearer secret"), "broker-7")
	if strings.Contains(s.call(503, "GET /readyz"), "broker-7") {
		t.Error("a probe without the token is told details")
	}
}

// outward is a loopback listener that claims to be on every address.
type outward struct{ net.Listener }

func (outward) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestOnlyLoopbackIsServedWithoutAToken(t *testing.T) {
	s := newSite(t, Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	if s.server.Serve(outward{listener}) == nil {
		t.Error("it served")
	}
}

func TestStreamFollowsRecordsAndTheClock(t *testing.T) {
	s := newSite(t, Config{})
	response := s.open("GET /v1/stream?key=new")
	lines := bufio.NewReader(response.Body)
	next := func() (event string) {
		for !strings.HasSuffix(event, "\n\n") {
			line, err := lines.ReadString('\n')
			s.Check(err)
			event = strings.TrimPrefix(event+line, ":\n\n")
		}
		s.validate(response, []byte(event))
		return event
	}
	s.has(next(), "event: missing\ndata: {\"key\":\"new\"}")
	s.loading.Lock()
	s.Load(noon, `{"id": "new", "step": "sent", "at": "2026-06-10 11:00:00"}`)
	s.loading.Unlock()
	s.has(next(), "event: row\n", `"late":0`)
	// The last second that is on time is no change, and neither is any tick after the one that is.
	due := noon.Add(71 * time.Hour).UnixMicro()
	for i := range int64(3) {
		s.clock.Store(due + i*value.Second)
		time.Sleep(pollEvery * 3 / 2)
	}
	s.has(next(), `"late":1`)
	s.failure.Store(&timeline.ErrNotServing)
	if rest, err := io.ReadAll(lines); err != nil || strings.Contains(string(rest), "event") {
		t.Errorf("the stream went on with %q, %v", rest, err)
	}
}

func TestStreamsAreBounded(t *testing.T) {
	s := newSite(t, Config{})
	s.loading.Lock() // keeps the streams from reading files
	defer s.loading.Unlock()
	statuses := make(chan int, streamsMax+1)
	for range cap(statuses) {
		go func() {
			if response, err := http.Get(s.url + "/v1/stream?key=%20late"); err == nil {
				statuses <- response.StatusCode
				_ = response.Body.Close()
			}
		}()
	}
	if status := <-statuses; status != 429 {
		t.Fatalf("got %d", status)
	}
	s.call(429, "GET /v1/stream?key=late")
	s.call(200, "GET /v1/status")
	s.failure.Store(&timeline.ErrNotServing)
}

func TestCSV(t *testing.T) {
	s := newSite(t, Config{})
	want := "\ufeffoverdue_since,id,city,amount,sent_at,written,late,dt\r\n" +
		"2026-06-04 08:00:01,'9007199254740993,'=1+1,-3.00,2026-06-01 08:00:00,2026-06-10 12:00:00,1,2026-06-01\r\n" +
		"2026-06-05 08:00:01,late,杭州,,2026-06-02 08:00:00,2026-06-10 12:00:00,1,2026-06-02\r\n"
	if got := s.call(200, "GET /v1/overdue.csv"); got != want {
		t.Errorf("got %q", got)
	}
	s.failure.Store(new(errors.New("the disk is gone")))
	response, err := http.Get(s.url + "/v1/overdue.csv")
	if err == nil {
		_, err = io.ReadAll(response.Body)
		s.Check(response.Body.Close())
	}
	if err == nil {
		t.Error("a file that was cut short looks whole")
	}
}

func TestSpreadsheetCells(t *testing.T) {
	for kind, cells := range map[value.Kind][]string{
		value.String:  {"'+1", "'-1", "'@a", "'\t=a", "' =a", "'＝a", "'007", "'12E3", "'123456789012", "", "0", "a=b", "12345678901", "2026-06-01"},
		value.Bigint:  {"-5", "12345678901", "'-123456789012"},
		value.Decimal: {"-1234567890123.45", "'12345678901234.56"},
		value.Double:  {"-1e+21", "'-Inf"},
	} {
		for _, want := range cells {
			if got := spreadsheetCell(kind, strings.TrimPrefix(want, "'")); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func FuzzKeysOf(f *testing.F) {
	for _, seed := range []string{`{"keys": ["a", 1, -2.0]}`, `{"keys": [null]}`, `{"keys": {}}`, `[]`, ``} {
		f.Add(seed)
	}
	s := &Server{Config: Config{Table: reporttest.New(f, reporttest.Parcels).Table}}
	f.Fuzz(func(t *testing.T, body string) {
		keys, err := s.keysOf(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/rows", strings.NewReader(body)))
		if err == nil && (!json.Valid([]byte(body)) || len(keys) > keysMax) {
			t.Errorf("took %q", body)
		}
	})
}
