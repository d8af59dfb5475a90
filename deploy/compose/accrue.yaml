# The orders example, with settings for docker-compose.yml, which gives the variables.
table: dwd.dwd_trade_order_lifecycle
comment: Order fulfilment, one row per order
timezone: Asia/Shanghai
pick: latest_of_first_day
close_after: 180d

milestones:
  - {name: create,   topic: dwd_trade_order_create_di,  time: create_time,    status: placed}
  - {name: pay,      topic: dwd_trade_order_pay_di,     time: pay_time,       status: paid}
  - {name: confirm,  topic: dwd_trade_order_confirm_di, time: confirm_time,   status: confirmed}
  - {name: outstock, topic: dwd_logi_outstock_di,       time: out_stock_time, status: packed}
  - {name: ship,     topic: dwd_logi_shipment_di,       time: ship_time,      status: in transit}
  - {name: delivery, topic: dwd_logi_delivery_di,       time: delivery_time,  status: out for delivery}
  - {name: sign,     topic: dwd_logi_sign_di,           time: sign_time,      status: delivered}
  - {name: finish,   topic: dwd_trade_order_finish_di,  time: finish_time,    status: completed, final: true}

dimensions:
  item:   {path: "${SHOP_DIR}/dim_item.csv",   key: item_id}
  region: {path: "${SHOP_DIR}/dim_region.csv", key: city_code}

columns:
  - {name: order_id,           type: bigint, key: true}
  - {name: user_id,            type: bigint, from: create}
  - {name: shop_id,            type: bigint, from: create}
  - {name: item_id,            type: bigint, from: create}
  - {name: city_code,          type: string, from: create, hidden: true}
  - {name: cate_level1_name,   type: string, lookup: item,   by: item_id}
  - {name: province_name,      type: string, lookup: region, by: city_code}
  - {name: city_name,          type: string, lookup: region, by: city_code}
  - {name: order_amount,       type: "decimal(16,2)", from: create, comment: List price}
  - {name: pay_amount,         type: "decimal(16,2)", from: create, comment: After discounts}
  - {name: buy_qty,            type: int, from: create}
  - {name: create_time,        milestone: create}
  - {name: pay_time,           milestone: pay}
  - {name: shop_confirm_time,  milestone: confirm}
  - {name: out_stock_time,     milestone: outstock}
  - {name: ship_time,          milestone: ship}
  - {name: delivery_time,      milestone: delivery}
  - {name: sign_time,          milestone: sign}
  - {name: finish_time,        milestone: finish}
  - {name: create_to_pay_min,  type: int,            duration: {from: create, to: pay, unit: minute}}
  - {name: pay_to_outstock_h,  type: "decimal(8,2)", duration: {from: pay, to: outstock, unit: hour}}
  - {name: outstock_to_ship_h, type: "decimal(8,2)", duration: {from: outstock, to: ship, unit: hour}}
  - {name: ship_to_delivery_h, type: "decimal(8,2)", duration: {from: ship, to: delivery, unit: hour}}
  - {name: delivery_to_sign_h, type: "decimal(8,2)", duration: {from: delivery, to: sign, unit: hour}}
  - {name: total_lead_time_h,  type: "decimal(8,2)", duration: {from: create, to: sign, unit: hour}, comment: Hours from creation to signing}
  - {name: current_status,     is: status, comment: The furthest step reached}
  - {name: is_finished,        is: finished, comment: 1 once finished or 180 days old}
  - {name: is_timeout,         overdue: {from: create, to: sign, after: 72h}, comment: 1 while unsigned after 72 hours}
  - {name: etl_time,           is: written_at, comment: When the row last changed}
  - {name: missed_deadline,    overdue: {from: create, to: sign, after: 72h, sticky: true}, comment: 1 if not signed within 72 hours}

partitions:
  - {name: dt, column: create_time, grain: day}

kafka:
  brokers: "${KAFKA_BROKERS}"

state:
  dir: "${STATE_DIR}"

sink:
  location: s3://warehouse/dwd/dwd_trade_order_lifecycle
  metastore: "${METASTORE_URI}"
  flush_every: 30s

server:
  listen: "${LISTEN}"
  token_file: token
