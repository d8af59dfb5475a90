// Package broker runs a small Kafka-compatible broker inside the process, for the demo and for tests.
// It listens on loopback only and, unless told otherwise, keeps its records in memory.
package broker

import (
	"fmt"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Broker is a running cluster. The embedded methods create, trim and delete topics, move leaders and inject faults.
type Broker struct {
	*kfake.Cluster

	mu    sync.Mutex
	down  bool
	conns map[net.Conn]struct{}
}

// Start runs one broker on a free port, with the given number of partitions for each topic.
// Options change that: kfake.Ports, kfake.NumBrokers, kfake.DataDir, kfake.TLS and so on.
func Start(topics map[string]int32, options ...kfake.Opt) (*Broker, error) {
	b := &Broker{conns: map[net.Conn]struct{}{}}
	all := []kfake.Opt{kfake.NumBrokers(1), kfake.ListenFn(b.listen)}
	for name, partitions := range topics {
		all = append(all, kfake.SeedTopics(partitions, name))
	}
	var err error
	if b.Cluster, err = kfake.NewCluster(append(all, options...)...); err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	return b, nil
}

// Addr is the host and port to connect to.
func (b *Broker) Addr() string { return b.ListenAddrs()[0] }

// SetDown starts or ends an outage, which cuts every connection and keeps the records.
func (b *Broker) SetDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
	if down {
		for conn := range b.conns {
			_ = conn.Close()
		}
	}
}

func (b *Broker) listen(network, address string) (net.Listener, error) {
	inner, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return listener{inner, b}, nil
}

// listener tells the broker of its connections, so that an outage can cut them.
type listener struct {
	net.Listener
	broker *Broker
}

func (l listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.broker.admit(conn) {
			return connection{conn, l.broker}, nil
		}
		_ = conn.Close()
	}
}

func (b *Broker) admit(conn net.Conn) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.down {
		b.conns[conn] = struct{}{}
	}
	return !b.down
}

type connection struct {
	net.Conn
	broker *Broker
}

func (c connection) Close() error {
	c.broker.mu.Lock()
	delete(c.broker.conns, c.Conn)
	c.broker.mu.Unlock()
	return c.Conn.Close()
}
