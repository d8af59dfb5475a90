package compactor

import (
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/internal/pages"
)

// uploadsMax bounds the finished files that wait in memory for the store. They are half a second's work, which outlasts a disk's usual pauses.
const uploadsMax = 6

// uploads stores files in the background, so that the cores go on merging while the disk or the network works.
type uploads struct {
	group errgroup.Group

	mu     sync.Mutex
	free   [][]byte
	failed error
}

func newUploads() *uploads {
	u := &uploads{}
	u.group.SetLimit(uploadsMax)
	return u
}

// buffer gives room for a file, which is used again once it has been stored or released.
func (u *uploads) buffer(sizeHint int) []byte {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.free) == 0 {
		return pages.Large[byte](sizeHint + sizeHint/8)
	}
	last := u.free[len(u.free)-1]
	u.free = u.free[:len(u.free)-1]
	return last
}

func (u *uploads) release(content []byte, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.free = append(u.free, content)
	if u.failed == nil {
		u.failed = err
	}
}

// start gives the error of an earlier upload, so that a flush to a failing store ends early.
func (u *uploads) start(content []byte, store func() error) error {
	u.group.Go(func() error { u.release(content, store()); return nil })
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.failed
}

// wait returns once every file is durable or has failed.
func (u *uploads) wait() error {
	_ = u.group.Wait() // release has the errors
	u.free = nil
	return u.failed
}
