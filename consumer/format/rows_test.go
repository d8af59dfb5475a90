package format

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// row reads one row of cells between bars, where - is null.
func (r *rig) row(header, line string) string {
	r.batch.Reset()
	r.origin = Origin{File: "in.csv", Position: table.FilePosition(1, 2)}
	r.SetHeader(strings.Split(header, "|"), "|")
	var cells [][]byte
	for cell := range strings.SplitSeq(line, "|") {
		cells = append(cells, []byte(cell))
		if cell == "-" {
			cells[len(cells)-1] = nil
		}
	}
	r.Row(&r.batch, &r.origin, cells)
	return r.outcome()
}

func TestRows(t *testing.T) {
	const made = "1 made@2026-06-11 00:00:00"
	for _, c := range [][4]string{
		{wideRow, " ID |Made|note|note", "1|2026-06-11|first|second", made + " note=first"},
		{wideRow, "id|made|NOTE|note", "1|2026-06-11|loose|exact", made + " note=exact"},
		{wideRow, "id|made|note|note", "1|2026-06-11|-|second", made},
		{wideRow, "id|made|note", "1|2026-06-11", made},
		{wideRow, "id|made|unused", "1|2026-06-11|\xff|more", made},
		{wideRow, "id|paid|pay", `1|2026-06-11|{"amount":2}`, "1 paid@… amount=2.00"},
		{wideRow, "id|made|note", "1|2026-06-11|\xba\xbc", `rejected encoding: field "note": …the topic's encoding`},
		{changes("debezium"), "id|made|paid", "1|-|1781150400", "1 paid@2026-06-11 12:00:00 op=snapshot"},
		{changes("canal"), "id|made", "1|-", "rejected time: …"},
		{changes("canal"), "id|made|$table", "1|2026-06-11|carts", "skipped unmatched"},
		{changes("canal"), "id|made|$table", "1|2026-06-11|orders", made},
	} {
		expect(t, c[1:3], newRig(t, c[0]).row(c[1], c[2]), c[3])
	}
}

func TestFolderFields(t *testing.T) {
	r := newRig(t, wideRow)
	r.SetFolderFields([]string{"Made", "note"}, []string{"2026-06-11", "folder"})
	expect(t, "row", r.row("id", "1"), "1 made@2026-06-11 00:00:00 note=folder")
	expect(t, "own", r.send(`{"id":1,"NOTE":"own"}`), "1 made@2026-06-11 00:00:00 note=own")
	r.SetFolderFields(nil, nil)
	expect(t, "none", r.send(`{"id":1}`), "rejected time: …")
}

func TestRetryReadsARowAsItWas(t *testing.T) {
	r := newRig(t, wideRow)
	r.SetFolderFields([]string{"made"}, []string{"2026-06-11"})
	r.row("id|note|note|paid|unused", "A1|say \"\\\t\"|second|-|\xba\xbc|extra")
	stored, err := json.Marshal(r.batch.Rejects[0])
	var reject intake.Reject
	if err != nil || json.Unmarshal(stored, &reject) != nil || !reject.Flat {
		t.Fatalf("%s, %v", stored, err)
	}
	expect(t, "kept", string(reject.Record), `{"id":"A1","note":"say \"\\\u0009\"","note":"second","paid":null,"unused":"\udcba\udcbc","_c5":"extra"}`)
	fixed := strings.Replace(wideRow, "bigint", "string", 1)
	expect(t, "fixed", retry(t, fixed, &reject), "A1 made@2026-06-11 00:00:00 note=say \"\\\t\"")
	expect(t, "still not UTF-8", retry(t, strings.Replace(fixed, "from: made", "from: made, field: unused", 1), &reject), `rejected encoding: …"\xba\xbc"…`)

	r.SetHeader([]string{"note", "id"}, ",")
	r.SetFolderFields([]string{"made"}, []string{"2026-07-01"})
	if err := r.Retry(t.Context(), &r.batch, &reject); err != nil {
		t.Fatal(err)
	}
	r.Row(&r.batch, &r.origin, [][]byte{[]byte("n"), []byte("2")})
	expect(t, "after a retry", r.outcome(), "2 made@2026-07-01 00:00:00 note=n; rejected key…")
}

func TestUnsplitBytesStayRejected(t *testing.T) {
	r := newRig(t, wideRow)
	r.Reject(&r.batch, &r.origin, []byte("null"), CauseUnparsable, "a quote is never closed")
	expect(t, "retry", retry(t, wideRow, &r.batch.Rejects[0]), "rejected unparsable: a quote is never closed")
}
