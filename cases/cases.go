// Package cases runs test cases of a definition: each backfills some events into a scratch table, and compares its rows
// with those that are wanted. It touches no real table, broker or catalog.
package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/engine"
)

// Folder is the one beside a definition that holds its cases.
const Folder = "tests"

// What a step may hold.
const (
	inputFolder   = "in"
	replaceFolder = "replace"
	rowsFile      = "want.csv"
	factsFile     = "want.json"
	// definitionFile is a case's own definition, which replaces the one under test.
	definitionFile = "accrue.yaml"
)

// Find gives the cases in a folder, or the folder itself if it is one.
func Find(folder string) (cases []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if isStep(folder) || filepath.Base(folder) != Folder && isStep(filepath.Join(folder, "1")) {
		return []string{folder}, nil
	}
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); isFolder(path) && !files.Hidden(entry.Name()) {
			cases = append(cases, path)
		}
	}
	return cases, nil
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

func isFolder(path string) bool { info, err := os.Stat(path); return err == nil && info.IsDir() }

func isStep(folder string) bool {
	return isFolder(filepath.Join(folder, inputFolder)) || exists(filepath.Join(folder, rowsFile))
}

// stepsOf gives a case's numbered folders in order, or else the case itself.
func stepsOf(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil || isStep(folder) {
		return []string{folder}, err
	}
	steps := map[int]string{}
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			if steps[number] != "" {
				return nil, fmt.Errorf("it has two steps with the number %d", number)
			}
			steps[number] = filepath.Join(folder, entry.Name())
		}
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("it needs events in %s/ and the rows that they give in %s", inputFolder, rowsFile)
	}
	var ordered []string
	for _, number := range slices.Sorted(maps.Keys(steps)) {
		ordered = append(ordered, steps[number])
	}
	return ordered, nil
}

// Runner runs cases. Only Definition is needed; the rest is for testing accrue itself.
type Runner struct {
	// Definition is the path of the definition to test, unless a case has its own.
	Definition string

	// Overrides are applied after the scratch table's own.
	Overrides definition.Overrides
	// LoseState removes the state folder before each step, and Twice runs each step a second time.
	LoseState, Twice bool
	// Read gives the rows at a location as a reader would, in place of those of the checkpoint.
	Read func(location string) (types map[string]string, rows []map[string]string, err error)
}

// Result is how a case went.
type Result struct {
	Name string `json:"name"`
	// Step is the number of the step that failed, in a case that has several.
	Step string `json:"step,omitempty"`
	// Differences is empty if the case has passed. It may have just the reason why the case could not be run.
	Differences []string `json:"differences"`
	// Notes say what became of the records and rows that are not in the table.
	Notes []string `json:"notes"`
}

// Passed reports whether the table was as wanted after every step.
func (r *Result) Passed() bool { return len(r.Differences) == 0 }

// Check reads the definition that a case starts from.
func (r Runner) Check(folder string) error {
	_, err := (&run{Runner: r, scratch: filepath.Join(os.TempDir(), scratchName), layers: []string{folder}}).definition()
	return err
}

const scratchName = "accrue-test-"

// Run runs one case, up to its first step that fails.
func (r Runner) Run(ctx context.Context, folder string) Result {
	result := Result{Name: filepath.Base(folder), Differences: []string{}, Notes: []string{}}
	scratch, err := os.MkdirTemp("", scratchName)
	if err == nil {
		run := &run{Runner: r, scratch: scratch, result: &result}
		err = errors.Join(run.steps(ctx, folder), os.RemoveAll(scratch))
	}
	if err != nil {
		result.Differences = append(result.Differences, err.Error())
	}
	return result
}

// run is one case under way.
type run struct {
	Runner
	scratch string
	// layers are the folders whose files replace those beside the definition. A later one wins.
	layers []string
	result *Result
}

func (r *run) steps(ctx context.Context, folder string) error {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	steps, err := stepsOf(folder)
	if err != nil {
		return err
	}
	r.layers = []string{folder}
	for _, step := range steps {
		if step != folder {
			r.result.Step = filepath.Base(step)
		}
		r.layers = append(r.layers, filepath.Join(step, replaceFolder))
		err := r.step(ctx, step)
		if err == nil && r.result.Passed() && r.Twice {
			err = r.step(ctx, step)
		}
		if err != nil || !r.result.Passed() {
			return err
		}
	}
	r.result.Step = ""
	return nil
}

func (r *run) step(ctx context.Context, folder string) error {
	d, err := r.definition()
	if err != nil {
		return err
	}
	want, err := readWant(ctx, folder, d.Table)
	if err != nil {
		return err
	}
	inputs, err := inputsIn(d, filepath.Join(folder, inputFolder))
	if err == nil && r.LoseState {
		err = os.RemoveAll(d.Settings.StateDir)
	}
	if err != nil {
		return err
	}
	t, err := engine.Open(ctx, d, engine.Options{Log: slog.New(slog.DiscardHandler), AllowRowLoss: true})
	if err != nil {
		return err
	}
	summary, err := backfill.Run(ctx, t, backfill.Request{Files: inputs, Now: want.now}, func(backfill.Progress) {})
	if err != nil {
		return err
	}
	var got contents
	if r.Read == nil {
		got, err = readCheckpoint(ctx, t)
	} else {
		got.types, got.rows, err = r.Read(d.Settings.Sink.Location)
	}
	if err != nil {
		return err
	}
	r.result.Differences, r.result.Notes = append(r.result.Differences, want.differences(&summary, got)...), notesOn(&summary)
	return nil
}

func inputsIn(d *definition.Definition, folder string) ([]consumer.Input, error) {
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		if !files.Hidden(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no file of events", folder))
	}
	return consumer.ParseInputs(d.Table, paths)
}

// definition reads the definition as that of a table in the scratch folder.
func (r *run) definition() (*definition.Definition, error) {
	home := r.Definition
	if own := filepath.Join(r.layers[0], definitionFile); exists(own) {
		home = own
	}
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(cmp.Or(r.standIn(definitionFile), home))
	if err != nil {
		return nil, fmt.Errorf("cannot read the definition: %w", err)
	}
	d, err := definition.ParseWith(home, text, os.LookupEnv, r.overrides())
	if err != nil {
		return nil, err
	}
	for i := range d.Table.Dimensions {
		dimension := &d.Table.Dimensions[i]
		name, isBeside := strings.CutPrefix(dimension.Path, filepath.Dir(home)+string(filepath.Separator))
		if !isBeside {
			name = lastFixedName(dimension.Path)
		}
		dimension.Path = cmp.Or(r.standIn(name), dimension.Path)
	}
	return d, nil
}

func (r *run) overrides() definition.Overrides {
	overrides := definition.Overrides{
		"kafka": nil, "schema_registry": nil, "changes": nil, "server": nil, "shards": nil,
		"state":                      map[string]string{"dir": filepath.Join(r.scratch, "state")},
		"sink":                       map[string]string{"location": filepath.Join(r.scratch, "warehouse")},
		"retention.archive.location": filepath.Join(r.scratch, "archive"),
	}
	maps.Copy(overrides, r.Overrides)
	return overrides
}

const dateMark = "{date}"

// lastFixedName gives the end of a path, from its last name that is the same on every day.
func lastFixedName(path string) string {
	fixed := path
	if before, _, isDaily := strings.Cut(path, dateMark); isDaily {
		fixed = before[:max(strings.LastIndexByte(before, '/'), 0)]
	}
	return path[strings.LastIndexByte(fixed, '/')+1:]
}

// standIn returns the path of the case's own file of that name, or "" if it has none.
func (r *run) standIn(name string) string {
	for _, layer := range slices.Backward(r.layers) {
		if found, _ := fs.Glob(os.DirFS(layer), strings.ReplaceAll(name, dateMark, "*")); found != nil || exists(filepath.Join(layer, name)) {
			return filepath.Join(layer, name)
		}
	}
	return ""
}
