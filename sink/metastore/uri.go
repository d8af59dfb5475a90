package metastore

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Hive's SET LOCATION refuses what Java does not take for a URI, and then stores the text without unescaping it.
var (
	notInURI = regexp.MustCompile(`[<>|}\x60\p{Z}\x{80}-\x{9f}]`) // besides what Hive escapes in a partition's folder
	escaped  = regexp.MustCompile(`(%(20|3C|3E|7C|7D|60|[89A-F][0-9A-F]))+`)
)

// SettableFolder renames a partition's folder, if need be, so that a Command can point at it.
func SettableFolder(folder string) string {
	return notInURI.ReplaceAllStringFunc(folder, func(character string) string {
		return strings.ReplaceAll(fmt.Sprintf(" % X", character), " ", "%")
	})
}

// HiveFolder undoes SettableFolder, and leaves Hive's own names as they are.
func HiveFolder(folder string) string {
	return escaped.ReplaceAllStringFunc(folder, func(escapes string) string {
		text, _ := url.PathUnescape(escapes) // the pattern admits no bad escape
		return text
	})
}

func checkSettable(location string) error {
	if _, err := url.PathUnescape(location); err != nil || notInURI.MatchString(location) || strings.ContainsAny(location, `"[\]^{`) {
		return fmt.Errorf("SET LOCATION cannot spell %q, so %w; with sink.sql_command, choose a location without spaces or unusual signs", location, ErrRefused)
	}
	return nil
}
