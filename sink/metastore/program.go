package metastore

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/accrue-stream/accrue/sink/ddl"
)

const (
	// outputBytesMax is room for the names of some 100,000 partitions.
	outputBytesMax = 8 << 20
	shownBytesMax  = 1000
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
	if err := cmd.Run(); err != nil {
		printed := strings.TrimSpace(string(stdout) + "\n" + string(stderr))
		shown := p.redact(stackFrame.ReplaceAllString(printed, ""))
		shown = strings.ToValidUTF8(shown[max(0, len(shown)-shownBytesMax):], "")
		return printed, fmt.Errorf("sink.sql_command failed (%w); its output ends: %q", cmp.Or(context.Cause(ctx), err), shown)
	}
	return string(stdout), nil
}

var (
	// stackFrame matches the lines of a Java stack trace, which would crowd out the message.
	stackFrame      = regexp.MustCompile(`\n\t(at|\.\.\.) .*`)
	passwordSetting = regexp.MustCompile(`(?i)((?:password|pwd|secret|token)=)[^;&\s]+`)
)

// redact hides the arguments, which clients echo and which may hold a password.
func (p program) redact(printed string) string {
	var secrets []string
	for _, argument := range p.argv[1:] {
		// Hiding the 1 of --level=1 would only garble the output.
		const settingBytesMin = 4
		if _, setting, _ := strings.Cut(argument, "="); argument != "" && argument[0] != '-' {
			secrets = append(secrets, argument)
		} else if len(setting) >= settingBytesMin {
			secrets = append(secrets, setting)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		printed = strings.ReplaceAll(printed, secret, "***")
	}
	return passwordSetting.ReplaceAllString(printed, "$1***")
}

// tail keeps at least the last outputBytesMax of what is written to it.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	if *t = append(*t, b...); len(*t) > 2*outputBytesMax {
		*t = slices.Delete(*t, 0, len(*t)-outputBytesMax)
	}
	return len(b), nil
}
