package dimension

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
	"github.com/accrue-stream/accrue/consumer/format/record"
	"github.com/accrue-stream/accrue/table/value"
)

var errNotUTF8 = errors.New("the text is not UTF-8; save the file as UTF-8, or set the dimension's `encoding`")

// snapshot is what was read from one set of files.
type snapshot struct {
	*index
	contentHash uint64 // of the rows, in any order
	// unterminated is a delimited file that ends without a line end, if there is one.
	unterminated string
}

// loader builds a snapshot, in the order of its files.
type loader struct {
	mark value.Mark // the decimal mark of the current file
	snapshot
	view   *view
	inputs []files.Input
	scope  record.Scope
	json   *jsonscan.Extractor
	record *record.Record // the key, and then the view's fields

	// The file being read.
	input   int
	folders []member
	header  []member

	members  map[string]member // by name, as they are met
	jsonRows int
	inJSON   []bool // for each slot, whether any JSON row had it
	keyed    bool   // some row had a key
	key, row []byte
}

// member is what a field's name means to the view.
type member struct {
	targets  []record.Target
	inner    *jsonscan.Extractor // for names that reach into a cell that holds a JSON object
	nameHash uint64
}

func (v *view) read(from snapshotFiles) (*snapshot, error) {
	if err := files.CheckParents(from.path); err != nil {
		return nil, err
	}
	names := v.names()
	l := &loader{
		snapshot: snapshot{index: newIndex()}, view: v, scope: record.NewScope(names...), record: record.New(len(names)),
		input: -1, members: map[string]member{}, inJSON: make([]bool, len(names)),
	}
	l.json = jsonscan.NewExtractor(l.scope)
	options := &files.Options{Text: v.Text, KeyFields: names[:1], Fields: names, Zone: v.values.Zone}
	for _, file := range from.files {
		l.inputs = append(l.inputs, files.Input{File: file, Options: options})
	}
	err := files.Read(context.Background(), l.inputs, 1, func() func(*files.Chunk) error { return l.addChunk })
	if changed := from.checkUnchanged(); changed != nil {
		return nil, changed
	}
	switch missing := slices.Index(l.inJSON, false); {
	case err != nil:
		return nil, err
	case l.jsonRows > 0 && missing >= 0:
		return nil, fmt.Errorf("%s: no row has the field %s", from.path, names[missing])
	case l.keyed && l.rowCount == 0:
		return nil, fmt.Errorf("%s: no %s is a %s, as the column that looks it up is; check `key`, or make that column a string", from.path, v.Key, v.keyType)
	}
	if v.CIDR {
		l.flattenNetworks()
	}
	read := l.snapshot // without the loader's buffers
	return &read, nil
}

func (l *loader) member(name []byte) member {
	const membersMax = 10_000 // JSON whose names are data must not fill memory
	m, known := l.members[string(name)]
	if !known {
		var inner record.Scope
		m.targets, inner = l.scope.Resolve(string(name))
		if inner != nil {
			m.inner = jsonscan.NewExtractor(inner)
		}
		m.nameHash = xxhash.Sum64(bytes.ToLower(bytes.TrimSpace(name)))
		if len(l.members) < membersMax {
			l.members[string(name)] = m
		}
	}
	return m
}

func (l *loader) addChunk(c *files.Chunk) error {
	path := l.inputs[c.Input].Path
	if c.Input != l.input {
		if err := l.startFile(c); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	c.Partial = false // two rows for one key are compared in every field
	if c.Unterminated {
		l.unterminated = path
	}
	return c.Records(func(r *files.Record) error {
		if err := l.addRecord(r); err != nil {
			return fmt.Errorf("%s:%d: %w", path, r.Line, err)
		}
		return nil
	})
}

func (l *loader) startFile(c *files.Chunk) error {
	l.input, l.folders, l.header, l.mark = c.Input, nil, nil, l.view.Text.MarkWith(c.Separator)
	present := slices.Clone(c.Header)
	for _, folder := range l.inputs[c.Input].Folders {
		present = append(present, folder.Name)
		l.folders = append(l.folders, l.member([]byte(folder.Name)))
	}
	for _, name := range c.Header {
		l.header = append(l.header, l.member([]byte(name)))
	}
	for _, name := range l.view.names() {
		gives := func(field string) bool {
			targets, inner := record.NewScope(name).Resolve(field)
			return targets != nil || inner != nil
		}
		if c.Header != nil && !slices.ContainsFunc(present, gives) {
			return fmt.Errorf("there is no column %s; the columns are %.500q", name, strings.Join(c.Header, ", "))
		}
	}
	return nil
}

func (l *loader) addRecord(r *files.Record) error {
	if r.Fault != "" {
		return errors.New(r.Fault)
	}
	if r.Cells == nil && string(r.Text) == "null" {
		return nil
	}
	unkept, err := l.extract(r)
	if err != nil {
		return err
	}
	key := trim(l.text(0))
	if len(key) == 0 {
		return nil
	}
	l.keyed = true
	if l.key, err = l.view.appendKey(l.key[:0], key); err != nil {
		return fmt.Errorf("%s: %w", l.view.Key, err)
	} else if len(l.key) == 0 {
		return nil
	}
	l.row = startRow(l.row, l.key)
	for i, f := range l.view.fields {
		var v value.Value
		text, err := l.mark.Respell(f.Type, l.text(1+i))
		if err == nil {
			v, err = f.values.Parse(f.Type, text)
		}
		if err == nil && !utf8.Valid(v.Text) {
			err = errNotUTF8
		}
		if err != nil {
			return fmt.Errorf("%s, for the %s column %s: %w", f.Field, f.Type, f.Name, err)
		}
		l.row = appendField(l.row, f.Type.Kind, &v)
	}
	finishRow(l.row, uint32(unkept>>32))
	switch existing := l.add(l.row); {
	case existing == nil:
		l.contentHash += xxhash.Sum64(l.row[rowHeaderBytes:])
	case !bytes.Equal(existing, l.row):
		return fmt.Errorf("the key %.200q has an earlier row that differs from this one; keep one of them", key)
	}
	if len(l.rows.data) > rowsBytesMax {
		return fmt.Errorf("the keys and fields in use exceed %d MiB; leave out the rows that are never looked up", rowsBytesMax>>20)
	}
	return nil
}

// text is empty for a field that is null or absent.
func (l *loader) text(slot int) []byte {
	if f := &l.record.Fields[slot]; f.Kind != record.Null {
		return f.Text
	}
	return nil
}

// extract fills l.record, and gives a hash of the record's other fields that does not depend on their order.
func (l *loader) extract(r *files.Record) (unkept uint64, err error) {
	note := func(m member, text []byte) {
		if m.targets == nil && len(text) > 0 {
			unkept += (m.nameHash | 1) * xxhash.Sum64(trim(text))
		}
	}
	l.record.Reset()
	if r.Cells == nil {
		if err := l.json.Extract(l.record, r.Text); err != nil {
			return 0, err
		}
		err = jsonscan.Items(r.Text, func(name, text []byte) {
			if string(text) != "null" {
				note(l.member(name), bytes.Trim(text, `"`))
			}
		})
	}
	// Backward, since a repeated name means its first column.
	for i, cell := range slices.Backward(r.Cells) {
		l.record.Set(l.header[i].targets, record.Text, cell, 0)
		note(l.header[i], cell)
		if inner := l.header[i].inner; inner != nil {
			inner.Within(l.record, cell)
		}
	}
	for slot, f := range l.record.Fields {
		if f.Kind == record.Broken {
			return 0, fmt.Errorf("%s: %s", l.view.names()[slot], f.Text)
		}
	}
	for i, folder := range l.folders {
		for _, target := range folder.targets {
			if f := &l.record.Fields[target.Slot]; f.Kind == record.Absent {
				f.Kind, f.Text = record.Text, []byte(l.inputs[l.input].Folders[i].Value)
			}
		}
	}
	if r.Cells == nil {
		l.jsonRows++
		for slot := range l.inJSON {
			l.inJSON[slot] = l.inJSON[slot] || l.record.Fields[slot].Kind != record.Absent
		}
	}
	return unkept, err
}
