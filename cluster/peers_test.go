package cluster

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/timeline"
)

func TestTheTokenGoesOnlyToAnInstanceThatKnowsIt(t *testing.T) {
	var got []string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got = append(got, r.Header.Get("Authorization"))
		_, _ = w.Write([]byte(`{"Clock": 7}`))
	}))
	defer server.Close()
	access, address := Access{Token: "ours", TLS: server.Client().Transport.(*http.Transport).TLSClientConfig}, server.Listener.Addr().String()
	var answer health
	ask := func(seal []byte) error {
		return newPeers(access).ask(t.Context(), member{Address: address, Seal: seal}, rowPath, url.Values{"key": {"personal"}}, &answer)
	}
	for _, seal := range [][]byte{nil, Access{Token: "theirs"}.seal(address), access.seal("127.0.0.1:1")} {
		if err := ask(seal); !errors.Is(err, timeline.ErrNotServing) || len(got) > 0 {
			t.Fatalf("%v, and the server got %q", err, got)
		}
	}
	if err := ask(access.seal(address)); err != nil || answer.Clock != 7 || got[0] != "Bearer ours" {
		t.Errorf("%v, %+v, and the server got %q", err, answer, got)
	}
	server.Close()
	if err := ask(access.seal(address)); !errors.Is(err, timeline.ErrNotServing) || strings.Contains(err.Error(), "personal") {
		t.Errorf("got %v", err)
	}
}
