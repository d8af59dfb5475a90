package config

import (
	"fmt"
	"time"
)

// FormatSpan spells a length of time as a definition does, in the largest unit that divides it: 3d, 90m or 1.5s.
func FormatSpan(span time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		suffix string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if span%unit.length == 0 {
			return fmt.Sprint(int64(span/unit.length), unit.suffix)
		}
	}
	return fmt.Sprint(span.Seconds(), "s")
}
