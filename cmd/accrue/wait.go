package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
)

// quietWait is how long `wait` stays silent before it says what it is waiting for.
const quietWait = time.Second

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait --through TIME",
		Short: "Return once readers see all that Kafka held at a time",
		Long: `Return once all that Kafka held at a time is visible to readers; for a table without Kafka, once a backfill's clock has reached it.
It reads only the warehouse, so a scheduler can run it on any machine. The exit status is 1 after --timeout.`,
		Example: "  accrue wait --through \"2026-06-12 00:15:00\" --timeout 2h && beeline -f daily.sql\n  accrue wait --through now",
		Args:    cobra.NoArgs,
	}
	config, asJSON := configFlag(cmd), jsonFlag(cmd)
	text := cmd.Flags().String("through", "", "a time in the table's zone, or now")
	timeout := spanFlag(cmd, "timeout", 0, "give up after this long, such as 30m or 1d (default: never)")
	_ = cmd.MarkFlagRequired("through") // the flag exists
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, through := cmd.Context(), time.Now().UnixMicro()
		t, err := config.open(cmd)
		if err == nil && *text != "now" {
			through, err = timeFlag(cmd, "through", t.Table.Zone)
		}
		if err != nil {
			return err
		}
		if *timeout != 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		notice := time.AfterFunc(quietWait, func() {
			due := ""
			if next := t.NextPublication(ctx); next != nil {
				due = "; the next publication is due at " + timeText(next)
			}
			fmt.Fprintf(os.Stderr, "Waiting for a flush that covers %s %s%s; see `accrue status%s`\n", timeText(t.Table.LocalTime(through)), t.Table.Zone.Name(), due, config.flag())
		})
		published, err := t.Wait(ctx, through)
		notice.Stop()
		seen := t.Table.LocalTime(published)
		switch {
		case errors.Is(err, context.DeadlineExceeded) && seen == nil:
			return fmt.Errorf("after %s, no flush has covered all of the topics; is `accrue run` running?", *timeout)
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("after %s, %s is complete only through %s; see `accrue status%s`", *timeout, t.Table.Name, timeText(seen), config.flag())
		case err != nil:
			return err
		case *asJSON:
			return printJSON(map[string]any{"through": seen})
		}
		sayf("%s is complete through %s\n", t.Table.Name, timeText(seen))
		return nil
	}
	return cmd
}
