-- The order table as a batch job would compute it, but for etl_time.
-- Reads events(milestone, at, event), item, region and the variable clock. Times are Shanghai's, which has no daylight saving.

-- In integers, so that a half rounds away from zero. A hundredth of an hour is 36 seconds.
CREATE OR REPLACE MACRO hours_between(a, b) AS
    (sign(date_sub('second', a, b)) * ((abs(date_sub('second', a, b)) + 18) // 36) * 0.01)::DECIMAL(8, 2);

WITH best AS (
    FROM (SELECT (event ->> 'order_id')::BIGINT AS order_id, * FROM events)
    QUALIFY row_number() OVER (PARTITION BY order_id, milestone ORDER BY "at"::DATE, "at" DESC) = 1
),
orders AS (
    SELECT
        order_id,
        any_value(event) FILTER (milestone = 'create') AS created,
        max("at") FILTER (milestone = 'create') AS create_time,
        max("at") FILTER (milestone = 'pay') AS pay_time,
        max("at") FILTER (milestone = 'confirm') AS shop_confirm_time,
        max("at") FILTER (milestone = 'outstock') AS out_stock_time,
        max("at") FILTER (milestone = 'ship') AS ship_time,
        max("at") FILTER (milestone = 'delivery') AS delivery_time,
        max("at") FILTER (milestone = 'sign') AS sign_time,
        max("at") FILTER (milestone = 'finish') AS finish_time,
        min("at") AS first_time,
        getvariable('clock') AS clock
    FROM best
    GROUP BY order_id
    HAVING create_time IS NOT NULL
)
SELECT
    order_id,
    (created ->> 'user_id')::BIGINT AS user_id,
    (created ->> 'shop_id')::BIGINT AS shop_id,
    (created ->> 'item_id')::BIGINT AS item_id,
    cate_level1_name,
    province_name,
    city_name,
    (created ->> 'order_amount')::DECIMAL(16, 2) AS order_amount,
    (created ->> 'pay_amount')::DECIMAL(16, 2) AS pay_amount,
    (created ->> 'buy_qty')::INTEGER AS buy_qty,
    create_time, pay_time, shop_confirm_time, out_stock_time, ship_time, delivery_time, sign_time, finish_time,
    date_sub('minute', create_time, pay_time)::INTEGER AS create_to_pay_min,
    hours_between(pay_time, out_stock_time) AS pay_to_outstock_h,
    hours_between(out_stock_time, ship_time) AS outstock_to_ship_h,
    hours_between(ship_time, delivery_time) AS ship_to_delivery_h,
    hours_between(delivery_time, sign_time) AS delivery_to_sign_h,
    hours_between(create_time, sign_time) AS total_lead_time_h,
    CASE
        WHEN finish_time IS NOT NULL THEN 'completed'
        WHEN sign_time IS NOT NULL THEN 'delivered'
        WHEN delivery_time IS NOT NULL THEN 'out for delivery'
        WHEN ship_time IS NOT NULL THEN 'in transit'
        WHEN out_stock_time IS NOT NULL THEN 'packed'
        WHEN shop_confirm_time IS NOT NULL THEN 'confirmed'
        WHEN pay_time IS NOT NULL THEN 'paid'
        ELSE 'placed'
    END AS current_status,
    (finish_time IS NOT NULL OR clock > first_time + INTERVAL 180 DAY)::INTEGER AS is_finished,
    (sign_time IS NULL AND clock > create_time + INTERVAL 72 HOUR)::INTEGER AS is_timeout,
    (coalesce(sign_time, clock) > create_time + INTERVAL 72 HOUR)::INTEGER AS missed_deadline,
    strftime(create_time, '%Y-%m-%d') AS dt
FROM orders
LEFT JOIN item ON item.item_id = (created ->> 'item_id')
LEFT JOIN region ON region.city_code = (created ->> 'city_code')
