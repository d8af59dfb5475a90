package connect

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
)

// unavailable is what Debezium writes for a large value that did not change, and that PostgreSQL therefore did not log.
const unavailable = "__debezium_unavailable_value"

// unavailableForms are its spellings in each type of column, less JSON's punctuation.
var unavailableForms = func() map[string]bool {
	var integers, floats string
	for _, c := range []byte(unavailable) {
		integers += strconv.Itoa(int(c))
		floats += strconv.Itoa(int(c)) + ".0"
	}
	return map[string]bool{
		unavailable: true,
		base64.StdEncoding.EncodeToString([]byte(unavailable)): true,
		hex.EncodeToString([]byte(unavailable)):                true,
		integers:                                               true,
		floats:                                                 true,
		"b68a35a7-17ad-35b3-af2a-ae46edb4545a":                 true, // Java's UUID.nameUUIDFromBytes of it
		unavailable + unavailable:                              true, // an hstore
		"key" + unavailable + "value" + unavailable:            true, // and that as a list of entries
	}
}()

// isUnavailable recognises the placeholder, alone or inside an array or a map.
func isUnavailable(text []byte) bool {
	if text[0] != '[' && text[0] != '{' {
		return len(text) <= 2*len(unavailable) && unavailableForms[string(text)]
	}
	bare := make([]byte, 0, 5*len(unavailable))
	for _, c := range text {
		switch c {
		case '[', ']', '{', '}', '"', ':', ',', ' ':
		default:
			if len(bare) == cap(bare) {
				return false
			}
			bare = append(bare, c)
		}
	}
	return unavailableForms[string(bare)]
}
