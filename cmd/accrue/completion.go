package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/engine"
)

// completionCommand stands in for cobra's own, which has no example and answers an unknown shell with status 0.
func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands and flags in bash, zsh or fish",
		Long: `Print the script that completes commands and flags. Put the line for your shell in its start-up file.
bash needs the bash-completion package, and zsh needs compinit to have run.`,
		Example: `  eval "$(accrue completion bash)"
  source <(accrue completion zsh)
  accrue completion fish | source`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch append(args, "")[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(os.Stdout, true)
			}
			return engine.Refuse("name a shell: bash, zsh or fish")
		},
	}
}
