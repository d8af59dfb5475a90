package engine_test

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/accrue-stream/accrue/backfill"
	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/internal/runs"
	"github.com/accrue-stream/accrue/table"
)

type repairKind string

const (
	erasesRow  repairKind = "erase"
	pinsTime   repairKind = "pin a time"
	pinsValues repairKind = "pin values"
	voidsEvent repairKind = "void"
	undoesAll  repairKind = "undo"
	// keepsRow is no one's request. It marks the day that a row ages from, after an event has taken its partition's time away.
	keepsRow repairKind = "keep"
)

// withEvents adds events and corrections to a row's, as the model sees them. A void also takes out the events that had lost.
func withEvents(events, more []modelEvent) []modelEvent {
	events = slices.Clone(events)
	for _, e := range more {
		isRival := func(other modelEvent) bool { return other.milestone == e.milestone && other.part == e.part }
		for i := range events {
			if e.repair == undoesAll || e.repair == voidsEvent && isRival(events[i]) {
				events[i].isStruck = e.repair == voidsEvent
			}
		}
		e.isStruck = slices.ContainsFunc(events, func(void modelEvent) bool { return void.repair == voidsEvent && isRival(void) && void.at.Equal(e.at) })
		events = append(events, e)
		if e.repair == undoesAll {
			events = slices.DeleteFunc(events, func(e modelEvent) bool { return e.repair != "" })
		}
	}
	return events
}

func (w *world) erasureOf(key string) modelEvent {
	return modelEvent{key: key, repair: erasesRow, at: historyStart, version: 1, values: map[string]string{}}
}

// addErasures turns a few of the log's records into events that erase their keys.
func (w *world) addErasures() {
	w.hasErasures = true
	for range 3 {
		i := w.random.IntN(len(w.log))
		w.log[i] = w.erasureOf(w.log[i].key)
	}
}

// repair erases or corrects a row of the head. The model has no rule for corrections beside old events, so those need a table that keeps its rows.
func (s *simulation) repair() {
	t, held := s.running.table.Table, s.ledger.entry(s.running.Head().Flush()).events
	if len(held) == 0 {
		return
	}
	e := s.randomEvent(s.random, s.keys)
	e.key, e.repair = oneOf(s.random, slices.Sorted(maps.Keys(held))...), oneOf(s.random, erasesRow, pinsTime, pinsTime, pinsValues, voidsEvent, voidsEvent)
	if s.dropDays > 0 {
		e.repair = erasesRow
	} else if slices.ContainsFunc(held[e.key], func(e modelEvent) bool { return e.repair != "" }) && s.random.IntN(2) == 0 {
		e.repair = undoesAll
	}
	key, err := t.ParseKey(e.key)
	s.must(err)
	asked := backfill.Repair{Erase: []backfill.GivenKey{{Key: key}}}
	if e.repair != erasesRow {
		list := s.correctionsFor(t, &e, held[e.key])
		asked = backfill.Repair{Correct: []backfill.Corrections{{GivenKey: asked.Erase[0], List: list}}}
	}
	s.note("%s of %s: %d/%s at %s", e.repair, e.key, e.milestone, e.part, e.at)
	s.backfill(backfill.Request{Repair: &asked}, []modelEvent{e})
}

// correctionsFor completes a correction of the model's, and gives the same for the engine.
func (s *simulation) correctionsFor(t *table.Table, e *modelEvent, events []modelEvent) []table.Correction {
	pin := func(name, text string) table.Correction {
		target, err := t.ParseTarget(name)
		s.must(err)
		if target.Column < 0 {
			target.Part = []byte(e.part)
		}
		c, err := t.ParsePin(target, []byte(text))
		s.must(err)
		return c
	}
	unpinned := slices.DeleteFunc(slices.Clone(events), func(e modelEvent) bool { return e.repair == pinsTime })
	switch parts := s.parts(unpinned, e.milestone); {
	case e.repair == undoesAll:
		return []table.Correction{{Kind: table.Undo}}
	case e.repair == pinsValues:
		e.at, e.values = historyStart, map[string]string{"n": strconv.Itoa(s.random.IntN(9)), "shop": oneOf(s.random, "A", "b/1", "新")}
		return []table.Correction{pin("n", e.values["n"]), pin("shop", e.values["shop"])}
	case e.repair == voidsEvent && len(parts) > 0:
		e.part, e.at = parts[0].id, parts[0].at
		return []table.Correction{{Kind: table.Void, Target: table.Target{Milestone: e.milestone, Part: []byte(e.part), Column: -1}}}
	}
	e.repair = pinsTime
	if e.at.IsZero() || e.at.After(s.clock) {
		e.at = time.Time{}
		return []table.Correction{pin(t.Milestones[e.milestone].Name, "")}
	}
	return []table.Correction{pin(t.Milestones[e.milestone].Name, e.at.Format(time.RFC3339Nano))}
}

// checkErased checks that the head's files have the erased keys once, and no other version of their rows, be it dead.
func (s *simulation) checkErased(t *engine.Table, erased map[string]bool) {
	s.Helper()
	head, found := t.Checkpoint.Head(), map[string]bool{}
	var keys [][]byte
	for _, g := range checkpoint.GroupsOf(head.Sorted()...) {
		for _, layer := range t.Checkpoint.Layers(s.Context(), head, g, 0) {
			s.must(runs.Each(layer, func(key, _ []byte) error {
				text := t.Table.KeyText(key)
				if erased[text] != (g.Partition.Area == table.Erased) {
					s.Fatalf("%s has %s, and the erased keys are %v", g, text, erased)
				} else if erased[text] {
					found[text], keys = true, append(keys, slices.Clone(key))
				}
				return nil
			}))
		}
	}
	if len(found) != len(erased) {
		s.Fatalf("the erased keys are %v, want %v", found, erased)
	}
	slices.SortFunc(keys, runs.Compare)
	for _, d := range head.Deltas {
		for i := range d.Files {
			groups, err := t.Checkpoint.Shard(0).GroupsWith(s.Context(), &d.Files[i], keys)
			s.must(err)
			for _, id := range groups {
				if g, exists := head.GroupsByID()[id]; !exists || g.Partition.Area != table.Erased {
					s.Fatalf("the delta of flush %d has an erased row of group %d", d.Last, id)
				}
			}
		}
	}
}
