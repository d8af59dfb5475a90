package kerberos

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"

	"github.com/accrue-stream/accrue/config"
)

// retryAfter is the least time between tries of a login that has failed, so that many connections do not each wait for the KDC.
const retryAfter = 2 * time.Second

// Tickets keeps one login alive for as long as the process runs. It is safe for concurrent use.
type Tickets struct {
	settings config.Kerberos
	asking   atomic.Int32

	mu       sync.Mutex
	client   *client.Client // nil until a ticket is needed
	failure  error
	failedAt time.Time
}

// kept lets short-lived clients share their tickets.
var kept sync.Map

// For gives the process's tickets for some settings. It reads and asks nothing yet.
func For(settings config.Kerberos) *Tickets {
	t, _ := kept.LoadOrStore(settings, &Tickets{settings: settings})
	return t.(*Tickets)
}

// Start begins a login to the service on a host, and gives the first message for it.
func (t *Tickets) Start(host string) (s *Session, first []byte, err error) {
	t.asking.Add(1)
	defer t.asking.Add(-1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.client != nil {
		if s, first, err = t.start(host); err == nil {
			return s, first, nil
		}
	}
	if time.Since(t.failedAt) < retryAfter {
		return nil, nil, t.failure
	}
	// The tickets may have run out. They are kept if the KDC gives no others, as those for other hosts may still be good.
	fresh, err := LogIn(t.settings.Keytab, t.settings.Principal)
	if err == nil {
		t.forget()
		t.client = fresh
		s, first, err = t.start(host)
	}
	if err != nil {
		t.failure, t.failedAt = err, time.Now()
	}
	return s, first, err
}

func (t *Tickets) start(host string) (*Session, []byte, error) {
	service, realm := servicePrincipal(t.settings.Service, host)
	if realm != "" {
		_, instance, _ := strings.Cut(service, "/")
		t.client.Config.DomainRealm[instance] = realm // which is how gokrb5 finds a service's realm
	}
	ticket, key, err := t.client.GetServiceTicket(service)
	if err != nil {
		return nil, nil, explain("cannot get a Kerberos ticket for "+service, err)
	}
	return newSession(t.client.Credentials, ticket, key)
}

// servicePrincipal takes a service's name, or its principal as Hadoop's settings spell it. The realm may be empty.
func servicePrincipal(service, host string) (principal, realm string) {
	service, realm, _ = strings.Cut(service, "@")
	name, instance, hasInstance := strings.Cut(service, "/")
	if !hasInstance || instance == "_HOST" {
		instance = strings.ToLower(strings.TrimSuffix(host, "."))
	}
	return name + "/" + instance, realm
}

// Waiting reports whether a login is waiting for the KDC.
func (t *Tickets) Waiting() bool { return t.asking.Load() > 0 }

// Forget drops the tickets after a server has refused one, as it does once its own key has changed.
func (t *Tickets) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forget()
}

func (t *Tickets) forget() {
	if t.client != nil {
		t.client.Destroy()
		t.client = nil
	}
}
