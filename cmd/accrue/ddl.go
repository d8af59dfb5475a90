package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/engine"
)

func ddlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ddl",
		Short:   "Print the statements that make the files a Hive table",
		Long:    "Print the statements that create the database, the external table and its present partitions. They can be run again to add new partitions.",
		Example: "  accrue ddl --engine hive > table.sql && beeline -f table.sql",
		Args:    cobra.NoArgs,
	}
	config, dialect := configFlag(cmd), cmd.Flags().String("engine", "hive", "the engine that will read the table: hive")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !strings.EqualFold(*dialect, "hive") {
			return engine.Refuse("--engine: %q is not known; use hive", *dialect)
		}
		t, err := config.open(cmd)
		if err == nil {
			_, err = fmt.Print(t.HiveDDL())
		}
		return err
	}
	return cmd
}
