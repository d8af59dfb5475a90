package definition

import (
	"regexp"
	"slices"
	"strings"
)

// nameBytesMax is the longest name that every metastore takes.
const nameBytesMax = 128

var (
	hiveName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_]*$`)
	labelName = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]*$`)
)

// names holds the names of one kind of thing, in order.
type names struct {
	*problems
	what    string
	all     []string
	formers []string       // the names after "was"
	indexes map[string]int // by the name in lower case
}

func (b *builder) newNames(what string) *names {
	return &names{problems: b.problems, what: what, indexes: map[string]int{}}
}

func (n *names) declare(name text) {
	folded := strings.ToLower(name.value)
	if _, taken := n.indexes[folded]; taken {
		n.add(name.line, "there is already a %s named %q", n.what, name.value)
	} else {
		n.indexes[folded] = len(n.all)
	}
	n.all = append(n.all, name.value)
}

// declareFormer checks a "was", which may be absent.
func (n *names) declareFormer(name, was text) {
	switch {
	case !was.given():
	case was.value == name.value:
		n.add(was.line, `%s %q: "was" takes the name that it had before; leave it out if that is the same`, n.what, name.value)
	case slices.Contains(n.formers, was.value):
		n.add(was.line, "only one %s can have been %q", n.what, was.value)
	default:
		n.formers = append(n.formers, was.value)
	}
}

// find gives a name's index, or reports it and gives -1.
func (n *names) find(name text) int {
	if i, ok := n.indexes[strings.ToLower(name.value)]; ok && n.all[i] == name.value {
		return i
	}
	n.unknown(n.what, name, n.all)
	return -1
}

// findAll returns the names' indexes. It reports, and leaves out, those that are unknown or repeated.
func (n *names) findAll(list []text) []int {
	var indexes []int
	listed := map[int]bool{}
	for _, name := range list {
		switch i := n.find(name); {
		case listed[i]:
			n.add(name.line, "%s %q is listed twice", n.what, name.value)
		case i >= 0:
			listed[i] = true
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// checkHiveName checks a name that goes into statements, folders and files.
func (b *builder) checkHiveName(what string, name text) {
	switch lower := strings.ToLower(name.value); {
	case len(name.value) > nameBytesMax:
		b.add(name.line, "a %s name may have at most %d characters", what, nameBytesMax)
	case !hiveName.MatchString(name.value):
		b.add(name.line, "%s name %q must be made of a-z, 0-9 and _, and not start with _", what, name.value)
	case lower != name.value:
		b.add(name.line, "%s name %q must be in lower case, because Hive keeps it so; write %q", what, name.value, lower)
	}
}

// checkLabel checks a name that Hive never sees.
func (b *builder) checkLabel(what string, name text) {
	if len(name.value) > nameBytesMax || !labelName.MatchString(name.value) {
		b.add(name.line, "%s name %q must be made of letters, digits, _ and -, start with a letter or digit, and fit %d bytes",
			what, name.value, nameBytesMax)
	}
}

func (b *builder) tableName(name text) string {
	bare := name.value
	if database, rest, ok := strings.Cut(name.value, "."); ok {
		b.checkHiveName("database", text{value: database, line: name.line})
		bare = rest
	}
	b.checkHiveName("table", text{value: bare, line: name.line})
	return name.value
}
