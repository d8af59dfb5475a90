package format

import (
	"strings"
	"testing"
)

func TestUnwrappedDeletesAreNeverPlainEvents(t *testing.T) {
	const applied, refused = "1 m@… v=2", "rejected unparsable: …set `format: debezium`…"
	plain := oneValue("json", "int", "v")
	newRig(t, plain).expectEach([][2]string{
		{`{"id":1,"v":2,"__deleted":"true"}`, refused},
		{`{"id":1,"v":2,"__deleted":true}`, refused},
		{`{"id":1,"v":2,"__op":"d"}`, refused},
		{`{"id":1,"v":2,"__op":"u","__deleted":"false"}`, applied},
		{`{"id":1,"v":2,"__deleted":null,"deleted":true,"op":"d","item":{"__op":"d"}}`, applied},
	})
	inPayload := strings.Replace(oneValue("json", "int", "payload.v"), "time: $time", "time: $time, key: payload.id", 1)
	newRig(t, inPayload).expectEach([][2]string{{`{"schema":{},"payload":{"id":1,"v":2,"__op":"d"}}`, refused}})

	// A definition that names a mark deals with deletes itself, and a record that sets nothing does no harm.
	for when, want := range map[string]string{"{__deleted: true}": applied, "{v: 3}": "skipped unmatched"} {
		yaml := strings.Replace(plain, "time: $time", "time: $time, when: "+when, 1)
		newRig(t, yaml).expectEach([][2]string{{`{"id":1,"v":2,"__op":"d","__deleted":"true"}`, want}})
	}

	const header = "id|made|__deleted"
	expect(t, "plain", newRig(t, wideRow).row(header, "1|2026-06-11|True"), refused)
	expect(t, "deleted", newRig(t, changes("debezium")).row("id|made|$time|__deleted", "1|2026-06-11|2026-06-12|true"), "1 gone@2026-06-12 00:00:00")
	expect(t, "kept", newRig(t, changes("debezium")).row(header, "1|2026-06-11|false"), "1 made@2026-06-11 00:00:00")
}
