// Package storagetest runs an S3 server within a test. No request leaves the loopback interface.
package storagetest

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// Secret is the secret key that clients are given.
const Secret = "secret-of-the-test"

// S3 is a server with one empty bucket.
type S3 struct {
	// Root is the bucket's address. No other test has it, since clients are kept by address.
	Root string
	// Requests counts all that have arrived.
	Requests atomic.Int64

	meddler atomic.Pointer[Meddler]
}

// Meddler stands between the client and the server.
type Meddler func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Meddle sends all further requests through m.
func (s *S3) Meddle(m Meddler) { s.meddler.Store(&m) }

// NewS3 starts a server and points the AWS_ variables at it, until the test ends.
func NewS3(t testing.TB) *S3 {
	bucket, backend := "b"+strings.ToLower(rand.Text()), s3mem.New()
	if err := backend.CreateBucket(bucket); err != nil {
		t.Fatal(err)
	}
	s, handler := &S3{Root: "s3://" + bucket}, gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		if m := s.meddler.Load(); m != nil {
			(*m)(w, r, handler)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": Secret,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	return s
}
