package value

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestCalendarAgainstPackageTime(t *testing.T) {
	for day := DayOf(-1, 1, 1); day < DayOf(10001, 1, 1); day += 3 {
		year, month, dayOfMonth := time.Unix(day*86400, 0).UTC().Date()
		y, m, d := Civil(day)
		if y != year || m != int(month) || d != dayOfMonth || DayOf(y, m, d) != day || !isDate(y, m, d) {
			t.Fatalf("day %d is %d-%d-%d, not %d-%d-%d", day, year, month, dayOfMonth, y, m, d)
		}
	}
}

func TestZonesAgainstPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, name := range []string{
		"Asia/Shanghai", "America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Sao_Paulo", "America/Havana",
		"Africa/Casablanca", "Pacific/Apia", "Asia/Kathmandu", "Africa/Monrovia", "America/St_Johns", "Etc/GMT+5",
	} {
		z := mustZone(t, name)
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		wallOf := func(instant int64) int64 {
			_, offset := time.UnixMicro(instant).In(location).Zone()
			return instant + int64(offset)*Second
		}
		for range 10_000 {
			at := randomTime(random).In(location)
			if change, _ := at.ZoneBounds(); !change.IsZero() && random.IntN(2) == 0 {
				at = change.Add(time.Duration(random.IntN(17)-8)*15*time.Minute - time.Duration(random.IntN(2))*time.Microsecond)
			}
			instant := at.UnixMicro()
			if z.Wall(instant) != wallOf(instant) || z.Day(instant) != DayOf(at.Year(), int(at.Month()), at.Day()) {
				t.Fatalf("%s: wrong wall clock at %s", name, at)
			}
			// With the offset of two days before, this also makes wall-clock times in gaps.
			before, after := wallOf(instant-2*Day)-(instant-2*Day), wallOf(instant+2*Day)-(instant+2*Day)
			wall, want := instant+before, instant
			if wallOf(instant) != wall && wallOf(wall-after) == wall {
				want = wall - after
			}
			if got := z.Instant(wall); got != want {
				t.Fatalf("%s: near %s got instant %d, want %d", name, at, got, want)
			}
			day := z.Day(instant)
			if first := z.StartOfDay(day); first > instant || z.Day(first) != day || z.Day(first-1) >= day {
				t.Fatalf("%s: the day of %s doesn't start at %d", name, at, first)
			}
		}
	}
}

func TestDaylightSaving(t *testing.T) {
	r := &Reader{Zone: mustZone(t, "America/New_York")}
	for local, want := range map[string]string{
		"2026-03-08 01:59:59": "2026-03-08T06:59:59Z",
		"2026-03-08 02:30:00": "2026-03-08T07:30:00Z", // in the gap
		"2026-03-08 03:00:00": "2026-03-08T07:00:00Z",
		"2026-11-01 01:30:00": "2026-11-01T05:30:00Z", // occurs twice
		"2026-11-01 02:00:00": "2026-11-01T07:00:00Z",
		"9998-07-01 00:00:00": "9998-07-01T04:00:00Z",
	} {
		instant, err := r.Time([]byte(local))
		if got := time.UnixMicro(instant).UTC().Format(time.RFC3339); got != want {
			t.Errorf("%s: got %s, %v; want %s", local, got, err, want)
		}
	}
}

func TestZoneNames(t *testing.T) {
	for name, offset := range map[string]int64{"UTC": 0, "+08:00": 8 * hour, "-0330": -210 * minute, "GMT+8": 8 * hour, "PRC": 8 * hour} {
		if z := mustZone(t, name); z.Wall(Day)-Day != offset || z.Name() != name {
			t.Errorf("%s is %s with offset %d", name, z.Name(), z.Wall(Day)-Day)
		}
	}
	for _, name := range []string{"", "Local", "localtime", "CST", "Asia/Beijing", "+19:00", "+08:60", "../etc/passwd"} {
		if _, err := NewZone(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
