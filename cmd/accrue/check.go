package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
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
		missing := unseenIn(t.Table, report.SampleRows)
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

// unseen lists what no row of a sample has. That is the only sign of a misspelled field or `when`, which rejects nothing.
type unseen struct{ milestones, columns []string }

func unseenIn(t *table.Table, rows []*timeline.Timeline) unseen {
	g := unseen{[]string{}, []string{}}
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

func (g unseen) err(isEmpty bool) (err error) {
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
