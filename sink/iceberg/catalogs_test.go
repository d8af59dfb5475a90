package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
	"github.com/accrue-stream/accrue/sink/iceberg/icebergtest"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
	"github.com/accrue-stream/accrue/sink/sinktest"
)

// server stands in for a REST catalog and for Glue, with one table. interop/ has the real ones.
type server struct {
	mu sync.Mutex
	// table is the REST catalog's, and parameters and version are Glue's.
	table      *metadata.Table
	parameters map[string]string
	version    int
	// login is the last Authorization header.
	login string
	// intercept may answer in the server's place. serve would carry the request out.
	intercept func(w http.ResponseWriter, isCommit bool, serve func(http.ResponseWriter)) bool
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
	route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/v1/lake/namespaces/shop")
	serve := func(w http.ResponseWriter) {
		status, answer := s.rest(route, body)
		if action != "" {
			status, answer = s.glue(action, body)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer)
	}
	s.login = r.Header.Get("Authorization")
	if s.intercept == nil || !s.intercept(w, action == "UpdateTable" || route == "POST /tables/notes", serve) {
		serve(w)
	}
}

type object = map[string]any

func (s *server) rest(route string, body []byte) (status int, answer any) {
	var request struct {
		Location     string
		Schema       metadata.Schema
		Spec         metadata.Spec `json:"partition-spec"`
		Properties   map[string]string
		Requirements []struct {
			Type     string
			Snapshot int64 `json:"snapshot-id"`
		}
		Updates []struct {
			Snapshot *metadata.Snapshot
			Expired  []int64 `json:"snapshot-ids"`
			Updates  map[string]string
			Location string
		}
	}
	_ = json.Unmarshal(body, &request)
	switch {
	case route == "POST /token":
		s.version++
		return http.StatusOK, object{"access_token": fmt.Sprint("fetched-", s.version), "expires_in": 3600}
	case route == "GET /v1/config":
		return http.StatusOK, object{"overrides": object{"prefix": "lake"}}
	case route == "GET ":
		return http.StatusOK, nil
	case route == "POST /tables" && s.table == nil:
		s.table = metadata.New(metadata.Draft{Location: request.Location, Schema: request.Schema, Spec: request.Spec, Properties: request.Properties}, 0)
	case route == "POST /tables":
		return http.StatusConflict, nil
	case s.table == nil:
		return http.StatusNotFound, nil
	}
	for _, required := range request.Requirements {
		if required.Type == "assert-ref-snapshot-id" && required.Snapshot != s.table.CurrentSnapshotID {
			return http.StatusConflict, nil
		}
	}
	for _, u := range request.Updates {
		s.table = s.table.Apply(metadata.Change{Snapshot: u.Snapshot, Expired: u.Expired, Properties: u.Updates, Location: u.Location}, "")
	}
	return http.StatusOK, object{"metadata": s.table}
}

func (s *server) glue(action string, body []byte) (status int, answer any) {
	var request struct {
		VersionID  string
		TableInput struct{ Parameters map[string]string }
	}
	_ = json.Unmarshal(body, &request)
	switch exists := s.parameters != nil; {
	case action == "GetTable" && exists:
		return http.StatusOK, object{"Table": object{"Parameters": s.parameters, "VersionId": strconv.Itoa(s.version)}}
	case action == "GetTable":
		return http.StatusBadRequest, object{"__type": "EntityNotFoundException"}
	case action == "CreateTable" && exists:
		return http.StatusBadRequest, object{"__type": "AlreadyExistsException"}
	case action == "UpdateTable" && request.VersionID != strconv.Itoa(s.version):
		return http.StatusBadRequest, object{"__type": "com.amazonaws.glue#ConcurrentModificationException"}
	}
	s.parameters, s.version = request.TableInput.Parameters, s.version+1
	return http.StatusOK, object{}
}

func (s *server) read(*sinktest.Fixture, string) (_ []map[string]string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	content, err := json.Marshal(s.table)
	if s.table == nil {
		content, err = os.ReadFile(catalog.PathOf(s.parameters["metadata_location"]))
	}
	if err != nil {
		return nil, err
	}
	t, err := icebergtest.Parse(content, os.ReadFile)
	if err != nil {
		return nil, err
	}
	_, rows, err := t.Rows()
	return rows, err
}

func (s *server) set(intercept func(w http.ResponseWriter, isCommit bool, serve func(http.ResponseWriter)) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// inCatalog gives a fixture whose catalog has some settings, in which URL stands for the server's address.
func inCatalog(t *testing.T, settings, more string) (*server, *sinktest.Fixture) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "key-id", "AWS_SECRET_ACCESS_KEY": "key-secret", "AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "CATALOG_SECRET": "open-sesame",
	} {
		t.Setenv(name, value)
	}
	s := &server{}
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	text := "sink: {format: iceberg, catalog: {" + strings.ReplaceAll("url: URL, "+settings, "URL", listening.URL) + "}}\n" + more
	return s, sinktest.New(t, sinktest.Format{New: format.New, Read: s.read}, text)
}

func inEachCatalog(t *testing.T, more string, test func(*server, *fixture)) {
	for _, kind := range []string{"rest", "glue"} {
		t.Run(kind, func(t *testing.T) {
			s, fixture := inCatalog(t, "type: "+kind, more)
			test(s, fill(fixture))
		})
	}
}

func TestLogins(t *testing.T) {
	for settings, want := range map[string]string{
		`token: "${CATALOG_SECRET}"`: "Bearer open-sesame",
		`token_url: URL/token, client_id: me, client_secret: "${CATALOG_SECRET}"`: "Bearer fetched-2",
		"sigv4: s3tables, region: eu-west-1":                                      "/eu-west-1/s3tables/aws4_request",
		"type: glue, region: eu-west-2":                                           "/eu-west-2/glue/aws4_request",
	} {
		s, fixture := inCatalog(t, settings, "")
		f := fill(fixture)
		s.set(func(w http.ResponseWriter, _ bool, _ func(http.ResponseWriter)) bool {
			w.WriteHeader(http.StatusUnauthorized)
			_ = json.NewEncoder(w).Encode(object{"error": object{"message": "you sent " + s.login}})
			return true
		})
		err := f.Publish()
		if text := fmt.Sprint(err); !strings.Contains(text, "check the login") || strings.Contains(text, "sesame") || strings.Contains(text, "fetched") {
			t.Errorf("with %s, a refusal gives %v", settings, err)
		}
		s.set(nil)
		f.Settle()
		if !strings.Contains(s.login, want) {
			t.Errorf("with %s, the login is %q", settings, s.login)
		}
	}
}

func TestAnOutagePilesUpNoFiles(t *testing.T) {
	inEachCatalog(t, "", func(s *server, f *fixture) {
		for _, outage := range []struct{ ofCommits, takesEffect bool }{{false, false}, {true, false}, {true, true}} {
			s.set(func(w http.ResponseWriter, isCommit bool, serve func(http.ResponseWriter)) bool {
				if outage.ofCommits && !isCommit {
					return false
				} else if outage.takesEffect {
					serve(httptest.NewRecorder())
				}
				w.WriteHeader(http.StatusBadGateway)
				return true
			})
			before, counts := f.Want(0, 9), map[int]bool{}
			for range 4 {
				f.change(5)
				f.wantFailure("502")
				counts[len(f.Files(".parquet"))] = true
			}
			if !outage.takesEffect {
				f.Expect(f.Location(), before)
				if len(counts) > 1 {
					f.Fatalf("with %+v, the files grew to %v", outage, counts)
				}
			}
			s.set(nil)
			f.Settle()
		}
		f.expectOnlyCurrentFiles()
	})
}

// meddled runs something just before a commit, when the claim has been checked already.
type meddled struct {
	catalog.Catalog
	meanwhile *func()
}

func (m meddled) Commit(ctx context.Context, base *catalog.Version, change metadata.Change) error {
	if meanwhile := *m.meanwhile; meanwhile != nil {
		*m.meanwhile = nil
		meanwhile()
	}
	return m.Catalog.Commit(ctx, base, change)
}

func (f *fixture) beforeNextCommit(meanwhile func()) {
	f.writer().catalog = meddled{f.writer().catalog, &meanwhile}
}

func TestAWriterThatPausesBeforeItsCommitLosesToItsSuccessor(t *testing.T) {
	test := func(_ *server, f *fixture) {
		old := f.Process
		f.change(5)
		f.beforeNextCommit(func() {
			f.restart()
			f.change(5)
			f.Settle()
		})
		if err := old.Publish(); !errors.Is(err, checkpoint.ErrSuperseded) {
			f.Fatalf("the old writer got %v", err)
		}
		f.Expect(f.Location(), f.Want(0, 9))
	}
	inEachCatalog(t, "", test)
	test(nil, newFixture(t, ""))
}

func TestShardsInTwoProcessesKeepEachOthersCommits(t *testing.T) {
	test := func(_ *server, f *fixture) {
		other := f.Shards[1]
		other.Publisher = f.New(f.Fixture, f.Target)(other.Checkpoint)
		f.change(20)
		f.beforeNextCommit(func() {
			_, err := other.Publish(f.Context(), other.Head())
			f.Must(err)
		})
		_, err := f.Shards[0].Publish(f.Context(), f.Shards[0].Head())
		f.Must(err)
		f.Expect(f.Location(), f.Want(0, 9))
		for range 3 {
			f.change(20)
			f.Settle()
		}
	}
	inEachCatalog(t, "shards: 2", test)
	test(nil, newFixture(t, "shards: 2"))
}

func TestAnotherTableOfTheSameNameIsRefused(t *testing.T) {
	inEachCatalog(t, "", func(_ *server, f *fixture) {
		refuses := func(want string) {
			f.Helper()
			if err := f.Publish(); !errors.Is(err, sink.ErrRefused) || !strings.Contains(err.Error(), want) {
				f.Fatalf("publishing gives %v, want %q", err, want)
			}
		}
		original := f.Dir
		f.Dir = filepath.Join(f.TempDir(), "copy")
		f.Must(os.CopyFS(f.Location(), os.DirFS(original+"/warehouse")))
		f.restart()
		refuses("of which this is a copy")

		f.Must(os.RemoveAll(original + "/warehouse"))
		f.Settle()

		v := f.view()
		f.Must(f.writer().catalog.Commit(f.Context(), v.Version, metadata.Change{Properties: map[string]string{catalog.IDProperty: ""}}))
		refuses("accrue did not create")
	})
}
