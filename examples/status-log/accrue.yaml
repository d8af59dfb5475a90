# A status log turned into columns. Open orders wait in 9999-12-31 and move to the day on which they end.
table: ec.dwd_order
timezone: Asia/Shanghai
pick: latest

milestones:
  - {name: start, topic: ods_order_status, when: {order_status: start}, time: operation_time}
  - {name: end,   topic: ods_order_status, when: {order_status: end},   time: operation_time, final: true}

columns:
  - {name: order_id,   type: string, key: true}
  - {name: start_time, type: string, milestone: start, comment: The latest start}
  - {name: end_time,   type: string, milestone: end, comment: Null while the order is open}

partitions:
  - {name: ymd, column: end_time, grain: day, default: "9999-12-31"}

# To consume Kafka with `accrue run`, uncomment:
# kafka:
#   brokers: [localhost:9092]
#   start: earliest
