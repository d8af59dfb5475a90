package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [[TOPIC=]PATH ...]",
		Short: "Check the definition, and try it on a sample of records",
		Long: `Check the definition, its dimensions, the folders, the brokers and the topics. Then show the rows that the newest
records would give, or the first records of the files given, and what would be skipped or rejected. Nothing is written.

The exit status is 3 if a record of the sample would be rejected, 2 for a wrong definition, and 1 for any other fault.`,
		Example: "  accrue check\n  accrue check events/*",
	}
	config, asJSON := configFlag(cmd), jsonFlag(cmd)
	sample := cmd.Flags().Uint16("sample", 1000, "about how many records to read from each topic or path")
	show := cmd.Flags().Uint16("rows", 2, "how many rows to show")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := config.open(cmd)
		if err != nil {
			return err
		}
		inputs, err := parseInputs(t.Table, args)
		if err != nil {
			return err
		}
		report, err := t.Check(cmd.Context(), inputs, max(1, int(*sample)))
		report.SampleRows = report.SampleRows[:min(len(report.SampleRows), int(*show))]
		switch {
		case err != nil:
			return err
		case *asJSON:
			err = printJSON(checkJSON(t, &report))
		default:
			printReport(t, &report)
		}
		if rejected := report.Sample.Counts.Rejected; rejected > 0 {
			err = errors.Join(err, tooManyRejects{fmt.Errorf("%d records of the sample would be rejected", rejected)})
		}
		return err
	}
	return cmd
}

func checkJSON(t *engine.Table, report *engine.Report) any {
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
		"table": t.Table.Name, "exists": report.Exists, "recomputes": report.Recomputes, "topics": topics,
		"sample": outcomesOf(&report.Sample), "rows": append([]*table.Timeline{}, report.SampleRows...),
	}
}

func printReport(t *engine.Table, report *engine.Report) {
	sayf("%s is well defined: %d milestones, %d columns, %d dimensions\n", t.Table.Name, len(t.Table.Milestones), len(t.Table.Columns), len(t.Table.Dimensions))
	switch location := t.Settings.Sink.Location; {
	case report.Recomputes:
		sayf("%s holds %d rows, to which the next start applies the changed definition, retention included\n", location, report.Rows)
	case report.Exists:
		sayf("%s holds %d rows, and the definition fits them\n", location, report.Rows)
	default:
		sayf("%s is free for a new table\n", location)
	}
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
	for _, row := range report.SampleRows {
		sayf("\n")
		printFields(row.Row)
	}
}
