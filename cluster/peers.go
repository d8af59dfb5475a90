package cluster

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/timeline"
)

const (
	rowPath      = "/peer/row"
	postingsPath = "/peer/postings"
	healthPath   = "/peer/health"
	peerPatience = 10 * time.Second
)

// Access is how instances reach one another.
type Access struct {
	// Address is this one's.
	Address string
	Token   string
	TLS     *tls.Config // nil for plain HTTP
}

// Advertised gives the address at which others reach a server.
func Advertised(settings config.Server, listening net.Addr) (string, error) {
	address, err := netip.ParseAddrPort(listening.String())
	switch {
	case settings.Advertise != "":
		return settings.Advertise, nil
	case err != nil || !address.Addr().IsUnspecified():
		return listening.String(), nil
	}
	host, err := os.Hostname()
	return net.JoinHostPort(host, fmt.Sprint(address.Port())), err
}

// seal signs an address with the token. Peers send the token only to a sealed address, so joining the group is not enough to get it.
func (a Access) seal(address string) []byte {
	mac := hmac.New(sha256.New, []byte(a.Token))
	mac.Write([]byte("accrue instance at " + address))
	return mac.Sum(nil)
}

// peers asks other instances.
type peers struct {
	access Access
	scheme string
	client *http.Client
}

func newPeers(access Access) *peers {
	p := &peers{access: access, scheme: "http", client: &http.Client{
		Timeout:       peerPatience,
		Transport:     &http.Transport{TLSClientConfig: access.TLS.Clone(), MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if access.TLS != nil {
		p.scheme = "https"
	}
	return p
}

func (p *peers) ask(ctx context.Context, m member, path string, query url.Values, into any) error {
	if err := p.call(ctx, m, path, query, into); err != nil {
		return unavailable{fmt.Errorf("the instance at %s cannot answer: %w", m.Address, err)}
	}
	return nil
}

// unavailable is an error that counts as timeline.ErrNotServing, which tells a client to try again.
type unavailable struct{ error }

func (unavailable) Is(target error) bool { return target == timeline.ErrNotServing }

func (p *peers) call(ctx context.Context, m member, path string, query url.Values, into any) error {
	switch {
	case !hmac.Equal(m.Seal, p.access.seal(m.Address)):
		return errors.New("it has another token; give every instance the same")
	case m.Address == p.access.Address:
		return errors.New("that is this one's address too; give each a server.listen, or server.advertise, that the others can reach")
	}
	query.Set("instance", m.ID)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, (&url.URL{Scheme: p.scheme, Host: m.Address, Path: path, RawQuery: query.Encode()}).String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+p.access.Token)
	response, err := p.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a row's key
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return errors.New(string(reason))
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// Peers answers other instances. The server that it is given to checks the token.
func (in *Instance) Peers() http.Handler {
	mux := http.NewServeMux()
	for path, answer := range map[string]func(*http.Request) (any, error){
		rowPath:      func(r *http.Request) (any, error) { return in.ownRow(r.Context(), []byte(r.FormValue("key"))) },
		postingsPath: in.answerPostings,
		healthPath:   func(*http.Request) (any, error) { return in.ownHealth(), nil },
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			var body any
			err := errors.New("another process has its address now")
			if r.FormValue("instance") == in.self.ID {
				body, err = answer(r)
			}
			if err == nil {
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(body) // fails only if the peer has gone
				return
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.WriteHeader(http.StatusServiceUnavailable)
			_, _ = io.WriteString(w, err.Error())
		})
	}
	return mux
}
