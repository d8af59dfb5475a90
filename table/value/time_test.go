package value

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func mustZone(t testing.TB, name string) *Zone {
	t.Helper()
	z, err := NewZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func shanghaiReader(t testing.TB) *Reader { return &Reader{Zone: mustZone(t, "Asia/Shanghai")} }

// show reads and prints a value. Null shows as nothing, and an error as its text after "error: ".
func show(r *Reader, t Type, text string) string {
	v, err := r.Parse(t, []byte(text))
	if err != nil {
		return "error: " + err.Error()
	}
	return string(Append(nil, t, &v, r.Zone))
}

// expect checks that each text shows as its key, or, for a key starting with "!", fails with those words.
func expect(t *testing.T, r *Reader, typ Type, cases map[string][]string) {
	t.Helper()
	for want, texts := range cases {
		for _, text := range texts {
			got := show(r, typ, text)
			words, fails := strings.CutPrefix(want, "!")
			if got != want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, words)) {
				t.Errorf("%.80q as %s: got %q, want %q", text, typ, got, want)
			}
		}
	}
}

var timestamp = Type{Kind: Timestamp}

// spellings are read in Asia/Shanghai.
var spellings = map[string][]string{
	"2026-06-11 08:00:00": {
		"2026-06-11 08:00:00", " 2026-06-11T08:00:00\r\n", "2026/6/11 8:00", "2026.06.11 08.00.00", "2026-6-11 8:0:0",
		"2026-06-11 08:00:00.000", "2026-06-11T00:00:00Z", "2026-06-11t00:00z", "2026-06-11 00:00:00 UTC",
		"2026-06-11 08:00:00+08", "2026-06-11 08:00:00 +0800", "2026-06-10T19:00:00-05:00", "2026-06-10 19:00 -05",
		"2026-06-11 05:45:00+05:45", "2026-06-11 08:00:00 GMT+8", "Thu Jun 11 08:00:00 CST 2026", "2026-06-11 08:00:00 +0800 CST", "2026-06-11 00:00:00 +0000 UTC",
		"2026-06-11T08:00+08:00[Asia/Shanghai]", "Thu Jun 11 2026 08:00:00 GMT+0800 (中国标准时间)",
		"Thu, 11 Jun 2026 00:00:00 GMT", "Thu Jun 11 00:00:00 UTC 2026", "Wed Jun 10 17:00:00 -0700 2026",
		"Thu Jun 11 08:00:00 GMT+08:00 2026", "Wed Jun 10 17:00:00 2026 -0700", "11/Jun/2026:08:00:00 +0800",
		"11-JUN-2026 08.00.00.000000 AM", "11JUN2026:08:00:00", "Thursday, June 11th, 2026 at 8am", "8:00 11 June 2026",
		"2026年6月11日 8时", "2026年06月11日08时00分00秒", "2026年6月11日 星期四 上午8:00", "2026-06-11-08.00.00.000000",
		"2026:06:11 08:00:00", "20260611T000000Z", "20260611T0800", "20260611 08:00:00", "20260611_080000", "20260611080000",
		"1781136000", "1781136000000", "1781136000000000", "1781136000000000999", "1.781136e9", "1.781136E+12", "1781136000.0",
	},
	"2026-06-11 20:00:00":        {"June 11, 2026 8:00 PM", "Jun 11, 2026, 8:00:00\u202fPM", "2026-06-11 08:00:00 pm", "2026/6/11 下午8:00", "2026-06-11 8 p.m."},
	"2026-06-11 12:30:00":        {"2026-06-11 12:30 PM", "2026年6月11日12点30分"},
	"2026-06-11 00:00:00":        {"2026-06-11", "2026/6/11", "20260611", "20260611.0", "11 Jun 2026", "2026-jun-11", "2026年6月11日", "2026-06-11 12:00 AM", "2026-06-11+08:00"},
	"2026-06-11 08:00:00.5":      {"2026-06-11 08:00:00,5", "2026-06-11T00:00:00.500Z", "1781136000.5", "1781136000500", "20260611080000.5"},
	"2026-06-11 08:00:00.999999": {"2026-06-11 08:00:00.9999999999", "1781136000999999999"},
	"2026-09-01 00:00:00":        {"Sept. 1, 2026"},
	"2024-02-29 00:00:00":        {"2024-02-29"},
	"1970-01-02 08:00:00":        {"1970-01-02T00:00:00Z"},
	"9998-12-31 23:59:59":        {"9998-12-31 23:59:59"},
	"2286-11-21 01:46:39.999999": {"9999999999999999999"},
	"": {
		"", "  ", "null", "0", "0.0", "-1", "-28800000", "00000000", "0000-00-00", "0000-00-00 00:00:00", "0000-00-00T00:00:00.000Z",
		"0000/00/00", "00/00/0000", "0001-01-01T00:00:00Z", "1899-12-31", "1970-01-01 08:00:00",
		"9999-12-31", "9999-01-01 00:00:00", "99991231", "99999999", "31-DEC-9999",
		"253402300799", "253402300799000", "253402300799999999", "253402214400000",
	},
	"!day/month or month/day; set time_format": {"03/04/2026", "25.12.2026 08:00", "3-4-2026 8:00 PM"},
	"!four-digit year; set time_format":        {"26-06-11", "11-JUN-26", "06/11/26 08:00"},
	"!ambiguous; set the source's timezone":    {"2026-06-11 08:00:00 CDT", "Thu Jun 11 08:00:00 IST 2026"},
	"!is not a date":                           {"2026-02-29", "2100-02-29 00:00:00", "2026-13-01", "2026-04-31", "20260600", "31 Jun 2026"},
	"!out of range":                            {"2026-06-11 24:00:00", "2026-06-11 08:60:00", "2026-06-11 08:00:60", "2026-06-11 13:00 AM"},
	"!time_format": {
		"soon", "true", "2026", "17811360000", "20260611080000123", "1e999999999999", "2026-06", "June 2026", "08:00:00",
		"2026-06-11 08", "2026-06-11 08:00:00 09:00", "2026-06-11 08:00:001", "2026-06-11 08:00:00+25:00", "2026-06-11 08:00:00+8:0",
		"2026-06-11 08:00:00+08:00+08:00", "2026-06-11-08:00", "2026-06-11 PM", "2026-06-11 Jul", "12026-06-11", "2026-06-11 08:00.5",
		"2026-06-11 08:00:00 America/Chicago", "2026-06-11 08:00:00 UTC 8",
	},
	"!count of days": {"20615"},
	"!too long":      {strings.Repeat("2026-", 100)},
}

func TestTimeSpellings(t *testing.T) { expect(t, shanghaiReader(t), timestamp, spellings) }

func TestTwelveDigits(t *testing.T) {
	expect(t, shanghaiReader(t), timestamp, map[string][]string{
		"2026-06-11 20:05:00": {"202606112005", "202606112005.0", "2.02606112005E+11"},
		"1990-01-01 00:00:00": {"199001010000", "631123200000"},
		// These spell no minute from 1990 on, so they are epoch milliseconds.
		"1976-04-21 13:18:32.359": {"198911912359"},
		"1976-04-21 13:23:51.2":   {"198912231200"},
		"1976-06-03 07:28:32.4":   {"202606112400"},
		"":                        {"999912312359", "253402272000"},
	})
}

func TestEpochAsWallClock(t *testing.T) {
	for _, zone := range []string{"Asia/Shanghai", "America/Los_Angeles"} {
		expect(t, &Reader{Zone: mustZone(t, zone), EpochIsWall: true}, timestamp, map[string][]string{
			"2026-06-11 00:00:00": {"1781136000000", "1781136000000000", "20260611"},
			"":                    {"0", "-1", "000086399", "253402300799000"},
		})
	}
}

func TestDates(t *testing.T) {
	expect(t, shanghaiReader(t), Type{Kind: Date}, map[string][]string{
		"2026-06-11": {"2026-06-11", "2026-06-11 23:59:59", "2026-06-10T16:00:00Z", "1781107200", "20260611"},
		"":           {"", "0000-00-00", "0", "-1", "0001-01-01", "1000-01-01", "1970-01-01T00:00:00Z", "9999-12-31"},
		"1965-01-12": {"1965-01-12", "1965-01-12 23:59:59", "1965-01-11T16:00:00Z", "19650112", "-156816000000"},
		"1970-01-01": {"1970-01-01"},
	})
	// Samoa skipped this day, but it is still the day that was written.
	expect(t, &Reader{Zone: mustZone(t, "Pacific/Apia")}, Type{Kind: Date}, map[string][]string{"2011-12-30": {"2011-12-30"}})
}

func randomTime(random *rand.Rand) time.Time {
	return time.UnixMicro(2*Day + random.Int64N(DayOf(9998, 12, 29)*Day>>random.IntN(9))).UTC()
}

func TestTimesAsPackageTimeWritesThem(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 1)), shanghaiReader(t)
	for range 5000 {
		at := randomTime(random).Truncate(time.Second).In(time.FixedZone("", (random.IntN(105)-48)*900))
		for _, layout := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate, "January 2, 2006 3:04:05 PM -07:00", "2006/1/2 15:4:5-0700"} {
			if got, err := r.Time([]byte(at.Format(layout))); got != at.UnixMicro() {
				t.Fatalf("%s: got %d, %v", at.Format(layout), got, err)
			}
		}
	}
}

func TestEveryByteOfTheStandardSpellingIsChecked(t *testing.T) {
	const good = "2026-06-11 08:00:00"
	for i := range len(good) {
		for c := range 256 {
			text := []byte(good)
			text[i] = byte(c)
			want := text[i] == good[i] || isDigit(good[i]) && isDigit(text[i]) || i == 10 && c == 'T'
			if new(written).scanStandard(text) != want {
				t.Errorf("%q: want %v", text, want)
			}
		}
	}
}

func FuzzTime(f *testing.F) {
	for _, texts := range spellings {
		for _, text := range texts {
			f.Add(text)
		}
	}
	r := &Reader{Zone: UTC}
	f.Fuzz(func(t *testing.T, text string) {
		instant, err := r.Time([]byte(text))
		if instant != NoTime && (err != nil || instant < Day) {
			t.Fatalf("got %d, %v", instant, err)
		}
		if w := (written{}); w.scanStandard([]byte(text)) && len(text) <= timeBytesMax && w.year > 0 {
			quick, _ := w.check(nil)
			if general, _ := readSpelled([]byte(text), UTC); quick != general {
				t.Fatalf("the quick way gives %v and the general one %v", quick, general)
			}
		}
	})
}

func TestEpochAgreesWithItsDigits(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64}
	for bit := range 63 {
		numbers = append(numbers, 1<<bit-1, 1<<bit)
	}
	for _, power := range powersOfTen[:19] {
		numbers = append(numbers, int64(power.lo)-1, int64(power.lo))
	}
	for _, isWall := range []bool{false, true} {
		r := shanghaiReader(t)
		r.EpochIsWall = isWall
		for _, n := range numbers {
			want, err := r.Time(strconv.AppendInt(nil, n, 10))
			if got, ok := r.Epoch(n); ok && (err != nil || got != want) {
				t.Errorf("%d: got %d, and its digits give %d, %v", n, got, want, err)
			}
		}
	}
}

func TestOldTimesAreValuesButNotEvents(t *testing.T) {
	r := shanghaiReader(t)
	old := []string{"1965-01-12 08:00:00", "1965-01-12T00:00:00Z", "-156816000", "-156816000000000"}
	expect(t, r, timestamp, map[string][]string{
		"1965-01-12 08:00:00": old,
		"1900-01-01 00:00:00": {"1900-01-01"},
		"1969-12-31 23:00:00": {"1969-12-31 23:00"},
		"":                    {"0001-01-01", "1753-01-01", "1899-12-30", "1970-01-01", "1970-01-01 08:00", "-9999", "-62135596800000", "-9223372036854775808"},
		"!too old":            {"1850-03-04 10:00", "0202-06-11"},
		"!counts back":        {"-1815", "-86400000000"},
		"!E notation":         {"1.78118E+12", "2.02606E+11"},
	})
	// Further west, the first midnight of 1900 is still in 1899.
	expect(t, &Reader{Zone: UTC, TableZone: mustZone(t, "America/New_York")}, timestamp, map[string][]string{"": {"1900-01-01"}})
	for _, text := range old {
		if at, err := r.Time([]byte(text)); at != NoTime || err != nil {
			t.Errorf("%s: %d, %v", text, at, err)
		}
	}
	r.Since1970 = true
	expect(t, r, timestamp, map[string][]string{"": old})
	expect(t, r, Type{Kind: Date}, map[string][]string{"": old})
}

func TestAbbreviationsOfTheReadersZone(t *testing.T) {
	format, _ := NewTimeFormat("dd/MM/yyyy HH:mm z")
	expect(t, &Reader{Zone: mustZone(t, "America/Los_Angeles"), Format: format}, timestamp, map[string][]string{
		"2026-06-10 19:00:00": {"Jun 10, 2026 7:00:00 PM PDT", "2026-06-10 18:00 PST", "10/06/2026 19:00 PDT", "11/06/2026 02:00 UTC"},
		"!no abbreviation of": {"10/06/2026 19:00 EDT"},
	})
	for zone, texts := range map[string][2]string{
		"America/Los_Angeles": {"2026-11-01 01:30:00 PDT", "2026-11-01 01:30:00 PST"},
		"Europe/Berlin":       {"2026-10-25 02:30:00 CEST", "2026-10-25 02:30:00 CET"},
		"Europe/London":       {"2026-10-25 01:30:00 BST", "2026-10-25 01:30:00 GMT"},
	} {
		r := &Reader{Zone: mustZone(t, zone)}
		summer, _ := r.Time([]byte(texts[0]))
		if winter, err := r.Time([]byte(texts[1])); winter-summer != hour {
			t.Errorf("%s: the hour that occurs twice is %d apart, %v", zone, winter-summer, err)
		}
	}
}

func TestTheShortCutForStandardTimesAgreesWithTheGeneralReader(t *testing.T) {
	r, reader := rand.New(rand.NewPCG(1, 1)), &Reader{Zone: mustZone(t, "America/Santiago")}
	taken := 0
	for range 50_000 {
		text := fmt.Appendf(nil, "%d-%02d-%02d%c%02d:%02d:%02d", 1998+r.IntN(104), r.IntN(14), r.IntN(33), " T"[r.IntN(2)], r.IntN(25), r.IntN(61), r.IntN(61))
		if r.IntN(3) == 0 {
			text[r.IntN(len(text))] = byte(r.IntN(256))
		}
		if _, ok := standardTime(text); ok {
			taken++
		}
		got, err := reader.Time(text)
		want, wantErr := reader.read(text, false)
		if got != reader.instant(want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("%q gives %d, %v; want %d, %v", text, got, err, reader.instant(want), wantErr)
		}
	}
	if taken == 0 {
		t.Error("no time took the short cut")
	}
}
