package definition

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/internal/redact"
)

const problemsMax = 50

// Error lists what is wrong with a definition, or with a change to one.
type Error struct {
	File     string
	Problems []Problem // in line order
	More     bool      // there were too many to list
	// NeedsCopy says that the definition is sound, and that a copy of the stored table can follow it.
	NeedsCopy bool
}

// Problem is one thing to fix. Line is 0 if no line is at fault.
type Problem struct {
	Line    int
	Message string
}

// Error gives a line for each problem.
func (e *Error) Error() string {
	var lines []string
	for _, p := range e.Problems {
		if p.Line == 0 {
			lines = append(lines, fmt.Sprintf("%s: %s", e.File, p.Message))
		} else {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", e.File, p.Line, p.Message))
		}
	}
	if e.More {
		lines = append(lines, e.File+": there are more problems; fix these first")
	}
	return strings.Join(lines, "\n")
}

// problems gathers an Error.
type problems struct {
	file    string
	found   []Problem
	more    bool     // problemsMax is passed, so further checks may be skipped
	secrets []string // left out of the messages
}

// add ignores a repeat, as comes from a default or an anchor that is used several times.
func (p *problems) add(line int, format string, args ...any) {
	if p.more {
		return
	}
	problem := Problem{line, fmt.Sprintf(format, args...)}
	switch {
	case slices.Contains(p.found, problem):
	case len(p.found) == problemsMax:
		p.more = true
	default:
		p.found = append(p.found, problem)
	}
}

// unknown reports a name that is none of the known ones, and returns the nearest of them, if any is near.
func (p *problems) unknown(what string, name text, known []string) string {
	if p.more {
		return ""
	}
	near := nearest(name.value, known)
	switch {
	case near != "":
		p.add(name.line, "unknown %s %q; did you mean %q?", what, name.value, near)
	case len(known) == 0:
		p.add(name.line, "unknown %s %q; there are none", what, name.value)
	case len(known) > 20:
		p.add(name.line, "unknown %s %q", what, name.value)
	default:
		p.add(name.line, "unknown %s %q; use one of: %s", what, name.value, strings.Join(known, ", "))
	}
	return near
}

func (p *problems) err() error {
	if len(p.found) == 0 {
		return nil
	}
	for i := range p.found {
		p.found[i].Message = redact.Hide(p.found[i].Message, p.secrets...)
	}
	slices.SortStableFunc(p.found, func(a, b Problem) int { return a.Line - b.Line })
	return &Error{File: p.file, Problems: p.found, More: p.more}
}

// nearest gives the known name that the fewest edits reach, or "" if that takes too many.
func nearest(name string, known []string) string {
	if len(name) > nameBytesMax {
		return ""
	}
	typed := []rune(strings.ToLower(name))
	best, fewest := "", 2+len(typed)/4
	for _, candidate := range known {
		if len(candidate) > nameBytesMax {
			continue
		}
		if n := editDistance(typed, []rune(strings.ToLower(candidate))); n < fewest {
			best, fewest = candidate, n
		}
	}
	return best
}

// editDistance is the Levenshtein distance.
func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
