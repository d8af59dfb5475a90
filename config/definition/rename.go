package definition

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// noteFormerNames stores each "was" in the shape. It may stay in the file for good, and a swap of two names must not be
// repeated at every start.
func (s *Shape) noteFormerNames(doc *document) {
	for i := range s.Milestones {
		s.Milestones[i].Was = doc.Milestones[i].Was.value
	}
	for i := range s.Columns {
		s.Columns[i].Was = doc.Columns[i].Was.value
	}
}

// renamable is a milestone or a column.
type renamable interface {
	identity() (id int, name, was string)
}

func (m MilestoneShape) identity() (id int, name, was string) { return m.ID, m.Name, m.Was }
func (c ColumnShape) identity() (id int, name, was string)    { return c.ID, c.Name, c.Was }

func nameOf[T renamable](item T) string { _, name, _ := item.identity(); return name }

func withName[T renamable](list []T, name string) *T {
	return findIn(list, func(item T) bool { return nameOf(item) == name })
}

func withID[T renamable](list []T, id int) *T {
	return findIn(list, func(item T) bool { own, _, _ := item.identity(); return own == id })
}

func findIn[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}

// continued returns, for each item of now, the stored item that it continues, or nil. A "was" that is not applied yet wins over an equal name.
func continued[T renamable](stored, now []T) []*T {
	found := make([]*T, len(now))
	for i, item := range now {
		_, name, was := item.identity()
		isDone := slices.ContainsFunc(stored, func(old T) bool { _, oldName, oldWas := old.identity(); return oldName == name && oldWas == was })
		if was != "" && !isDone {
			found[i] = withName(stored, was)
		}
	}
	for i, item := range now {
		if same := withName(stored, nameOf(item)); found[i] == nil && !slices.Contains(found, same) {
			found[i] = same
		}
	}
	return found
}

// newNames returns a function from stored names to present ones. A removed item gets a name that nothing else can have.
func newNames[T renamable](stored, now []T) func(string) string {
	names := map[string]string{"": ""}
	for _, item := range stored {
		id, name, _ := item.identity()
		names[name] = name + removedMark
		if successor := withID(now, id); successor != nil {
			names[name] = nameOf(*successor)
		}
	}
	return func(name string) string { return cmp.Or(names[name], name) }
}

const removedMark = " (removed)"

var exprWord = regexp.MustCompile(`'[^']*'|\w+`)

// renamedAs returns a stored shape with the names of a later one. It renames only the fields that a comparison reads.
func (s Shape) renamedAs(now Shape) Shape {
	milestone, column := newNames(s.Milestones, now.Milestones), newNames(s.Columns, now.Columns)
	keptCells := func(m string) []string {
		return slices.DeleteFunc(each(s.cells(m), column), func(name string) bool { return strings.HasSuffix(name, removedMark) })
	}
	renamed := s
	renamed.Milestones = each(s.Milestones, func(m MilestoneShape) MilestoneShape {
		m.Name, m.Cells = milestone(m.Name), append([]string{}, keptCells(m.Name)...)
		return m
	})
	renamed.Columns = each(s.Columns, func(c ColumnShape) ColumnShape {
		c.Name, c.By, c.From, c.Of = column(c.Name), column(c.By), milestone(c.From), each(c.Of, milestone)
		c.Expr = exprWord.ReplaceAllStringFunc(c.Expr, column)
		return c
	})
	renamed.Partitions = each(s.Partitions, func(p PartitionShape) PartitionShape {
		p.Columns = each(p.Columns, column)
		return p
	})
	if s.Inputs == nil {
		return renamed
	}
	renamed.Inputs = &Inputs{Sources: map[string][]SourceShape{}, Topics: s.Inputs.Topics, Dimensions: s.Inputs.Dimensions}
	for m, sources := range s.Inputs.Sources {
		renamed.Inputs.Sources[milestone(m)] = each(sources, func(source SourceShape) SourceShape {
			fields := Settings{}
			for _, cell := range s.cells(m) {
				fields[column(cell)] = s.fieldOf(cell, source.Fields)
			}
			return SourceShape{source.Settings, fields}
		})
	}
	return renamed
}

// fieldsOf gives the fields that a column is read from.
func (s Shape) fieldsOf(c *ColumnShape) (fields []string) {
	if c.Dimension != "" {
		return []string{c.Field}
	}
	for _, m := range s.Milestones {
		for _, source := range s.Inputs.Sources[m.Name] {
			if c.Kind == "key" {
				fields = append(fields, source.Settings["key"])
			} else if slices.Contains(s.cells(m.Name), c.Name) {
				fields = append(fields, s.fieldOf(c.Name, source.Fields))
			}
		}
	}
	return fields
}

// checkRenames refuses a "was" that names nothing stored, and an edit of "was" that would silently give a name other values.
func (c *comparison) checkRenames() {
	for i, now := range c.now.Milestones {
		doc := &c.doc.Milestones[i]
		switch was := withID(c.stored.Milestones, now.ID); {
		case was == nil:
			checkFormerName(c.problems, "milestone", doc.Was, c.stored.Milestones)
		case c.was.Inputs != nil && mayBeSwappedBack(*was, now, c.stored.Milestones) && c.was.editedSources(now.Name, c.now.Inputs.Sources[now.Name]) != nil:
			c.add(doc.Line, swappedBack, "milestone", now.Name, was.Was)
		}
	}
	for i := range c.now.Columns {
		doc, now := &c.doc.Columns[i], &c.now.Columns[i]
		if was := withID(c.stored.Columns, now.ID); was == nil {
			checkFormerName(c.problems, "column", doc.Was, c.stored.Columns)
		} else if c.was.Inputs != nil {
			c.checkFields(doc, was, now)
		}
	}
}

func checkFormerName[T renamable](p *problems, what string, was text, stored []T) {
	if was.given() && withName(stored, was.value) == nil {
		p.unknown("stored "+what, was, each(stored, nameOf))
	}
}

const swappedBack = `%s %q holds what was called %q, and would now be read from elsewhere; ` +
	`first start once without "was", and then give the next rename or source`

// mayBeSwappedBack reports whether an item keeps a name that it got in a swap. If its source changes too, the user may
// mean to swap back, and the stored "was" would hide that.
func mayBeSwappedBack[T renamable](was, now T, stored []T) bool {
	_, name, former := was.identity()
	return name == nameOf(now) && withName(stored, former) != nil
}

func (c *comparison) checkFields(doc *columnDoc, was, now *ColumnShape) {
	before := c.was.fieldsOf(withID(c.was.Columns, now.ID))
	added := slices.DeleteFunc(c.now.fieldsOf(now), func(field string) bool { return slices.Contains(before, field) })
	oldDefault, newDefault := cmp.Or(was.Was, was.Name), doc.defaultField().value
	switch {
	case len(before) == 0 || len(added) == 0:
	case mayBeSwappedBack(*was, *now, c.stored.Columns):
		c.add(doc.Line, swappedBack, "column", now.Name, was.Was)
	case oldDefault != newDefault && !doc.Field.given() && slices.Contains(added, newDefault) && slices.Contains(before, oldDefault):
		setting := "field"
		if doc.Key {
			setting = "its milestones' key"
		}
		c.add(doc.Line, `column %q is read from the field %q, and this edit of "was" would change that to %q; say which with %s: %[2]s`,
			now.Name, oldDefault, newDefault, setting)
	}
}
