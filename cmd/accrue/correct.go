package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
)

func correctCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "correct {KEY NAME=VALUE... | KEY --void MILESTONE | KEY --undo | --from FILE}",
		Short: "Pin a row's times and values over its events, or strike an event out",
		Long: `Pin a milestone's time or a "from" column over every event, past or future. MILESTONE[ID] names a part, and an empty
value is null. Corrections outlast replays, and "accrue get" lists them.

A key without a row is an error, and nothing is then corrected. If "accrue run" is running, it does the work.`,
		Example: `  accrue correct 1001 pay="2026-06-11 08:30:00" amount=19.90
  accrue correct 1001 "pay[p2]=2026-06-11 08:30:00"
  accrue correct 1001 --void cancel
  accrue correct 1001 --undo
  accrue correct --from fixes.csv --dry-run`,
	}
	repair, flags := repairFlags(cmd), cmd.Flags()
	voids := flags.StringArray("void", nil, "strike out the event that stands for a `MILESTONE` or a part; may be repeated")
	undo := flags.Bool("undo", false, "remove all of the row's corrections")
	from := flags.String("from", "", "pin the values in a `FILE` that has the key column, and a column for each name")
	cmd.MarkFlagsMutuallyExclusive("from", "undo", "void")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A file names its own keys. A key needs either --undo or something to correct.
		corrections := len(args) - 1 + len(*voids)
		if flags.Changed("from") != (len(args) == 0) || len(args) > 0 && *undo != (corrections == 0) {
			return engine.Refuse("give one key with NAME=VALUE, --void MILESTONE or --undo; or else --from FILE")
		}
		loaded, err := repair.config.load()
		if err != nil {
			return err
		}
		var asked backfill.Repair
		t := loaded.Definition.Table
		if len(args) == 0 {
			asked.Correct, err = backfill.ReadCorrections(cmd.Context(), t, *from)
		} else {
			asked.Correct, err = typedCorrections(t, args[0], args[1:], *voids, *undo)
		}
		if err != nil {
			return engine.Refuse("%w\nNothing was changed", err)
		}
		return repair.do(cmd, loaded, asked, func(_ control.Running, done *backfill.Repaired, isDryRun bool) {
			printCorrected(done, isDryRun)
			if *undo {
				sayf("No replay is needed: the row kept what its events said.\n")
			} else if len(*voids) > 0 {
				sayf("Other events count from now on. One that had lost to the void event comes back only with a replay: `accrue backfill%s`.\n", repair.config.flag())
			}
		})
	}
	return cmd
}

func typedCorrections(t *table.Table, key string, pins, voids []string, undo bool) ([]backfill.Corrections, error) {
	var row backfill.Corrections
	var err error
	row.Key, err = t.ParseKey(key)
	add := func(c table.Correction, failed error) { row.List, err = append(row.List, c), errors.Join(err, failed) }
	for _, text := range pins {
		add(typedPin(t, text))
	}
	for _, text := range voids {
		add(t.ParseVoid(text))
	}
	if undo {
		add(table.Correction{Kind: table.Undo}, nil)
	}
	return []backfill.Corrections{row}, err
}

func typedPin(t *table.Table, text string) (table.Correction, error) {
	name, given, isPair := strings.Cut(text, "=")
	// A part's id may have an equals sign of its own, as Base64 does.
	if part, rest, isClosed := strings.Cut(text, "]="); isClosed && strings.Contains(name, "[") {
		name, given = part+"]", rest
	}
	if !isPair {
		return table.Correction{}, fmt.Errorf("%.80q is not NAME=VALUE; put quotes around a value with a space, and correct one key at a time", text)
	}
	target, err := t.ParseTarget(name)
	if err != nil {
		return table.Correction{}, err
	}
	return t.ParsePin(target, []byte(given))
}

func printCorrected(done *backfill.Repaired, isDryRun bool) {
	text := func(v *string) string {
		if v == nil {
			return "null"
		}
		return *v
	}
	var lines [][]string
	for _, row := range done.Rows {
		for _, c := range row.Changes {
			lines = append(lines, []string{row.Key, c.Name, text(c.Was) + " -> " + text(c.Now)})
		}
		if row.Now != "" {
			lines = append(lines, []string{row.Key, "(moves)", row.Was + " -> " + row.Now})
		} else if len(row.Changes) == 0 {
			lines = append(lines, []string{row.Key, "(no value changes)"})
		}
	}
	printTouched(lines, isDryRun)
	sayf("%s %s\n", verb(isDryRun, "Would correct", "Corrected"), counted(len(done.Rows), "row"))
}
