package definition

import (
	"github.com/accrue-stream/accrue/table"
)

// partsLimit is the highest parts_max. It keeps a stored row well under 2 GiB.
const partsLimit = 10_000_000

func (b *builder) linkParts() {
	b.table.PartsMax = b.wholeNumber("parts_max", b.doc.PartsMax, partsLimit)
	for m, doc := range b.doc.Milestones {
		if !doc.AllOf.given() {
			continue
		}
		switch milestone, of := &b.table.Milestones[m], b.withParts("all_of", doc.AllOf); {
		case !milestone.HasParts:
			b.add(doc.AllOf.line, `milestone %q has "all_of", so it needs an "each" that names the same parts`, milestone.Name)
		case of == m:
			b.add(doc.AllOf.line, "all_of: milestone %q cannot wait for its own parts", milestone.Name)
		case of >= 0:
			milestone.AllOf = &of
		}
	}
}

// withParts finds a milestone that must have parts, or gives -1.
func (b *builder) withParts(key string, name text) int {
	m := b.milestones.find(name)
	if m >= 0 && !b.table.Milestones[m].HasParts {
		b.add(name.line, `%s: milestone %q has no parts; give it an "each" that names the field with their ids`, key, name.value)
	}
	return m
}

func (b *builder) linkUndoing() {
	milestones := b.table.Milestones
	for m, doc := range b.doc.Milestones {
		milestones[m].Undoes = b.milestones.findAll(doc.Undoes)
		for _, other := range milestones[m].Undoes {
			if other == m {
				b.add(doc.Undoes[0].line, "milestone %q cannot undo itself", doc.Name.value)
			}
			for _, end := range []*table.Milestone{&milestones[m], &milestones[other]} {
				if end.Pick != table.Latest && end.Pick != table.LastWritten {
					b.add(doc.Undoes[0].line, "undoes: milestone %q needs the pick latest or last_written, or it could not happen again", end.Name)
				}
			}
		}
	}
}
