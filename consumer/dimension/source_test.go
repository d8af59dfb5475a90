package dimension

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// lookupColumn is the index of a fixture's column that looks up the field v by the key k.
const lookupColumn = 3

// fixture is a table with one dimension, and a clock.
type fixture struct {
	testing.TB
	*Source
	root  string
	table *table.Table
	now   time.Time
}

func newFixture(t testing.TB, dimension, byType, valueType string) *fixture {
	t.Helper()
	f := &fixture{TB: t, root: t.TempDir(), now: time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)}
	d, err := definition.Parse(filepath.Join(f.root, "accrue.yaml"), fmt.Appendf(nil, `
table: t
timezone: UTC
milestones: [{name: m, topic: e, time: at}]
dimensions: {d: {key: k, %s}}
columns:
  - {name: id, type: bigint, key: true}
  - {name: at, milestone: m}
  - {name: k, type: %q, from: m}
  - {name: v, type: %q, lookup: d, by: k}
partitions: [{name: dt, column: at, grain: day}]
`, dimension, byType, valueType), os.LookupEnv)
	f.must(err)
	f.table = d.Table
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, content string) {
	f.Helper()
	path := filepath.Join(f.root, name)
	f.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644), os.Chtimes(path, f.now, f.now)))
}

func (f *fixture) open() (err error) {
	f.Source, err = open(f.table, func() time.Time { return f.now })
	return err
}

// refreshAtRest refreshes now and after a rest, and gives the second result.
func (f *fixture) refreshAtRest() error {
	_ = f.Refresh()
	f.now = f.now.Add(stillFor)
	return f.Refresh()
}

// find looks up a key on a day of June 2026.
func (f *fixture) find(key string, day int) string {
	v := lookUp(f.Current(), []byte(key), value.DayOf(2026, 6, 1)+int64(day-1))
	if !v.Valid {
		return "∅"
	}
	return string(value.Append(nil, f.table.Columns[lookupColumn].Type, &v, value.UTC))
}

func (f *fixture) expect(key string, day int, want string) {
	f.Helper()
	if got := f.find(key, day); got != want {
		f.Errorf("%q on day %d: got %s, want %s", key, day, got, want)
	}
}

func (f *fixture) expectError(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		file, content, byType, valueType string
		want                             map[string]string
	}{
		{"d.csv", "Title\n K ; V ;v2\n a ;x;\n007;y;\nb;;\n;z;\n a;x;\n", "string", "string", map[string]string{"a ": "x", "A": "∅", "007": "y", "7": "∅", "b": "∅", "": "∅"}},
		{"d.csv", "k,V,v,v\na,1,2,3\n", "string", "int", map[string]string{"a": "2"}},
		{"d.csv", "k,v\n007,1.005\n8.0,-2\n9.5,3\nunknown,4\n7,1.005\n", "bigint", "decimal(38,2)", map[string]string{"7": "1.01", "8": "-2.00", "9": "∅", "10": "∅"}},
		{"d.csv", "k,v\n7,0\n8.004,1\n", "decimal(5,2)", "boolean", map[string]string{"7.00": "false", "8.00": "∅"}},
		{"d.csv", "k,v\n2026/6/1,2026-06-01T08:00:00+08:00\n", "date", "timestamp", map[string]string{"2026-06-01": "2026-06-01 00:00:00"}},
		{"d.jsonl", "{\"K\":1,\"v\":\"\\u676d\",\"x\":2}\n{\"k\":2}\nnull\n{\"x\":2,\"v\":\"杭\",\"k\":\"1\"}", "int", "string", map[string]string{"1": "杭", "2": "∅"}},
		{"d.json", `[{"k":"a","v":null},{"k":null,"v":"x"},{"k":"b","v":"null"}]`, "string", "string", map[string]string{"a": "∅", "null": "∅", "b": "null"}},
		{"d/v=x/part.csv", "k\na\n", "string", "string", map[string]string{"a": "x"}},
	} {
		f := newFixture(t, "path: "+strings.Split(c.file, "/")[0], c.byType, c.valueType)
		f.write(c.file, c.content)
		f.must(f.open())
		for key, want := range c.want {
			f.expect(key, 1, want)
		}
	}
}

func TestFindInParquet(t *testing.T) {
	f := newFixture(t, "path: d.parquet", "bigint", "double")
	f.must(parquet.WriteFile(filepath.Join(f.root, "d.parquet"), []struct {
		K int32
		V float64
	}{{7, 1.5}}))
	f.must(f.open())
	f.expect("7", 1, "1.5")
}

func TestOpenNamesTheCause(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"other.csv", "", "d.txt: no such file"},
		{"d.txt", "", "d.txt is empty"},
		{"d.txt", "id,v\n1,2\n", "key field k"},
		{"d.txt", "k,w\n", "there is no column v"},
		{"d.txt", `{"k":1,"w":2}`, "no row has the field v"},
		{"d.txt", "{\"k\":1,\"v\":2}\n{\"k\":", "d.txt:2: "},
		{"d.txt", "k,v\n1,2\n2,many\n", `d.txt:3: v, for the int column v: "many"`},
		{"d.txt", "k,v\n1,2\n01,3\n", `d.txt:3: the key "01" has an earlier row`},
		{"d.txt", "k,v,other\n1,2,a\n1,2,b\n", `d.txt:3: the key "1" has an earlier row`},
		{"d.txt", "k,v\n1\n", "d.txt:2: the row has 1 of"},
		{"d.txt", "k,v\n\"1,234\",2\n", `d.txt:2: k: "1,234"`},
		{"d.txt", "k,v\nsku-1,2\n", "no k is a bigint"},
	} {
		f := newFixture(t, "path: d.txt", "bigint", "int")
		f.write(c.file, c.content)
		f.expectError(f.open(), c.want)
	}
}

func TestRefreshWaitsForAWholeFile(t *testing.T) {
	f := newFixture(t, "path: d.csv", "string", "string")
	f.write("d.csv", "k,v\na,old\n")
	f.must(f.open())
	first := f.Current()
	f.must(f.refreshAtRest())
	if f.Current().Version() != first.Version() {
		t.Error("the version changed without the content")
	}
	for content, want := range map[string]string{"": "is empty", "k,v\n": "no rows now", "k,v\na,ne": "may be cut off", "k,v\na,\"ne\n": "quote"} {
		f.write("d.csv", content)
		f.expectError(f.refreshAtRest(), want)
		f.expect("a", 1, "old")
	}
	f.must(os.Remove(filepath.Join(f.root, "d.csv")))
	f.expectError(f.Refresh(), "no such file")
	f.write("d.csv", "k,v\na,new\n")
	f.must(f.Refresh())
	f.expect("a", 1, "old")
	f.must(f.refreshAtRest())
	f.expect("a", 1, "new")
	settled := f.Current()
	f.must(f.Refresh())
	if f.Current() != settled || settled.Version() == first.Version() {
		t.Error("the reading should change with the file, and only then")
	}
	if v := lookUp(first, []byte("a"), 0); string(v.Text) != "old" {
		t.Errorf("an earlier reading changed to %s", v.Text)
	}
}

func TestRefreshSeesARewriteThatKeepsSizeAndTime(t *testing.T) {
	f := newFixture(t, "path: d.csv", "string", "string")
	f.write("d.csv", "k,v\na,old\n")
	f.must(f.open())
	f.write("d.csv", "k,v\na,new\n")
	f.must(f.refreshAtRest())
	f.expect("a", 1, "new")
}

func TestRefreshAcceptsAFileFromAClockThatIsAhead(t *testing.T) {
	f := newFixture(t, "path: d.csv", "string", "string")
	f.write("d.csv", "k,v\na,old")
	f.must(f.open())
	f.write("d.csv", "k,v\na,newer")
	f.now = f.now.Add(-time.Hour)
	f.must(f.refreshAtRest())
	f.expect("a", 1, "newer")
}

func dailyFixture(t *testing.T) *fixture {
	f := newFixture(t, `path: "d/dt={date}"`, "string", "string")
	f.write("d/dt=2026-06-05/p.csv", "k,v\na,first\nsame,x\nblank,\ngone,y\n")
	f.write("d/dt=2026-06-10/p.csv", "k,v\na,second\nsame,x\nblank,z\nnew,w\n")
	f.write("d/dt=latest/p.csv", "not a snapshot")
	f.now = f.now.Add(time.Minute)
	f.must(f.open())
	return f
}

func TestSnapshots(t *testing.T) {
	f := dailyFixture(t)
	for day, want := range map[int]string{4: "second", 5: "first", 9: "first", 10: "second", 11: "second"} {
		f.expect("a", day, want)
	}
	for key, want := range map[string]string{"same": "x", "blank": "∅", "gone": "y", "new": "w"} {
		f.expect(key, 5, want)
	}
	f.expect("gone", 10, "∅")
}

func TestSnapshotsThatAreBeingWritten(t *testing.T) {
	f := dailyFixture(t)
	f.write("d/dt=2026-06-12/p.csv", "k,v\na,third\n")
	f.write("d/dt=2026-06-12/_temporary", "")
	f.must(f.refreshAtRest())
	f.expect("a", 12, "second")
	f.now = f.now.Add(abandonedAfter)
	f.must(f.refreshAtRest())
	f.expect("a", 12, "third")

	f.must(os.Remove(filepath.Join(f.root, "d/dt=2026-06-12/p.csv")))
	f.expectError(f.refreshAtRest(), "is empty")
	f.must(os.RemoveAll(filepath.Join(f.root, "d/dt=2026-06-12")))
	f.must(f.refreshAtRest())
	f.expect("a", 12, "second")

	f.must(os.RemoveAll(filepath.Join(f.root, "d/dt=2026-06-10")))
	f.must(f.Refresh())
	f.expect("a", 12, "second")
}

func TestAnOlderSnapshotThatChangesIsNotUsedUntilRefresh(t *testing.T) {
	f := dailyFixture(t)
	version := f.Current().Version()
	f.write("d/dt=2026-06-05/p.csv", "k,v\na,mend")
	f.expect("a", 5, "∅")
	f.expectError(f.Current().Err(), "dt=2026-06-05: it changed")
	f.expectError(f.refreshAtRest(), "may be cut off")
	f.write("d/dt=2026-06-05/p.csv", "k,v\na,mended\n")
	f.must(f.refreshAtRest())
	f.expect("a", 5, "mended")
	f.must(f.Current().Err())
	if f.Current().Version() == version {
		t.Error("the version did not change")
	}
}

func TestSnapshotsBeyondTheirMemoryAreNotReadTwice(t *testing.T) {
	defer func(was int) { olderBytesMax = was }(olderBytesMax)
	olderBytesMax = 20_000
	const days, keys = 20, 200
	f := newFixture(t, `path: "d/{date}.csv"`, "string", "string")
	for day := 1; day <= days; day++ {
		content := "k,v\n"
		for key := range keys {
			content += fmt.Sprintf("%d,%d-%d\n", key, day, key)
		}
		f.write(fmt.Sprintf("d/2026-06-%02d.csv", day), content)
	}
	f.must(f.open())
	early := lookUp(f.Current(), []byte("1"), value.DayOf(2026, 6, 1))
	for range 2 {
		var workers sync.WaitGroup
		for seed := range uint64(3) {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 1000 {
					day, key := 1+random.IntN(days), random.IntN(keys)
					f.expect(fmt.Sprint(key), day, fmt.Sprintf("%d-%d", day, key))
				}
			})
		}
		workers.Wait()
		f.must(os.RemoveAll(filepath.Join(f.root, "d")))
	}
	if held := f.watches[0].history.memoryBytes; held > olderBytesMax || string(early.Text) != "1-1" {
		t.Errorf("%d bytes are held, and an early value is now %s", held, early.Text)
	}
}

func TestNetworks(t *testing.T) {
	f := newFixture(t, "path: d.csv, match: cidr", "string", "string")
	f.write("d.csv", "k,v\n::/0,any6\n192.0.2.7/24,wide\n192.0.2.128/25,narrow\n192.0.2.200,host\n::ffff:10.0.0.0/104,mapped\n2001:db8::/32,six\n")
	f.must(f.open())
	for address, want := range map[string]string{
		"192.0.2.127": "wide", " 192.0.2.128 ": "narrow", "192.0.2.200": "host", "::ffff:192.0.2.201": "narrow", "192.0.3.0": "∅",
		"10.9.9.9": "mapped", "2001:DB8::1": "six", "ffff::1": "any6", "fe80::1%eth0": "any6", "unknown": "∅", "": "∅",
	} {
		f.expect(address, 1, want)
	}
	f.write("d.csv", "k,v\n192.0.2.0/33,x\n")
	f.expectError(f.open(), `d.csv:2: k: "192.0.2.0/33" is not a network`)
}

func TestNetworksAgreeWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func(n int) netip.Addr { return netip.AddrFrom4([4]byte{255, 255, byte(254 + n>>8), byte(n)}) }
	f := newFixture(t, "path: d.csv, match: cidr", "string", "string")
	for range 20 {
		content, networks := "k,v\n", []netip.Prefix{}
		for range 30 {
			network := netip.PrefixFrom(address(random.IntN(512)), 23+random.IntN(10)).Masked()
			content, networks = content+fmt.Sprintf("%s,%[1]s\n", network), append(networks, network)
		}
		f.write("d.csv", content)
		f.must(f.open())
		for n := range 512 {
			want, longest := "∅", -1
			for _, network := range networks {
				if network.Contains(address(n)) && network.Bits() > longest {
					want, longest = network.String(), network.Bits()
				}
			}
			f.expect(address(n).String(), 1, want)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	number := func(n int) string { return fmt.Sprint(1_000_000_000 + n) }
	address := func(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16, byte(n>>8), byte(n)) }
	for _, c := range []struct {
		match string
		rows  int
		key   func(int) string
	}{{"", 10_000, number}, {"", 1_000_000, number}, {", match: cidr", 10_000, address}, {", match: cidr", 1_000_000, address}} {
		b.Run(fmt.Sprint(c.rows, c.match), func(b *testing.B) {
			f := newFixture(b, "path: d.csv"+c.match, "string", "string")
			content := []byte("k,v\n")
			for n := range c.rows {
				content = fmt.Appendf(content, "%s,category %d\n", c.key(n), n%1000)
			}
			f.write("d.csv", string(content))
			start := time.Now()
			f.must(f.open())
			opening, dimensions, keys := time.Since(start), f.Current(), make([][]byte, c.rows/4)
			for i := range keys {
				keys[i] = []byte(c.key(rand.IntN(c.rows)))
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i == len(keys) {
					i = 0
				}
				if !lookUp(dimensions, keys[i], 0).Valid {
					b.Fatal("not found")
				}
			}
			b.ReportMetric(float64(f.watches[0].history.newest.memoryBytes())/1e6, "MB")
			b.ReportMetric(opening.Seconds(), "s/open")
		})
	}
}

func lookUp(in table.Dimensions, key []byte, day int64) (found value.Value) {
	if record := in.Find(lookupColumn, key, day); record != nil {
		in.Read(&found, lookupColumn, record)
	}
	return found
}
