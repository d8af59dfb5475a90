package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

func printTimeline(t *table.Table, row *timeline.Timeline) {
	state := row.State
	if row.Archived {
		state += " and archived"
	}
	sayf("%s %s is %s, as of %s %s\n\n", t.Columns[t.Key].Name, printable(row.Key), state, timeText(row.AsOf), t.Zone.Name())
	var rows [][]string
	var last *time.Time
	for _, step := range row.Steps {
		gap, label := "", step.Status
		if step.Time != nil && last != nil {
			gap = intervalText(step.Time.Sub(*last))
		}
		if step.Time != nil {
			last = step.Time
		}
		if label != step.Milestone {
			label = step.Milestone + " (" + label + ")"
		}
		rows = append(rows, []string{timeText(step.Time), gap, label + partsText(&step)})
	}
	printColumns(rows)
	sayf("\n")
	for _, missed := range row.Missed {
		if missed.Met == nil {
			sayf("Overdue since %s: %s (%s)\n\n", timeText(new(missed.Due.Add(time.Second))), strings.Join(missed.Milestones, " or "), missed.Column)
		} else {
			sayf("Missed deadline: %s, met at %s\n\n", deadlineText(&missed), timeText(missed.Met))
		}
	}
	if row.NextDeadline != nil {
		sayf("Next deadline: %s\n\n", deadlineText(row.NextDeadline))
	}
	printCorrections(row.Corrections)
	printFields(row.Row)
}

func deadlineText(d *timeline.Deadline) string {
	return fmt.Sprintf("%s by %s (%s)", strings.Join(d.Milestones, " or "), timeText(&d.Due), d.Column)
}

// partsText names a step's first few parts, and those that it waits for.
func partsText(step *timeline.Step) (text string) {
	list := func(ids []string, count int) string {
		const shownMax = 5
		if count > shownMax {
			return fmt.Sprintf("%s and %d more", strings.Join(ids[:shownMax], ", "), count-shownMax)
		}
		return strings.Join(ids, ", ")
	}
	var ids []string
	for _, part := range step.Parts {
		ids = append(ids, part.ID)
	}
	if step.PartCount > 0 {
		text = ": " + list(ids, step.PartCount)
	}
	if step.MissingCount > 0 {
		text += "; waits for " + list(step.Missing, step.MissingCount)
	}
	return text
}

// printFound gives the whole timeline of a row that is the only one, and otherwise a line for each.
func printFound(t *table.Table, found *timeline.Found) error {
	lines := [][]string{{t.Columns[t.Key].Name, "began", "state", "status"}}
	for _, encoded := range found.Rows {
		var row timeline.Timeline
		if err := json.Unmarshal(encoded, &row); err != nil {
			return err
		}
		if len(found.Rows) == 1 && found.Next == nil {
			printTimeline(t, &row)
			return nil
		}
		var began *time.Time
		for _, step := range row.Steps {
			if step.Time != nil && (began == nil || step.Time.Before(*began)) {
				began = step.Time
			}
		}
		lines = append(lines, []string{row.Key, timeText(began), row.State, row.Status()})
	}
	if len(found.Rows) > 0 {
		printColumns(lines)
	}
	if found.Next != nil {
		sayf("\nThere are older rows; add --cursor=%s\n", *found.Next)
	}
	return nil
}

// intervalText gives the time between two steps, signed, and cut to its two largest units.
func intervalText(span time.Duration) string {
	sign, seconds := "+", int64(span.Abs()/time.Second)
	if span < 0 {
		sign = "-"
	}
	switch {
	case seconds >= 86400:
		return fmt.Sprintf("%s%dd %dh", sign, seconds/86400, seconds%86400/3600)
	case seconds >= 3600:
		return fmt.Sprintf("%s%dh %dm", sign, seconds/3600, seconds%3600/60)
	}
	return fmt.Sprintf("%s%dm %ds", sign, seconds/60, seconds%60)
}

func printCorrections(list []timeline.Correction) {
	text := func(encoded []byte) string {
		if string(encoded) == "null" {
			return "null"
		}
		return timeline.Field{Value: encoded}.Text()
	}
	for _, c := range list {
		what := fmt.Sprintf("%s is pinned to %s, over %s", c.Name(), text(c.Value), text(c.InsteadOf))
		if c.Kind == "void" {
			what = fmt.Sprintf("%s at %s is void", c.Name(), text(c.Value))
		} else if c.Value == nil {
			what = c.Name() + " is pinned"
		}
		sayf("Corrected at %s: %s\n", timeText(&c.CorrectedAt), printable(what))
	}
	if len(list) > 0 {
		sayf("\n")
	}
}
