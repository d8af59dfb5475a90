package runs

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRunsMergeInOrderFromMemoryAndDisk(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	spool, want := NewSpool(t.TempDir(), 4*spoolBlockBytes), map[string]int{}
	defer spool.Close()
	var all []*Run
	var samples [][]byte
	for i := range 9 {
		keys := map[string]bool{}
		for range i * i * 100 {
			keys[fmt.Sprintf("%0*d", 1+r.IntN(12), r.IntN(3000))] = true
		}
		run := spool.NewRun()
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			size := r.IntN(40)
			want[key] += size
			if run.Add([]byte(key), make([]byte, size)) != nil {
				t.Fatal("cannot add")
			}
		}
		if i%2 == 0 && run.Seal() != nil {
			t.Fatal("cannot seal")
		}
		all, samples = append(all, run), append(samples, run.Samples()...)
	}
	var got []string
	for _, span := range Split(samples, 4) {
		merged := ReadAll(all, span)
		for key, value, ok := merged.Next(); ok; key, value, ok = merged.Next() {
			got = append(got, string(key))
			if len(value) != want[string(key)] {
				t.Fatalf("%s has %d bytes, want %d", key, len(value), want[string(key)])
			}
		}
		if err := merged.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if spool.size.Load() == 0 || !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
		t.Errorf("got %d keys, want %d in order; %d bytes went to disk", len(got), len(want), spool.size.Load())
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte("\x01\x02kvv\x01\x00l"))
	f.Fuzz(func(t *testing.T, block []byte) {
		entries := UnpackBlock(block)
		for key, value, ok := entries.Next(); ok; key, value, ok = entries.Next() {
			if !bytes.Contains(block, slices.Concat(key, value)) {
				t.Fatalf("%q and %q are not in the block", key, value)
			}
		}
	})
}

// Keys are lone, equal, or alike only in their first eight bytes. Each value is its run's number.
func TestAMergeJoinsExactlyTheEqualKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	keys := []string{"", "\x00", "a", "a\x00", "b", "eight by", "eight by\x00", "eight byte", "eight bytes", "z"}
	dir := t.TempDir()
	for range 500 {
		spool, want := NewSpool(dir, 1<<20), map[string][]byte{}
		all := make([]*Run, r.IntN(7))
		for i := range all {
			all[i] = spool.NewRun()
			for _, key := range keys {
				if r.IntN(3) > 0 {
					continue
				}
				want[key] = append(want[key], byte(i))
				if err := all[i].Add([]byte(key), []byte{byte(i)}); err != nil {
					t.Fatal(err)
				}
			}
		}
		left := slices.Sorted(maps.Keys(want))
		err := Each(ReadAll(all, Span{}), func(key, value []byte) error {
			if len(left) == 0 || string(key) != left[0] || !bytes.Equal(slices.Sorted(slices.Values(value)), want[left[0]]) {
				return fmt.Errorf("got %q with %v", key, value)
			}
			left = left[1:]
			return nil
		})
		if err != nil || len(left) > 0 {
			t.Fatalf("%v, with %q to come of %v", err, left, want)
		}
		spool.Close()
	}
}
