package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// access decides who may read.
type access struct {
	// digest is the token's, or nil. Comparing digests hides the token's length too.
	digest *[sha256.Size]byte
}

func newAccess(token string) access {
	if token == "" {
		return access{}
	}
	return access{new(sha256.Sum256([]byte(token)))}
}

// check asks for the token where there is one. Without one it asks for a loopback name,
// which keeps a web page from reading rows by pointing its own host name at this machine.
func (a access) check(r *http.Request, public bool) error {
	switch {
	case a.digest == nil && !isLoopback(r.Host):
		return refuse(http.StatusForbidden, "without server.token, this server answers only as localhost or a loopback address")
	case !public && !a.trusts(r):
		return refuse(http.StatusUnauthorized, "send the server's token in the header `Authorization: Bearer TOKEN`")
	}
	return nil
}

func (a access) trusts(r *http.Request) bool {
	if a.digest == nil {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	digest := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return subtle.ConstantTimeCompare(digest[:], a.digest[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func isLoopback(hostAndPort string) bool {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		host = strings.Trim(hostAndPort, "[]")
	}
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// securityHeaders each have a name and then its value.
var securityHeaders = [][]string{
	{"Cache-Control", "no-store"},
	{"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
	{"Cross-Origin-Resource-Policy", "same-origin"},
	{"Referrer-Policy", "no-referrer"},
	{"X-Content-Type-Options", "nosniff"},
}

func secure(header http.Header) {
	for _, field := range securityHeaders {
		header[field[0]] = field[1:]
	}
}

// limit gives a wrapper whose handlers together answer at most n requests at a time. Any more are refused at once.
func limit(n int, what string) func(handle) handle {
	places := make(chan struct{}, n)
	return func(next handle) handle {
		return func(w http.ResponseWriter, r *http.Request) error {
			select {
			case places <- struct{}{}:
				defer func() { <-places }()
				return next(w, r)
			default:
				return refuse(http.StatusTooManyRequests, "%d %s are under way, which is the most; try again shortly", n, what)
			}
		}
	}
}
