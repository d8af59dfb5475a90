# Sales that can be corrected, by ISO week and business line.
table: bi.bi_sales
timezone: Asia/Shanghai

milestones:
  - {name: sale, topic: sales, time: event_ts, pick: last_written, final: true}

dimensions:
  product: {path: dim_product.csv, key: product_id}

columns:
  - {name: order_id,     type: string, key: true}
  - {name: event_ts,     milestone: sale, comment: As last corrected}
  - {name: product_id,   type: string, from: sale}
  - {name: amount,       type: "decimal(18,2)", from: sale, comment: As last corrected}
  - {name: product_line, type: string, lookup: product, by: product_id, field: biz_line, hidden: true}
  - {name: sent_line,    type: string, from: sale, field: biz_line, hidden: true}

partitions:
  - {name: dt, column: event_ts, grain: week, format: yyyyMMdd}
  - {name: biz_line, column: [product_line, sent_line], normalize: slug}

# To consume Kafka with `accrue run`, uncomment:
# kafka:
#   brokers: [localhost:9092]
#   start: earliest
