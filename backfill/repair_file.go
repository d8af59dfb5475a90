package backfill

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// ReadKeys reads the key column of a file, or a file that has only a key on each line.
func ReadKeys(ctx context.Context, t *table.Table, path string) (keys []GivenKey, err error) {
	err = readKeyed(ctx, t, path, table.TextLayout{}, func(row *keyedRow) error {
		keys = append(keys, row.GivenKey)
		return nil
	})
	if len(keys) > 0 {
		return keys, err
	}
	if err == nil {
		return nil, fmt.Errorf("%s has no keys", path)
	}
	// The file has no header with the key's name, so try it as a plain list. If it is none, the first error says more.
	asList := readKeyed(ctx, t, path, table.TextLayout{Header: []string{t.Columns[t.Key].Name}}, func(row *keyedRow) error {
		// A file with several columns, and another name for the key, must not pass for a list.
		if len(row.cells) > 1 || bytes.ContainsAny(row.cells[0], ",;\t") {
			return err
		}
		keys = append(keys, row.GivenKey)
		return nil
	})
	if asList != nil || len(keys) == 0 {
		return nil, err
	}
	return keys, nil
}

// ReadCorrections reads a file with the key column, and a column for each thing to pin. An empty cell pins nothing.
func ReadCorrections(ctx context.Context, t *table.Table, path string) (all []Corrections, err error) {
	indexes := map[string]int{}
	err = readKeyed(ctx, t, path, table.TextLayout{}, func(row *keyedRow) error {
		pins, err := row.pins(t)
		i, isRepeated := indexes[string(row.Key)]
		switch {
		case isRepeated:
			all[i].List = append(all[i].List, pins...)
		case len(pins) > 0:
			indexes[string(row.Key)] = len(all)
			all = append(all, Corrections{row.GivenKey, pins})
		}
		return err
	})
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s has no value to pin", path)
	}
	return all, err
}

// keyedRow is a row of a file. Its cells are valid only during the call that gets it.
type keyedRow struct {
	GivenKey
	names   []string
	cells   [][]byte
	keyCell int
	mark    value.Mark
}

func (r *keyedRow) pins(t *table.Table) (pins []table.Correction, _ error) {
	for i, name := range r.names {
		isBlank := len(bytes.TrimSpace(r.cells[i])) == 0
		if i == r.keyCell || name == "" && isBlank {
			continue
		}
		target, err := t.ParseTarget(name)
		if err != nil {
			return nil, err
		}
		if isBlank {
			continue
		}
		text, err := r.mark.Respell(t.TypeOf(&target), r.cells[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		pin, err := t.ParsePin(target, text)
		if err != nil {
			return nil, err
		}
		pins = append(pins, pin)
	}
	return pins, nil
}

func readKeyed(ctx context.Context, t *table.Table, path string, layout table.TextLayout, each func(*keyedRow) error) error {
	listing, err := files.List(path)
	if err != nil {
		return err
	}
	options := &files.Options{Text: layout, KeyFields: []string{t.Columns[t.Key].Name}, Zone: t.Zone}
	var inputs []files.Input
	for _, file := range listing.Files {
		inputs = append(inputs, files.Input{File: files.File{Entry: file.Entry}, Options: options})
	}
	read := func(c *files.Chunk) error {
		return c.Records(func(record *files.Record) error {
			row := keyedRow{names: c.Header, cells: record.Cells, mark: layout.MarkWith(c.Separator)}
			row.Line = fmt.Sprintf("%s:%d: ", inputs[c.Input].Path, record.Line)
			err := row.read(t, record)
			if err == nil {
				err = each(&row)
			}
			if err != nil {
				return fmt.Errorf("%s%w", row.Line, err)
			}
			return nil
		})
	}
	return files.Read(ctx, inputs, 1, func() func(*files.Chunk) error { return read })
}

func (r *keyedRow) read(t *table.Table, record *files.Record) (err error) {
	if record.Fault != "" {
		return errors.New(record.Fault)
	}
	if record.Cells == nil {
		if err := r.splitJSON(record.Text); err != nil {
			return err
		}
	}
	name := t.Columns[t.Key].Name
	r.keyCell = slices.IndexFunc(r.names, func(other string) bool { return files.SameName(name, other) })
	if r.keyCell < 0 {
		return fmt.Errorf("there is no %s", name)
	}
	if err := value.CheckID(t.Columns[t.Key].Type.Kind, r.cells[r.keyCell]); err != nil {
		return err
	}
	r.Key, err = t.ParseKey(string(value.WithoutZeroFraction(r.cells[r.keyCell])))
	return err
}

func (r *keyedRow) splitJSON(text []byte) error {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil {
		return errors.New("it is not a JSON object")
	}
	r.names = slices.Sorted(maps.Keys(members))
	for _, name := range r.names {
		cell, unquoted := members[name], ""
		if json.Unmarshal(cell, &unquoted) == nil {
			cell = []byte(unquoted) // or empty, for null
		}
		r.cells = append(r.cells, cell)
	}
	return nil
}
