package record

import (
	"math"
	"slices"
	"strings"
)

// Score ranks the fields that one name matches. An exact spelling beats one that differs in case or surrounding
// spaces; after that, a field with dots in its name beats a nested one.
type Score uint32

const (
	exact          Score = math.MaxUint32
	nestingPenalty Score = 1
	inexactPenalty Score = 1 << 16
)

// Target is a slot that a field fills.
type Target struct {
	Slot  int
	Score Score
}

// Scope is the names that are wanted from one object.
type Scope []wanted

type wanted struct {
	name string
	Target
}

// NewScope makes a scope in which names[i] fills slot i.
func NewScope(names ...string) (s Scope) {
	for slot, name := range names {
		s = append(s, wanted{name, Target{slot, exact}})
	}
	return s
}

// With adds names that also fill a slot.
func (s Scope) With(slot int, names ...string) Scope {
	for _, name := range names {
		s = append(slices.Clip(s), wanted{name, Target{slot, exact}})
	}
	return s
}

// Without drops the names of some slots.
func (s Scope) Without(slots ...int) Scope {
	return slices.DeleteFunc(slices.Clone(s), func(w wanted) bool { return slices.Contains(slots, w.Slot) })
}

// Targets gives all the slots that the scope can fill.
func (s Scope) Targets() (targets []Target) {
	for _, w := range s {
		targets = append(targets, w.Target)
	}
	return targets
}

// Under gives the same names as fields of the object parent.
func (s Scope) Under(parent string) (under Scope) {
	for _, w := range s {
		under = append(under, wanted{parent + "." + w.name, w.Target})
	}
	return under
}

// Resolve gives the slots that the field of this name fills, and what is wanted from within it.
func (s Scope) Resolve(field string) (targets []Target, inner Scope) {
	for _, w := range s {
		if penalty, ok := match(w.name, field); ok {
			targets = append(targets, Target{w.Slot, w.Score - penalty})
		}
		for dot := range len(w.name) {
			if w.name[dot] != '.' {
				continue
			}
			if penalty, ok := match(w.name[:dot], field); ok {
				inner = append(inner, wanted{w.name[dot+1:], Target{w.Slot, w.Score - penalty - nestingPenalty}})
			}
		}
	}
	return targets, inner
}

func match(name, field string) (penalty Score, ok bool) {
	if name == field {
		return 0, true
	}
	return inexactPenalty, strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(field))
}
