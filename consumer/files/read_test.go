package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func inputsOf(t testing.TB, path string, options Options) (inputs []Input) {
	t.Helper()
	listing, err := List(path)
	if err != nil {
		t.Fatal(err)
	}
	options.KeyFields = []string{"id"}
	if options.Zone == nil {
		options.Zone = value.UTC
	}
	for _, file := range listing.Files {
		inputs = append(inputs, Input{file, &options})
	}
	return inputs
}

// describe prints a record as "line: content", with ∅ for null and ! before a fault.
func describe(c *Chunk, r *Record) string {
	place := fmt.Sprint(r.Line)
	if r.Index > 0 {
		place += fmt.Sprint(".", r.Index)
	}
	if r.Fault != "" {
		return place + ": !" + string(r.Text)
	}
	if r.Cells == nil {
		return place + ": " + string(r.Text)
	}
	var cells []string
	for i, cell := range r.Cells {
		if cell == nil {
			cell = []byte("∅")
		}
		cells = append(cells, c.Header[i]+"="+string(cell))
	}
	return place + ": " + strings.Join(cells, "|")
}

func readPath(t testing.TB, path string, options Options) (records []string, err error) {
	t.Helper()
	err = Read(context.Background(), inputsOf(t, path, options), 1, func() func(*Chunk) error {
		return func(c *Chunk) error {
			return c.Records(func(r *Record) error {
				records = append(records, describe(c, r))
				return nil
			})
		}
	})
	return records, err
}

func withSizes(chunk, sample int, run func()) {
	defer func(chunk, sample int) { chunkBytes, sampleBytes = chunk, sample }(chunkBytes, sampleBytes)
	chunkBytes, sampleBytes = chunk, sample
	run()
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func zstandard(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func utf16LE(text string) string {
	var out []byte
	for _, r := range text {
		out = append(out, byte(r), byte(r>>8))
	}
	return string(out)
}

var hiveText = table.TextLayout{Delimiter: "\x01", Header: []string{"id", "v"}}

var textCases = []struct {
	name, content string
	text          table.TextLayout
	want          []string
}{
	{name: "plain.jsonl", content: "\ufeff{\"a\":1}\r\n\n  \nnull\n{broken\n\ufeff{}", want: []string{`1: {"a":1}`, "4: null", "5: {broken", "6: {}"}},
	{name: "cr.JSONL", content: "{}\r{}\r", want: []string{"1: {}", "2: {}"}},
	{name: "log.txt", content: "[INFO] started\n{}\n", want: []string{"1: [INFO] started", "2: {}"}},
	{name: "array.json", content: `[{"a":"]\"}"},{"b":[{},{}]}, null]`, want: []string{`1: {"a":"]\"}"}`, `1.1: {"b":[{},{}]}`, "1.2: null"}},
	{name: "array.jsonl", content: "[\n{},\n{}\n]\n[{}]", want: []string{"2: {}", "3: {}", "5: {}"}},
	{name: "pretty.json", content: "{\n \"a\": {}\n}\n{\n}{}\n", want: []string{"1: {\n \"a\": {}\n}", "4: {\n}", "5: {}"}},
	{name: "joined.json", content: "{}{}", want: []string{"1: {}", "1.1: {}"}},
	{name: "broken.json", content: "{\"a\":\"x\n{\"b\":1,\n{\"c\":\n{\"d\":1}\n{}\n", want: []string{`1: {"a":"x`, `2: {"b":1,`, `3: {"c":`, `4: {"d":1}`, "5: {}"}},
	{name: "unclosed.json", content: "[\n {\n  \"a\": 1\n {}\n]", want: []string{"2: {\n  \"a\": 1", "4: {}"}},
	{name: "cut.json", content: "[{},\n", want: []string{"1: {}", "2: !"}},
	{name: "none.json", content: "[]"},
	{name: "empty.parquet"},
	{name: "blank.csv", content: "\ufeff\r\n,,\n"},
	{name: "header.csv", content: "id,v"},
	{name: "nulls.csv", content: "id,v\n1,\n2,\\N\n3,NULL\n4,NA\n5,\"\"\n6, x ", want: []string{"2: id=1|v=∅", "3: id=2|v=∅", "4: id=3|v=∅", "5: id=4|v=NA", "6: id=5|v=∅", "7: id=6|v= x "}},
	{name: "quotes.csv", content: "\"id\",v\r\n1,\"a,\"\"b\"\"\r\nc\"\r\n2,5\" disk\r\n\"3\" , \"x,y\"\r\r\n", want: []string{"2: id=1|v=a,\"b\"\r\nc", "4: id=2|v=5\" disk", "5: id=3|v=x,y"}},
	{name: "report.csv", content: "Orders, by day\n\"a title\n;\n ID ; v, net \n1;2,5\n;\n\ufeffid;v, net\n2;3;;\n\x1a", want: []string{"5: ID=1|v, net=2,5", "8: ID=2|v, net=3"}},
	{name: "spaced.csv", content: "id, v\n1, a\n2,  b\n3, \" c\"\n4, \n", want: []string{"2: id=1|v=a", "3: id=2|v= b", "4: id=3|v= c", "5: id=4|v=∅"}},
	{name: "sep.csv", content: "sep=:\nid:v\n1:a,b\n", want: []string{"3: id=1|v=a,b"}},
	{name: "mac.csv", content: "id,v\r1,a\r2,b", want: []string{"2: id=1|v=a", "3: id=2|v=b"}},
	{name: "trailing.csv", content: "id,v,\n1,a\n", want: []string{"2: id=1|v=a|=∅"}},
	{name: "ragged.csv", content: "id,v\n1\n2,a,b\n3,c\n", want: []string{"2: !1", "3: !2,a,b", "4: id=3|v=c"}},
	{name: "stray.csv", content: "id,v\n1,\"a\n2,b\n3,\"c\"\n4,\"d\n5,e\n", want: []string{"2: !1,\"a", "3: id=2|v=b", "4: id=3|v=c", "5: !4,\"d", "6: id=5|v=e"}},
	{name: "excel.txt", content: utf16LE("\ufeffid\tv\r\n1\t杭\r\n"), text: table.TextLayout{Encoding: "gbk"}, want: []string{"2: id=1|v=杭"}},
	{name: "orcid.tsv", content: "ORCID\tid\nx\t1\n", want: []string{"2: ORCID=x|id=1"}},
	{name: "long.csv", content: "id||v\n1||a|b\n", text: table.TextLayout{Delimiter: "||"}, want: []string{"2: id=1|v=a|b"}},
	{name: "000000_0", content: "1\x01\"a\n2\x01\\N\n", text: hiveText, want: []string{"1: id=1|v=\"a", "2: id=2|v=∅"}},
	{name: "000001_0", content: "1,2\x01\xba\xbc\n", text: table.TextLayout{Encoding: "gbk", Header: hiveText.Header}, want: []string{"1: id=1,2|v=杭"}},
	{name: "named.csv", content: "id;v\n1;\"a;b\"\n", text: table.TextLayout{Header: hiveText.Header}, want: []string{"2: id=1|v=a;b"}},
	{name: "mac-quotes.csv", content: "id,v\r1,\"a\rb\"\r2,\"c\n\n\nd\r\ne\"\r", want: []string{"2: id=1|v=a\rb", "4: id=2|v=c\n\n\nd\r\ne"}},
	{name: "returns.csv", content: "id,v\n1,\"a\r\r\r\r\r\rb\"\n", want: []string{"2: id=1|v=a\r\r\r\r\r\rb"}},
	{name: "swallowed.csv", content: "id,t,v\n1,8:00,\"a\n2,9:00,\"\"\n3,,b\"\n4,,c\n", want: []string{"2: !1,8:00,\"a\n2,9:00,\"\"\n3,,b\"", "5: id=4|t=∅|v=c"}},
	{name: "address.csv", content: "id,t,v\n1,8:00:00,\"Ann\n12 High St, Flat 2, Leeds\"\n", want: []string{"2: id=1|t=8:00:00|v=Ann\n12 High St, Flat 2, Leeds"}},
	{name: "trusted.csv", content: "id,v\n1,\"a\n2,b\"\n", text: table.TextLayout{Quotes: table.DoubleQuotes}, want: []string{"2: id=1|v=a\n2,b"}},
	{name: "literal.csv", content: "id,v\n1,\"a\n2,=\"b\"\n", text: table.TextLayout{Quotes: table.NoQuotes}, want: []string{"2: id=1|v=\"a", `3: id=2|v=="b"`}},
	{
		name: "spark.csv", content: `id,v` + "\n" + `"1\\","\"a\", b\` + "\n" + `c\d"` + "\n" + `C:\\d,""`, text: table.TextLayout{Quotes: table.BackslashQuotes},
		want: []string{`2: id=1\|v="a", b` + "\n" + `c\d`, `4: id=C:\\d|v=∅`},
	},
	{name: "formulas.csv", content: `="id",v` + "\n" + `="007","=""a""""b"""` + "\n" + `="",="a"&"b"`, want: []string{`2: id=007|v=a"b`, `3: id=∅|v=="a"&"b"`}},
	{name: "apostrophes.csv", content: "id,v\n'0012345,'90\n", want: []string{"2: id=0012345|v='90"}},
	{name: "bill.csv", content: "id,v,\n`1,`,\n`2,b,\n3,null,", want: []string{"2: id=1|v=∅|=∅", "3: id=`2|v=b|=∅", "4: id=3|v=∅|=∅"}},
	{name: "000002_0", content: "1\x01a\n2\n3\x01b", text: table.TextLayout{Header: []string{"id", "v", "w"}}, want: []string{"1: id=1|v=a|w=∅", "2: !2", "3: !3\x01b"}},
	{name: "id=7/part.csv", content: "v\na\n", want: []string{"2: v=a"}},
	{name: "members.CSV.GZ", content: gzipped("id\n1\n") + gzipped("2\n"), want: []string{"2: id=1", "3: id=2"}},
	{name: "events.jsonl.zst", content: zstandard("{}\n"), want: []string{"1: {}"}},
	{name: "nothing.csv.gz", content: gzipped("")},
}

func TestText(t *testing.T) {
	for _, c := range textCases {
		t.Run(c.name, func(t *testing.T) {
			got, err := readPath(t, write(t, filepath.Join(t.TempDir(), c.name), c.content), Options{Text: c.text})
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("got %q, %v\nwant %q", got, err, c.want)
			}
		})
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	rows := strings.Repeat("{\"id\":1}\n", 100_000)
	long := strings.Repeat("x", RecordBytesMax+10)
	for _, c := range []struct{ name, content, want string }{
		{"cut.jsonl.gz", gzipped(rows)[:1000], "cut off"},
		{"trailer.jsonl.gz", strings.TrimSuffix(gzipped("{}"), "\x00"), "cut off"},
		{"cut.jsonl.zst", zstandard(rows)[:30], "cut off"},
		{"plain.csv.gz", "id,v\n1,not compressed\n", "wrongly named"},
		{"packed.csv", gzipped("id\n"), "end its name with .gz"},
		{"000000_0", "ORC\x00\x01", "STORED AS PARQUET"},
		{"book.XLSX", "PK", "save the sheet as CSV"},
		{"book.csv", "PK\x03\x04\x00", "save the sheet as CSV"},
		{"README.md", "# Data", "extension .md"},
		{"cut.parquet", "PAR1\x15\x00 and no footer", "cut off"},
		{"other.csv", "order,v\n1,2\n", `key field id (the first is "order,v")`},
		{"gbk.csv", "\xba\xbc,v\n", "set `encoding`"},
		{"sorted.csv", "7,a\nA8,b\n\nid,v\nz9,c\n", `the row of id "A8" is above the header`},
		{"sorted.txt", "ann@example.com\nid\nzoe@example.com\n", "is above the header"},
		{"titled.csv", "-----\n\xba\xbc,v\n", "set `encoding`"},
		{"cut.xlsx", "PK\x03\x04\x00", "cut off"},
		{"unmarked.csv", utf16LE("id,v\n"), "utf-16le"},
		{"long.jsonl", "{}\n" + long + "\n", "line 2: the record is longer than 16 MiB"},
		{"long.json", `[{"a":"` + long + `"}]`, "line 1: the record is longer than 16 MiB"},
		{"long.csv", "id\n" + long + "\n", "line 2: the record is longer than 16 MiB"},
	} {
		_, err := readPath(t, write(t, filepath.Join(t.TempDir(), c.name), c.content), Options{})
		if err == nil || !strings.Contains(err.Error(), c.name+": ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestUnclosedQuoteInALargeFileCostsOneRow(t *testing.T) {
	const rows = RecordBytesMax/1000 + 1000
	content := "id,v\n0,\"open\n" + strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", rows)
	got, err := readPath(t, write(t, filepath.Join(t.TempDir(), "a.csv"), content), Options{})
	if err != nil || len(got) != rows+1 || got[0] != "2: !0,\"open" {
		t.Fatalf("got %d records, %v", len(got), err)
	}
}

func TestList(t *testing.T) {
	root := filepath.Join(t.TempDir(), "region=eu")
	for _, name := range []string{"b.csv", "_SUCCESS", ".b.crc", "_tmp/a.csv", "at=08%3A00 1%/region=__HIVE_DEFAULT_PARTITION__/x=1.csv"} {
		write(t, filepath.Join(root, name), "")
	}
	listing, err := List(root)
	if err != nil || len(listing.Files) != 2 || len(listing.Hidden) != 3 {
		t.Fatalf("got %v, %v", listing, err)
	}
	for i, want := range [][]Field{{{"at", "08:00 1%", false}, {"region", "", true}}, {{"region", "eu", false}}} {
		if got := listing.Files[i].Folders; !slices.Equal(got, want) {
			t.Errorf("file %d has %v, want %v", i, got, want)
		}
	}
}

func TestWorkersSeeEachRecordOnceAndEveryByte(t *testing.T) {
	const lines = 5000
	var content strings.Builder
	for line := range lines {
		fmt.Fprintln(&content, line+1)
	}
	root := t.TempDir()
	write(t, filepath.Join(root, "a.jsonl"), content.String())
	write(t, filepath.Join(root, "b.jsonl.gz"), gzipped(content.String()))
	write(t, filepath.Join(root, "c.jsonl.zst"), zstandard(content.String()))
	inputs := inputsOf(t, root, Options{})
	var mutex sync.Mutex
	seen, stored := map[[2]int64]int{}, make([]int64, len(inputs))
	work := func(c *Chunk) error {
		mutex.Lock()
		defer mutex.Unlock()
		stored[c.Input] += c.StoredBytes
		return c.Records(func(r *Record) error {
			seen[[2]int64{int64(c.Input), r.Line}]++
			if string(r.Text) != fmt.Sprint(r.Line) {
				return fmt.Errorf("line %d holds %s", r.Line, r.Text)
			}
			return nil
		})
	}
	withSizes(200, 100, func() {
		if err := Read(context.Background(), inputs, 4, func() func(*Chunk) error { return work }); err != nil {
			t.Fatal(err)
		}
	})
	for place, times := range seen {
		if times != 1 {
			t.Fatalf("%v was seen %d times", place, times)
		}
	}
	for i, input := range inputs {
		if stored[i] != input.Size || len(seen) != lines*len(inputs) {
			t.Errorf("%s: %d of %d bytes; %d records in all", input.Path, stored[i], input.Size, len(seen))
		}
	}
}

// FuzzLayout checks that no start of a file breaks the search for its layout.
func FuzzLayout(f *testing.F) {
	for _, c := range textCases {
		f.Add(c.content)
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.csv", "a.json", "a.txt"} {
			for _, header := range [][]string{nil, hiveText.Header} {
				path := write(t, filepath.Join(root, name), content)
				if _, err := readPath(t, path, Options{Text: table.TextLayout{Header: header}}); err != nil && !strings.HasPrefix(err.Error(), path) {
					t.Errorf("the error does not name the file: %v", err)
				}
			}
		}
	})
}

// BenchmarkRead is the cost of reading alone, for records of 150 bytes. Run it with -cpu 1 for CPU time.
func BenchmarkRead(b *testing.B) {
	const records = 200_000
	for name, record := range map[string]string{
		"a.jsonl": `{"id":"` + strings.Repeat("x", 140) + "\"}\n",
		"a.csv":   strings.Repeat(strings.Repeat("x", 14)+",", 9) + strings.Repeat("x", 14) + "\n",
	} {
		b.Run(name, func(b *testing.B) {
			content := strings.ReplaceAll(record, strings.Repeat("x", 14), "id") + strings.Repeat(record, records)
			inputs := inputsOf(b, write(b, filepath.Join(b.TempDir(), name), content), Options{})
			work := func(c *Chunk) error { return c.Records(func(*Record) error { return nil }) }
			for b.Loop() {
				if err := Read(b.Context(), inputs, 1, func() func(*Chunk) error { return work }); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/records, "ns/record")
		})
	}
}
