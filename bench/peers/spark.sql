-- Every side is shuffled once, by order_id, and the joins keep that partitioning. Times are seconds until the end.
WITH created AS (
    SELECT * EXCEPT (create_time, seconds, rank, place), seconds AS create_time
    FROM (SELECT *, row_number() OVER (PARTITION BY order_id ORDER BY rank DESC) AS place FROM create_time_events)
    WHERE place = 1
),
paid AS (SELECT order_id, max_by(seconds, rank) AS pay_time FROM pay_time_events GROUP BY order_id),
confirmed AS (SELECT order_id, max_by(seconds, rank) AS shop_confirm_time FROM confirm_time_events GROUP BY order_id),
picked AS (SELECT order_id, max_by(seconds, rank) AS out_stock_time FROM out_stock_time_events GROUP BY order_id),
shipped AS (SELECT order_id, max_by(seconds, rank) AS ship_time FROM ship_time_events GROUP BY order_id),
delivered AS (SELECT order_id, max_by(seconds, rank) AS delivery_time FROM delivery_time_events GROUP BY order_id),
signed AS (SELECT order_id, max_by(seconds, rank) AS sign_time FROM sign_time_events GROUP BY order_id),
finished AS (SELECT order_id, max_by(seconds, rank) AS finish_time FROM finish_time_events GROUP BY order_id)
SELECT /*+ BROADCAST(item, region), SHUFFLE_HASH(paid, confirmed, picked, shipped, delivered, signed, finished) */
    order_id, user_id, shop_id, item_id, cate_level1_name, province_name, city_name, order_amount, pay_amount, buy_qty,
    timestamp_seconds(create_time) AS create_time,
    timestamp_seconds(pay_time) AS pay_time,
    timestamp_seconds(shop_confirm_time) AS shop_confirm_time,
    timestamp_seconds(out_stock_time) AS out_stock_time,
    timestamp_seconds(ship_time) AS ship_time,
    timestamp_seconds(delivery_time) AS delivery_time,
    timestamp_seconds(sign_time) AS sign_time,
    timestamp_seconds(finish_time) AS finish_time,
    int((pay_time - create_time) DIV 60) AS create_to_pay_min,
    CAST((out_stock_time - pay_time) / 3600 AS DECIMAL(8, 2)) AS pay_to_outstock_h,
    CAST((ship_time - out_stock_time) / 3600 AS DECIMAL(8, 2)) AS outstock_to_ship_h,
    CAST((delivery_time - ship_time) / 3600 AS DECIMAL(8, 2)) AS ship_to_delivery_h,
    CAST((sign_time - delivery_time) / 3600 AS DECIMAL(8, 2)) AS delivery_to_sign_h,
    CAST((sign_time - create_time) / 3600 AS DECIMAL(8, 2)) AS total_lead_time_h,
    CASE
        WHEN finish_time IS NOT NULL THEN 'completed' WHEN sign_time IS NOT NULL THEN 'delivered'
        WHEN delivery_time IS NOT NULL THEN 'out for delivery' WHEN ship_time IS NOT NULL THEN 'in transit'
        WHEN out_stock_time IS NOT NULL THEN 'packed' WHEN shop_confirm_time IS NOT NULL THEN 'confirmed'
        WHEN pay_time IS NOT NULL THEN 'paid' ELSE 'placed'
    END AS current_status,
    int(finish_time IS NOT NULL OR unix_seconds(timestamp(:clock)) > create_time + 180 * 86400) AS is_finished,
    int(sign_time IS NULL AND unix_seconds(timestamp(:clock)) > create_time + 72 * 3600) AS is_timeout,
    timestamp(:clock) AS etl_time,
    int(coalesce(sign_time, unix_seconds(timestamp(:clock))) > create_time + 72 * 3600) AS missed_deadline,
    date(timestamp_seconds(create_time)) AS dt
FROM created
LEFT JOIN paid USING (order_id)
LEFT JOIN confirmed USING (order_id)
LEFT JOIN picked USING (order_id)
LEFT JOIN shipped USING (order_id)
LEFT JOIN delivered USING (order_id)
LEFT JOIN signed USING (order_id)
LEFT JOIN finished USING (order_id)
LEFT JOIN item USING (item_id)
LEFT JOIN region USING (city_code)
