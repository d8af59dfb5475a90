package jsonscan

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

// Each function here checks one piece of JSON that starts at i, and gives the offset after it.
// A failure is negative: the complement of the offending byte's offset, or tooDeep.
const tooDeep = math.MinInt

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\n' || data[i] == '\r' || data[i] == '\t') {
		i++
	}
	return i
}

// skipValue is given the number of objects and arrays that enclose the value.
func skipValue(data []byte, i, depth int) int {
	if i == len(data) {
		return ^i
	}
	switch data[i] {
	case '"':
		i, _ = skipString(data, i)
		return i
	case '{', '[':
		return skipContainer(data, i, depth+1, nil)
	case 'n':
		return skipLiteral(data, i, "null")
	case 't':
		return skipLiteral(data, i, "true")
	case 'f':
		return skipLiteral(data, i, "false")
	}
	return skipNumber(data, i)
}

// skipContainer shows each item of an object or array to visit, if that is not nil.
func skipContainer(data []byte, i, depth int, visit func(name, value []byte)) int {
	if depth > record.DepthMax {
		return tooDeep
	}
	closer := data[i] + ('}' - '{') // the brackets are as far apart as the braces
	i, more := nextItem(data, i, true, closer)
	for more {
		var name []byte
		if closer == '}' {
			if name, i = skipName(data, i); i < 0 {
				return i
			}
		}
		end := skipValue(data, i, depth)
		if end < 0 {
			return end
		}
		if visit != nil {
			visit(name, data[i:end])
		}
		i, more = nextItem(data, end, false, closer)
	}
	return i
}

// nextItem moves from an opening bracket, or from the end of a value, to the next item or past the closer.
func nextItem(data []byte, i int, opening bool, closer byte) (next int, more bool) {
	if opening {
		i++
	}
	switch i = skipSpace(data, i); {
	case i == len(data):
		return ^i, false
	case data[i] == closer:
		return i + 1, false
	case opening:
		return i, true
	case data[i] == ',':
		return skipSpace(data, i+1), true
	}
	return ^i, false
}

// skipName gives a member's name, still escaped, and the offset of its value, which is within data.
func skipName(data []byte, i int) (name []byte, value int) {
	if i == len(data) || data[i] != '"' {
		return nil, ^i
	}
	end, _ := skipString(data, i)
	if end < 0 {
		return nil, end
	}
	colon := skipSpace(data, end)
	if colon == len(data) || data[colon] != ':' {
		return nil, ^colon
	}
	if value = skipSpace(data, colon+1); value == len(data) {
		return nil, ^value
	}
	return data[i+1 : end-1], value
}

func skipLiteral(data []byte, i int, word string) int {
	if len(data)-i < len(word) || string(data[i:i+len(word)]) != word {
		return ^i
	}
	return i + len(word)
}

func skipString(data []byte, i int) (end int, escaped bool) {
	for i++; ; {
		i = skipPlain(data, i)
		if i >= len(data) {
			return ^len(data), false
		}
		switch c := data[i]; {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			_, size := unescape(data[i:])
			if size == 0 {
				return ^i, false
			}
			i, escaped = i+size, true
		case c < ' ':
			return ^i, false
		default:
			i++
		}
	}
}

// skipPlain stops at a quote, a backslash or a control character, or else within a word of the end.
func skipPlain(data []byte, i int) int {
	for ; i+wordBytes <= len(data); i += wordBytes {
		if marks := notPlain(binary.LittleEndian.Uint64(data[i:])); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	return i
}

func skipNumber(data []byte, i int) int {
	if data[i] == '-' {
		i++
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else if i = skipDigits(data, i); i < 0 {
		return i
	}
	if i < len(data) && data[i] == '.' {
		if i = skipDigits(data, i+1); i < 0 {
			return i
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return skipDigits(data, i)
	}
	return i
}

// skipDigits wants at least one.
func skipDigits(data []byte, start int) int {
	i := start
	for i < len(data) && data[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}
