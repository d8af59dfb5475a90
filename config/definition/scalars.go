package definition

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
)

// scalar is a setting that is written as one value.
type scalar interface {
	// read takes the value as written, after variables are expanded.
	read(written text) error
	schema() object
}

// text is a value exactly as written, whatever YAML would take it for. Its line is 0 if it is absent.
type text struct {
	value string
	line  int
	// unexpanded is the text in the file, if that has a variable. Unlike the value, it cannot be a secret.
	unexpanded string
}

func (t *text) read(written text) error { *t = written; return nil }
func (*text) schema() object            { return object{"type": []string{"string", "number", "boolean"}} }

// given is false for empty text too, so that ${VAR:-} leaves a setting out.
func (t text) given() bool { return t.value != "" }

func (t text) or(fallback text) text {
	if t.given() {
		return t
	}
	return fallback
}

// isGiven reports whether a list setting has a value. One empty text counts as none, as it does for a single value.
func isGiven(list []text) bool { return len(list) > 1 || len(list) == 1 && list[0].given() }

func listOr(list []text, fallback ...text) []text {
	switch {
	case isGiven(list):
		return list
	case isGiven(fallback):
		return fallback
	}
	return nil
}

func values(list []text) []string {
	var all []string
	for _, t := range list {
		all = append(all, t.value)
	}
	return all
}

// secret is text that may come only from a variable.
type secret struct{ text }

func (*secret) schema() object { return object{"type": "string", "pattern": secretVariable.String()} }

type flag bool

func (f *flag) read(written text) error {
	switch strings.ToLower(written.value) {
	case "true", "yes", "on":
		*f = true
	case "false", "no", "off":
		*f = false
	default:
		return fmt.Errorf("%q is neither true nor false", written.value)
	}
	return nil
}

func (*flag) schema() object { return orVariable(object{"type": "boolean"}) }

// span is a length of time. Its line is 0 if it is absent.
type span struct {
	length time.Duration
	line   int
}

const (
	day     = 24 * time.Hour
	spanMax = 36500 * day
)

var (
	spanPart  = regexp.MustCompile(`([0-9]+(?:\.[0-9]+)?) ?(ms|s|m|h|d)`)
	spanWhole = regexp.MustCompile(`^(?:` + spanPart.String() + ` ?)+$`)
)

func (s *span) read(written text) error {
	// Letter case counts here: 1M could as well mean a month.
	spelled := strings.NewReplacer("S", "s", "H", "h", "D", "d").Replace(written.value)
	if !spanWhole.MatchString(spelled) {
		return fmt.Errorf("%q is not a span; write a number and a unit, as in 90s, 15m, 72h or 180d", written.value)
	}
	*s = span{line: written.line}
	for _, part := range spanPart.FindAllStringSubmatch(spelled, -1) {
		unit, times := part[2], time.Duration(1)
		if unit == "d" {
			unit, times = "h", 24
		}
		length, err := time.ParseDuration(part[1] + unit)
		if err != nil || length > (spanMax-s.length)/times {
			return errors.New("a span may be at most 36500d")
		}
		s.length += length * times
	}
	return nil
}

// ParseSpan reads a length of time as a definition spells it.
func ParseSpan(written string) (time.Duration, error) {
	var s span
	err := s.read(text{value: written})
	return s.length, err
}

func (*span) schema() object {
	return orVariable(object{"type": "string", "pattern": spanWhole.String()})
}

// spanOrAuto is a span that is absent for the word auto.
type spanOrAuto struct{ span }

func (s *spanOrAuto) read(written text) error {
	if strings.EqualFold(written.value, "auto") {
		s.span = span{}
		return nil
	}
	if err := s.span.read(written); err != nil {
		return fmt.Errorf("%w, or auto", err)
	}
	return nil
}

func (s *spanOrAuto) schema() object {
	return object{"anyOf": []object{{"const": "auto"}, s.span.schema()}}
}

// wholeNumber reads a number from 1 to most. It reports any other text, and returns 0 for it.
func (b *builder) wholeNumber(key string, written text, most int) int {
	n, err := strconv.Atoi(written.value)
	if err != nil || n < 1 || n > most {
		b.add(written.line, "%s must be a whole number from 1 to %d", key, most)
		return 0
	}
	return n
}

func (b *builder) positive(key string, s span) time.Duration {
	if s.line != 0 && s.length == 0 {
		b.add(s.line, "%s must be more than zero", key)
	}
	return s.length
}

var (
	picks = map[string]table.Pick{
		"earliest": table.Earliest, "latest": table.Latest,
		"latest_of_first_day": table.LatestOfFirstDay, "last_written": table.LastWritten,
	}
	units = map[string]table.Unit{
		"second": 1, "minute": 60, "hour": 3600, "day": 86400, "calendar_day": table.CalendarDay,
	}
	// enums holds the words that a field's enum tag allows.
	enums = map[string][]string{
		"pick":       slices.Sorted(maps.Keys(picks)),
		"unit":       slices.Sorted(maps.Keys(units)),
		"is":         {"status", "finished", "written_at"},
		"weekday":    weekdays,
		"match":      {"exact", "cidr"},
		"mechanism":  {"plain", "scram-sha-256", "scram-sha-512", "oauthbearer", "gssapi", "aws_msk_iam"},
		"format":     words(table.JSON, table.Debezium, table.Canal, table.Maxwell, table.Avro, table.Protobuf),
		"quotes":     words(table.DoubleQuotes, table.BackslashQuotes, table.NoQuotes),
		"sink":       words(config.Hive, config.Iceberg),
		"deletes":    words(config.Positions, config.Rewrite),
		"catalog":    {"rest", "glue"},
		"grain":      words(table.Daily, table.Weekly, table.Monthly),
		"normalize":  words(table.Lower, table.Slug),
		"timestamps": words(config.Int96Local, config.Int96Instant, config.Int64Local),
	}
)

func words[T ~string](constants ...T) []string {
	all := make([]string, len(constants))
	for i, c := range constants {
		all[i] = string(c)
	}
	return all
}

// wordFor gives the word that stands for a constant.
func wordFor[T comparable](meanings map[string]T, constant T) string {
	for word, meaning := range meanings {
		if meaning == constant {
			return word
		}
	}
	return ""
}
