"""The nightly job in Spark: each topic's best events, joined. Arguments: INPUT-FOLDER OUTPUT-FOLDER CLOCK."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

from marks import timed

DETAILS = """user_id BIGINT, shop_id BIGINT, item_id BIGINT, city_code STRING,
    order_amount DECIMAL(16, 2), pay_amount DECIMAL(16, 2), buy_qty INT"""
LATER_TOPICS = {
    "dwd_trade_order_pay_di": "pay_time",
    "dwd_trade_order_confirm_di": "confirm_time",
    "dwd_logi_outstock_di": "out_stock_time",
    "dwd_logi_shipment_di": "ship_time",
    "dwd_logi_delivery_di": "delivery_time",
    "dwd_logi_sign_di": "sign_time",
    "dwd_trade_order_finish_di": "finish_time",
}

source, target, clock = sys.argv[1:]
spark = SparkSession.builder.config(
    map={
        "spark.master": "local[2]",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:+UseTransparentHugePages",
        "spark.local.dir": target,
        "spark.sql.warehouse.dir": f"{target}/catalog",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 4,
        "spark.sql.adaptive.enabled": False,
        "spark.sql.autoBroadcastJoinThreshold": -1,
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.shuffle.compress": False,
    }
).getOrCreate()


def view(topic: str, name: str, time: str, fields: str) -> None:
    """Times are read as text, since a cast is quicker than the JSON reader's parser."""
    events = spark.read.schema(f"{fields}, {time} STRING").json(f"{source}/{topic}.jsonl")
    seconds = f"unix_seconds(timestamp({time}))"
    events.selectExpr("*", f"{seconds} AS seconds").selectExpr(
        "*", "seconds - seconds DIV 86400 * 172800 AS rank"
    ).createTempView(name)


view("dwd_trade_order_create_di", "create_time_events", "create_time", f"order_id BIGINT, {DETAILS}")
for topic, time in LATER_TOPICS.items():
    view(topic, f"{time}_events", time, "order_id BIGINT")
for name, schema in {
    "item": "item_id BIGINT, cate_level1_name STRING",
    "region": "city_code STRING, province_name STRING, city_name STRING",
}.items():
    spark.read.csv(f"{source}/dim_{name}.csv", schema, header=True).createTempView(name)

orders = spark.sql(Path(__file__).with_name("spark.sql").read_text(), {"clock": clock})
with timed():
    orders.write.partitionBy("dt").parquet(f"{target}/warehouse", compression="snappy")
spark.stop()
