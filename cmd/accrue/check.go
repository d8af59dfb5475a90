package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [[TOPIC=]PATH ...]",
		Short: "Check the definition, and try it on a sample of records",
		Long: `Check the definition, its dimensions, the folders, the brokers and the topics. Then show the rows that the newest
records would give, or the first records of the files given, and what would be skipped or rejected. Nothing is written.

The exit status is 3 if a record of the sample would be rejected, 2 for a wrong definition, and 1 for any other fault.
With --strict it is also 1 if the sample gives no row, no row reaches some milestone, or a column is null in every row.`,
		Example: "  accrue check\n  accrue check events/*",
	}
	config, asJSON := configFlag(cmd), jsonFlag(cmd)
	sample := cmd.Flags().Uint16("sample", 1000, "about how many records to read from each topic or path")
	show := cmd.Flags().Uint16("rows", 2, "how many rows to show")
	strict := cmd.Flags().Bool("strict", false, "fail on a milestone that no row of the sample reaches, or a column that is null in all of them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := config.open(cmd)
		if err != nil {
			return err
		}
		inputs, err := parseInputs(t.Table, args)
		if err != nil {
			return err
		}
		report, err := backfill.Check(cmd.Context(), t, inputs, max(1, int(*sample)))
		missing := gapsIn(t.Table, report.SampleRows)
		isEmpty := len(report.SampleRows) == 0
		report.SampleRows = report.SampleRows[:min(len(report.SampleRows), int(*show))]
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = printJSON(checkJSON(t, &report, missing))
		default:
			printReport(t, &report, missing)
		}
		if *strict {
			err = errors.Join(err, missing.err(isEmpty))
		}
		if rejected := report.Sample.Counts.Rejected; rejected > 0 {
			err = errors.Join(err, tooManyRejects{fmt.Errorf("%d records of the sample would be rejected", rejected)})
		}
		return err
	}
	return cmd
}

// gaps is what no row of a sample has. A misspelled field or `when` gives no reject, and shows only so.
type gaps struct{ milestones, columns []string }

func gapsIn(t *table.Table, rows []*timeline.Timeline) gaps {
	g := gaps{[]string{}, []string{}}
	if len(rows) == 0 {
		return g
	}
	reached, filled := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		for _, step := range row.Steps {
			reached[step.Milestone] = reached[step.Milestone] || step.Time != nil
		}
		for _, field := range row.Row {
			filled[field.Name] = filled[field.Name] || string(field.Value) != "null"
		}
	}
	for _, m := range t.Stages() {
		if !reached[m.Name] {
			g.milestones = append(g.milestones, m.Name)
		}
	}
	isReached := func(milestone int) bool { return reached[t.Milestones[milestone].Name] }
	for _, c := range t.Columns {
		expected := c.Kind == table.LookupColumn || c.Kind.ReadsField() && slices.ContainsFunc(c.Of, isReached)
		if hasValue, shown := filled[c.Name]; expected && shown && !hasValue {
			g.columns = append(g.columns, c.Name)
		}
	}
	return g
}

func (g gaps) err(isEmpty bool) (err error) {
	if isEmpty {
		return errors.New("--strict: the sample gives no row to judge by")
	}
	if len(g.milestones) > 0 {
		err = fmt.Errorf("--strict: no row of the sample reaches %s", strings.Join(g.milestones, ", "))
	}
	if len(g.columns) > 0 {
		err = errors.Join(err, fmt.Errorf("--strict: no row of the sample has a value for %s", strings.Join(g.columns, ", ")))
	}
	return err
}

func checkJSON(t *engine.Table, report *backfill.Report, missing gaps) any {
	type topic struct {
		Name       string `json:"name"`
		Partitions int    `json:"partitions"`
		Records    int64  `json:"records"`
	}
	topics := []topic{}
	for _, info := range report.Topics {
		topics = append(topics, topic{info.Name, int(info.Partitions), info.Records})
	}
	return map[string]any{
		"table": t.Table.Name, "exists": report.Exists, "recomputes": report.Reshapes, "topics": topics,
		"sample": outcomesOf(&report.Sample), "rows": append([]*timeline.Timeline{}, report.SampleRows...),
		"differences": append([]string{}, report.Differences...), "lost_values": append([]table.Loss{}, report.Loss.Values...),
		"drops": report.Loss.Rows, "drops_by_now": report.LossByNow.Rows, "edits": append([]string{}, report.Edits...),
		"unread_milestones":    append([]string{}, backfill.MilestoneNames(t, report.Gaps)...),
		"unreached_milestones": missing.milestones, "empty_columns": missing.columns,
		"differing_values": append([]backfill.Differing{}, report.Differing...),
		"shifted_times":    append([]backfill.Shift{}, report.Shifts...),
	}
}

func printReport(t *engine.Table, report *backfill.Report, missing gaps) {
	sayf("%s is well defined: %d milestones, %d columns, %d dimensions\n", t.Table.Name, len(t.Table.Milestones), len(t.Table.Columns), len(t.Table.Dimensions))
	switch location := t.Settings.Sink.Location; {
	case report.Reshapes:
		sayf("%s holds %d rows, to which the next start applies the changed definition\n", location, report.Rows)
	case len(report.Edits) > 0:
		sayf("%s holds %d rows, which were read otherwise than the definition says now\n", location, report.Rows)
	case report.Exists:
		sayf("%s holds %d rows, and the definition fits them\n", location, report.Rows)
	default:
		sayf("%s is free for a new table\n", location)
	}
	printUnapplied(t, report)
	for _, topic := range report.Topics {
		sayf("%s has %d partitions and about %d records\n", topic.Name, topic.Partitions, topic.Records)
	}
	if report.Sample.Counts.Records() == 0 {
		sayf("There were no records to try it on. Give files to read, or a kafka section whose topics hold some.\n")
		return
	}
	sayf("\nA sample of ")
	printOutcomes(&report.Sample)
	sayf("Alone it gives %d rows, %d pending and %d past retention\n", report.Sample.Rows, report.Sample.Pending, report.Sample.Expired)
	if len(missing.milestones) > 0 {
		sayf("  milestones that no row reaches: %s\n", strings.Join(missing.milestones, ", "))
	}
	if len(missing.columns) > 0 {
		sayf("  columns that are null in every row: %s; check the names of their fields\n", strings.Join(missing.columns, ", "))
	}
	for _, d := range report.Differing {
		sayf("  events of %s differ in %s for %d keys, such as %q, and a row keeps one value; if each is a part of its own, such as a payment, name its id with `each`\n",
			d.Milestone, d.Column, d.Keys, d.Example)
	}
	for _, s := range report.Shifts {
		sayf("  times of %s are %+g hours from those of the changes that set them, in %d changes, so they are read in the wrong zone; "+
			"give the milestone a `timezone`, which is UTC for Maxwell's TIMESTAMP or an epoch in a BIGINT\n", s.Milestone, float64(s.Minutes)/60, s.Changes)
	}
	for _, row := range report.SampleRows {
		sayf("\n")
		printFields(row.Row)
	}
}

func printDifferences(differences []string, losses []table.Loss) {
	for _, difference := range differences {
		sayf("  %s\n", printable(difference))
	}
	for _, lost := range losses {
		sayf("  %d rows lose what they hold of %s; that needs --allow-row-loss\n", lost.Rows, lost.What)
	}
}

// printUnapplied says what the stored rows do not reflect of the definition.
func printUnapplied(t *engine.Table, report *backfill.Report) {
	printDifferences(report.Differences, report.Loss.Values)
	if report.Loss.Rows+report.LossByNow.Rows > 0 {
		sayf("The changed drop_after would drop %d rows at the table's clock, and %d at the present; that needs --allow-row-loss\n", report.Loss.Rows, report.LossByNow.Rows)
	}
	if notice := t.EditsNotice(report.Edits); notice != "" {
		sayf("%s\n", printable(notice))
	}
	if names := backfill.MilestoneNames(t, report.Gaps); len(names) > 0 {
		sayf("Older rows may lack events of %s. `accrue run` replays what Kafka holds of them; backfill files for the rest\n", strings.Join(names, ", "))
	}
}
