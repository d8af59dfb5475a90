package cases

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/backfill"
)

func (w *want) differences(summary *backfill.Summary, got contents) []string {
	return slices.Concat(w.countsDiffering(summary), w.typesDiffering(got.types), w.rowsDiffering(got.rows))
}

func (w *want) countsDiffering(s *backfill.Summary) (differences []string) {
	counts := map[string]int64{
		"records": s.Counts.Records(), "applied": s.Counts.Applied, "skipped": s.Counts.SkippedTotal(), "rejected": s.Counts.Rejected,
		"rows": s.Rows, "pending": s.Pending, "archived": s.Archived, "expired": s.Expired, "dropped": s.Dropped,
		"added": s.Added, "changed": s.Changed, "outranked": s.Outranked,
	}
	for _, name := range slices.Sorted(maps.Keys(w.Counts)) {
		if count, isKnown := counts[name]; !isKnown {
			differences = append(differences, fmt.Sprintf("%s: there is no count %q; use any of %s", factsFile, name, strings.Join(slices.Sorted(maps.Keys(counts)), ", ")))
		} else if count != w.Counts[name] {
			differences = append(differences, fmt.Sprintf("the count %q is %d, want %d", name, count, w.Counts[name]))
		}
	}
	return differences
}

// hiveTypes respells the types that standard SQL has other names for.
var hiveTypes = strings.NewReplacer("varchar", "string", "integer", "int", " ", "")

func (w *want) typesDiffering(types map[string]string) (differences []string) {
	for _, name := range slices.Sorted(maps.Keys(w.Types)) {
		if hiveTypes.Replace(strings.ToLower(types[name])) != hiveTypes.Replace(strings.ToLower(w.Types[name])) {
			differences = append(differences, fmt.Sprintf("the type of %s is %q, want %q", name, types[name], w.Types[name]))
		}
	}
	return differences
}

// rowsDiffering pairs wanted and actual rows by identity, and lists the cells that differ and the rows without a partner.
func (w *want) rowsDiffering(rows []map[string]string) (differences []string) {
	if len(w.rows) == 0 {
		w.fields = slices.DeleteFunc(slices.Clone(w.all), func(f field) bool { return !f.isKey })
	}
	extra := map[string][][]string{}
	for _, row := range rows {
		cells := w.cellsOf(row)
		extra[w.identity(cells)] = append(extra[w.identity(cells)], cells)
	}
	for _, row := range w.rows {
		id := w.identity(row.cells)
		if len(extra[id]) == 0 {
			differences = append(differences, fmt.Sprintf("%s:%d: the table lacks %s", rowsFile, row.line, w.describe(row.cells)))
			continue
		}
		for i, cell := range extra[id][0] {
			if !w.matches(cell, row.cells[i]) {
				differences = append(differences, fmt.Sprintf("%s:%d: %s of %s is %s, want %s", rowsFile, row.line, w.fields[i].name, id, show(cell), show(row.cells[i])))
			}
		}
		extra[id] = extra[id][1:]
	}
	for _, id := range slices.Sorted(maps.Keys(extra)) {
		for _, cells := range extra[id] {
			differences = append(differences, fmt.Sprintf("the table has a row that %s lacks: %s", rowsFile, w.describe(cells)))
		}
	}
	return differences
}

func (w *want) cellsOf(row map[string]string) (cells []string) {
	for _, f := range w.fields {
		text, err := f.spell([]byte(row[f.name]), "")
		if _, exists := row[f.name]; err != nil || !exists {
			text = "unreadable: " + row[f.name]
		}
		cells = append(cells, text)
	}
	return cells
}

// identity is a row's key or, without one, all of its cells.
func (w *want) identity(cells []string) string {
	if key := slices.IndexFunc(w.fields, func(f field) bool { return f.isKey }); key >= 0 {
		return show(loosely(cells[key]))
	}
	var all []string
	for _, cell := range cells {
		all = append(all, show(loosely(cell)))
	}
	return strings.Join(all, ",")
}

// loosely trims a cell, and takes an empty one for null, as a spreadsheet cannot tell the two apart.
func loosely(cell string) string { return cmp.Or(strings.TrimSpace(cell), null) }

func (w *want) matches(got, wanted string) bool {
	return got == wanted || !w.isExact && loosely(got) == loosely(wanted)
}

func (w *want) describe(cells []string) string {
	var pairs []string
	for i, cell := range cells {
		pairs = append(pairs, w.fields[i].name+"="+show(cell))
	}
	return strings.Join(pairs, " ")
}

func show(cell string) string {
	if cell == null {
		return "null"
	}
	return strconv.Quote(cell)
}

func notesOn(s *backfill.Summary) []string {
	notes := []string{}
	for _, count := range []struct {
		n    int64
		what string
	}{
		{s.Counts.Rejected, "records were rejected"}, {s.Counts.SkippedTotal(), "records were skipped"}, {s.Pending, "rows are pending"},
		{s.Archived, "rows are in the archive"}, {s.Expired + s.Dropped, `rows are past drop_after; "now" in want.json sets the clock`},
	} {
		if count.n > 0 {
			notes = append(notes, fmt.Sprintf("%d %s", count.n, count.what))
		}
	}
	for _, reject := range s.FirstRejects {
		notes = append(notes, reject.Place()+": "+reject.Reason)
	}
	return notes
}
