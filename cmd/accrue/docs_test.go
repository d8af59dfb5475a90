package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/accrue-stream/accrue/config/definition"
)

const readmePath = "../../README.md"

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	shellWord   = regexp.MustCompile(`#.*|&&|\|\||[|;&\n]|\d?[<>]+|(?:"[^"]*"|'[^']*'|[^\s|;&<>])+`)
	// What may stand before the program: nothing, a prompt, variables, or a wrapper such as `kubectl exec POD --`.
	callPrefix = regexp.MustCompile(`^(?:\$ |sudo |time |\w+=\S* |.* -- )*(?:go run \./cmd/|\S*/)?accrue$`)
)

// codeBlocks gives the text of a page's fenced blocks in some languages.
func codeBlocks(page string, languages ...string) (blocks []string) {
	for _, match := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if slices.Contains(languages, match[1]) {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// callsIn gives the arguments of each call of accrue in a shell script.
func callsIn(script string) (calls [][]string) {
	var words []string
	for _, word := range shellWord.FindAllString(strings.ReplaceAll(script, "\\\n", " ")+"\n", -1) {
		if !strings.ContainsAny(word[:1], "#&|;\n<") && !strings.HasSuffix(word, ">") {
			words = append(words, strings.Trim(word, `"'`))
			continue
		}
		for i := range words {
			if callPrefix.MatchString(strings.Join(words[:i+1], " ")) {
				calls = append(calls, words[i+1:])
				break
			}
		}
		words = nil
	}
	return calls
}

// parseCall does all that the program does with its arguments before it starts work.
func parseCall(args []string) error {
	cmd, rest, err := rootCommand().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil || cmd.Flags().Changed("help") {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestDocumentedCommandsExist(t *testing.T) {
	scripts := map[string]string{}
	for _, path := range append(must(filepath.Glob("../../docs/*.md"))(t), readmePath) {
		scripts[path] = strings.Join(codeBlocks(string(must(os.ReadFile(path))(t)), "", "sh", "bash", "console"), "")
	}
	for commands := []*cobra.Command{rootCommand()}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		scripts["the help of "+commands[0].CommandPath()] = commands[0].Example
	}
	for place, script := range scripts {
		for _, args := range callsIn(script) {
			if err := parseCall(args); err != nil {
				t.Errorf("%s: accrue %s: %v", place, strings.Join(args, " "), err)
			}
		}
	}
	if len(callsIn(scripts[readmePath])) == 0 {
		t.Error("found no command in the README")
	}
}

func TestWrongDocumentedCommandsAreNoticed(t *testing.T) {
	for _, script := range []string{
		"accrue stats",
		"accrue rejects show",
		"$ accrue status --jsno | jq .",
		"go run ./cmd/accrue demo --dir x   # a comment",
		"cd shop && TZ=UTC accrue wait --timeout 2h",
		"accrue ddl \\\n  --dialect hive > table.sql",
		"kubectl exec pod -- accrue get",
	} {
		if calls := callsIn(script); len(calls) != 1 || parseCall(calls[0]) == nil {
			t.Errorf("%q gave %q, and no error", script, calls)
		}
	}
}

// prose gives a page without its code blocks.
func prose(t *testing.T, path string) string {
	return fencedBlock.ReplaceAllString(string(must(os.ReadFile(path))(t)), "")
}

// anchorsIn names a page's headings as GitHub does.
func anchorsIn(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestDocumentedLinksExist(t *testing.T) {
	for _, path := range append(must(filepath.Glob("../../*.md"))(t), must(filepath.Glob("../../*/*.md"))(t)...) {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, path), -1) {
			target, anchor := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsIn(prose(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", path, target, anchor)
			}
		}
	}
}

func TestTheReadmesOwnTable(t *testing.T) {
	_, section, _ := strings.Cut(string(must(os.ReadFile(readmePath))(t)), "\n## Your own table\n")
	section, _, _ = strings.Cut(section, "\n## ")
	scripts, definitions := codeBlocks(section, "sh"), codeBlocks(section, "yaml")
	if len(scripts) == 0 || len(definitions) == 0 {
		t.Fatal(`the README has no "Your own table" with commands and a definition`)
	}

	// `sh -e` alone would pass over a failure to the left of &&.
	script := regexp.MustCompile(`(?m)^go install .*`).ReplaceAllString(strings.Join(scripts, ""), "")
	shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(script, "&&", ";"))
	shell.Dir = t.TempDir()
	if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), "CREATE EXTERNAL TABLE") {
		t.Errorf("%s\ngave %v:\n%s", script, err, output)
	}

	for _, text := range definitions {
		_, err := definition.Parse(filepath.Join(shell.Dir, defaultConfig), []byte(text), os.LookupEnv)
		check(t, err)
	}
}
