package main

import (
	"strings"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

func checkJSON(t *engine.Table, report *backfill.Report, missing unseen) any {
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

func printReport(t *engine.Table, report *backfill.Report, missing unseen) {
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
