// Package registry fetches schemas from a Confluent schema registry. It waits for a registry that is down,
// asks for each schema once, and keeps the login out of its logs and errors.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/credentials"
)

// Bounds on a schema with all that it refers to, and on the cache, which starts afresh when it is full.
const (
	schemaBytesMax = 16 << 20
	referencesMax  = 1000
	cachedMax      = 10_000
	cachedBytesMax = 64 << 20
)

const (
	requestTimeout = 30 * time.Second
	// unusableFor is how long an unknown id is remembered. A replica of the registry may only be behind.
	unusableFor = 10 * time.Second
)

// Schema is a schema's text, with the texts that it needs.
type Schema struct {
	Type string // AVRO, PROTOBUF or JSON
	Text string
	// References are in such an order that each needs only earlier ones.
	References []Reference
}

// Reference is a schema that another one names: an Avro type or a Protobuf import.
type Reference struct{ Name, Text string }

// ErrUnusable marks a schema that the registry does not know, or that is too large. Waiting will not help.
var ErrUnusable = errors.New("cannot be had from the schema registry")

// Client is safe for concurrent use.
type Client struct {
	settings *config.Registry
	base     *url.URL
	http     *http.Client

	// fetching is held by the one caller that talks to the registry. It guards warnedAt.
	fetching chan struct{}
	warnedAt time.Time

	mu          sync.Mutex
	cached      map[string]answer // by path
	cachedBytes int
}

type answer struct {
	schema *Schema
	err    error
	at     time.Time
}

// NewClient reads the TLS files, and does not yet connect.
func NewClient(settings *config.Registry) (*Client, error) {
	base, err := url.Parse(settings.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("url must be one address that starts with http:// or https://")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = credentials.TLSConfig(settings.TLS); err != nil {
		return nil, err
	}
	return &Client{
		settings: settings, base: base, http: &http.Client{Transport: transport, Timeout: requestTimeout},
		fetching: make(chan struct{}, 1), cached: map[string]answer{},
	}, nil
}

// Schema gives the schema that an id has in a topic. Its error is ErrUnusable, the context's, or a refused login.
func (c *Client) Schema(ctx context.Context, id ID, topic string) (*Schema, error) {
	path := id.path(topic)
	if a, ok := c.lookUp(path); ok {
		return a.schema, a.err
	}
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if a, ok := c.lookUp(path); ok {
		return a.schema, a.err
	}
	f := fetch{client: c, seen: map[reference]bool{}}
	schema, err := f.schema(ctx, path)
	if bare, _, hasSubject := strings.Cut(path, "?"); hasSubject && errors.Is(err, ErrUnusable) && f.bytes == 0 {
		// Some registries take the subject for a filter, and schemas may be registered under their records' names.
		schema, err = f.schema(ctx, bare)
	}
	if errors.Is(err, ErrUnusable) {
		err = fmt.Errorf("schema %s %w", id, err)
	} else if err != nil {
		return nil, err
	}
	c.remember(path, answer{schema, err, time.Now()}, f.bytes)
	return schema, err
}

func (c *Client) lookUp(path string) (answer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a, ok := c.cached[path]
	return a, ok && (a.err == nil || time.Since(a.at) < unusableFor)
}

func (c *Client) remember(path string, a answer, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.cached) == cachedMax || c.cachedBytes > cachedBytesMax {
		clear(c.cached)
		c.cachedBytes = 0
	}
	c.cached[path], c.cachedBytes = a, c.cachedBytes+size
}

// contextPrefix starts a subject outside the default context. A reference without one is in its schema's context.
var contextPrefix = regexp.MustCompile(`^:\.[^:]+:`)

// fetch gathers one schema and all that it refers to.
type fetch struct {
	client     *Client
	seen       map[reference]bool
	references []Reference
	bytes      int
}

func (f *fetch) schema(ctx context.Context, path string) (*Schema, error) {
	r, err := f.client.get(ctx, path)
	if err != nil {
		return nil, err
	}
	f.bytes += len(r.Schema)
	if f.bytes > schemaBytesMax || len(f.seen) > referencesMax {
		return nil, errTooLarge
	}
	for _, ref := range r.References {
		if !strings.HasPrefix(ref.Subject, ":") {
			ref.Subject = contextPrefix.FindString(r.Subject) + ref.Subject
		}
		if f.seen[ref] {
			continue
		}
		f.seen[ref] = true
		// A schema may still refer to a version that was deleted softly.
		inner, err := f.schema(ctx, fmt.Sprintf("subjects/%s/versions/%d?deleted=true", url.PathEscape(ref.Subject), ref.Version))
		if err != nil {
			return nil, err
		}
		f.references = append(f.references, Reference{ref.Name, inner.Text})
	}
	if r.SchemaType == "" {
		r.SchemaType = "AVRO"
	}
	return &Schema{Type: r.SchemaType, Text: r.Schema, References: f.references}, nil
}

var errTooLarge = fmt.Errorf("%w: it has more than %d MiB or %d references", ErrUnusable, schemaBytesMax>>20, referencesMax)
