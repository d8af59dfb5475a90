package workload

// Times in this package are milliseconds since 1970.
const (
	second int64 = 1000
	minute       = 60 * second
	hour         = 60 * minute
	day          = 24 * hour
	// shanghai is the offset of Asia/Shanghai, unchanged since 1991.
	shanghai = 8 * hour
)

// stage is a milestone in an order's life, and an index into Topics.
type stage uint8

const (
	create stage = iota
	pay
	confirm
	outstock
	ship
	delivery
	sign
	finish
)

// Topics names the topics, in the order of an order's life.
var Topics = []string{
	create:   "dwd_trade_order_create_di",
	pay:      "dwd_trade_order_pay_di",
	confirm:  "dwd_trade_order_confirm_di",
	outstock: "dwd_logi_outstock_di",
	ship:     "dwd_logi_shipment_di",
	delivery: "dwd_logi_delivery_di",
	sign:     "dwd_logi_sign_di",
	finish:   "dwd_trade_order_finish_di",
}

type span struct{ least, most int64 }

var stages = [...]struct {
	timeField string
	// delay is the time since the stage before.
	delay span
	// neverPer10k is how many orders stop just short of the stage.
	neverPer10k int64
	// byDay moves what would happen at night to the morning.
	byDay bool
}{
	create:   {timeField: "create_time"},
	pay:      {"pay_time", span{5 * second, 15 * minute}, 1000, false},
	confirm:  {"confirm_time", span{minute, 2 * hour}, 50, false},
	outstock: {"out_stock_time", span{hour, 16 * hour}, 50, true},
	ship:     {"ship_time", span{30 * minute, 6 * hour}, 50, false},
	delivery: {"delivery_time", span{12 * hour, 48 * hour}, 50, true},
	sign:     {"sign_time", span{20 * minute, 8 * hour}, 50, true},
	finish:   {"finish_time", span{hour, 4 * day}, 50, false},
}

const (
	nightEnds = 7 * hour
	// A few stages take several times as long as usual, which makes their orders overdue.
	slowPer10k = 400
	slowFactor = 3
)

// fault is a way in which an event is sent later, or again.
type fault struct {
	per10k int64
	delay  span
	// heldBack means that the delayed copy is the only one.
	heldBack bool
	// restamped means that the copy carries the time that it is sent at.
	restamped bool
}

var faults = []fault{
	{per10k: 800, delay: span{1, 5 * second}, heldBack: true},       // producers' batches overtake each other
	{per10k: 200, delay: span{5 * second, hour}, heldBack: true},    // a backlog: later stages may arrive first
	{per10k: 5, delay: span{2 * day, 14 * day}, heldBack: true},     // found by a repair job
	{per10k: 250, delay: span{1, 2 * minute}},                       // a producer's retry
	{per10k: 120, delay: span{second, 5 * minute}, restamped: true}, // the application tries again
	{per10k: 30, delay: span{20 * hour, day}, restamped: true},      // a daily reconciliation
}
