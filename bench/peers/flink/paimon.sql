CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = '${folder}/warehouse');

-- Not partitioned: only the create event knows the day, and upserts across partitions need a global index.
-- The table holds each time as its rank, so that a sequence group picks the best event.
CREATE TABLE IF NOT EXISTS lake.`default`.orders (
    order_id BIGINT PRIMARY KEY NOT ENFORCED,
    user_id BIGINT, shop_id BIGINT, item_id BIGINT, city_code STRING,
    order_amount DECIMAL(16, 2), pay_amount DECIMAL(16, 2), buy_qty INT,
    create_rank BIGINT, pay_rank BIGINT, confirm_rank BIGINT, outstock_rank BIGINT,
    ship_rank BIGINT, delivery_rank BIGINT, sign_rank BIGINT, finish_rank BIGINT
) WITH (
    'merge-engine' = 'partial-update',
    'fields.create_rank.sequence-group' = 'user_id,shop_id,item_id,city_code,order_amount,pay_amount,buy_qty',
    'fields.pay_rank.sequence-group' = 'pay_rank',
    'fields.confirm_rank.sequence-group' = 'confirm_rank',
    'fields.outstock_rank.sequence-group' = 'outstock_rank',
    'fields.ship_rank.sequence-group' = 'ship_rank',
    'fields.delivery_rank.sequence-group' = 'delivery_rank',
    'fields.sign_rank.sequence-group' = 'sign_rank',
    'fields.finish_rank.sequence-group' = 'finish_rank',
    ${table_options}
);

CREATE TEMPORARY VIEW orders AS
SELECT
    order_id, user_id, shop_id, item_id, city_code, order_amount, pay_amount, buy_qty,
    time_of(create_rank) AS create_time,
    time_of(pay_rank) AS pay_time,
    time_of(confirm_rank) AS shop_confirm_time,
    time_of(outstock_rank) AS out_stock_time,
    time_of(ship_rank) AS ship_time,
    time_of(delivery_rank) AS delivery_time,
    time_of(sign_rank) AS sign_time,
    time_of(finish_rank) AS finish_time
FROM lake.`default`.orders;
