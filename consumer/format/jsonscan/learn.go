package jsonscan

import (
	"math"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

// learnedBytesMax bounds what an Extractor remembers. Past it, it starts afresh.
const (
	learnedBytesMax = 1 << 20
	memberBytes     = 200
)

// An object from which nothing is wanted is no longer learned once it has shown this many names: it is a map.
const unwantedNamesMax = 100

// object is what has been learned about the objects at one path.
type object struct {
	scope record.Scope
	// parent is nil where Extractor.members starts and ends.
	parent *object
	depth  int // how many objects enclose its values
	names  int
	// inner has its objects by name. One that is wanted whole is nil, as no lead may pass into it.
	inner map[string]*object
	// members has those whose leads start in it, by lead.
	members map[string]*member
}

// isLearned reports whether the object is read member by member, and not skipped as a whole.
func (o *object) isLearned() bool {
	return o != nil && o.depth <= record.DepthMax && (o.scope != nil || o.names < unwantedNamesMax)
}

// member is a lead, and what is known of the value after it.
type member struct {
	lead
	next    *member // what followed last time
	targets []record.Target
	// within is the object that has the value. It is nil if the lead only closes the outermost one.
	within *object
	// isOpening marks the stand-in for what comes before an object's brace.
	isOpening bool
	scope     record.Scope // of what is wanted from within the value
	opening   *member      // for a value that is an object
	inText    *Extractor   // for names that reach into a string
}

func newOpening(scope record.Scope, depth int) *member {
	return &member{within: &object{scope: scope, depth: depth}, isOpening: true}
}

func (e *Extractor) forget() {
	e.opening, e.learnedBytes = newOpening(e.scope, 1), 0
	e.resumed = &member{within: e.opening.within}
}

// opens reports whether the object that is m's value is to be read from m.opening.
func (e *Extractor) opens(m *member) bool {
	if m.opening == nil {
		m.opening = newOpening(m.scope, m.within.depth+1)
		e.learnedBytes += memberBytes
	}
	return m.opening.within.isLearned()
}

// next reads the lead after last's value. It gives its member and where it ends, or a failure.
func (e *Extractor) next(last *member, data []byte, start int) (*member, int) {
	if m := last.next; m != nil && len(m.text) <= len(data)-start && string(data[start:start+len(m.text)]) == m.text {
		return m, start + len(m.text)
	}
	within, name, end := e.scanLead(last, data, start)
	if end < 0 {
		return nil, end
	}
	m := last.within.members[string(data[start:end])]
	if m == nil {
		m = &member{lead: newLead(string(data[start:end])), within: within}
		if within == nil {
			m.needed = math.MaxInt // no value follows
		} else {
			m.targets, m.scope = within.scope.Resolve(string(Unescape(name)))
			within.names++
		}
		if !remember(e, &last.within.members, m.text, m) {
			return m, end
		}
	}
	last.next = m
	return m, end
}

// scanLead goes out of and into objects, up to another kind of value or past the outermost one's end.
func (e *Extractor) scanLead(last *member, data []byte, i int) (within *object, name []byte, end int) {
	within, isOpening := last.within, last.isOpening
	for within != nil && i >= 0 {
		var more bool
		i, more = nextItem(data, i, isOpening, '}')
		if !more {
			within, isOpening = within.parent, false
			continue
		}
		name, i = skipName(data, i)
		if i < 0 || data[i] != '{' {
			break
		}
		inner := e.innerOf(within, name)
		if !inner.isLearned() {
			break
		}
		within, isOpening = inner, true
	}
	return within, name, i
}

func (e *Extractor) innerOf(o *object, name []byte) *object {
	inner, known := o.inner[string(name)]
	if !known {
		if targets, scope := o.scope.Resolve(string(Unescape(name))); targets == nil {
			inner = &object{scope: scope, parent: o, depth: o.depth + 1}
		}
		o.names++
		remember(e, &o.inner, string(name), inner)
	}
	return inner
}

// remember adds to a map, unless the Extractor has learned too much.
func remember[T any](e *Extractor, known *map[string]T, text string, learned T) bool {
	e.learnedBytes += len(text) + memberBytes
	if e.learnedBytes > learnedBytesMax {
		return false
	}
	if *known == nil {
		*known = map[string]T{}
	}
	(*known)[text] = learned
	return true
}
