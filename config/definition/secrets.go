package definition

import (
	"strings"

	"github.com/accrue-stream/accrue/internal/redact"
)

// secretBytesMin keeps a variable such as USE_TOKEN=1 from blanking out every 1 of a message.
const secretBytesMin = 4

// noteSecrets wraps getenv so that the problems leave out what secret variables hold, in whichever setting they are used.
func (p *problems) noteSecrets(getenv func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		held, set := getenv(name)
		if len(held) >= secretBytesMin && redact.IsSecretName(name) {
			p.secrets = append(p.secrets, held)
		}
		p.secrets = append(p.secrets, redact.Find(held)...)
		return held, set
	}
}

// checkProgram refuses a whole command line in place of a program. The message does not quote it, as it may hold a password.
func (b *builder) checkProgram(argv []text) {
	if len(argv) == 0 {
		return
	}
	words := strings.Fields(argv[0].value)
	isPath := len(words) > 0 && strings.Contains(words[0], "/") && !strings.Contains(argv[0].value, " -") && !strings.Contains(argv[0].value, "://")
	if len(words) > 1 && !isPath {
		b.add(argv[0].line, `sql_command is not run by a shell; write it as a list of the program and each argument, as in [beeline, -u, "${HIVE_URL}", -f, /dev/stdin]`)
	}
}
