package value

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func mustFormat(t testing.TB, pattern string) *TimeFormat {
	t.Helper()
	f, err := NewTimeFormat(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestReadingByFormat(t *testing.T) {
	r := shanghaiReader(t)
	for pattern, cases := range map[string]map[string][]string{
		"dd/MM/yyyy HH:mm": {
			"2026-04-03 08:05:00": {"03/04/2026 08:05", "3/4/2026  8:05", "2026-04-03 08:05:00", "1775174700"},
			"":                    {"", "0", "00/00/0000 00:00", "0000-00-00", "31/12/9999 23:59", "01/01/1970 08:00"},
			"!is not a date":      {"04/25/2026 08:05"},
			`!doesn't fit time_format "dd/MM/yyyy HH:mm"`: {"03/04/2026", "03/04/26 08:05", "03/04/2026 08:05:09"},
		},
		"M/d/yy h:mm a":                  {"2026-03-04 00:05:00": {"3/4/26 12:05 am"}, "2026-03-04 13:05:00": {"03/04/26 1:05 PM"}},
		"dd-MMM-yy":                      {"2026-06-11 00:00:00": {"11-JUN-26"}},
		"dd/MM/yy":                       {"": {"00/00/00"}},
		"yyyy-dd-MM":                     {"2026-11-06 00:00:00": {"2026-06-11"}},
		"yyyy-MM":                        {"2026-06-01 00:00:00": {"2026-06"}},
		"yyyyMMddHH":                     {"2026-06-11 08:00:00": {"2026061108"}, "!is not a date": {"2026133108"}},
		"yyyyMMddHHmmssSSS":              {"2026-06-11 08:00:00.12": {"20260611080000120"}},
		"dd.MM.yyyy'T'HH:mm:ss.SSSXXX":   {"2026-06-11 08:00:00.5": {"11.06.2026T00:00:00.5Z", "11.06.2026T02:00:00.500+02:00"}},
		"EEE MMM dd HH:mm:ss 'CST' yyyy": {"2026-06-01 08:00:00": {"Mon Jun 01 08:00:00 CST 2026", "Mon Jun  1 08:00:00 CST 2026"}},
		"MM月dd日yyyy年":                    {"2026-06-11 00:00:00": {"06月11日2026年"}},
		"HH:mm":                          {"!time_format": {"08:00"}},
	} {
		r.Format = mustFormat(t, pattern)
		expect(t, r, timestamp, cases)
	}
}

func TestPrintingAgainstPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for pattern, layout := range map[string]string{
		"yyyy-MM-dd HH:mm:ss.SSSSSS":         "2006-01-02 15:04:05.000000",
		"yyMMdd":                             "060102",
		"EEEE, MMMM d, yyyy h:m:s a":         "Monday, January 2, 2006 3:4:5 PM",
		"E MMM M hh 'o''clock' a ss.S yyyy年": "Mon Jan 1 03 o'clock PM 05.0 2006年",
	} {
		f := mustFormat(t, pattern)
		for range 2000 {
			at := randomTime(random)
			if got := string(f.Append(nil, at.UnixMicro())); got != at.Format(layout) {
				t.Fatalf("%s: got %s, want %s", f, got, at.Format(layout))
			}
		}
	}
}

func TestWrongPatterns(t *testing.T) {
	for pattern, advice := range map[string]string{
		"YYYY-MM-dd": "use yyyy", "yyyy-MM-DD": "use dd", "yyyy-mm-dd": "use MM", "yyyy-mm-dd HH:mm": "use MM",
		"yyyy-MM-dd hh:mm": "use HH", "yyyy-MM-dd HH:MM": "use mm", "yyyy-MM-dd HH:mm:SS": "use ss",
		"yyyy-MM-ddTHH": "single quotes", "yyyy-ww": "has ww", "%Y-%m": "has %", "ddd": "has ddd", "yyyy'": "not closed", "": "no pattern letters",
	} {
		if _, err := NewTimeFormat(pattern); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q: got %v, want %q", pattern, err, advice)
		}
	}
}

func FuzzTimeFormat(f *testing.F) {
	f.Add("dd/MM/yyyy HH:mm", "03/04/2026 08:05")
	f.Add("E MMM d yy h:m:s.S a 'at' X", "Thu Jun 11 26 8:0:0.5 PM at +08")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		format, err := NewTimeFormat(pattern)
		if err != nil {
			return
		}
		r := Reader{Zone: UTC, Format: format}
		instant, err := r.Time([]byte(text))
		if instant != NoTime && (err != nil || instant < Day) {
			t.Fatalf("got %d, %v", instant, err)
		}
		format.Append(nil, instant)
	})
}
