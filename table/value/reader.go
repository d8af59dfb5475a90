package value

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Reader reads the values of one source. It holds no state, so it is safe for concurrent use.
type Reader struct {
	// Zone is the zone of times that carry none.
	Zone *Zone
	// TableZone is the zone in which timestamps are published, if it may be another.
	TableZone *Zone
	// Format, if set, is tried before the spellings that need no setting.
	Format *TimeFormat
	// Since1970 makes a date or timestamp before 1970-01-02 null, as it makes the time of an event none.
	Since1970 bool
	// EpochIsWall makes an epoch that is finer than seconds a wall-clock time in Zone, as Debezium writes them.
	EpochIsWall bool
}

// Parse reads a JSON string's content, a JSON number or literal as written, or a CSV cell.
// Blank text is null for every type but String, whose value borrows text.
func (r *Reader) Parse(t Type, text []byte) (Value, error) {
	if t.Kind == String {
		return Value{Text: text, Valid: true}, nil
	}
	text = trim(text)
	if len(text) == 0 {
		return Value{}, nil
	}
	// The Value is built once, at the end: copying one from call to call costs more than parsing.
	var hi, lo int64
	var err error
	switch t.Kind {
	case Bigint, Int:
		lo, err = parseInteger(t, text)
	case Decimal:
		hi, lo, err = parseDecimal(t, text)
	case Double:
		lo, err = parseDouble(text)
	case Boolean:
		lo, err = parseBoolean(text)
	default:
		read, err := r.read(text, !r.Since1970)
		if !read.isSet {
			return Value{}, err
		}
		lo, valid, err := r.TimeValue(t.Kind, read.micros, read.isInstant)
		return Value{Lo: lo, Valid: valid}, err
	}
	if err != nil {
		return Value{}, err
	}
	return Value{Lo: lo, Hi: hi, Valid: true}, nil
}

// trim is bytes.TrimSpace without the call, for the text that needs none.
func trim(text []byte) []byte {
	if n := len(text); n > 0 && isDigit(text[0]) && isDigit(text[n-1]) {
		return text
	}
	return bytes.TrimSpace(text)
}

func parseBoolean(text []byte) (int64, error) {
	switch {
	case isOneOf(text, "true", "1", "t", "yes", "y"):
		return 1, nil
	case isOneOf(text, "false", "0", "f", "no", "n"):
		return 0, nil
	}
	// MySQL's BOOLEAN is a TINYINT, in which all but zero is true.
	if n, err := parseInteger(Type{Kind: Int}, text); err == nil && n >= math.MinInt8 && n <= math.MaxUint8 {
		return min(n*n, 1), nil
	}
	return 0, refuse(text, "is not a boolean; use true or false, 1 or 0, yes or no")
}

// isOneOf reports whether text is one of some ASCII words, ignoring case.
func isOneOf(text []byte, words ...string) bool {
	for _, word := range words {
		if len(word) == len(text) && strings.EqualFold(string(text), word) {
			return true
		}
	}
	return false
}

// quotedCharactersMax is how much of a value an error shows.
const quotedCharactersMax = 60

// refuse makes an error that quotes a value and says what is wrong with it.
func refuse(text []byte, problem string, args ...any) error {
	shown, characters := string(text[:min(len(text), 4*quotedCharactersMax+1)]), 0
	for i := range shown {
		characters++
		if characters > quotedCharactersMax {
			shown = shown[:i] + "…"
			break
		}
	}
	return fmt.Errorf("%s %s", strconv.Quote(shown), fmt.Sprintf(problem, args...))
}
