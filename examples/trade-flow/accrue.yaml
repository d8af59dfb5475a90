# An order table joined with its status log, both from MySQL through Maxwell, with cancellations and refunds.
table: ec.dwd_trade_flow
timezone: Asia/Shanghai
pick: latest

topics:
  topic_db: {format: maxwell}

milestones:
  - {name: create,   topic: topic_db, when: {$table: order_info}, key: id, time: create_time, pick: last_written, status: 待支付}
  - {name: pay,      topic: topic_db, when: {$table: order_status_log, order_status: 已支付},   time: operate_time, status: 已支付}
  - {name: confirm,  topic: topic_db, when: {$table: order_status_log, order_status: 确认收货}, time: operate_time, status: 确认收货}
  - {name: cancel,   topic: topic_db, when: {$table: order_status_log, order_status: 已取消},   time: operate_time, status: 已取消}
  - {name: expire,   topic: topic_db, when: {$table: order_status_log, order_status: 支付过期}, time: operate_time, status: 支付过期}
  - {name: refund,   topic: topic_db, when: {$table: order_status_log, order_status: 退款中},   time: operate_time, status: 退款中}
  - {name: refunded, topic: topic_db, when: {$table: order_status_log, order_status: 退款完成}, time: operate_time, status: 退款完成}
  - {name: end,      topic: topic_db, when: {$table: order_status_log, order_status: 结束},     time: operate_time, status: 结束, final: true}

columns:
  - {name: order_id,           type: bigint, key: true}
  - {name: user_id,            type: bigint, from: create}
  - {name: total_amount,       type: "decimal(16,2)", from: create, comment: As last corrected in order_info}
  - {name: create_time,        milestone: create}
  - {name: pay_time,           milestone: pay}
  - {name: confirm_time,       milestone: confirm}
  - {name: cancel_time,        milestone: cancel}
  - {name: overdue_time,       milestone: expire, comment: When the time to pay ran out}
  - {name: refund_time,        milestone: refund}
  - {name: refund_finish_time, milestone: refunded}
  - {name: end_time,           milestone: end, comment: Null while the order is open}
  - {name: order_status,       is: status, comment: The furthest step reached}
  - {name: is_payment_overdue, overdue: {from: create, to: [pay, cancel, expire], after: 1h}, comment: 1 while still waiting for payment after an hour}

partitions:
  - {name: ymd, column: end_time, grain: day, default: "9999-12-31"}

# To consume Kafka with `accrue run`, uncomment:
# kafka:
#   brokers: [localhost:9092]
#   start: earliest
