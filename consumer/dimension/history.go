package dimension

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/table/value"
)

// olderBytesMax is the memory for one dimension's older snapshots. Tests lower it.
var olderBytesMax = 64 << 20

// history is one reading of a view: its newest snapshot, and the older ones that look-ups have asked for.
//
// A key that an older snapshot lacks is looked up in the newest, so an older one keeps only the rows that differ
// from the newest. Those that outgrow their memory move to temporary files, so no order of look-ups reads one twice.
type history struct {
	view    *view
	listing listing
	// atRest is false if the files were so fresh that a rewrite might not have changed their times.
	atRest  bool
	version uint64
	newest  *snapshot
	older   []atomic.Pointer[index] // for each of listing.ready but the last
	failure atomic.Pointer[error]

	loading     sync.Mutex
	inMemory    []int // of older, in order of loading
	memoryBytes int
}

// readHistory reads the newest snapshot, and any older one that has changed since the history before, which may be nil.
func readHistory(v *view, found listing, before *history, now time.Time) (h *history, err error) {
	last := len(found.ready) - 1
	h = &history{view: v, listing: found, atRest: found.atRest(now), older: make([]atomic.Pointer[index], last)}
	if h.newest, err = v.read(found.ready[last]); err != nil {
		return nil, err
	}
	if before != nil {
		if err := h.checkReplaces(before); err != nil {
			return nil, err
		}
	}
	version := xxhash.New()
	_, _ = fmt.Fprintln(version, h.newest.contentHash, found.ready[last].day)
	for _, s := range found.ready[:last] {
		if err := fingerprint(version, s, now); err != nil {
			return nil, err
		}
	}
	h.version = version.Sum64()
	return h, nil
}

// fingerprint describes an older snapshot without parsing it: by its bytes if they are few or its times cannot be trusted yet.
func fingerprint(to io.Writer, s snapshotFiles, now time.Time) error {
	const smallBytes = 64 << 10
	for _, file := range s.files {
		_, _ = fmt.Fprintln(to, s.day, file.Size, strings.TrimPrefix(file.Path, s.path))
		if file.Size > smallBytes && atRest(file, now) {
			_, _ = fmt.Fprintln(to, file.Modified.UnixNano())
			continue
		}
		handle, err := files.Open(context.Background(), file.Path)
		if err != nil {
			return err
		}
		_, err = io.Copy(to, handle)
		if err := errors.Join(err, handle.Close()); err != nil {
			return err
		}
	}
	return nil
}

// checkReplaces refuses a changed snapshot that looks half written: one that is being staged, is now empty, or has lost its last line end.
func (h *history) checkReplaces(before *history) error {
	known := map[string]snapshotFiles{}
	for _, s := range before.listing.ready {
		if err := h.listing.unready[s.path]; err != nil {
			return err
		}
		known[s.path] = s
	}
	for i, s := range h.listing.ready {
		if s.equal(known[s.path]) && (before.atRest || i < len(h.older)) {
			continue
		}
		read := h.newest
		if i < len(h.older) {
			var err error
			if read, err = h.load(i); err != nil {
				return err
			}
		}
		if read.rowCount == 0 && before.newest.rowCount > 0 {
			return fmt.Errorf("%s has no rows now; it may be being written", s.path)
		}
		if read.unterminated != "" && before.newest.unterminated == "" {
			return fmt.Errorf("%s now ends without a line end, so its last value may be cut off; if it is whole, end it with one", read.unterminated)
		}
	}
	return nil
}

// find gives a key's fields, or nil.
func (h *history) find(key []byte, day int64) []byte {
	if i := h.olderOn(day); i >= 0 {
		fields, err := h.findOlder(i, key)
		if err != nil {
			failure := fmt.Errorf("dimension %s: %w", h.view.Name, err)
			h.failure.CompareAndSwap(nil, &failure)
		}
		if fields != nil || err != nil {
			return fields
		}
	}
	fields, _ := h.newest.find(key) // it is in memory, and so cannot fail
	return fields
}

// findRespelled finds 7 as 7.0, and 7.0 as 7. Keys are stored as written, since a list of codes may have both.
func (h *history) findRespelled(key []byte, day int64) []byte {
	if whole := value.WithoutZeroFraction(key); len(whole) < len(key) {
		return h.find(whole, day)
	}
	if !value.IsDigits(key) {
		return nil
	}
	var room [32]byte
	return h.find(append(append(room[:0], key...), ".0"...), day)
}

// olderOn gives the older snapshot that serves a day, or -1.
func (h *history) olderOn(day int64) int {
	if len(h.older) == 0 || day >= h.listing.ready[len(h.older)].day {
		return -1
	}
	return sort.Search(len(h.older), func(i int) bool { return h.listing.ready[i].day > day }) - 1
}

func (h *history) findOlder(i int, key []byte) ([]byte, error) {
	if older := h.older[i].Load(); older != nil {
		return older.find(key)
	}
	h.loading.Lock()
	defer h.loading.Unlock()
	if failure := h.failure.Load(); failure != nil {
		return nil, *failure
	}
	if h.older[i].Load() == nil {
		if _, err := h.load(i); err != nil {
			return nil, err
		}
	}
	return h.older[i].Load().find(key)
}

func (h *history) load(i int) (*snapshot, error) {
	read, err := h.view.read(h.listing.ready[i])
	if err != nil {
		return nil, err
	}
	kept := read.index
	if !h.view.CIDR { // with networks, a row that equals the newest's must stay, as it may hide a shorter prefix
		kept = read.differenceFrom(h.newest.index)
	}
	h.older[i].Store(kept)
	h.inMemory, h.memoryBytes = append(h.inMemory, i), h.memoryBytes+kept.memoryBytes()
	for h.memoryBytes > olderBytesMax {
		oldest := &h.older[h.inMemory[0]]
		moved, err := oldest.Load().moveToDisk()
		if err != nil {
			return nil, fmt.Errorf("keeping an older snapshot in a temporary file: %w; free some space, or set TMPDIR", err)
		}
		h.inMemory, h.memoryBytes = h.inMemory[1:], h.memoryBytes-oldest.Swap(moved).memoryBytes()
	}
	return read, nil
}
