-- MAX of the order's details is right only because repeats of a create event agree on them. It is the cheapest way.
CREATE TEMPORARY VIEW orders AS
SELECT
    order_id,
    MAX(user_id) AS user_id, MAX(shop_id) AS shop_id, MAX(item_id) AS item_id, MAX(city_code) AS city_code,
    MAX(order_amount) AS order_amount, MAX(pay_amount) AS pay_amount, MAX(buy_qty) AS buy_qty,
    time_of(MAX(create_rank)) AS create_time,
    time_of(MAX(pay_rank)) AS pay_time,
    time_of(MAX(confirm_rank)) AS shop_confirm_time,
    time_of(MAX(outstock_rank)) AS out_stock_time,
    time_of(MAX(ship_rank)) AS ship_time,
    time_of(MAX(delivery_rank)) AS delivery_time,
    time_of(MAX(sign_rank)) AS sign_time,
    time_of(MAX(finish_rank)) AS finish_time
FROM events
GROUP BY order_id;
