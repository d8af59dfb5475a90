package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/table"
)

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "migrate --into NEW.yaml",
		Aliases: []string{"reshard"},
		Short:   "Copy the table under another definition: other partitions, shards, format, zone, name or picks",
		Long: `Copy the table's rows, rejects and offsets from its checkpoint, which stays as it is.
The new definition is the old one with the changes and another sink.location. "accrue run" with it goes on from the same offsets.
The old table may be running. After a failure, run the command again.`,
		Example: "  accrue migrate --into monthly.yaml --dry-run\n  accrue migrate -c accrue.yaml --into monthly.yaml",
		Args:    cobra.NoArgs,
	}
	from, asJSON, into := configFlag(cmd), jsonFlag(cmd), &definitionPath{}
	var request backfill.MigrationRequest
	cmd.Flags().StringVar(&into.path, "into", "", "the copy's definition")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "read every row, show what would differ, and write no copy")
	rowLossFlag(cmd)
	_ = cmd.MarkFlagRequired("into") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := from.open(cmd)
		if err != nil {
			return err
		}
		if conn, err := control.Dial(t.Settings.StateDir); err == nil {
			request.IsRunning = true
			_ = conn.Close() // nothing was sent
		}
		loaded, err := into.load()
		if err != nil {
			return err
		}
		request.Into = loaded.Definition
		started, bar := time.Now(), newProgressBar(false)
		m, err := backfill.Migrate(cmd.Context(), t, request, bar.show)
		bar.clear()
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(migrationJSON(&m, request))
		}
		printMigration(&m, t.Table, request.Into.Table)
		sayf("%s %d rows, %d pending and %d archived to %s, with shards: %d (%s)\n",
			verb(request.DryRun, "Would copy", "Copied"), m.Rows, m.Pending, m.Archived,
			request.Into.Settings.Sink.Location, request.Into.Table.Shards, time.Since(started).Round(time.Millisecond))
		if !request.DryRun {
			sayf("Go on with: accrue run%s\nFrom now on, give each backfill, erasure and correction to both tables, for as long as you keep the old one.\n", into.flag())
		}
		return nil
	}
	return cmd
}

func migrationJSON(m *backfill.Migration, request backfill.MigrationRequest) any {
	return map[string]any{
		"done": !request.DryRun, "rows": m.Rows, "pending": m.Pending, "archived": m.Archived, "shards": request.Into.Table.Shards,
		"differences": append([]string{}, m.Differences...), "edits": append([]string{}, m.Edits...), "unread_milestones": append([]string{}, m.Unread...),
		"changed": m.Changed, "newly_pending": m.NewlyPending, "drops": m.Loss.Rows, "lost_values": append([]table.Loss{}, m.Loss.Values...),
	}
}

func printMigration(m *backfill.Migration, from, to *table.Table) {
	lines := slices.Clone(m.Differences)
	for _, column := range slices.Sorted(maps.Keys(m.Changed)) {
		lines = append(lines, fmt.Sprintf("column %q has another value in %d rows", column, m.Changed[column]))
	}
	if m.NewlyPending > 0 {
		lines = append(lines, fmt.Sprintf("%d rows have no value for a time partition, and so leave readers' sight as pending; a default would show them", m.NewlyPending))
	}
	if m.Loss.Rows > 0 {
		lines = append(lines, fmt.Sprintf("%d rows are past drop_after; that needs --allow-row-loss", m.Loss.Rows))
	}
	if len(m.Unread) > 0 {
		lines = append(lines, fmt.Sprintf("rows keep the events that they have of %s; `accrue run` replays what Kafka holds of them, and files can be backfilled", strings.Join(m.Unread, ", ")))
	}
	if from.Zone.Name() != to.Zone.Name() {
		lines = append(lines, "stored times stay the same instants, on another wall clock", fmt.Sprintf(
			"times that name no zone will be read in %s, in replays too; if producers write them in %s, first give their milestones `timezone: %[2]s`",
			to.Zone.Name(), from.Zone.Name()))
	}
	for _, edit := range m.Edits {
		lines = append(lines, "for new records only, "+edit)
	}
	if len(lines)+len(m.Loss.Values) > 0 {
		sayf("In the copy:\n")
		printDifferences(lines, m.Loss.Values)
	}
}
