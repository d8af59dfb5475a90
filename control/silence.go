package control

import (
	"errors"
	"net"
	"os"
	"time"
)

// Heartbeat is how often a process must write to a command that waits for it.
const Heartbeat = 500 * time.Millisecond

// ErrSilent says that a process holds the socket and does not answer. The kernel accepts connections even for a frozen one.
var ErrSilent = errors.New("the process does not answer")

// Watch wraps a connection so that reads and writes fail with ErrSilent once the other side has been silent for patience.
func Watch(conn net.Conn, patience time.Duration) net.Conn { return watched{conn, patience} }

// watched counts missed heartbeats, not elapsed time, so that a command which was itself suspended does not blame the process.
type watched struct {
	net.Conn
	patience time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	for range w.patience / Heartbeat {
		_ = w.SetReadDeadline(time.Now().Add(Heartbeat)) // fails only on a closed connection, as the read then does
		if n, err := w.Conn.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, ErrSilent
}

func (w watched) Write(p []byte) (written int, err error) {
	for range w.patience / Heartbeat {
		_ = w.SetWriteDeadline(time.Now().Add(Heartbeat))
		n, err := w.Conn.Write(p[written:])
		written += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
	}
	return written, ErrSilent
}
