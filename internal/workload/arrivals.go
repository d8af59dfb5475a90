package workload

import "math/bits"

// busyness is how many orders come in each hour of the day in Shanghai, relative to the others.
var busyness = [24]int64{30, 14, 7, 4, 3, 5, 12, 25, 42, 60, 76, 70, 66, 64, 62, 63, 60, 56, 58, 72, 92, 100, 86, 56}

// demandBefore is the demand from midnight up to each hour. Demand is busyness times milliseconds.
var demandBefore = func() (sums [25]int64) {
	for h, weight := range busyness {
		sums[h+1] = sums[h] + weight*hour
	}
	return sums
}()

// arrivals spreads orders over time by giving each an equal share of the demand.
type arrivals struct {
	demandAtStart, demand, orders int64
}

func newArrivals(o Options) arrivals {
	start, end := max(o.Start.UnixMilli(), 0), max(o.End.UnixMilli(), 0)
	// Times are written in whole seconds, and even so none should read as before Start.
	if whole := (start + second - 1) / second * second; whole < end {
		start = whole
	}
	return arrivals{demandUntil(start), demandUntil(end) - demandUntil(start), o.Orders}
}

func demandUntil(at int64) int64 {
	local := at + shanghai
	h := local % day / hour
	return local/day*demandBefore[24] + demandBefore[h] + local%hour*busyness[h]
}

// time returns when the order with this index is created, which is never before the previous one.
func (a arrivals) time(index int64, d *dice) int64 {
	hi, lo := bits.Mul64(uint64(a.demand), uint64(index))
	shareStart, _ := bits.Div64(hi, lo, uint64(a.orders))
	demand := a.demandAtStart + int64(shareStart) + d.below(a.demand/a.orders)
	days, today := demand/demandBefore[24], demand%demandBefore[24]
	var h int64
	for demandBefore[h+1] <= today {
		h++
	}
	return days*day + h*hour + (today-demandBefore[h])/busyness[h] - shanghai
}
