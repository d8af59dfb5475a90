// Package kafka speaks the Kafka protocol: it reads committed records with their positions, and produces records.
//
// A read hands over every committed record at least once, reports an offset only after all records before it,
// and stops with an error rather than pass over records that it cannot have.
//
// kafka-go supplies connections, TLS and SASL. Its readers return aborted records and skip lost ones silently,
// so requests are encoded with kmsg and record batches are parsed here.
package kafka

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/time/rate"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/internal/credentials"
	"github.com/accrue-stream/accrue/internal/sleep"
)

const (
	clientID       = "accrue"
	dialTimeout    = 4 * time.Second
	requestTimeout = 20 * time.Second
	warnEvery      = 30 * time.Second
)

// timing holds the waits that tests shorten.
type timing struct {
	longPoll      time.Duration // how long a broker holds a fetch that has nothing to return
	metadataEvery time.Duration // how often new partitions are looked for
	outageAfter   time.Duration // how long a failure lasts before it is an outage, not a leader change
	topicGrace    time.Duration // how long a topic may be missing: a broker that has just started knows none
	patience      time.Duration // how long a bounded read, a produce or a query waits for a broker
}

// Client is a connection to one cluster. Its methods may be called concurrently.
type Client struct {
	settings  *config.Kafka
	transport *kafkago.Transport
	log       *slog.Logger
	timing
	throttleLog        rate.Sometimes
	refusesCompression atomic.Bool

	mu           sync.Mutex
	versions     map[string]map[int16]versionRange // by address, then request key
	brokers      []string                          // the addresses last advertised
	metadataAddr string                            // the address that last gave metadata
	outage       error
	warnedAt     time.Time
}

// NewClient loads the TLS files. It does not connect yet.
func NewClient(settings *config.Kafka, log *slog.Logger) (*Client, error) {
	tlsConfig, err := credentials.TLSConfig(settings.TLS)
	if err != nil {
		return nil, err
	}
	return &Client{
		settings:    settings,
		log:         log,
		throttleLog: rate.Sometimes{Interval: warnEvery},
		versions:    map[string]map[int16]versionRange{},
		timing: timing{longPoll: time.Second, metadataEvery: 5 * time.Second, outageAfter: time.Second,
			topicGrace: 10 * time.Second, patience: 30 * time.Second},
		transport: &kafkago.Transport{
			ClientID:    clientID,
			TLS:         tlsConfig,
			SASL:        newMechanism(settings.SASL),
			DialTimeout: dialTimeout,
			// Requests go straight to a broker's address, so the transport's own metadata is not used.
			MetadataTopics: []string{},
			MetadataTTL:    time.Minute,
		},
	}, nil
}

// Close drops the connections. Call it once the other calls have returned.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Healthy gives nil, or the reason why reading is failing now.
func (c *Client) Healthy() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.outage
}

// setOutage records why reading fails, or with nil that it works.
func (c *Client) setOutage(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil && time.Since(c.warnedAt) >= warnEvery:
		c.warnedAt = time.Now()
		c.log.Warn("cannot read from Kafka; trying again", "error", err)
	case err == nil && c.outage != nil:
		c.log.Info("reading from Kafka again")
	}
	c.outage = err
}

// backoff is the wait after a number of failures in a row. The first retry is immediate, as brokers close idle connections.
func backoff(failures int) time.Duration {
	if failures <= 1 {
		return 0
	}
	return min(25*time.Millisecond<<min(failures-2, 8), 2*time.Second)
}

// retry calls try until it succeeds, fails in a way that waiting cannot fix, or giveUp says to stop.
// giveUp gets the last error and the time since the first try.
func retry(ctx context.Context, giveUp func(err error, lasted time.Duration) bool, try func() error) error {
	began := time.Now()
	for failures := 1; ; failures++ {
		err := try()
		if err == nil || ctx.Err() != nil || IsFatal(err) || isRefusedLogin(err) || giveUp(err, time.Since(began)) {
			return err
		}
		if sleep.For(ctx, backoff(failures)) != nil {
			return err
		}
	}
}

// outOfPatience stops retry once the client's patience has passed. Only Follow waits for ever.
func (c *Client) outOfPatience(_ error, lasted time.Duration) bool { return lasted >= c.patience }

// giveUpUnlessElecting stops the retry of an interactive call: it waits briefly for a leader, but not for a broker that is down.
func giveUpUnlessElecting() func(error, time.Duration) bool {
	failures := 0
	return func(err error, lasted time.Duration) bool {
		failures++
		electing := errors.Is(err, errNoLeader) || errors.As(err, new(kafkago.Error))
		return lasted > dialTimeout || failures > 1 && !electing
	}
}
