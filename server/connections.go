package server

import (
	"crypto/tls"
	"math"
	"net"
	"net/http"
	"sync"
	"syscall"
)

const connectionsMax = 1024

// connections bounds the open connections. At the bound, the one that has gone longest without a request is closed,
// so idle clients cannot shut out a probe. That is the newcomer itself only if every other is being answered.
type connections struct {
	most int

	mu sync.Mutex
	// open has the turn at which each connection became idle, or notIdle.
	open map[net.Conn]uint64
	turn uint64
}

const notIdle = math.MaxUint64

func newConnections() *connections {
	c := &connections{most: connectionsMax, open: map[net.Conn]uint64{}}
	// Half of the file descriptors stay free for the table itself.
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		c.most = int(min(files.Cur/2, connectionsMax))
	}
	return c
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, isOpen := c.open[conn]
	switch {
	case !isOpen && state != http.StateNew: // it was closed to make room
	case state == http.StateActive:
		c.open[conn] = notIdle
	case state == http.StateNew || state == http.StateIdle:
		c.turn++
		c.open[conn] = c.turn
	default:
		delete(c.open, conn)
	}
	if len(c.open) > c.most {
		c.closeLongestIdle(conn)
	}
}

func (c *connections) closeLongestIdle(newcomer net.Conn) {
	oldest, since := newcomer, c.turn
	for conn, turn := range c.open {
		if turn < since {
			oldest, since = conn, turn
		}
	}
	delete(c.open, oldest)
	// Closing TLS itself writes to the client, which may not be reading.
	if secured, ok := oldest.(*tls.Conn); ok {
		oldest = secured.NetConn()
	}
	_ = oldest.Close()
}
