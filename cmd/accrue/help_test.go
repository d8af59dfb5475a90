package main

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandHasAShortTextAndAnExample(t *testing.T) {
	dir, paths := t.TempDir(), []string{"accrue"}
	for i := 0; i < len(paths); i++ {
		path := paths[i]
		help := accrue(t, dir, 0, append(strings.Fields(path)[1:], "--help")...)
		if !slices.ContainsFunc(helpSection(help, "Examples"), func(line string) bool { return strings.Contains(line, path+" ") || strings.HasSuffix(line, path) }) {
			t.Errorf("`%s` has no example of itself:\n%s", path, help)
		}
		for _, line := range helpSection(help, "Available Commands") {
			name, short, _ := strings.Cut(strings.TrimSpace(line), " ")
			if short == "" {
				t.Errorf("`%s %s` has no short text", path, name)
			}
			if name != "help" {
				paths = append(paths, path+" "+name)
			}
		}
	}
	if !slices.Contains(paths, "accrue rejects retry") {
		t.Errorf("the walk missed nested commands: %q", paths)
	}
}

func helpSection(help, title string) []string {
	_, rest, found := strings.Cut(help, "\n"+title+":\n")
	if !found {
		return nil
	}
	section, _, _ := strings.Cut(rest, "\n\n")
	return strings.Split(section, "\n")
}
