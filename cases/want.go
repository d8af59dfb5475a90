package cases

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// want is the expected result of a step: its want.json and want.csv.
type want struct {
	facts
	now int64
	// all are the table's fields, and fields those that want.csv has.
	all, fields []field
	rows        []wantedRow
	// isExact is set if the file has a \N, which no spreadsheet writes. Empty cells and spaces then count as they stand.
	isExact bool
}

// facts is the content of want.json.
type facts struct {
	Now    string            `json:"now"`
	Counts map[string]int64  `json:"counts"`
	Types  map[string]string `json:"types"`
}

type wantedRow struct {
	line  int64
	cells []string
}

func readWant(ctx context.Context, folder string, t *table.Table) (*want, error) {
	w := &want{all: fieldsOf(t)}
	path := filepath.Join(folder, factsFile)
	if err := w.readFacts(path, t.Zone); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, w.readRows(ctx, filepath.Join(folder, rowsFile), t.Zone)
}

func (w *want) readFacts(path string, zone *value.Zone) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&w.facts); err != nil {
		return fmt.Errorf(`%w; it takes "now", "counts" and "types", as in {"now": "2026-06-11 08:00:00"}`, err)
	}
	if w.now, err = (&value.Reader{Zone: zone}).Time([]byte(w.Now)); err != nil {
		return fmt.Errorf("now: %w", err)
	}
	return nil
}

func (w *want) readRows(ctx context.Context, path string, zone *value.Zone) error {
	entry, err := files.Stat(path)
	if err != nil {
		return err
	}
	options := &files.Options{Zone: zone, KeepsNullWords: true}
	for _, f := range w.all {
		options.KeyFields = append(options.KeyFields, f.name)
	}
	read := func(c *files.Chunk) error {
		places, err := w.matchHeader(c.Header)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return c.Records(func(record *files.Record) error {
			if err := w.addRow(record, places, options.Text.MarkWith(c.Separator)); err != nil {
				return fmt.Errorf("%s:%d: %w", path, record.Line, err)
			}
			return nil
		})
	}
	return files.Read(ctx, []files.Input{{File: files.File{Entry: entry}, Options: options}}, 1, func() func(*files.Chunk) error { return read })
}

// matchHeader sets the fields, and gives the place of each in the header.
func (w *want) matchHeader(header []string) (places []int, _ error) {
	w.fields = nil
	for place, name := range header {
		if strings.TrimSpace(name) == "" {
			continue
		}
		i := slices.IndexFunc(w.all, func(f field) bool { return files.SameName(f.name, name) })
		if i < 0 {
			return nil, fmt.Errorf("the table has no column %q", name)
		}
		w.fields, places = append(w.fields, w.all[i]), append(places, place)
	}
	return places, nil
}

func (w *want) addRow(record *files.Record, places []int, mark value.Mark) error {
	switch {
	case record.Fault != "":
		return errors.New(record.Fault)
	case record.Cells == nil:
		return errors.New("it needs a header, and cells with commas between them")
	}
	row := wantedRow{line: record.Line}
	for i, place := range places {
		cell := record.Cells[place]
		w.isExact = w.isExact || string(cell) == null
		text, err := w.fields[i].spell(cell, mark)
		if err != nil {
			return fmt.Errorf("%s: %w", w.fields[i].name, err)
		}
		row.cells = append(row.cells, text)
	}
	w.rows = append(w.rows, row)
	return nil
}
