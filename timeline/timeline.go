// Package timeline shows one row as a look-up does: its columns, its steps and its next deadline, as JSON.
package timeline

import (
	"errors"
	"strconv"
	"time"
)

// ErrNotServing is the answer to a look-up while a table is starting or stopping.
var ErrNotServing = errors.New("the table is starting or stopping")

// Timeline is one row as a look-up shows it.
type Timeline struct {
	Key string `json:"key"`
	// State is "open", "finished", or "pending" for a row that waits for its partition's milestone.
	State    string `json:"state"`
	Archived bool   `json:"archived"`
	// AgedOut says that the row is held only in the checkpoint's files.
	AgedOut      bool       `json:"aged_out"`
	Row          Fields     `json:"row"`
	Steps        []Step     `json:"timeline"`
	NextDeadline *Deadline  `json:"next_deadline"`
	OverdueSince *time.Time `json:"overdue_since"`
	// Missed lists the deadlines that passed before they were met, oldest first.
	Missed []Deadline `json:"missed_deadlines,omitempty"`
	// Corrections lists those that have not been undone, oldest first.
	Corrections []Correction `json:"corrections,omitempty"`
	// AsOf is the clock that the row's flags were worked out at.
	AsOf *time.Time `json:"as_of"`
}

// Step is one milestone of a timeline. Time is nil until it is reached.
type Step struct {
	Milestone string     `json:"milestone"`
	Status    string     `json:"status"`
	Time      *time.Time `json:"time"`
	// Seconds is the time until the next milestone that is reached, or for the current step until the clock.
	Seconds *int64 `json:"seconds"`
	// Current marks the furthest milestone of a row that is not finished.
	Current bool `json:"current"`
	// PartCount counts the milestone's parts, and Parts lists the earliest PartsMax, whether or not it is reached.
	PartCount int    `json:"part_count,omitempty"`
	Parts     []Part `json:"parts,omitempty"`
	// MissingCount counts the parts that `all_of` still waits for, and Missing lists the earliest PartsMax of their ids.
	MissingCount int      `json:"missing_part_count,omitempty"`
	Missing      []string `json:"missing_parts,omitempty"`
}

// PartsMax bounds the parts that one step lists.
const PartsMax = 1000

// Part is one payment, parcel or the like.
type Part struct {
	ID   string     `json:"id"`
	Time *time.Time `json:"time"`
}

// Deadline is the last second at which one of some milestones is on time.
type Deadline struct {
	Column     string    `json:"column"`
	Due        time.Time `json:"due"`
	Milestones []string  `json:"milestones"`
	// Met is when a deadline that was missed was met after all.
	Met *time.Time `json:"met,omitempty"`
}

// OverdueFor gives the column of the oldest deadline that has passed and is not met, or "".
func (l *Timeline) OverdueFor() string {
	for _, missed := range l.Missed {
		if missed.Met == nil {
			return missed.Column
		}
	}
	return ""
}

// Status is the label of the furthest milestone that is reached.
func (l *Timeline) Status() (status string) {
	for i := range l.Steps {
		if l.Steps[i].Time != nil {
			status = l.Steps[i].Status
		}
	}
	return status
}

// AppendJSON gives what encoding/json does, without its cost.
func (l *Timeline) AppendJSON(b []byte) []byte {
	b = appendJSONString(append(b, `{"key":`...), l.Key)
	b = appendJSONString(append(b, `,"state":`...), l.State)
	b = strconv.AppendBool(append(b, `,"archived":`...), l.Archived)
	b = strconv.AppendBool(append(b, `,"aged_out":`...), l.AgedOut)
	b = l.Row.appendJSON(append(b, `,"row":`...))
	b = appendJSONList(append(b, `,"timeline":`...), l.Steps, (*Step).appendJSON)
	b = l.NextDeadline.appendJSON(append(b, `,"next_deadline":`...))
	b = appendJSONTime(append(b, `,"overdue_since":`...), l.OverdueSince)
	if len(l.Missed) > 0 {
		b = appendJSONList(append(b, `,"missed_deadlines":`...), l.Missed, (*Deadline).appendJSON)
	}
	if len(l.Corrections) > 0 {
		b = appendJSONList(append(b, `,"corrections":`...), l.Corrections, (*Correction).appendJSON)
	}
	return append(appendJSONTime(append(b, `,"as_of":`...), l.AsOf), '}')
}

func (s *Step) appendJSON(b []byte) []byte {
	b = appendJSONString(append(b, `{"milestone":`...), s.Milestone)
	b = appendJSONString(append(b, `,"status":`...), s.Status)
	b = append(appendJSONTime(append(b, `,"time":`...), s.Time), `,"seconds":`...)
	if s.Seconds == nil {
		b = append(b, "null"...)
	} else {
		b = strconv.AppendInt(b, *s.Seconds, 10)
	}
	b = strconv.AppendBool(append(b, `,"current":`...), s.Current)
	if s.PartCount > 0 {
		b = strconv.AppendInt(append(b, `,"part_count":`...), int64(s.PartCount), 10)
		b = appendJSONList(append(b, `,"parts":`...), s.Parts, (*Part).appendJSON)
	}
	if s.MissingCount > 0 {
		b = strconv.AppendInt(append(b, `,"missing_part_count":`...), int64(s.MissingCount), 10)
		b = appendJSONList(append(b, `,"missing_parts":`...), s.Missing, appendJSONName)
	}
	return append(b, '}')
}

func (p *Part) appendJSON(b []byte) []byte {
	b = appendJSONString(append(b, `{"id":`...), p.ID)
	return append(appendJSONTime(append(b, `,"time":`...), p.Time), '}')
}

func (d *Deadline) appendJSON(b []byte) []byte {
	if d == nil {
		return append(b, "null"...)
	}
	b = appendJSONString(append(b, `{"column":`...), d.Column)
	b = appendJSONTime(append(b, `,"due":`...), &d.Due)
	b = appendJSONList(append(b, `,"milestones":`...), d.Milestones, appendJSONName)
	if d.Met != nil {
		b = appendJSONTime(append(b, `,"met":`...), d.Met)
	}
	return append(b, '}')
}

func appendJSONList[Item any](b []byte, items []Item, appendItem func(*Item, []byte) []byte) []byte {
	b = append(b, '[')
	for i := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(&items[i], b)
	}
	return append(b, ']')
}

func appendJSONName(name *string, b []byte) []byte { return appendJSONString(b, *name) }

func appendJSONTime(b []byte, at *time.Time) []byte {
	if at == nil {
		return append(b, "null"...)
	}
	return append(at.AppendFormat(append(b, '"'), time.RFC3339Nano), '"')
}
