package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/cases"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/sink/iceberg/icebergtest"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
)

func TestCases(t *testing.T) {
	runCases(t, "testdata/cases", map[string]cases.Runner{
		"plain":           {Read: parquettest.ReadTable},
		"state lost":      {Read: parquettest.ReadTable, LoseState: true},
		"each step twice": {Twice: true},
		"three shards":    {Read: parquettest.ReadTable, Overrides: definition.Overrides{"shards": 3}},
		"iceberg":         {Read: icebergtest.ReadTable, Overrides: definition.Overrides{"shards": 2, "sink.format": "iceberg"}},
	})
}

// runCases runs each case in a folder with each runner.
func runCases(t *testing.T, dir string, runners map[string]cases.Runner) {
	found := must(cases.Find(dir))(t)
	if len(found) == 0 {
		t.Fatal("no cases")
	}
	for _, folder := range found {
		for mode, runner := range runners {
			t.Run(filepath.Base(folder)+"/"+mode, func(t *testing.T) {
				t.Parallel()
				if result := runner.Run(t.Context(), folder); !result.Passed() {
					t.Errorf("step %s:\n%s", result.Step, strings.Join(append(result.Differences, result.Notes...), "\n"))
				}
			})
		}
	}
}

func TestEachExamplePassesItsOwnTest(t *testing.T) {
	for _, name := range examples.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			accrue(t, dir, 0, "init", name, "shop")
			if said := accrue(t, dir, 0, "test", "shop"); said != "ok    sample\n" {
				t.Error(said)
			}
		})
	}
}
