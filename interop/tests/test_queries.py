"""The example queries. Every partition that a query should not read is damaged, so an answer also shows pruning."""

import shutil
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from statistics import mean
from types import SimpleNamespace

import duckdb
import orders
import pytest
from engines import Ask, Declared, answers

from components import accrue
from components.process import ROOT
from components.queries import Query

EXAMPLES = ROOT / "examples"
CLOCK = datetime(2026, 6, 30)
WEEK = [f"2026-06-{day}" for day in range(22, 29)]
PARTITIONS_READ = {"orders": WEEK, "clicks": ["202606"], "sales": ["20260608"]}
STATUSES = ["placed", "paid", "confirmed", "packed", "in transit", "out for delivery", "delivered", "completed"]
STAGES = ["create_to_pay_min", "pay_to_outstock_h", "outstock_to_ship_h", "ship_to_delivery_h", "delivery_to_sign_h"]
STAGES += ["total_lead_time_h"]


def average(values):
    known = [float(value) for value in values if value is not None]
    return mean(known) if known else None


def stage_durations(rows):
    day = [row for row in rows if row.dt == "2026-06-24"]
    return [{"orders": len(day)} | {stage: average(getattr(row, stage) for row in day) for stage in STAGES}]


def status_funnel(rows):
    steps = [STATUSES.index(row.current_status) + 1 for row in rows if row.dt in WEEK]
    reached = {step: sum(other >= step for other in steps) for step in steps}
    return [
        {"current_status": STATUSES[step - 1], "step": step, "orders": steps.count(step)}
        | {"reached": count, "reached_percent": 100 * count / len(steps)}
        for step, count in reached.items()
    ]


def lead_time_by_province(rows):
    provinces = defaultdict(list)
    for row in rows:
        if row.dt in WEEK and row.pay_time:
            provinces[row.province_name].append(row)
    return [
        {"province_name": name, "paid_orders": len(paid), "lead_time_h": average(r.total_lead_time_h for r in paid)}
        | {"late_percent": 100 * average(r.missed_deadline for r in paid)}
        for name, paid in provinces.items()
    ]


def expected_answers(rows):
    """Each query's table and answer. Orders are worked out from the events; the other tables have six events or so."""
    clicks = [("us", 2, 1), ("eu", 1, 1), ("unknown", 1, 1)]
    sales = [("wholesale", 1, 8450.5), ("gift_cards", 1, 75.0), ("retail", 1, 59.9), ("cloud_services", 1, 1080.0)]
    return {
        **{work.__name__: ("orders", work(rows)) for work in (stage_durations, status_funnel, lead_time_by_province)},
        "clicks_of_a_month": ("clicks", [dict(zip(["region", "clicks", "users"], r, strict=True)) for r in clicks]),
        "sales_of_a_week": ("sales", [dict(zip(["biz_line", "orders", "amount"], r, strict=True)) for r in sales]),
    }


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    root = tmp_path_factory.mktemp("queries")
    shop, declared = root / "orders", {}
    accrue.call("generate", "--orders", "6000", "--days", "12", "--end", str(CLOCK), "--out", shop)
    shutil.copy(EXAMPLES / "orders" / "accrue.yaml", shop)
    inputs = {"orders": [shop / f"{topic.name}.jsonl" for topic in orders.TOPICS]}
    events = []
    for topic, file in zip(orders.TOPICS, inputs["orders"], strict=True):
        read = [orders.Event(topic, line) for line in file.read_text("utf-8").splitlines()]
        past = [event for event in read if event.fields[topic.time_field] < str(CLOCK)]
        file.write_text("".join(event.line + "\n" for event in past), "utf-8")
        events += past
    for name in ("clicks", "sales"):
        inputs[name] = [shutil.copytree(EXAMPLES / name, root / name) / "events"]
    for name, paths in inputs.items():
        accrue.call("backfill", "-c", root / name / "accrue.yaml", "--now", str(CLOCK), *paths)
        declared[name] = Declared().print(root / name / "accrue.yaml")
        for partition in root.glob(f"{name}/warehouse/dt=*"):
            if partition.name.removeprefix("dt=") not in PARTITIONS_READ[name]:
                for file in partition.glob("**/*.parquet"):
                    file.write_bytes(file.read_bytes()[:4] + bytes(100) + file.read_bytes()[104:])
    table = orders.expected(shop, events, CLOCK)
    rows = [SimpleNamespace(**dict(zip(table.columns, row, strict=True))) for row in table.fetchall()]
    return SimpleNamespace(declared=declared, expected=expected_answers(rows))


@pytest.mark.parametrize(
    "engine", ["duckdb", *(pytest.param(e, marks=pytest.mark.full) for e in ("hive2", "spark", "trino"))]
)
def test_each_query_gives_the_right_answer_from_its_own_partitions(examples, engine):
    assert {file.stem for file in EXAMPLES.glob("queries/*.sql")} == set(examples.expected)
    asks = {}
    for name, (table, rows) in examples.expected.items():
        sql = (EXAMPLES / "queries" / f"{name}.sql").read_text("utf-8").rstrip(";\n")
        types = ["VARCHAR" if isinstance(cell, str | None) else "DOUBLE" for cell in rows[0].values()]
        asks[name] = Ask(examples.declared[table], Query(f"(\n{sql}\n) answer", list(rows[0])), types)
    for name, got in answers(engine, "UTC", asks).items():
        want = sorted((tuple(row.values()) for row in examples.expected[name][1]), key=lambda row: str(row[0]))
        got = sorted(got, key=lambda row: str(row[0]))
        # The queries round to hundredths.
        assert [tuple(float(c) if isinstance(c, Decimal) else c for c in row) for row in got] == [
            pytest.approx(row, abs=0.00501) for row in want
        ], name


@pytest.mark.parametrize(
    ("table", "name"),
    [("orders", "dwd.dwd_trade_order_lifecycle"), ("clicks", "dwd.dwd_clicks"), ("sales", "bi.bi_sales")],
)
def test_reading_the_other_partitions_would_have_failed(examples, table, name):
    key = "click_id" if table == "clicks" else "order_id"
    with pytest.raises(duckdb.Error):
        answers("duckdb", "UTC", {"all": Ask(examples.declared[table], Query(name, [key]), [])})
