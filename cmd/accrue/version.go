package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is stamped by scripts/release.
var release string

// build says what a binary was made from.
type build struct {
	Version  string `json:"version"`
	Revision string `json:"revision,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	OS       string `json:"os"`
	Arch     string `json:"arch"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version, and what it was built from",
		Example:           "  accrue version\n  accrue version --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		b := thisBuild()
		if *asJSON {
			return printJSON(b)
		}
		_, err := fmt.Println(b)
		return err
	}
	return cmd
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return buildOf(release, cmp.Or(info, &debug.BuildInfo{}))
}

func buildOf(release string, info *debug.BuildInfo) build {
	b := build{Version: cmp.Or(release, info.Main.Version, "(devel)"), Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Revision = setting.Value
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	return b
}

func (b build) String() string {
	text := fmt.Sprintf("accrue %s, %s, %s/%s", b.Version, b.Go, b.OS, b.Arch)
	if b.Revision != "" {
		text += fmt.Sprintf(", revision %.12s", b.Revision)
	}
	if b.Modified {
		text += " with uncommitted changes"
	}
	return text
}
