package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/accrue-stream/accrue/internal/redact"
	"github.com/accrue-stream/accrue/sink/ddl"
)

const (
	// outputBytesMax is room for the names of some 100,000 partitions.
	outputBytesMax = 8 << 20
	shownBytesMax  = 1000
	// searchedBytesMax is far more than is shown, so that a secret which the cut runs through is left out whole.
	searchedBytesMax = 64 << 10
)

// program is the user's SQL client.
type program struct {
	argv    []string
	timeout time.Duration
}

// run gives what the program printed on its standard output and, if it failed, on its standard error too.
func (p program) run(ctx context.Context, script *ddl.Script) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, fmt.Errorf("it was stopped after %s", p.timeout))
	defer cancel()
	var stdout, stderr tail
	cmd := exec.CommandContext(ctx, p.argv[0], p.argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script.String()), &stdout, &stderr
	// Clients are often scripts around a JVM, which must not outlive them and alter the table later.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return "", p.notStarted(err)
	}
	if err := cmd.Wait(); err != nil {
		printed := strings.TrimSpace(string(stdout) + "\n" + string(stderr))
		shown := stackFrame.ReplaceAllString(printed, "")
		shown = redact.Hide(shown[max(0, len(shown)-searchedBytesMax):], p.secrets()...)
		shown = strings.ToValidUTF8(shown[max(0, len(shown)-shownBytesMax):], "")
		return printed, fmt.Errorf("sink.sql_command failed (%w); its output ends: %q", cmp.Or(context.Cause(ctx), err), shown)
	}
	return string(stdout), nil
}

// stackFrame matches the lines of a Java stack trace, which would crowd out the message.
var stackFrame = regexp.MustCompile(`\n\t(at|\.\.\.) .*`)

// plainProgram matches a program's name that cannot be a whole command line, with a password in it.
var plainProgram = regexp.MustCompile(`^[\w./+-]+$`)

// notStarted explains a failure to start. The system's own error quotes the program, whatever that holds.
func (p program) notStarted(err error) error {
	name := "its first entry"
	if plainProgram.MatchString(p.argv[0]) {
		name = p.argv[0]
	}
	return fmt.Errorf("sink.sql_command cannot start %s (%w); give a list of the program and each argument, as there is no shell",
		name, cmp.Or(errors.Unwrap(err), err))
}

// secrets lists what the program could echo and may be a password: its arguments, and the variables that it inherits.
func (p program) secrets() (secrets []string) {
	// Hiding the 1 of --level=1 would only garble the output.
	const guessBytesMin = 4
	for _, argument := range p.argv[1:] {
		_, setting, _ := strings.Cut(argument, "=")
		if !strings.HasPrefix(argument, "-") {
			secrets = append(secrets, argument)
		} else if len(setting) >= guessBytesMin {
			secrets = append(secrets, setting)
		}
		secrets = append(secrets, redact.Find(argument)...)
	}
	line := strings.Join(p.argv[1:], " ")
	secrets = append(secrets, redact.Find(line)...)
	for _, variable := range os.Environ() {
		name, held, _ := strings.Cut(variable, "=")
		isUsed := strings.Contains(line, held) || strings.Contains(line, "$"+name) || strings.Contains(line, "${"+name)
		if len(held) >= guessBytesMin && (isUsed || redact.IsSecretName(name)) {
			secrets = append(secrets, held)
		}
		secrets = append(append(secrets, variable), redact.Find(held)...)
	}
	return secrets
}

// tail keeps at least the last outputBytesMax of what is written to it.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	*t = append(*t, b...)
	if len(*t) > 2*outputBytesMax {
		*t = slices.Delete(*t, 0, len(*t)-outputBytesMax)
	}
	return len(b), nil
}
