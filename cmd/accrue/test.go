package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/cases"
	"github.com/accrue-stream/accrue/engine"
)

// differencesShown keeps a case that is all wrong from burying the others.
const differencesShown = 20

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [FOLDER]",
		Short: "Run the definition's test cases, each in a scratch table",
		Long: `Run each case in tests/ beside the definition. FOLDER may name another folder of cases, one case, or a definition's folder.

A case is a folder with events in in/, in files named for their topics, and with the rows that they must give in want.csv,
which may have any of the columns. want.json may set the clock: {"now": "2026-06-11 08:00:00"}.
The table, Kafka and the metastore are not touched. The exit status is 1 if a case fails, and 2 if none can be run.`,
		Example: "  accrue test\n  accrue test tests/late-payment",
		Args:    cobra.MaximumNArgs(1),
	}
	config, asJSON := configFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runner, found, err := findCases(config, cmd.Flags().Changed("config"), args)
		if err != nil {
			return err
		}
		var results []cases.Result
		failed := 0
		for _, folder := range found {
			result := runner.Run(cmd.Context(), folder)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			results = append(results, result)
			if !result.Passed() {
				failed++
			}
			if !*asJSON {
				printResult(&result)
			}
		}
		if *asJSON {
			err = printJSON(map[string]any{"ok": failed == 0, "cases": results})
		}
		if failed > 0 {
			return errors.Join(err, fmt.Errorf("%d of %d cases failed", failed, len(found)))
		}
		return err
	}
	return cmd
}

func findCases(config *definitionPath, isNamed bool, args []string) (runner cases.Runner, found []string, err error) {
	config.resolve()
	folder := filepath.Join(filepath.Dir(config.path), cases.Folder)
	if len(args) > 0 {
		folder = args[0]
		if !isNamed {
			config.path = definitionFor(folder)
		}
		if info, err := os.Stat(filepath.Join(folder, cases.Folder)); err == nil && info.IsDir() {
			folder = filepath.Join(folder, cases.Folder)
		}
	}
	found, err = cases.Find(folder)
	if len(found) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return runner, nil, engine.Refuse("%s has no case; make a folder in it with events in in/, and the rows that they must give in want.csv", folder)
	}
	runner.Definition = config.path
	for _, folder := range found {
		if err := runner.Check(folder); err != nil {
			return runner, nil, engine.Refuse("%w", err)
		}
	}
	return runner, found, err
}

// definitionFor finds the definition for a folder, which may be the definition's own, its tests/, or one case.
func definitionFor(folder string) string {
	for _, up := range []string{".", "..", "../.."} {
		path := filepath.Join(folder, up, defaultConfig)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return defaultConfig
}

func printResult(r *cases.Result) {
	switch {
	case r.Passed():
		sayf("ok    %s\n", printable(r.Name))
		return
	case r.Step != "":
		sayf("FAIL  %s, step %s\n", printable(r.Name), r.Step)
	default:
		sayf("FAIL  %s\n", printable(r.Name))
	}
	for _, difference := range r.Differences[:min(len(r.Differences), differencesShown)] {
		sayf("  %s\n", printable(difference, '\n'))
	}
	if more := len(r.Differences) - differencesShown; more > 0 {
		sayf("  and %d more, which --json lists\n", more)
	}
	for _, note := range r.Notes {
		sayf("  note: %s\n", printable(note))
	}
}
