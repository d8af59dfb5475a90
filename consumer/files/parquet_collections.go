package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/accrue-stream/accrue/consumer/format/jsonscan"
)

// node is a list, a map or a group, or a part of one. It prints as JSON.
type node struct {
	column   *parquet.Column
	children []*node
	leaves   []*leaf // at and below it
}

// leaf walks the values of one column inside a list or map, whose rows may span pages.
type leaf struct {
	parquetColumn
	reader parquet.ValueReader
	buffer [64]parquet.Value
	ahead  []parquet.Value
	text   []byte
	// typed prints numbers and booleans as such, and not as strings.
	typed bool
}

func isCollection(column *parquet.Column) bool {
	children := column.Columns()
	return column.Repeated() || len(children) == 1 && children[0].Repeated()
}

func newNode(column *parquet.Column, printers printers) (*node, error) {
	n := &node{column: column}
	if column.Leaf() {
		print, err := printers.of(column)
		n.leaves = []*leaf{{parquetColumn: parquetColumn{index: column.Index(), print: print, stored: plainPages{column: column}}}}
		return n, err
	}
	for _, below := range column.Columns() {
		child, err := newNode(below, printers)
		if err != nil {
			return nil, err
		}
		n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
	}
	return n, nil
}

// peek gives the next value, which lasts until the next call, or nil at the end of the row group.
func (l *leaf) peek() (*parquet.Value, error) {
	for len(l.ahead) == 0 {
		if l.page == nil {
			page, err := l.pages.ReadPage()
			if err == io.EOF {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
			l.page, l.reader = page, page.Values()
		}
		n, err := l.reader.ReadValues(l.buffer[:])
		if err != nil && err != io.EOF {
			return nil, err
		}
		l.ahead = l.buffer[:n]
		if n == 0 {
			parquet.Release(l.page)
			l.page = nil
		}
	}
	return &l.ahead[0], nil
}

func (l *leaf) take() (*parquet.Value, error) {
	v, err := l.peek()
	if v == nil {
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	l.ahead = l.ahead[1:]
	return v, nil
}

// skipIfAbsent passes over a null, or a list with no items.
func (n *node) skipIfAbsent() (absent bool, err error) {
	if v, err := n.leaves[0].peek(); err != nil || v != nil && v.DefinitionLevel() >= n.column.MaxDefinitionLevel() {
		return false, err
	}
	for _, l := range n.leaves {
		if _, err := l.take(); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (n *node) appendJSON(dst []byte) ([]byte, error) {
	if n.column.Repeated() {
		return n.appendRepeated(dst, "[]", n.appendPresent)
	}
	if absent, err := n.skipIfAbsent(); absent || err != nil {
		return append(dst, "null"...), err
	}
	return n.appendPresent(dst)
}

func (n *node) appendRepeated(dst []byte, brackets string, appendItem func([]byte) ([]byte, error)) ([]byte, error) {
	if absent, err := n.skipIfAbsent(); absent || err != nil {
		return append(dst, brackets...), err
	}
	start := len(dst)
	for before := brackets[0]; len(dst)-start <= RecordBytesMax; before = ',' {
		var err error
		if dst, err = appendItem(append(dst, before)); err != nil {
			return nil, err
		}
		if next, err := n.leaves[0].peek(); next == nil || next.RepetitionLevel() < n.column.MaxRepetitionLevel() {
			return append(dst, brackets[1]), err
		}
	}
	return nil, fmt.Errorf("the value is longer than %d MiB", RecordBytesMax>>20)
}

func (n *node) appendPresent(dst []byte) (_ []byte, err error) {
	if n.column.Leaf() {
		return n.leaves[0].appendValue(dst, n.leaves[0].typed)
	}
	if len(n.children) == 1 && n.children[0].column.Repeated() {
		return n.children[0].appendCollection(dst, strings.HasPrefix(n.column.Type().String(), "MAP"))
	}
	before := byte('{')
	for _, child := range n.children {
		dst = append(jsonscan.AppendString(append(dst, before), []byte(child.column.Name())), ':')
		if dst, err = child.appendJSON(dst); err != nil {
			return nil, err
		}
		before = ','
	}
	return append(dst, '}'), nil
}

// appendCollection leaves out the repeated group that Parquet puts around each item of a list or map.
func (n *node) appendCollection(dst []byte, isMap bool) ([]byte, error) {
	switch name := n.column.Name(); {
	case isMap && len(n.children) == 2 && n.children[0].column.Leaf():
		return n.appendRepeated(dst, "{}", n.appendMapEntry)
	case len(n.children) == 1 && name != "array" && !strings.HasSuffix(name, "_tuple"): // older writers' names for the item itself
		return n.appendRepeated(dst, "[]", n.children[0].appendJSON)
	}
	return n.appendJSON(dst)
}

func (n *node) appendMapEntry(dst []byte) ([]byte, error) {
	dst, err := n.leaves[0].appendValue(dst, false)
	if err != nil {
		return nil, err
	}
	return n.children[1].appendJSON(append(dst, ':'))
}

func (l *leaf) appendValue(dst []byte, typed bool) ([]byte, error) {
	v, err := l.take()
	if err != nil {
		return nil, err
	}
	if l.print == nil {
		return jsonscan.AppendString(dst, v.ByteArray()), nil
	}
	l.text = l.print(l.text[:0], v)
	if typed && json.Valid(l.text) { // which a time, a UUID and NaN are not
		return append(dst, l.text...), nil
	}
	return jsonscan.AppendString(dst, l.text), nil
}
