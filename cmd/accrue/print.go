package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/accrue-stream/accrue/timeline"
)

// sayf prints for people, with numbers in groups of three digits.
func sayf(format string, args ...any) {
	fmt.Print(message.NewPrinter(language.English).Sprintf(format, args...))
}

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// printColumns aligns rows of cells. The last cell may be of any width, so text that is not ASCII goes there.
func printColumns(rows [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
		}
		_, _ = fmt.Fprintln(w, "  "+strings.Join(row, "\t"))
	}
	_ = w.Flush() // a Builder never fails
	for line := range strings.Lines(text.String()) {
		fmt.Println(strings.TrimRight(line, " \n"))
	}
}

// printable keeps a record's text from driving the terminal.
func printable(text string, keep ...rune) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !slices.Contains(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func timeText(at *time.Time) string {
	if at == nil {
		return "-"
	}
	return at.Format(time.DateTime)
}

func printFields(fields timeline.Fields) {
	var rows [][]string
	for _, field := range fields {
		text := field.Text()
		if string(field.Value) == "null" {
			text = "-"
		}
		rows = append(rows, []string{field.Name, text})
	}
	printColumns(rows)
}
