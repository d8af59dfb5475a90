package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/cluster"
	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/control"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/shell"
	"github.com/accrue-stream/accrue/table"
)

func backfillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill [[TOPIC=]PATH ...]",
		Short: "Merge files, or a replay of the topics, into the table",
		Long: `Merge files into the table or, with no paths, replay its topics. All of the input is published, or none.
Doing it twice changes no value. If "accrue run" is running, it does the work and keeps consuming.

A path's topic is its name without extensions, or the table's only topic; otherwise write TOPIC=PATH.
The exit status is 3 if more than --max-rejects records were rejected, 2 for a wrong call or definition, and 1 for any other failure.`,
		Example: `  accrue backfill events/*.jsonl
  accrue backfill --from 2026-06-01 --to 2026-06-08
  accrue backfill --replace 2026-06-09..2026-06-10 --dry-run fixed/`,
	}
	merge, flags := mergeFlags(cmd), cmd.Flags()
	flags.String("now", "", "the clock to publish at (default: the present, or with a kafka section the table's clock)")
	flags.String("from", "", "replay the records stamped at or after this time")
	flags.String("to", "", "replay the records stamped before this time")
	flags.String("replace", "", "rebuild the time partitions FROM..TO, or all of the table, from the input alone")
	flags.Bool("dry-run", false, "with --replace: show what would change, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		loaded, err := merge.config.load()
		if err != nil {
			return err
		}
		request, err := backfillRequest(cmd, loaded.Definition.Table, args)
		if err != nil {
			return err
		}
		if request.Replace != nil {
			request.Replace.RejectsMax = *merge.maxRejects
		}
		return merge.do(cmd, loaded, request)
	}
	return cmd
}

func backfillRequest(cmd *cobra.Command, t *table.Table, args []string) (request backfill.Request, err error) {
	var errs [4]error
	request.Files, errs[0] = parseInputs(t, args)
	request.Now, errs[1] = timeFlag(cmd, "now", t.Zone)
	request.Replay.From, errs[2] = timeFlag(cmd, "from", t.Zone)
	request.Replay.To, errs[3] = timeFlag(cmd, "to", t.Zone)
	flags := cmd.Flags()
	allowLoss, _ := flags.GetBool(allowRowLoss)
	dryRun, _ := flags.GetBool("dry-run")
	if err := errors.Join(errs[:]...); err != nil {
		return request, err
	}
	switch {
	case len(args) > 0 && request.Replay != consumer.ReplayRange{}:
		return request, engine.Refuse("--from and --to choose Kafka records to replay; leave them out when reading files")
	case flags.Changed("to") && request.Replay.To <= request.Replay.From:
		return request, engine.Refuse("--to must be after --from")
	case flags.Changed("replace"):
		if request.Replace, err = backfill.ParseReplace(t, flags.Lookup("replace").Value.String()); err != nil {
			return request, err
		}
		request.Replace.AllowLoss, request.Replace.DryRun = allowLoss, dryRun
	case dryRun:
		return request, engine.Refuse("--dry-run goes with --replace; to try an input out, use `accrue check PATH`")
	}
	return request, nil
}

// parseInputs makes the paths absolute, as the process that reads them may have started elsewhere.
func parseInputs(t *table.Table, args []string) ([]consumer.Input, error) {
	for _, arg := range args {
		if extension := filepath.Ext(arg); (extension == ".yaml" || extension == ".yml") && !strings.Contains(arg, "=") {
			return nil, engine.Refuse("the paths are files of events; name a definition with -c %s", shell.Quote(arg))
		}
	}
	inputs, err := consumer.ParseInputs(t, args)
	for i := 0; i < len(inputs) && err == nil; i++ {
		inputs[i].Path, err = files.Absolute(inputs[i].Path)
	}
	if err != nil {
		return nil, engine.Refuse("%w", err)
	}
	return inputs, nil
}

// merge is what `backfill` and `rejects retry` share.
type merge struct {
	config     *definitionPath
	asJSON     *bool
	maxRejects *uint64
}

func mergeFlags(cmd *cobra.Command) merge {
	rowLossFlag(cmd)
	return merge{configFlag(cmd), jsonFlag(cmd), cmd.Flags().Uint64("max-rejects", 0, "exit with 3 if more records than this are rejected")}
}

func (m merge) do(cmd *cobra.Command, loaded control.Running, request backfill.Request) error {
	started, bar := time.Now(), newProgressBar(len(request.Files) > 0)
	summary, err := runBackfill(cmd, loaded, request, bar.show)
	bar.clear()
	if err != nil {
		return err
	}
	if *m.asJSON {
		err = printJSON(summaryOf(&summary, request.Replace != nil))
	} else {
		printSummary(&summary, loaded.Definition.Table, request.Replace != nil, time.Since(started))
	}
	if summary.Notice != "" {
		fmt.Fprintln(os.Stderr, printable(summary.Notice))
	}
	switch {
	case err != nil:
		return err
	case summary.HeldBack && !request.Replace.DryRun && uint64(summary.Counts.Rejected) > *m.maxRejects:
		return engine.Refuse("nothing was replaced, as %d records would be rejected; fix them, or raise --max-rejects", summary.Counts.Rejected)
	case summary.HeldBack && !request.Replace.DryRun:
		return engine.Refuse("nothing was replaced, as %d rows would be lost and %d would lose a milestone or part; give input that has them, or add --allow-row-loss",
			summary.Lost, summary.Shortened)
	case uint64(summary.Counts.Rejected) <= *m.maxRejects:
		return nil
	case summary.HeldBack:
		return tooManyRejects{fmt.Errorf("%d records would be rejected", summary.Counts.Rejected)}
	}
	return tooManyRejects{fmt.Errorf("%d rejected records are kept, and the rest is published; see `accrue rejects list%s`", summary.Counts.Rejected, m.config.flag())}
}

// runBackfill gives the work to whoever is writing the table, or does it here.
func runBackfill(cmd *cobra.Command, loaded control.Running, request backfill.Request, progress func(backfill.Progress)) (backfill.Summary, error) {
	inCluster := isCluster(loaded.Definition)
	if !inCluster {
		if summary, err := loaded.Backfill(cmd.Context(), request, progress); !errors.Is(err, control.ErrNotRunning) {
			return summary, err
		}
	}
	t, err := openTable(cmd, loaded)
	if err != nil {
		return backfill.Summary{}, err
	}
	if inCluster {
		return cluster.Backfill(cmd.Context(), t, request, progress)
	}
	return backfill.Run(cmd.Context(), t, request, progress)
}
