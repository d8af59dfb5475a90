package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/cases"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
)

// These cases are only about reading, so they run in one way.
func TestInputs(t *testing.T) {
	runCases(t, "testdata/inputs", map[string]cases.Runner{"plain": {Read: parquettest.ReadTable}})
}

// Each of these has input that must not be loaded as it is, and words that the refusal must have.
func TestRefusedInputs(t *testing.T) {
	found := must(filepath.Glob("testdata/refused/*"))(t)
	if len(found) == 0 {
		t.Fatal("no cases")
	}
	for _, folder := range found {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			check(t, os.CopyFS(home, os.DirFS(folder)))
			want := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(home, "message.txt")))(t)))
			said, err := command(home, "backfill", "in").CombinedOutput()
			if err == nil || !strings.Contains(strings.ReplaceAll(string(said), home, ""), want) {
				t.Errorf("got %v, without %q:\n%s", err, want, said)
			}
		})
	}
}
