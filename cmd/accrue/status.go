package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/report"
	"github.com/accrue-stream/accrue/table"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show lag, freshness, and each partition's counts and sums",
		Long: `Show how far the table has come and, as of the last flush, each partition's rows, finished share,
overdue rows and the sum of each amount. It reads no file of rows, and works whether or not "accrue run" is running.`,
		Example: "  accrue status\n  accrue status --json | jq '.partitions[] | [.partition, .figures.rows, .figures.sums]'",
		Args:    cobra.NoArgs,
	}
	config, asJSON := configFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := config.load()
		if err != nil {
			return err
		}
		status, err := loaded.Status(cmd.Context())
		silent := errors.Is(err, control.ErrSilent)
		if unreachable(err) {
			status, err = statusOfLastFlush(cmd, loaded, err)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(status)
		}
		printStatus(loaded.Definition.Table, status, silent)
		return nil
	}
	return cmd
}

// statusOfLastFlush reads the status from the checkpoint. cause is why the running process did not give it.
func statusOfLastFlush(cmd *cobra.Command, loaded control.Running, cause error) (*report.Status, error) {
	t, err := openTable(cmd, loaded)
	if err != nil {
		return nil, err
	}
	status, err := t.Status(cmd.Context())
	if err == nil && errors.Is(cause, control.ErrSilent) {
		status.Problem = new(cause.Error())
	}
	return status, err
}

func printStatus(t *table.Table, s *report.Status, silent bool) {
	process, lag, published := "none found through the state folder", "unknown", "nothing yet"
	if s.Running {
		process = "running"
	} else if silent {
		process = "not answering; this is the last flush"
	}
	if s.LagRecords != nil {
		lag = fmt.Sprintf("%d records", *s.LagRecords)
	}
	if s.PublishedAsOf != nil {
		age := (time.Duration(*s.FreshnessSeconds) * time.Second).String()
		published = fmt.Sprintf("as of %s %s, %s ago", timeText(s.PublishedAsOf), t.Zone.Name(), age)
	}
	if s.NextPublication != nil {
		published += fmt.Sprintf("; the flush as of %s is due at %s", timeText(s.AsOf), timeText(s.NextPublication))
	}
	rows := [][]string{
		{"process", process}, {"lag", lag}, {"published", published},
		{"pending", fmt.Sprint(s.Pending)}, {"archived", fmt.Sprint(s.Archived)}, {"rejects", fmt.Sprint(s.Rejects)},
	}
	for _, instance := range s.Instances {
		rows = append(rows, []string{"instance", fmt.Sprintf("%s has shards %v", instance.Address, instance.Shards)})
	}
	if s.Problem != nil {
		rows = append(rows, []string{"problem", *s.Problem})
	}
	sayf("%s\n", s.Table)
	printColumns(rows)
	sayf("\n")
	printPartitions(t, s)
}

func printPartitions(t *table.Table, s *report.Status) {
	var amounts []string
	for _, c := range t.Columns {
		if _, summed := s.Total.Sums[c.Name]; summed {
			amounts = append(amounts, c.Name)
		}
	}
	rows := [][]string{append(append([]string{"rows", "finished", "overdue"}, amounts...), "partition")}
	add := func(name string, f report.Figures) {
		row := []string{fmt.Sprint(f.Rows), "-", fmt.Sprint(f.Overdue)}
		if f.FinishedShare != nil {
			// Rounded down, so that 100% means all.
			row[1] = fmt.Sprintf("%.1f%%", float64(f.Finished*1000/f.Rows)/10)
		}
		for _, amount := range amounts {
			row = append(row, f.Sums[amount])
		}
		rows = append(rows, append(row, name))
	}
	for _, p := range s.Partitions {
		if p.Archived {
			add(p.Partition+" (archived)", p.Figures)
		} else if p.Partition != "" {
			add(p.Partition, p.Figures)
		}
	}
	add("the table", s.Total)
	printColumns(rows)
}
