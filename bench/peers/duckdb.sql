-- Greatest for the best event: on the earliest day, the latest. The variables source and clock are given.
CREATE MACRO rank_of(t) AS epoch_us(t) - epoch_us(t) // 86400000000 * 172800000000;
CREATE MACRO file(name) AS getvariable('source') || name;
-- In integers, so that a half rounds away from zero. A hundredth of an hour is 36 seconds.
CREATE MACRO hours(a, b) AS
    (((epoch_us(b) - epoch_us(a) + if(b < a, -18000000, 18000000)) // 36000000)::INTEGER * 0.01)::DECIMAL(8, 2);

COPY (
    WITH created AS (
        SELECT order_id, arg_max(COLUMNS(* EXCLUDE (order_id, rank)), rank)
        FROM (
            SELECT *, rank_of(create_time) AS rank
            FROM read_ndjson(file('dwd_trade_order_create_di.jsonl'), columns = {
                order_id: 'BIGINT', user_id: 'BIGINT', shop_id: 'BIGINT', item_id: 'BIGINT', city_code: 'VARCHAR',
                order_amount: 'DECIMAL(16, 2)', pay_amount: 'DECIMAL(16, 2)', buy_qty: 'INTEGER', create_time: 'TIMESTAMP'
            })
        )
        GROUP BY order_id
    ),
    paid AS (
        SELECT order_id, arg_max(pay_time, rank_of(pay_time)) AS pay_time
        FROM read_ndjson(file('dwd_trade_order_pay_di.jsonl'), columns = {order_id: 'BIGINT', pay_time: 'TIMESTAMP'})
        GROUP BY order_id
    ),
    confirmed AS (
        SELECT order_id, arg_max(confirm_time, rank_of(confirm_time)) AS shop_confirm_time
        FROM read_ndjson(file('dwd_trade_order_confirm_di.jsonl'), columns = {order_id: 'BIGINT', confirm_time: 'TIMESTAMP'})
        GROUP BY order_id
    ),
    picked AS (
        SELECT order_id, arg_max(out_stock_time, rank_of(out_stock_time)) AS out_stock_time
        FROM read_ndjson(file('dwd_logi_outstock_di.jsonl'), columns = {order_id: 'BIGINT', out_stock_time: 'TIMESTAMP'})
        GROUP BY order_id
    ),
    shipped AS (
        SELECT order_id, arg_max(ship_time, rank_of(ship_time)) AS ship_time
        FROM read_ndjson(file('dwd_logi_shipment_di.jsonl'), columns = {order_id: 'BIGINT', ship_time: 'TIMESTAMP'})
        GROUP BY order_id
    ),
    delivered AS (
        SELECT order_id, arg_max(delivery_time, rank_of(delivery_time)) AS delivery_time
        FROM read_ndjson(file('dwd_logi_delivery_di.jsonl'), columns = {order_id: 'BIGINT', delivery_time: 'TIMESTAMP'})
        GROUP BY order_id
    ),
    signed AS (
        SELECT order_id, arg_max(sign_time, rank_of(sign_time)) AS sign_time
        FROM read_ndjson(file('dwd_logi_sign_di.jsonl'), columns = {order_id: 'BIGINT', sign_time: 'TIMESTAMP'})
        GROUP BY order_id
    ),
    finished AS (
        SELECT order_id, arg_max(finish_time, rank_of(finish_time)) AS finish_time
        FROM read_ndjson(file('dwd_trade_order_finish_di.jsonl'), columns = {order_id: 'BIGINT', finish_time: 'TIMESTAMP'})
        GROUP BY order_id
    )
    SELECT
        * EXCLUDE (city_code),
        date_sub('minute', create_time, pay_time)::INTEGER AS create_to_pay_min,
        hours(pay_time, out_stock_time) AS pay_to_outstock_h,
        hours(out_stock_time, ship_time) AS outstock_to_ship_h,
        hours(ship_time, delivery_time) AS ship_to_delivery_h,
        hours(delivery_time, sign_time) AS delivery_to_sign_h,
        hours(create_time, sign_time) AS total_lead_time_h,
        CASE
            WHEN finish_time NOTNULL THEN 'completed' WHEN sign_time NOTNULL THEN 'delivered'
            WHEN delivery_time NOTNULL THEN 'out for delivery' WHEN ship_time NOTNULL THEN 'in transit'
            WHEN out_stock_time NOTNULL THEN 'packed' WHEN shop_confirm_time NOTNULL THEN 'confirmed'
            WHEN pay_time NOTNULL THEN 'paid' ELSE 'placed'
        END AS current_status,
        (finish_time NOTNULL OR create_time < getvariable('clock') - INTERVAL 180 DAY)::INTEGER AS is_finished,
        (sign_time ISNULL AND create_time < getvariable('clock') - INTERVAL 72 HOUR)::INTEGER AS is_timeout,
        getvariable('clock') AS etl_time,
        (coalesce(sign_time, getvariable('clock')) > create_time + INTERVAL 72 HOUR)::INTEGER AS missed_deadline,
        create_time::DATE AS dt
    FROM created
    LEFT JOIN paid USING (order_id)
    LEFT JOIN confirmed USING (order_id)
    LEFT JOIN picked USING (order_id)
    LEFT JOIN shipped USING (order_id)
    LEFT JOIN delivered USING (order_id)
    LEFT JOIN signed USING (order_id)
    LEFT JOIN finished USING (order_id)
    LEFT JOIN read_csv(file('dim_item.csv')) USING (item_id)
    LEFT JOIN read_csv(file('dim_region.csv'), all_varchar = true) USING (city_code)
) TO 'warehouse' (FORMAT parquet, COMPRESSION snappy, PARTITION_BY (dt));
