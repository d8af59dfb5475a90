-- Pivots the files of events in $events into the columns of flink/paimon.sql, as Flink takes minutes over so many.
COPY (
    SELECT
        order_id,
        max(COLUMNS(['user_id', 'shop_id', 'item_id', 'city_code', 'order_amount', 'pay_amount', 'buy_qty']))
            FILTER (create_time NOTNULL),
        max(epoch(COLUMNS('(.*)_time'))::BIGINT % 86400 - epoch(COLUMNS('(.*)_time'))::BIGINT // 86400 * 86400) AS '\1_rank'
    FROM (
        SELECT * RENAME (out_stock_time AS outstock_time)
        FROM read_ndjson($events, columns = {
            order_id: 'BIGINT', user_id: 'BIGINT', shop_id: 'BIGINT', item_id: 'BIGINT', city_code: 'VARCHAR',
            order_amount: 'DECIMAL(16, 2)', pay_amount: 'DECIMAL(16, 2)', buy_qty: 'INTEGER',
            create_time: 'TIMESTAMP', pay_time: 'TIMESTAMP', confirm_time: 'TIMESTAMP', out_stock_time: 'TIMESTAMP',
            ship_time: 'TIMESTAMP', delivery_time: 'TIMESTAMP', sign_time: 'TIMESTAMP', finish_time: 'TIMESTAMP'
        })
    )
    GROUP BY order_id
    ORDER BY order_id
) TO $rows (FORMAT json, COMPRESSION zstd);
