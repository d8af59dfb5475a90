package format

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestTheShortCutForASoleSourceAgreesWithApply(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	choices := []struct {
		name       string
		usual, odd []string
	}{
		{"id", []string{`1`, `"12345678"`, `123456789012345678`}, []string{`-5`, `"007"`, `" 7"`, `1.0`, `1e3`, `9223372036854775808`, `""`, `null`, `true`, `{}`, `"x"`}},
		{"at", []string{`"2026-06-11 08:00:00"`, `"2026-06-11T08:00:00.5Z"`, `1781150400`}, []string{`"2026-06-13 08:00:00"`, `"2027-01-01 00:00:00"`, `"2026-02-30 08:00:00"`, `0`, `""`, `null`, `[]`}},
		{"v", []string{`1`, `null`}, []string{`"x"`, `1.5`}},
		{"__deleted", nil, []string{`"true"`, `false`}},
	}
	for _, c := range []struct{ key, milestone, column string }{
		{"bigint", "pick: latest", ""},
		{"string", "pick: latest", ""},
		{"bigint", "pick: earliest, future: true", ""},
		{"bigint", "pick: last_written, version: v", ""},
		{"bigint", "pick: latest, each: v", ""},
		{"bigint", "pick: latest", "{name: v, type: int, from: m}"},
	} {
		yaml := fmt.Sprintf("milestones: [{name: m, topic: in, time: at, %s}]\ncolumns: [{name: id, type: %s, key: true}, %s]", c.milestone, c.key, c.column)
		short, general := newRig(t, yaml), newRig(t, yaml)
		if short.topic.sole == nil {
			t.Fatalf("%v has no sole source", c)
		}
		general.topic.sole = nil
		now := func() time.Time { return time.Date(2026, 6, 12, 0, 0, 0, 0, time.UTC) }
		short.plan.now, general.plan.now = now, now
		for range 1000 {
			var members []string
			for _, field := range choices {
				values := field.usual
				if random.IntN(4) == 0 {
					values = field.odd
				}
				if len(values) > 0 && random.IntN(20) > 0 {
					members = append(members, fmt.Sprintf("%q:%s", field.name, values[random.IntN(len(values))]))
				}
			}
			record := "{" + strings.Join(members, ",") + "}"
			got, want := short.send(record), general.send(record)
			a, b := &short.batch, &general.batch
			if got != want || !reflect.DeepEqual([]any{a.Updates, a.Counts, a.NewestTime, a.Lags}, []any{b.Updates, b.Counts, b.NewestTime, b.Lags}) {
				t.Fatalf("%v, %s:\n got %s, %+v\nwant %s, %+v", c, record, got, a, want, b)
			}
		}
	}
}
