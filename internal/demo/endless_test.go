package demo

import (
	"maps"
	"regexp"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/internal/workload"
)

func TestEndlessRepeatsItselfFromALaterDay(t *testing.T) {
	today := time.Date(2026, 6, 10, 0, 0, 0, 0, time.FixedZone("", 8*3600))
	orderID := regexp.MustCompile(`"order_id":\s*"?(\d+)`)
	eventsByOrder := func(end time.Time) map[string]map[string]int {
		orders := map[string]map[string]int{}
		stream := Endless(workload.Options{Seed: 1, Orders: 5 * 37, Start: end.AddDate(0, 0, -5), End: end})
		for event, more := stream.Next(); more && event.At.Before(today.AddDate(0, 0, 20)); event, more = stream.Next() {
			id := string(orderID.FindSubmatch(event.Value)[1])
			if orders[id] == nil {
				orders[id] = map[string]int{}
			}
			orders[id][event.At.String()+string(event.Value)]++
		}
		return orders
	}
	first, later := eventsByOrder(today), eventsByOrder(today.AddDate(0, 0, 3))
	if len(first)-len(later) != 3*37 || len(later) < 21*37 {
		t.Fatalf("%d orders, and %d from three days later; want 37 a day", len(first), len(later))
	}
	for id, events := range later {
		if !maps.Equal(events, first[id]) {
			t.Fatalf("order %s: %v, and at first %v", id, events, first[id])
		}
	}
}
