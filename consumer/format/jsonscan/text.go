package jsonscan

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// strayByte plus a byte that is not UTF-8 is the lone surrogate that stands for it, as in Python's surrogateescape.
const strayByte = 0xdc00

var simpleEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the escape that text starts with. Its size is zero if there is none.
func unescape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if c := simpleEscapes[text[1]]; c != 0 {
		return rune(c), 2
	}
	if text[1] != 'u' || len(text) < 6 {
		return 0, 0
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:6]); err != nil {
		return 0, 0
	}
	return rune(unit[0])<<8 | rune(unit[1]), 6
}

// appendUnescaped takes the inside of a checked string. Half of a surrogate pair gives a byte that is not UTF-8,
// so that it is refused where it is used, and not silently replaced.
func appendUnescaped(dst, text []byte) []byte {
	for {
		plain := bytes.IndexByte(text, '\\')
		if plain < 0 {
			return append(dst, text...)
		}
		r, size := unescape(text[plain:])
		dst, text = append(dst, text[:plain]...), text[plain+size:]
		if utf16.IsSurrogate(r) {
			low, size := unescape(text)
			pair := utf16.DecodeRune(r, low)
			if pair == utf8.RuneError {
				dst = append(dst, byte(r)|0x80)
				continue
			}
			r, text = pair, text[size:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// AppendString quotes any bytes so that Unescape gives them back. One that is not UTF-8 is written \udcXX.
func AppendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', text[0])
		case r < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, r)
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\u%04x`, strayByte+int(text[0]))
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return append(dst, '"')
}

// Items shows each item of an object or array to visit, as it is written. An array's items have no name.
func Items(data []byte, visit func(name, value []byte)) error {
	if len(data) == 0 || data[0] != '{' && data[0] != '[' {
		return finish(data, ^0)
	}
	return finish(data, skipContainer(data, 0, 1, visit))
}

// Unescape gives the text, never nil, of a name that Items showed or of what is between a string's quotes.
func Unescape(text []byte) []byte { return appendUnescaped([]byte{}, text) }
