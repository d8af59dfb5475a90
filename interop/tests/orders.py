"""Generated order events, their way into Kafka, and the table that they should give."""

import json
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

import duckdb
from tables import assert_same_rows, published

from components import accrue, kafka


class Topic(NamedTuple):
    name: str
    milestone: str
    time_field: str
    key_field: str | None
    partitions: int


TOPICS = [
    Topic("dwd_trade_order_create_di", "create", "create_time", "order_id", 4),
    Topic("dwd_trade_order_pay_di", "pay", "pay_time", "user_id", 3),
    Topic("dwd_trade_order_confirm_di", "confirm", "confirm_time", "shop_id", 2),
    Topic("dwd_logi_outstock_di", "outstock", "out_stock_time", None, 5),
    Topic("dwd_logi_shipment_di", "ship", "ship_time", "waybill_no", 1),
    Topic("dwd_logi_delivery_di", "delivery", "delivery_time", "waybill_no", 6),
    Topic("dwd_logi_sign_di", "sign", "sign_time", "waybill_no", 3),
    Topic("dwd_trade_order_finish_di", "finish", "finish_time", "order_id", 2),
]


class Event(NamedTuple):
    topic: Topic
    line: str

    @property
    def fields(self):
        return json.loads(self.line)

    def poisoned(self):
        """The same event, years earlier. It would beat the real one."""
        return Event(self.topic, json.dumps(self.fields | {self.topic.time_field: "2020-01-01 00:00:00"}))


def generate(folder, count=8000):
    """Gives the definition, and the events in an order that has nothing to do with their times."""
    accrue.call("generate", "--orders", str(count), "--days", "12", "--seed", "7", "--out", folder)
    events = [Event(t, line) for t in TOPICS for line in (folder / f"{t.name}.jsonl").read_text("utf-8").splitlines()]
    random.Random(7).shuffle(events)
    return (folder / "accrue.yaml").read_text("utf-8"), events


def send(client, events):
    for event in events:
        key = event.topic.key_field
        client.send(event.topic.name, key and str(event.fields[key]), event.line)


def produce(client, events):
    """Commits the events with every codec, in and out of transactions, and aborts others between them."""
    for i, codec in enumerate(kafka.CODECS):
        share = events[i :: len(kafka.CODECS)]
        client.begin(codec, transaction=False)
        send(client, share[0::3])
        client.flush()
        for batch, end in [
            (share[1::3], client.commit),
            (map(Event.poisoned, share[:300]), client.abort),
            (share[2::3], client.commit),
        ]:
            client.begin(codec, transaction=True)
            send(client, batch)
            end()


def now():
    return datetime.now(timezone(timedelta(hours=8))).replace(tzinfo=None, microsecond=0)


def expected(folder, events, clock):
    db = duckdb.connect()
    listing = folder / "committed.json"
    rows = [{"milestone": e.topic.milestone, "at": e.fields[e.topic.time_field], "event": e.line} for e in events]
    listing.write_text(json.dumps(rows))
    db.read_json(str(listing), columns={"milestone": "VARCHAR", "at": "TIMESTAMP", "event": "VARCHAR"}).create("events")
    for name in ("item", "region"):
        db.read_csv(str(folder / f"dim_{name}.csv"), all_varchar=True).create(name)
    db.execute("SET VARIABLE clock = ?", [clock])
    return db.sql(Path(__file__).with_name("orders.sql").read_text("utf-8"))


def assert_table_holds(location, folder, events, since):
    """The table's clock lies between since and now, so a row whose deadline does too may show either flag."""
    earliest, latest = (expected(folder, events, clock) for clock in (since, now()))
    table = published(location).select("COLUMNS(lambda name: name NOT IN ('etl_time', 'shard'))")
    assert (table.columns, table.types) == (earliest.columns, earliest.types)
    got, want = table.fetchall(), {row[0]: row for row in earliest.fetchall()}
    want |= {row[0]: row for row in set(got) & set(latest.fetchall())}
    assert len(want) > 7000
    assert_same_rows(got, want.values())
