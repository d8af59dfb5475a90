package main

import (
	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase {KEY... | --by NAME=VALUE | --from FILE}",
		Short: "Remove rows for good, so that no event or replay brings them back",
		Long: `Remove rows and their rejects for good. Only their keys are kept. They are gone from look-ups and readers when the command
returns, and from every file that accrue wrote after sink.grace and one more flush. The source topics are out of its reach.

A key without a row is an error, and nothing is then erased. If "accrue run" is running, it does the work.`,
		Example: "  accrue erase 1001 1002\n  accrue erase --by customer_id=42 --dry-run\n  accrue erase --from requests.csv",
	}
	repair, flags := repairFlags(cmd), cmd.Flags()
	by := flags.StringArray("by", nil, "erase the rows that have an indexed value, given as `NAME=VALUE`; may be repeated")
	from := flags.StringArray("from", nil, "erase the keys in a `FILE` that has the key column, or only a key on each line")
	allowMissing := flags.Bool("allow-missing", false, "erase a key without a row too, so that no event can give it one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args)+len(*by)+len(*from) == 0 {
			return engine.Refuse("give the keys to erase, or --by NAME=VALUE, or --from FILE")
		}
		loaded, err := repair.config.load()
		if err != nil {
			return err
		}
		keys, err := typedKeys(cmd, loaded.Definition.Table, args, *from)
		if err != nil {
			return err
		}
		found, err := keysBy(cmd, loaded, *by, *allowMissing)
		if err != nil {
			return err
		}
		return repair.do(cmd, loaded, backfill.Repair{Erase: append(keys, found...), AllowMissing: *allowMissing}, printErased)
	}
	return cmd
}

func typedKeys(cmd *cobra.Command, t *table.Table, args, paths []string) (keys []backfill.GivenKey, _ error) {
	for _, text := range args {
		key, err := t.ParseKey(text)
		if err != nil {
			return nil, engine.Refuse("%w", err)
		}
		keys = append(keys, backfill.GivenKey{Key: key})
	}
	for _, path := range paths {
		read, err := backfill.ReadKeys(cmd.Context(), t, path)
		if err != nil {
			return nil, engine.Refuse("%w", err)
		}
		keys = append(keys, read...)
	}
	return keys, nil
}

// keysBy returns the keys of the rows that match the --by flags.
func keysBy(cmd *cobra.Command, loaded control.Running, flags []string, allowMissing bool) (keys []backfill.GivenKey, _ error) {
	if len(flags) == 0 {
		return nil, nil
	}
	// An index lists only flushed rows.
	if _, err := runBackfill(cmd, loaded, backfill.Request{Flush: true}, func(backfill.Progress) {}); err != nil {
		return nil, err
	}
	t := loaded.Definition.Table
	for _, by := range flags {
		query, err := parseBy(t, by, "", timeline.PageRowsMax)
		if err != nil {
			return nil, err
		}
		// Take the value only as it was typed. Otherwise erasing "#12" a second time would erase "12".
		query.Values = query.Values[:1]
		found, err := ask(cmd, loaded, control.Running.FindKeys, (*timeline.Tracker).FindKeys, query)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 && !allowMissing {
			return nil, engine.Refuse("%w\nNothing was changed", noRowWith(t, query))
		}
		for _, key := range found {
			keys = append(keys, backfill.GivenKey{Key: key})
		}
	}
	return keys, nil
}

func printErased(loaded control.Running, done *backfill.Repaired, isDryRun bool) {
	var lines [][]string
	rows := 0
	for _, row := range done.Rows {
		switch row.Was {
		case backfill.Absent:
			row.Was = "had no row"
		case string(table.Erased):
			row.Was = "was erased before"
		default:
			rows++
		}
		lines = append(lines, []string{row.Key, row.Was})
	}
	printTouched(append(lines, rejectLines(done)...), isDryRun)
	sayf("%s %s and %s\n", verb(isDryRun, "Would erase", "Erased"), counted(rows, "row"), counted(len(done.Rejects), "reject"))
	if !isDryRun {
		grace := config.FormatSpan(loaded.Definition.Settings.Sink.Grace)
		sayf("Old files go with the first flush after sink.grace, which is %s. The source topics and files are as they were.\n", grace)
	}
}
