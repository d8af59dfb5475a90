package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/accrue-stream/accrue/internal/storage"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, store storage.Store) *Log {
	l, err := Load(t.Context(), store, "m")
	check(t, err)
	return l
}

func claim(t *testing.T, l *Log) *Log {
	check(t, l.Claim(t.Context(), func(*Manifest) error { return nil }))
	return l
}

func commit(t *testing.T, l *Log, r *rand.Rand) {
	next, id := l.Head().Next(), r.Uint64N(20)
	next.Sequence++
	switch r.IntN(5) {
	case 0:
		delete(next.Partitions, id)
	case 1:
		next.Shape, next.Rejects = fmt.Appendf(nil, "%d", id), make([]RejectFile, id%3)
	default:
		next.Partitions[id] = &Partition{ID: id, Revision: r.Uint64()}
	}
	check(t, l.Commit(t.Context(), next))
}

func TestALoadGivesWhatWasCommitted(t *testing.T) {
	store, r := storage.OnDisk(vfs.NewMem(), "/t"), rand.New(rand.NewPCG(1, 1))
	l, claims := claim(t, load(t, store)), 1
	for range 400 {
		if r.IntN(20) == 0 {
			l, claims = claim(t, load(t, store)), claims+1
		}
		commit(t, l, r)
		got, want := load(t, store).Head(), l.Head()
		if !reflect.DeepEqual(got.Header, want.Header) || !reflect.DeepEqual(got.Partitions, want.Partitions) ||
			!bytes.Equal(got.Shape, want.Shape) || len(got.Rejects) != len(want.Rejects) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	if names, _ := store.List(t.Context(), "m"); len(names) > 2*snapshotEvery+claims {
		t.Errorf("%d records are kept", len(names))
	}
}

func TestAnOldWriterIsFencedAfterCleanUp(t *testing.T) {
	store, r := storage.OnDisk(vfs.NewMem(), "/t"), rand.New(rand.NewPCG(1, 1))
	old := claim(t, load(t, store))
	commit(t, old, r)
	successor := claim(t, load(t, store))
	commit(t, successor, r)
	lateClaimer := load(t, store)
	for range 4 * snapshotEvery {
		commit(t, successor, r)
		if err := old.Commit(t.Context(), old.Head().Next()); !errors.Is(err, ErrSuperseded) {
			t.Fatalf("the old writer's commit gave %v", err)
		}
	}
	if err := lateClaimer.CheckWriter(t.Context()); !errors.Is(err, ErrSuperseded) {
		t.Errorf("a reader takes its head for the newest: %v", err)
	}
	// The number after the one that it read has been cleaned away, and taking that must not count.
	claim(t, lateClaimer)
	if lateClaimer.Head().Sequence != successor.Head().Sequence || !errors.Is(successor.CheckWriter(t.Context()), ErrSuperseded) {
		t.Errorf("the late claimer has flush %d", lateClaimer.Head().Sequence)
	}
}

func TestDamageAndNewerVersionsAreRefused(t *testing.T) {
	store := storage.Local(t.TempDir())
	l := claim(t, load(t, store))
	commit(t, l, rand.New(rand.NewPCG(1, 1)))
	path := store.Path(l.name(2))
	good, err := os.ReadFile(path)
	check(t, err)
	for want, content := range map[string][]byte{
		"upgrade accrue":        bytes.Replace(good, []byte(`"version":2`), []byte(`"version":3`), 1),
		"its checksum is wrong": bytes.Replace(good, []byte(`"sequence":1`), []byte(`"sequence":7`), 1),
		"it is damaged":         good[:len(good)/2],
	} {
		check(t, os.WriteFile(path, content, 0o600))
		if _, err := Load(t.Context(), store, "m"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q and the path", err, want)
		}
	}
}

// The fuzzer's bytes get a right checksum, so that they reach the rest of the reading.
func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"version":1,"number":1,"snapshot":1,"header":{"clock":1},"partitions":[{"id":1,"groups":[{"number":1,"rows":2}]}],"removed":[2],"rejects":[]}`))
	f.Add([]byte(`{"partitions":[null]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		r, err := decode(seal(body))
		if err != nil {
			return
		}
		m := new(Manifest).Next()
		r.applyTo(m)
		m.Totals()
		if encoded, err := r.encode(); err == nil {
			_, err = decode(encoded)
			check(t, err)
		}
	})
}
