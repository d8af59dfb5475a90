package metastore

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/accrue-stream/accrue/table"
)

// A table's columns and its partitions' files cannot change in one step, and readers match the two by name or by position.
// So while files of both kinds are published, the table has only the first columns, on which they all agree.

// Step says what Declare does with columns that have changed.
type Step uint8

// The steps, in the order in which they are taken.
const (
	// Keep leaves them, as the partitions have their old files.
	Keep Step = iota
	// Narrow leaves the table the columns that are the same in old files and new.
	Narrow
	// Complete gives it all the new ones, once no partition has old files.
	Complete
)

const (
	// columnsProperty says which columns the table has, in one word.
	columnsProperty = "accrue.columns"
	// placeholder is the only column of a table whose first one is changing.
	placeholder = "accrue_is_changing_the_columns"
	allColumns  = -1
)

// declared is the columns of one revision: the first count of them, or allColumns.
type declared struct{ revision, count int }

var declaredWord = regexp.MustCompile(`\baccrue_revision_(\d+)(?:_first_(\d+))?\b`)

func (d declared) String() string {
	if d.count == allColumns {
		return fmt.Sprintf("accrue_revision_%d", d.revision)
	}
	return fmt.Sprintf("accrue_revision_%d_first_%d", d.revision, d.count)
}

// declaredIn finds the columnsProperty in some text. The first release set none.
func declaredIn(text string) declared {
	d := declared{count: allColumns}
	if match := declaredWord.FindStringSubmatch(text); match != nil {
		d.revision, _ = strconv.Atoi(match[1])
		if match[2] != "" {
			d.count, _ = strconv.Atoi(match[2])
		}
	}
	return d
}

func (t Table) complete() declared { return declared{t.Definition.ColumnsRevision, allColumns} }

// after gives the table as a step is to leave it, and whether that is with all of its columns.
func (t Table) after(step Step, from declared) (_ Table, isComplete bool) {
	if from == t.complete() || step == Complete {
		return t, true
	}
	narrowed := declared{revision: from.revision}
	if from.revision > t.Definition.ColumnsRevision { // the checkpoint was restored from a backup
		narrowed.revision = t.Definition.ColumnsRevision
	} else {
		narrowed.count = t.Definition.ColumnsSince(from.revision)
		if from.count != allColumns {
			narrowed.count = min(narrowed.count, from.count)
		}
	}
	t.Definition, t.narrowed = withFirstColumns(t.Definition, narrowed.count), &narrowed
	return t, false
}

func withFirstColumns(whole *table.Table, count int) *table.Table {
	t, visible := *whole, 0
	t.Columns = slices.Clone(t.Columns)
	for i, c := range whole.Columns {
		if c.Hidden {
			continue
		}
		if count == 0 && visible == 0 {
			// It takes the type of the column that will replace it, as Hive refuses to change the type at a position.
			t.Columns = append(t.Columns, table.Column{Name: placeholder, Type: c.Type, Comment: "The table's columns are back once every partition has its new files"})
		}
		t.Columns[i].Hidden = visible >= count
		visible++
	}
	return &t
}
