package value

import (
	"bytes"
	"regexp"
)

// Mark is the decimal mark of a delimited file. The zero value is a point, with digits that are not grouped.
type Mark string

// The marks. Spreadsheets separate cells with semicolons where the mark is a comma, but so do other programs, hence EitherMark.
const (
	PointMark  Mark = "."
	CommaMark  Mark = ","
	EitherMark Mark = "either"
)

var (
	withComma = regexp.MustCompile(`^[+-]?(\d+|[1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+)(,\d+)?([eE][+-]?\d+)?$`)
	withPoint = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+(\.\d+)?$`)
	withDoubt = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
)

func respelling(grouping, decimal rune) func(rune) rune {
	return func(r rune) rune {
		switch r {
		case grouping, ' ', '\'', '\u00a0', '\u202f':
			return -1
		case decimal:
			return '.'
		}
		return r
	}
}

// Respell gives a cell as Parse reads it. Text that is no number in this spelling, and other types' text, stays as it is.
func (m Mark) Respell(t Type, text []byte) ([]byte, error) {
	if m == "" || t.Kind != Bigint && t.Kind != Int && t.Kind != Decimal && t.Kind != Double {
		return text, nil
	}
	text = trim(text)
	switch rest := bytes.Trim(text, "0123456789+-"); {
	case len(rest) == 0, string(rest) == "." && m != CommaMark && (len(text) < 5 || text[len(text)-4] != '.'): // most cells
	case m == EitherMark && withDoubt.Match(text):
		return nil, refuse(text, `may have a decimal mark or grouped digits; say which with decimal_mark: "." or ","`)
	case m != PointMark && withComma.Match(text):
		return bytes.Map(respelling('.', ','), text), nil
	case m == CommaMark:
		return nil, refuse(text, "is not a number with a decimal comma")
	case withPoint.Match(text):
		return bytes.Map(respelling(',', '.'), text), nil
	}
	return text, nil
}
