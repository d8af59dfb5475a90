package demo

import (
	"time"

	"github.com/accrue-stream/accrue/internal/workload"
)

// OrdersADayMax keeps an endless stream's order numbers and arithmetic within range.
const OrdersADayMax = 100_000_000

// Endless goes on at the daily rate of options, which span whole days. Orders are numbered by the calendar,
// so a stream that starts on another day gives the same events for the orders that both have.
func Endless(options workload.Options) *workload.Stream {
	const daySeconds, daysAhead = 24 * 60 * 60, 36500
	start := options.Start.Unix()
	days := (options.End.Unix() - start) / daySeconds
	ordersADay := max(options.Orders/days, 1)
	options.FirstOrder = start/daySeconds*ordersADay + 1
	options.Orders = (days + daysAhead) * ordersADay
	options.End = options.End.Add(daysAhead * daySeconds * time.Second)
	return workload.New(options)
}
