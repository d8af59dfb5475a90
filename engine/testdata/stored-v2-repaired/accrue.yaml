table: shop.orders
timezone: Asia/Shanghai
kafka: {brokers: ["localhost:9092"]}
changes: {topic: changed}
retention: {archive: {after: 5d}}
dimensions: {shops: {path: shops.csv, key: shop}}
milestones:
  - {name: create, topic: in, time: created, version: rev, pick: latest}
  - {name: sign, topic: in, time: signed, final: true}
columns:
  - {name: id, type: bigint, key: true}
  - {name: amount, type: "decimal(30,2)", from: create}
  - {name: shop, type: string, from: create, hidden: true}
  - {name: city, type: string, lookup: shops, by: shop}
  - {name: created, milestone: create}
  - {name: signed, milestone: sign}
  - {name: written, is: written_at}
partitions:
  - {name: dt, column: created, grain: day}
