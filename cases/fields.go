package cases

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// null is how a cell spells no value.
const null = `\N`

// field is a column or a partition level.
type field struct {
	name  string
	typ   value.Type
	isKey bool
	zone  *value.Zone
	// format is set for a string that holds a time. A spreadsheet may save that in another format.
	format *value.TimeFormat
}

var milestoneFormat, _ = value.NewTimeFormat("yyyy-MM-dd HH:mm:ss") // the pattern is sound

// fieldsOf lists the partition levels and then the columns, so that a level wins over a column of the same name.
func fieldsOf(t *table.Table) (fields []field) {
	for _, p := range t.Partitions {
		fields = append(fields, field{name: p.Name, typ: value.Type{Kind: value.String}, zone: t.Zone, format: p.Format})
	}
	for _, c := range t.Columns {
		f := field{name: c.Name, typ: c.Type, isKey: c.Kind == table.KeyColumn, zone: t.Zone}
		if c.Kind == table.MilestoneColumn && c.Type.Kind == value.String {
			f.format = milestoneFormat
		}
		fields = append(fields, f)
	}
	return fields
}

// doubleDigits is how many significant digits a spreadsheet keeps of a double.
const doubleDigits = 15

// spell returns a cell's value in one canonical form, so that cells can be compared as text.
func (f *field) spell(cell []byte, mark value.Mark) (string, error) {
	switch {
	case string(cell) == null, f.typ.Kind != value.String && strings.EqualFold(string(cell), "null"):
		return null, nil
	case f.format != nil:
		return f.spellTime(cell), nil
	}
	cell, err := cmp.Or(mark, value.PointMark).Respell(f.typ, cell)
	if err != nil {
		return "", withAdvice(err, "save it without grouping, or with a fourth decimal")
	}
	v, err := (&value.Reader{Zone: f.zone}).Parse(f.typ, cell)
	if err != nil && (f.typ.Kind == value.Timestamp || f.typ.Kind == value.Date) {
		err = withAdvice(err, "save it with the year first, as in 2026-06-11 08:00:00")
	}
	if !v.Valid {
		return null, err
	}
	switch text := string(value.Append(nil, f.typ, &v, f.zone)); {
	case f.typ.Kind == value.Double:
		return strconv.FormatFloat(math.Float64frombits(uint64(v.Lo)), 'g', doubleDigits, 64), nil
	case f.typ.Kind == value.Decimal && wasRounded(string(cell), text):
		return string(cell), nil
	default:
		return text, nil
	}
}

// withAdvice replaces the advice that ends an error's message, which names settings that do not apply to want.csv.
func withAdvice(err error, advice string) error {
	cause, _, _ := strings.Cut(err.Error(), "; ")
	return errors.New(cause + "; " + advice)
}

func wasRounded(given, read string) bool {
	a, isNumber := new(big.Rat).SetString(strings.TrimSpace(given))
	b, _ := new(big.Rat).SetString(read)
	return isNumber && a.Cmp(b) != 0
}

// spellTime respells a time in the field's format, and leaves other text, such as a partition's default, as it is.
// It reads in UTC, so that no zone's rules move the wall-clock time.
func (f *field) spellTime(cell []byte) string {
	at, err := (&value.Reader{Zone: value.UTC, Format: f.format}).Time(cell)
	if err != nil || at == value.NoTime {
		return strings.ReplaceAll(string(cell), "9999/12/31", "9999-12-31")
	}
	return string(f.format.Append(nil, at))
}

// contents is a table as text. Types and cells are keyed by column name.
type contents struct {
	types map[string]string
	rows  []map[string]string
}

// readCheckpoint gives the rows that readers of the table see, with their hidden columns too.
func readCheckpoint(ctx context.Context, opened *engine.Table) (contents, error) {
	t, c := opened.Table, contents{types: map[string]string{}}
	for _, f := range slices.Backward(fieldsOf(t)) {
		c.types[f.name] = f.typ.String()
	}
	head, err := opened.Checkpoint.Refresh(ctx)
	if err != nil {
		return c, err
	}
	scanner := t.NewFullScanner(head.Clock)
	for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
		if g.Partition.Area != table.Live {
			continue
		}
		err := opened.Checkpoint.EachRow(ctx, head, g, func(key, state []byte) error {
			row, err := scanner.Read(key, state)
			if err == nil {
				c.rows = append(c.rows, cellsOf(t, row.Values, g.Partition.Folder))
			}
			return err
		})
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func cellsOf(t *table.Table, values []value.Value, folder string) map[string]string {
	cells := map[string]string{}
	for i, c := range t.Columns {
		cells[c.Name] = null
		if values[i].Valid {
			cells[c.Name] = string(value.Append(nil, c.Type, &values[i], t.Zone))
		}
	}
	levels := table.PartitionValues(folder)
	for i, p := range t.Partitions {
		cells[p.Name] = levels[i]
	}
	return cells
}
