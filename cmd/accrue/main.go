// Command accrue keeps an accumulating snapshot table current. This package holds flags and printing, a file per command.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/redact"
)

// The exit statuses besides 0.
const (
	exitFailed     = 1
	exitRefused    = 2 // a wrong call or definition
	exitRejected   = 3 // finished, with too many rejects
	exitSuperseded = 4 // `run` was displaced, and a supervisor should not start it again
)

// tooManyRejects is the error of a command that did its work, but rejected more records than allowed.
type tooManyRejects struct{ error }

func main() { os.Exit(execute()) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "accrue",
		Short:         "Keep an accumulating snapshot table current: from Kafka or files to Parquet for Hive",
		Example:       "  accrue demo\n  accrue init orders && accrue backfill events",
		Version:       thisBuild().String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(demoCommand(), initCommand(), checkCommand(), testCommand(), runCommand(), backfillCommand(), getCommand(),
		statusCommand(), verifyCommand(), rejectsCommand(), eraseCommand(), correctCommand(),
		waitCommand(), migrateCommand(), ddlCommand(), generateCommand(), schemaCommand(),
		versionCommand(), completionCommand())
	return root
}

func execute() int {
	tuneRuntime()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once, which is safe too

	// Any error before a command has started is in how it was called.
	started := false
	root := rootCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		fmt.Fprintf(os.Stderr, "accrue: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return exitRefused
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "accrue: interrupted; it is safe to run the command again")
		return exitFailed
	}
	fmt.Fprintln(os.Stderr, "accrue:", printable(redact.Logins(err.Error()), '\n'))
	switch {
	case errors.As(err, new(engine.Refusal)):
		return exitRefused
	case errors.As(err, new(tooManyRejects)):
		return exitRejected
	case errors.Is(err, checkpoint.ErrSuperseded) && cmd.Name() == "run":
		return exitSuperseded
	}
	return exitFailed
}
