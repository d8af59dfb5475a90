# Clicks without duplicates, by month and region, kept for a year.
table: dwd.dwd_clicks
timezone: UTC

milestones:
  - {name: click, topic: clicks, time: event_time, final: true}

dimensions:
  geo: {path: networks.csv, key: network, match: cidr}

columns:
  - {name: click_id,      type: string, key: true}
  - {name: user_id,       type: string, from: click}
  - {name: event_time,    milestone: click, comment: The earliest of any duplicates}
  - {name: page_id,       type: string, from: click}
  - {name: referer,       type: string, from: click}
  - {name: device_type,   type: string, from: click}
  - {name: os,            type: string, from: click}
  - {name: app_version,   type: string, from: click}
  - {name: ip,            type: string, from: click}
  - {name: etl_load_time, is: written_at, comment: When the row last changed}
  - {name: sent_region,   type: string, from: click, field: region, hidden: true}
  - {name: ip_region,     type: string, lookup: geo, by: ip, field: region, hidden: true}

partitions:
  - {name: dt, column: event_time, grain: month, format: yyyyMM}
  - {name: region, column: [sent_region, ip_region], normalize: lower, aliases: {china: cn, usa: us}, allow: [cn, us, eu]}

retention:
  drop_after: 365d

# To consume Kafka with `accrue run`, uncomment:
# kafka:
#   brokers: [localhost:9092]
#   start: earliest
