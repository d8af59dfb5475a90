-- One source for all eight topics is cheaper than a union of eight. Each topic has its own time field.
-- Times are read as text, since rank_of parses them faster than the JSON format does.
CREATE TEMPORARY TABLE raw_events (
    order_id BIGINT,
    user_id BIGINT, shop_id BIGINT, item_id BIGINT, city_code STRING,
    order_amount DECIMAL(16, 2), pay_amount DECIMAL(16, 2), buy_qty INT,
    create_time STRING, pay_time STRING, confirm_time STRING, out_stock_time STRING,
    ship_time STRING, delivery_time STRING, sign_time STRING, finish_time STRING
) WITH (
    'connector' = 'kafka',
    'topic-pattern' = 'dwd_.*_di',
    'format' = 'json',
    ${source_options},
    'properties.register.consumer.metrics' = 'false',
    'properties.enable.metrics.push' = 'false'
);

CREATE TEMPORARY VIEW events AS
SELECT
    order_id,
    IF(create_time IS NULL, CAST(NULL AS BIGINT), user_id) AS user_id,
    IF(create_time IS NULL, CAST(NULL AS BIGINT), shop_id) AS shop_id,
    item_id, city_code, order_amount, pay_amount, buy_qty,
    rank_of(create_time) AS create_rank,
    rank_of(pay_time) AS pay_rank,
    rank_of(confirm_time) AS confirm_rank,
    rank_of(out_stock_time) AS outstock_rank,
    rank_of(ship_time) AS ship_rank,
    rank_of(delivery_time) AS delivery_rank,
    rank_of(sign_time) AS sign_rank,
    rank_of(finish_time) AS finish_rank
FROM raw_events;
