package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get {KEY | --by NAME=VALUE}",
		Short: "Show one row and its timeline, or find rows by an indexed value",
		Long: `Show one row: as of the last record read if "accrue run" is running, and otherwise as of the last flush.
With --by, list the rows that have a value in a column or milestone with "index: true", newest first.
The exit status is 1 if there is no such row.`,
		Example: "  accrue get 1001\n  accrue get --json 1001 | jq .row\n  accrue get --by customer_id=42",
	}
	config, asJSON, flags := configFlag(cmd), jsonFlag(cmd), cmd.Flags()
	by := flags.StringArray("by", nil, "find the rows that have an indexed value, given as `NAME=VALUE`")
	limit := flags.Int("limit", timeline.PageRowsDefault, "with --by, the most rows to list")
	cursor := flags.String("cursor", "", "with --by, go on from where an earlier list ended")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args)+len(*by) != 1:
			return engine.Refuse("give one key, or one --by NAME=VALUE")
		case len(args) == 1 && (flags.Changed("limit") || flags.Changed("cursor")):
			return engine.Refuse("--limit and --cursor go with --by")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		loaded, err := config.load()
		if err != nil {
			return err
		}
		if len(args) == 1 {
			return getRow(cmd, loaded, args[0], *asJSON)
		}
		return getRowsBy(cmd, loaded, (*by)[0], *cursor, *limit, *asJSON)
	}
	return cmd
}

func getRow(cmd *cobra.Command, loaded control.Running, text string, asJSON bool) error {
	t := loaded.Definition.Table
	key, err := t.ParsePastedKey(text)
	if err != nil {
		return engine.Refuse("%w", err)
	}
	row, err := ask(cmd, loaded, control.Running.LookUp, (*timeline.Tracker).LookUp, key)
	switch {
	case err != nil:
		return err
	case row == nil:
		return fmt.Errorf("%s has no row with the key %q", t.Name, t.KeyText(key[0]))
	case asJSON:
		return printJSON(row)
	}
	printTimeline(t, row)
	return nil
}

// parseBy reads a --by flag.
func parseBy(t *table.Table, by, cursor string, limit int) (timeline.Query, error) {
	name, text, isPair := strings.Cut(by, "=")
	if !isPair {
		return timeline.Query{}, engine.Refuse("--by takes NAME=VALUE, as in --by customer_id=42")
	}
	query, err := timeline.ParseQuery(t, strings.TrimSpace(name), text, cursor, limit)
	if err != nil {
		return query, engine.Refuse("--by %s: %w", printable(name), err)
	}
	return query, nil
}

func getRowsBy(cmd *cobra.Command, loaded control.Running, by, cursor string, limit int, asJSON bool) error {
	t := loaded.Definition.Table
	query, err := parseBy(t, by, cursor, limit)
	if err != nil {
		return err
	}
	found, err := ask(cmd, loaded, control.Running.Find, (*timeline.Tracker).Find, query)
	switch {
	case err != nil:
	case asJSON:
		err = printJSON(found)
	default:
		err = printFound(t, found)
	}
	if err == nil && len(found.Rows) == 0 && cursor == "" {
		return noRowWith(t, query)
	}
	return err
}

func noRowWith(t *table.Table, query timeline.Query) error {
	return fmt.Errorf("%s has no row whose %s is %q", t.Name, query.Name, query.Values[0])
}

// unreachable reports whether the files must answer: no process runs or answers, or the user may not open its socket.
func unreachable(err error) bool {
	return errors.Is(err, control.ErrNotRunning) || errors.Is(err, control.ErrSilent) || errors.Is(err, fs.ErrPermission)
}

func warnIfSilent(err error) {
	if errors.Is(err, control.ErrSilent) {
		fmt.Fprintf(os.Stderr, "accrue: %v. Showing the last flush instead.\n", err)
	}
}

// ask puts a question to the running process or, if that is unreachable, to the checkpoint of the last flush.
func ask[Question, Answer any](
	cmd *cobra.Command, loaded control.Running,
	askProcess func(control.Running, context.Context, Question) (Answer, error),
	askCheckpoint func(*timeline.Tracker, context.Context, timeline.Source, Question) (Answer, error),
	question Question,
) (Answer, error) {
	answer, err := askProcess(loaded, cmd.Context(), question)
	if !unreachable(err) {
		return answer, err
	}
	warnIfSilent(err)
	t, err := openTable(cmd, loaded)
	if err != nil {
		return answer, err
	}
	if !t.Exists() {
		return answer, fmt.Errorf("no table is published at %s; check sink.location, or start `accrue run` or `accrue backfill`", t.Settings.Sink.Location)
	}
	return askCheckpoint(timeline.NewTracker(t.Table), cmd.Context(), t.Committed(), question)
}
