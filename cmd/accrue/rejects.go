package main

import (
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/intake"
)

func rejectsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rejects",
		Short:   "List, retry or delete the records that could not be used",
		Example: "  accrue rejects list\n  accrue rejects retry",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(rejectsListCommand(), rejectsRetryCommand(), rejectsDeleteCommand())
	return cmd
}

func rejectsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show the rejected records as of the last flush, oldest first",
		Long:    "Show where each rejected record came from and why it was rejected. With --json, print every one whole, an object a line.",
		Example: "  accrue rejects list\n  accrue rejects list --json | jq -r .record",
		Args:    cobra.NoArgs,
	}
	config, asJSON := configFlag(cmd), jsonFlag(cmd)
	limit := cmd.Flags().Uint64("limit", 0, "the most to show; 0 is all (default: 20, or all with --json)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := config.open(cmd)
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("limit") && !*asJSON {
			*limit = 20
		}
		var total uint64
		causes := map[string]int64{}
		err = t.Rejects(cmd.Context(), func(reject *intake.Reject) error {
			causes[reject.Cause]++
			total++
			switch {
			case *limit > 0 && total > *limit:
			case *asJSON:
				return printJSON(rejectOf(reject))
			default:
				sayf("%s\n    %.200s\n", printable(reject.Place()+": "+reject.Reason), printable(string(reject.Record[:min(len(reject.Record), 1000)])))
			}
			return nil
		})
		if err == nil && !*asJSON {
			sayf("%d rejected records are kept\n", total)
			for _, cause := range commonest(causes) {
				sayf("  %d: %s\n", causes[cause], cause)
			}
		}
		return err
	}
	return cmd
}

func rejectsRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry",
		Short: "Read the rejected records again, with the definition as it is now",
		Long: `Read the rejected records again and apply those that now fit. The rest stay. If "accrue run" is running, it does the work;
restart it too, so that new records are read with the fixed definition.`,
		Example: "  accrue rejects retry",
		Args:    cobra.NoArgs,
	}
	merge := mergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := merge.config.load()
		if err != nil {
			return err
		}
		return merge.do(cmd, loaded, backfill.Request{Rejects: true})
	}
	return cmd
}

func rejectsDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete PLACE...",
		Short: "Delete rejected records, named by their places in the list",
		Long: `Delete the rejected records that came from some places, as "accrue rejects list" shows them. A place without a reject is
an error, and nothing is then deleted. A replay reads the record again, and so rejects it again.`,
		Example: "  accrue rejects delete \"orders/0 offset 912\"\n  accrue rejects delete --dry-run /data/orders.csv:17",
		Args:    cobra.MinimumNArgs(1),
	}
	repair := repairFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, places []string) error {
		loaded, err := repair.config.load()
		if err != nil {
			return err
		}
		return repair.do(cmd, loaded, backfill.Repair{DeleteRejects: places}, func(_ control.Running, done *backfill.Repaired, isDryRun bool) {
			printTouched(rejectLines(done), isDryRun)
			sayf("%s %s\n", verb(isDryRun, "Would delete", "Deleted"), counted(len(done.Rejects), "reject"))
		})
	}
	return cmd
}

type rejectJSON struct {
	Place  string    `json:"place"`
	Topic  string    `json:"topic"`
	Cause  string    `json:"cause"`
	Reason string    `json:"reason"`
	At     time.Time `json:"rejected_at,omitzero"`
	// A record that is not UTF-8 is given in Base64, so that no byte of it is lost.
	Record string `json:"record,omitempty"`
	Base64 []byte `json:"record_base64,omitempty"`
}

func rejectOf(r *intake.Reject) rejectJSON {
	out := rejectJSON{Place: r.Place(), Topic: r.Topic, Cause: r.Cause, Reason: r.Reason, At: r.At, Base64: r.Record}
	if utf8.Valid(r.Record) {
		out.Record, out.Base64 = string(r.Record), nil
	}
	return out
}
