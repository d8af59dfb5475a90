"""The example tables other than orders, each with the order events recast as its own."""

from collections.abc import Iterator

from components import accrue
from harness.formats.case import Case, Events, size

CREATE, FINISH = "dwd_trade_order_create_di", "dwd_trade_order_finish_di"

# An order's every milestone is a click or a sale of its own, so these two have a row for nearly every event.
CLICKS = """
    SELECT id AS click_id, 'u-' || n % 500000 AS user_id, strftime(happened, '%Y-%m-%dT%H:%M:%SZ') AS event_time,
        'page-' || n % 200 AS page_id, 'https://example.com/' || n % 1000 AS referer, 'phone' AS device_type,
        ['android', 'ios'][1 + n % 2] AS os, '4.2.' || n % 7 AS app_version, '192.0.2.' || n % 251 AS ip,
        ['China', 'us', 'EU', NULL, NULL][1 + n % 5] AS region
    FROM steps ORDER BY happened"""
SALES = """
    SELECT id AS order_id, happened AS event_ts, 'sku-' || 1 + n % 4 AS product_id,
        (n % 100000 * 0.01)::VARCHAR AS amount
    FROM steps ORDER BY happened"""
STATUS_LOG = f"""
    SELECT order_key AS order_id, if(topic = '{CREATE}', 'start', 'end') AS order_status, happened AS operation_time
    FROM steps WHERE topic IN ('{CREATE}', '{FINISH}') ORDER BY happened"""
TRADE_FLOW = f"""
    SELECT 'shop' AS database, if(topic = '{CREATE}', 'order_info', 'order_status_log') AS "table", 'insert' AS type,
        epoch(happened)::BIGINT AS ts,
        if(topic = '{CREATE}',
            to_json({{id: order_id, user_id: n % 500000, total_amount: n % 100000 * 0.01, create_time: happened}}),
            to_json({{id: n, order_id: order_id, order_status: status, operate_time: happened}})) AS data
    FROM steps JOIN (VALUES
        ('{CREATE}', NULL), ('dwd_trade_order_pay_di', '已支付'), ('dwd_logi_sign_di', '确认收货'), ('{FINISH}', '结束')
    ) AS statuses(topic, status) USING (topic)
    ORDER BY happened"""

INPUTS = {
    "clicks": ("clicks.jsonl", CLICKS),
    "sales": ("sales.jsonl", SALES),
    "status-log": ("ods_order_status.csv", STATUS_LOG),
    "trade-flow": ("topic_db.jsonl", TRADE_FLOW),
}


def cases(events: Events) -> Iterator[Case]:
    steps = " UNION ALL ".join(
        f"SELECT order_id, '{topic}' AS topic, {events.time_field(topic)} AS happened FROM {topic}"
        for topic in events.topics
    )
    rank = "lpad(dense_rank() OVER (ORDER BY began, order_id, topic)::VARCHAR, 10, '0')"
    events.db.execute(f"""
        CREATE TABLE steps AS
        SELECT *, (hash(order_id, topic) >> 32)::BIGINT AS n,
            {"order_id" if events.text_keys else "lpad(order_id::VARCHAR, 10, '0')"} AS order_key,
            {"md5(order_id || topic)::UUID::VARCHAR" if events.text_keys else rank} AS id
        FROM (SELECT *, min(happened) OVER (PARTITION BY order_id, topic) AS began FROM ({steps}))""")
    for name, (file, query) in INPUTS.items():
        folder = events.new_folder()
        accrue.call("init", name, folder / name)
        definition = (folder / name / "accrue.yaml").read_text()
        if events.text_keys:
            definition = definition.replace("type: bigint, key: true", "type: string, key: true")
        path = folder / file
        count = events.export(query, path, "FORMAT csv" if path.suffix == ".csv" else "FORMAT json")
        yield Case(
            f"The {name} table ({path.suffix})", definition, folder / name, [path], size([path]), count, {}, False
        )
