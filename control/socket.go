// Package control lets a command talk to the process that holds a state folder, through a socket in that folder.
// Whoever may write the folder may use it, and no one else.
package control

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const socketName = "control.sock"

// ErrNotRunning says that no process is listening.
var ErrNotRunning = errors.New("no accrue process is running on this state folder")

// listen calls handle for each connection until ctx ends, and waits for the calls. The caller must hold the folder's lock.
func listen(ctx context.Context, dir string, handle func(context.Context, net.Conn)) error {
	socket := filepath.Join(dir, socketName)
	_ = os.Remove(socket) // one that a killed process left; listening fails if it stays
	listener, err := atShortPath(dir, func(path string) (net.Listener, error) { return net.Listen("unix", path) })
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(socket) }()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := os.Chmod(socket, 0o600); err != nil {
		return errors.Join(err, listener.Close())
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		calls.Go(func() {
			defer func() { _ = conn.Close() }()
			handle(ctx, conn)
		})
	}
}

// Dial connects to the process that serves a folder.
func Dial(dir string) (net.Conn, error) {
	conn, err := atShortPath(dir, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	if errors.Is(err, syscall.EAGAIN) { // its queue of connections is full
		return nil, ErrSilent
	}
	return conn, err
}

// atShortPath reaches a deep folder through a link, as a socket's path is limited to about 100 bytes.
func atShortPath[T any](dir string, use func(path string) (T, error)) (none T, err error) {
	const pathBytesMax = 100
	if path := filepath.Join(dir, socketName); len(path) <= pathBytesMax {
		return use(path)
	}
	short, err := os.MkdirTemp("/tmp", "accrue-")
	if err != nil {
		return none, err
	}
	defer func() { _ = os.RemoveAll(short) }()
	if err := os.Symlink(dir, filepath.Join(short, "state")); err != nil {
		return none, err
	}
	return use(filepath.Join(short, "state", socketName))
}
