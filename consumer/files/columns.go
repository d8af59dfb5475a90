package files

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/table/value"
)

// columns is the header of delimited text or of a sheet, with the rules for the cells below it.
type columns struct {
	names []string
	// named counts the columns up to the last that has a name.
	named int
	// literal says that a quote is plain text, even after an equals sign.
	literal        bool
	keepsNullWords bool
}

func newColumns[Name string | []byte](header []Name) columns {
	h := columns{names: make([]string, len(header))}
	for i, name := range header {
		h.names[i] = string(bytes.TrimSpace(unwrapFormula([]byte(name))))
		if h.names[i] != "" {
			h.named = i + 1
		}
	}
	return h
}

// hasKey reports whether a row names a key field, and so is the header. If a folder gives the key, any row does.
func (in *Input) hasKey(cells [][]byte) bool {
	return slices.ContainsFunc(in.KeyFields, func(key string) bool {
		return slices.ContainsFunc(cells, func(cell []byte) bool { return SameName(string(unwrapFormula(cell)), key) }) ||
			slices.ContainsFunc(in.Folders, func(field Field) bool { return SameName(field.Name, key) })
	})
}

// likelyKey matches a number, a code or an e-mail address, and no words of a title.
var likelyKey = regexp.MustCompile(`^[!-~]*[0-9@][!-~]*$`)

// checkTitle refuses a row above the header that looks like those below it, as in a file that was sorted with its header.
func (in *Input) checkTitle(header *columns, cells [][]byte) error {
	key := slices.IndexFunc(header.names, func(name string) bool {
		return slices.ContainsFunc(in.KeyFields, func(field string) bool { return SameName(name, field) })
	})
	if key < 0 || len(cells) < header.named || !likelyKey.Match(bytes.TrimSpace(cells[key])) {
		return nil
	}
	if header.named > 1 && allBlank(cells[:key]) && allBlank(cells[key+1:]) {
		return nil
	}
	return fmt.Errorf("the row of %s %.100q is above the header, so it would be skipped as a title; move the header to the top, or remove that row",
		header.names[key], cells[key])
}

func (in *Input) keyNames() string { return strings.Join(in.KeyFields, " or ") }

// isHeader spots the header where pages or files were joined.
func (h *columns) isHeader(cells [][]byte) bool {
	if len(cells) < h.named {
		return false
	}
	for i, name := range slices.Backward(h.names[:h.named]) {
		cell := cells[i]
		if i == 0 && bytes.HasPrefix(cell, byteOrderMark) {
			cell = bytes.Trim(cell[len(byteOrderMark):], `"`)
		}
		if !bytes.EqualFold(bytes.TrimSpace(cell), []byte(name)) {
			return false
		}
	}
	return true
}

// values cleans a row in place, and gives one cell for each name. A null becomes nil, and the guards that keep
// a spreadsheet from reformatting a value, such as ="007" or a leading apostrophe, are removed.
func (h *columns) values(cells [][]byte) [][]byte {
	if len(cells[0]) > 0 && cells[0][0] == '`' {
		dropBackticks(cells[:min(h.named, len(cells))])
	}
	for len(cells) < len(h.names) {
		cells = append(cells, nil)
	}
	cells = cells[:len(h.names)]
	for i, cell := range cells {
		if len(cell) == 0 {
			cells[i] = nil
		} else if cell[0] > '9' || cell[0] == '\'' {
			cells[i] = h.value(cell)
		}
	}
	return cells
}

func (h *columns) value(cell []byte) []byte {
	if cell[0] == '=' && !h.literal {
		cell = unwrapFormula(cell)
	}
	if len(cell) > len("'1999") && (cell[0] == '\'' || cell[0] == '`') && value.IsDigits(cell[1:]) {
		return cell[1:]
	}
	switch string(cell) {
	case "":
		return nil
	case `\N`, "NULL", "null":
		if !h.keepsNullWords {
			return nil
		}
	}
	return cell
}

// unwrapFormula gives the 007 of ="007". Any other formula stays as it is.
func unwrapFormula(cell []byte) []byte {
	inner, opened := bytes.CutPrefix(cell, []byte(`="`))
	inner, closed := bytes.CutSuffix(inner, []byte(`"`))
	if !opened || !closed || bytes.Count(inner, []byte(`"`)) != 2*bytes.Count(inner, []byte(`""`)) {
		return cell
	}
	if bytes.IndexByte(inner, '"') >= 0 {
		return bytes.ReplaceAll(inner, []byte(`""`), []byte(`"`))
	}
	return inner
}

// dropBackticks removes the backtick that starts every cell in WeChat Pay's bills.
func dropBackticks(cells [][]byte) {
	if slices.ContainsFunc(cells, func(cell []byte) bool { return !bytes.HasPrefix(cell, []byte("`")) }) {
		return
	}
	for i, cell := range cells {
		cells[i] = cell[1:]
	}
}

func allBlank(cells [][]byte) bool {
	for _, cell := range cells {
		if len(trimBlank(cell)) > 0 {
			return false
		}
	}
	return true
}
