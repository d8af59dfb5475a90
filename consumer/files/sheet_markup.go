package files

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// The library streams a sheet's values, but tells a cell's type and style only from a tree that takes
// twenty times the sheet's size. So those are read from the markup here.

// cellMarkup is what a sheet says of a cell besides its value.
type cellMarkup struct {
	column, row int    // from 1
	kind        string // as the file spells it: empty or n for a number, b for a boolean
	style       int
	isFormula   bool
}

// scanMarkup calls visit for each cell, and gives the ranges of merged cells.
func scanMarkup(book *excelize.File, sheet string, visit func(*cellMarkup) error) (merged []string, _ error) {
	markup, err := sheetPart(book, sheet)
	if err != nil {
		return nil, err
	}
	var cell cellMarkup
	for decoder := newXMLDecoder(book, markup); err == nil; {
		var token xml.Token
		token, err = decoder.Token()
		if end, isEnd := token.(xml.EndElement); isEnd && end.Name.Local == "c" {
			err = visit(&cell)
		}
		start, _ := token.(xml.StartElement)
		switch start.Name.Local {
		case "row": // a row or a cell that does not say where it is follows the last
			cell = cellMarkup{row: cell.row + 1}
			if number := attribute(start, "r"); number != "" {
				cell.row, err = strconv.Atoi(number)
			}
		case "c":
			cell.column, cell.kind, cell.isFormula = cell.column+1, attribute(start, "t"), false
			cell.style, _ = strconv.Atoi(attribute(start, "s"))
			if place := attribute(start, "r"); place != "" {
				cell.column, _, err = excelize.CellNameToCoordinates(place)
			}
		case "f":
			cell.isFormula = true
		case "mergeCell":
			merged = append(merged, attribute(start, "ref"))
		}
	}
	if errors.Is(err, io.EOF) {
		return merged, nil
	}
	return nil, err
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func newXMLDecoder(book *excelize.File, markup []byte) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(markup))
	decoder.CharsetReader = book.CharsetReader
	return decoder
}

// sheetPart gives a sheet's markup, by way of the workbook's list of its parts.
func sheetPart(book *excelize.File, sheet string) ([]byte, error) {
	part := func(name string) []byte {
		stored, _ := book.Pkg.Load(name)
		content, _ := stored.([]byte)
		return content
	}
	var parts struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	if err := newXMLDecoder(book, part("xl/_rels/workbook.xml.rels")).Decode(&parts); err != nil {
		return nil, err
	}
	for _, listed := range book.WorkBook.Sheets.Sheet {
		for _, related := range parts.Relationship {
			name, isAbsolute := strings.CutPrefix(strings.ReplaceAll(related.Target, `\`, "/"), "/")
			if !isAbsolute {
				name = path.Join("xl", name)
			}
			if listed.Name == sheet && related.ID == listed.ID && part(name) != nil {
				return part(name), nil
			}
		}
	}
	return nil, errors.New("the workbook lacks its cells")
}
