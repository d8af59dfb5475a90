package checkpoint

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/accrue-stream/accrue/internal/storage"
)

// snapshotEvery bounds the records that a load reads.
const snapshotEvery = 32

// ErrSuperseded says that another process has claimed the table, so this one must stop.
var ErrSuperseded = errors.New("another accrue process has taken over this table")

// Log is a table's numbered manifests. It is safe for concurrent use.
type Log struct {
	store  storage.Store
	folder string
	writer string
	epoch  atomic.Uint64
	head   atomic.Pointer[Manifest]

	// mu is held through each call to the store.
	mu   sync.Mutex
	last record
	// inDoubt are the commits that may or may not have taken the next number.
	inDoubt []attempt
	// forgotten is the last erasure whose earlier records have been removed.
	forgotten uint64
}

// attempt is a record that was to make a manifest the head.
type attempt struct {
	record   *record
	content  []byte
	manifest *Manifest
}

// Load reads the newest manifest. Where there is none, the head is empty and has no TableID.
func Load(ctx context.Context, store storage.Store, folder string) (*Log, error) {
	l := &Log{store: store, folder: folder, writer: rand.Text()}
	return l, l.load(ctx)
}

// Head is the newest manifest that this Log has read or committed.
func (l *Log) Head() *Manifest { return l.head.Load() }

// Epoch is higher than that of every earlier writer. It is zero before Claim.
func (l *Log) Epoch() uint64 { return l.epoch.Load() }

// Writer is this Log's random id.
func (l *Log) Writer() string { return l.writer }

// Refresh reads the newest manifest again, if there is a newer one. It is for a Log that has not claimed the table.
func (l *Log) Refresh(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if newest, err := l.newest(ctx); err != nil || newest == l.last.Number {
		return err
	}
	return l.load(ctx)
}

// Newest is Refresh, and then Head.
func (l *Log) Newest(ctx context.Context) (*Manifest, error) {
	err := l.Refresh(ctx)
	return l.Head(), err
}

func (l *Log) name(number uint64) string {
	return path.Join(l.folder, fmt.Sprintf("%020d.json", number))
}

func (l *Log) newest(ctx context.Context) (uint64, error) {
	names, err := l.store.List(ctx, l.folder)
	for _, name := range slices.Backward(names) {
		if digits, ok := strings.CutSuffix(name, ".json"); ok {
			if number, notNumber := strconv.ParseUint(digits, 10, 64); notNumber == nil {
				return number, err
			}
		}
	}
	return 0, err
}

func (l *Log) read(ctx context.Context, number uint64) (*record, error) {
	content, err := storage.ReadAll(ctx, l.store, l.name(number))
	if err != nil {
		return nil, fmt.Errorf("cannot read the table's manifest: %w", err)
	}
	r, err := decode(content)
	if err == nil && (r.Number != number || r.Snapshot > number) {
		err = errors.New("it belongs under another number; restore it from a backup")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest %s: %w", l.store.Path(l.name(number)), err)
	}
	return r, nil
}

// load starts again if the writer has meanwhile committed a snapshot, and removed the records before it.
func (l *Log) load(ctx context.Context) error {
	newest, err := l.newest(ctx)
	for err == nil {
		failed, tried := l.loadUpTo(ctx, newest), newest
		if !errors.Is(failed, fs.ErrNotExist) {
			return failed
		}
		newest, err = l.newest(ctx)
		if newest == tried {
			return failed
		}
	}
	return err
}

func (l *Log) loadUpTo(ctx context.Context, newest uint64) (err error) {
	head, last := new(Manifest).Next(), &record{}
	if newest > 0 {
		if last, err = l.read(ctx, newest); err != nil {
			return err
		}
	}
	for number := last.Snapshot; number > 0 && number < newest; number++ {
		r, err := l.read(ctx, number)
		if err != nil {
			return err
		}
		r.applyTo(head)
	}
	last.applyTo(head)
	if head.IsFormat1 {
		head.numberFormat1Groups()
	}
	l.head.Store(head)
	l.last = *last
	return nil
}

func (l *Log) following() *record {
	return &record{
		Version: formatVersion, Number: l.last.Number + 1, Epoch: l.Epoch(), Writer: l.writer,
		Snapshot: l.last.Snapshot, PriorSnapshot: l.last.PriorSnapshot,
	}
}

// Claim makes this the only writer, by taking the number that the last one would commit next.
// accept sees the head that is about to be claimed, and may refuse it before anything is written.
func (l *Log) Claim(ctx context.Context, accept func(*Manifest) error) error {
	const tries = 20
	l.mu.Lock()
	defer l.mu.Unlock()
	for range tries {
		if err := accept(l.Head()); err != nil {
			return err
		}
		claim := l.following()
		claim.Epoch = claim.Number
		content, err := claim.encode()
		if err != nil {
			return err
		}
		stored, err := l.create(ctx, claim.Number, content)
		if err != nil {
			return err
		}
		// A claimer that was paused may have taken a number that clean-up had freed, far behind the head.
		newest, listErr := l.newest(ctx)
		if listErr != nil {
			return listErr
		}
		if bytes.Equal(stored, content) && newest == claim.Number {
			l.last = *claim
			l.epoch.Store(claim.Epoch)
			return nil
		}
		if err := l.load(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("cannot claim the table at %s, as another accrue process keeps writing it; stop that one first", l.store.Path(""))
}

// ErrInDoubt says that a commit may or may not have taken effect. Settle must come before the next.
var ErrInDoubt = errors.New("the store did not say whether it took the commit")

// Commit makes next the head. After an error other than ErrInDoubt, it has not and never will.
func (l *Log) Commit(ctx context.Context, next *Manifest) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	r, from := l.following(), l.Head()
	if r.Snapshot == 0 || r.Number-r.Snapshot >= snapshotEvery || from.IsFormat1 || next.LastErasure != from.LastErasure {
		r.Snapshot, r.PriorSnapshot, from = r.Number, r.Snapshot, &Manifest{}
	}
	r.describe(from, next)
	err := l.try(ctx, r, next)
	if len(l.inDoubt) == 0 {
		return err
	}
	if unsettled := l.settle(ctx); errors.Is(unsettled, ErrSuperseded) {
		return unsettled
	} else if unsettled != nil {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	if l.Head() == next {
		return nil
	}
	return err
}

// Settle finds out whether a commit that is in doubt took effect, which Head then shows. If not, it never will.
func (l *Log) Settle(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settle(ctx)
}

// settle takes the number itself, with a record that changes nothing, so that a write which is still on its way must fail.
func (l *Log) settle(ctx context.Context) error {
	if len(l.inDoubt) == 0 {
		return nil
	}
	return l.try(ctx, l.following(), l.Head())
}

func (l *Log) isInDoubt() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.inDoubt) > 0
}

// try creates the next record. If an earlier attempt of this writer has taken the number, that one becomes the head.
func (l *Log) try(ctx context.Context, r *record, m *Manifest) error {
	content, err := r.encode()
	if err == nil {
		err = l.checkLast(ctx)
	}
	if err != nil {
		return err
	}
	is := func(content []byte) func(attempt) bool {
		return func(a attempt) bool { return bytes.Equal(a.content, content) }
	}
	if !slices.ContainsFunc(l.inDoubt, is(content)) {
		l.inDoubt = append(l.inDoubt, attempt{r, content, m})
	}
	stored, err := l.create(ctx, r.Number, content)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(l.inDoubt, is(stored))
	if i < 0 {
		l.inDoubt = nil
		return l.superseded()
	}
	won := l.inDoubt[i]
	if won.record.Snapshot == won.record.Number {
		l.clean(ctx, l.last.PriorSnapshot, l.last.Snapshot)
	}
	l.head.Store(won.manifest)
	l.last, l.inDoubt = *won.record, nil
	return nil
}

// create gives what the file of a number holds: the content, unless it was there first.
func (l *Log) create(ctx context.Context, number uint64, content []byte) ([]byte, error) {
	if err := l.store.Create(ctx, l.name(number), content); !errors.Is(err, fs.ErrExist) {
		return content, err
	}
	return storage.ReadAll(ctx, l.store, l.name(number))
}

// checkLast keeps a commit from leaving a gap in a warehouse that was emptied or restored under a running writer.
func (l *Log) checkLast(ctx context.Context) error {
	last, err := l.read(ctx, l.last.Number)
	if errors.Is(err, fs.ErrNotExist) || err == nil && last.Writer != l.writer {
		return fmt.Errorf("%w, or %s was emptied or restored; start again to go on from what it holds now", ErrSuperseded, l.store.Path(""))
	}
	return err
}

func (l *Log) superseded() error {
	return fmt.Errorf("%w at %s, so this one stops; nothing is lost", ErrSuperseded, l.store.Path(""))
}

// CheckWriter returns ErrSuperseded if another process has claimed the table or, for a Log that has not claimed it,
// if its head is no longer the newest.
func (l *Log) CheckWriter(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	next, err := l.read(ctx, l.last.Number+1)
	switch {
	case errors.Is(err, fs.ErrNotExist) && l.Epoch() == 0:
		// What followed was not a claim, so clean-up may have removed it.
		newest, err := l.newest(ctx)
		if err == nil && newest != l.last.Number {
			return l.superseded()
		}
		return err
	case errors.Is(err, fs.ErrNotExist):
		return l.checkLast(ctx)
	case err == nil && next.Writer != l.writer:
		return l.superseded()
	}
	return err
}

// clean removes old records. Claims are never removed: each occupies the number that the previous writer would commit next,
// which is what stops that writer. A failure leaves a small file that nothing reads.
func (l *Log) clean(ctx context.Context, from, to uint64) (done bool) {
	done = true
	for number := from; number > 0 && number < to; number++ {
		r, err := l.read(ctx, number)
		if err == nil && r.Epoch != r.Number {
			err = l.store.Remove(ctx, l.name(number))
		}
		done = done && (err == nil || errors.Is(err, fs.ErrNotExist))
	}
	return done
}
