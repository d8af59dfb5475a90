package workload

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/accrue-stream/accrue/table/value"
)

// purchase is what stays the same through an order's events.
type purchase struct {
	user, item, quantity, waybill int64
	cents, paidCents              int64
	city                          *city
}

func (s *Stream) purchase(order int64) purchase {
	d := s.dice(order, forOrder)
	p := purchase{
		user:     10_000_000 + d.skewed(5_000_000),
		item:     firstItem + d.skewed(itemCount),
		quantity: 1 + d.skewed(d.skewed(6)+1),
		waybill:  7_000_000_000_000 + d.below(1_000_000_000_000),
		city:     &cities[d.skewed(int64(len(cities)))],
	}
	if d.chance(unlistedPer10k) {
		p.item += itemCount
	}
	p.cents = priceCents(p.item) * p.quantity
	p.paidCents = p.cents - p.cents*d.skewed(30)/100
	return p
}

// encode makes a step the stream's event. Nothing in it needs escaping in JSON.
func (s *Stream) encode(e step) {
	p, d := s.purchase(e.order), s.dice(e.order, forDetails+uint64(e.stage))
	out := object(s.value[:0]).raw(`{"order_id":`)
	if s.options.TextKeys {
		s.key = appendUUID(s.key[:0], s.dice(e.order, forKey))
		out = append(out.raw(`"`), s.key...).raw(`"`)
	} else {
		s.key = strconv.AppendInt(s.key[:0], e.order, 10)
		out = append(out, s.key...)
	}
	out = out.details(e.stage, &p, &d).raw(`,"`).raw(stages[e.stage].timeField).raw(`":"`)
	wall := value.Value{Lo: (e.happened + shanghai) / second * value.Second, Valid: true}
	s.value = append(value.Append(out, value.Type{Kind: value.Timestamp}, &wall, value.UTC), `"}`...)

	// Each team keys its topic its own way, so an order's events share no partition.
	switch e.stage {
	case pay:
		s.key = strconv.AppendInt(s.key[:0], p.user, 10)
	case ship, delivery, sign:
		s.key = strconv.AppendInt(s.key[:0], p.waybill, 10)
	}
	s.event = Event{Topic: int(e.stage), Key: s.key, Value: s.value, At: time.UnixMilli(e.at).UTC()}
	if e.stage == outstock {
		s.event.Key = nil
	}
}

// object is JSON being written.
type object []byte

func (o object) raw(text string) object { return append(o, text...) }

func (o object) number(before string, n int64) object { return strconv.AppendInt(o.raw(before), n, 10) }

func (o object) text(before, text string) object {
	return o.raw(before).raw(`"`).raw(text).raw(`"`)
}

func (o object) money(before string, cents int64) object {
	return append(o.number(before, cents/100), '.', byte('0'+cents/10%10), byte('0'+cents%10))
}

// details adds a stage's own fields. The table uses only some of those of create.
func (o object) details(reached stage, p *purchase, d *dice) object {
	switch reached {
	case create:
		return o.number(`,"user_id":`, p.user).number(`,"shop_id":`, shopOf(p.item)).number(`,"item_id":`, p.item).
			text(`,"city_code":`, p.city.code).money(`,"order_amount":`, p.cents).money(`,"pay_amount":`, p.paidCents).
			number(`,"buy_qty":`, p.quantity).text(`,"channel":`, d.oneOf("app", "小程序", "h5", "pc"))
	case pay:
		return o.number(`,"user_id":`, p.user).text(`,"payment":{"method":`, d.oneOf("支付宝", "微信支付", "银行卡", "花呗")).
			money(`,"amount":`, p.paidCents).raw(`,"currency":"CNY"}`)
	case confirm:
		return o.number(`,"shop_id":`, shopOf(p.item)).text(`,"operator":`, d.oneOf("system", "customer_service")).
			text(`,"remark":`, d.oneOf("库存充足，正常发货", "买家要求尽快发货", "随单附赠品"))
	case outstock:
		return o.number(`,"warehouse":{"id":`, 100+d.below(40)).text(`,"name":`, d.oneOf("华东一号仓", "华南中心仓", "华北中心仓", "西南分仓")).
			number(`},"weight_g":`, p.quantity*(100+d.skewed(3000)))
	case ship:
		return o.number(`,"waybill_no":`, p.waybill).text(`,"carrier":`, carriers[p.waybill%int64(len(carriers))]).
			text(`,"route":{"to":`, p.city.localName).number(`,"hops":`, 1+d.below(4)).raw(`}`)
	case delivery:
		return o.number(`,"waybill_no":`, p.waybill).number(`,"courier":{"id":`, 50_000+d.below(20_000)).
			raw(`,"station":"`).raw(p.city.localName).raw(d.oneOf("城东", "城西", "高新区", "大学城")).raw(`营业部"}`)
	case sign:
		return o.number(`,"waybill_no":`, p.waybill).text(`,"sign_type":`, d.oneOf("本人签收", "驿站代收", "快递柜", "家人代收")).
			raw(`,"damaged":false`)
	default:
		return o.number(`,"user_id":`, p.user).text(`,"reason":`, d.oneOf("买家确认收货", "超时自动确认")).
			number(`,"review":{"stars":`, 5-d.skewed(5)).raw(`,"tags":["物流","包装"]}`)
	}
}

var carriers = []string{"顺丰速运", "中通快递", "圆通速递", "韵达快递", "邮政EMS"}

// appendUUID writes a random UUID of version 4.
func appendUUID(dst []byte, d dice) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], d.roll()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(id[8:], d.roll()>>2|1<<63)
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
