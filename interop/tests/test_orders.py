"""The main job: eight Kafka topics in, one table out, read by DuckDB and Hive."""

import json
import shutil
from types import SimpleNamespace

import orders
import pytest
from tables import assert_same_rows, parsed, published

from components import accrue, hive, kafka

RECORDS = "accrue_consumer_records_total"


def caught_up(running):
    return running.metric(RECORDS) > 0 and running.metric("accrue_consumer_lag_records") == 0


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Runs the job through two crashes and a lost state folder, then stops it."""
    folder = tmp_path_factory.mktemp("orders")
    definition, events = orders.generate(folder)
    first, second, third, fourth = (events[i::4] for i in range(4))
    location = folder / "warehouse"
    with kafka.broker(tmp_path_factory.mktemp("kafka")) as address, kafka.client(address) as client:
        for topic in orders.TOPICS:
            client.create_topic(topic.name, topic.partitions)
        brokers = {"brokers": [address]}
        job = SimpleNamespace(folder=folder, location=location, definition=definition, events=events, kafka=brokers)

        def run(flush_every):
            return accrue.running(folder, definition, kafka=brokers, sink={"flush_every": flush_every})

        orders.produce(client, first)
        with run("1s") as running:
            running.wait_until("the first events are read", lambda: running.metric(RECORDS) >= len(first))
            job.first, job.applied = first, running.metric(RECORDS, 'outcome="applied"')
            key = next(e.fields["order_id"] for e in first if e.topic.milestone == "create")
            job.looked_up = running.row(key)
            running.wait_until("a file is published", lambda: any(location.glob("dt=*/*.parquet")))
            orders.produce(client, second)
        with run("1s"):
            orders.produce(client, third)
        shutil.rmtree(folder / "state")

        orders.produce(client, fourth)
        client.begin("zstd", transaction=True)  # stays open while the table is finished
        orders.send(client, map(orders.Event.poisoned, events[:300]))
        client.flush()
        job.since = orders.now()
        with run("1h") as running:  # so only SIGTERM can publish the last events
            running.wait_until("the topics are read", lambda: caught_up(running))
            running.process.terminate()
            assert running.process.wait(60) == 0, running.log_tail()
        client.abort()
        yield job


def test_only_committed_records_are_counted(job):
    assert job.applied == len(job.first)


def test_a_running_job_looks_up_a_row(job):
    table = orders.expected(job.folder, job.first, job.since).filter(f"order_id = {int(job.looked_up['order_id'])}")
    columns = ["order_id", "user_id", "order_amount", "city_name", "current_status", "dt"]
    [want] = table.select(*columns).fetchall()
    assert [job.looked_up[name] for name in columns] == list(map(str, want))


def test_the_table_survives_crashes_and_lost_state(job):
    orders.assert_table_holds(job.location, job.folder, job.events, job.since)


def test_a_replay_gives_the_same_table(job):
    sections = {"kafka": job.kafka, "state": {"dir": "replay-state"}, "sink": {"location": "replay"}}
    config = accrue.configure(job.folder / "replay.yaml", job.definition, **sections)
    counts = json.loads(accrue.call("backfill", "-c", config, "--json"))
    assert counts["records"] == counts["applied"] == len(job.events)
    orders.assert_table_holds(job.folder / "replay", job.folder, job.events, job.since)


def test_hive_reads_the_table_through_the_printed_ddl(job):
    table = published(job.location)
    [(day, key)] = table.aggregate("quantile_disc(dt, 0.5), quantile_disc(order_id, 0.5)").fetchall()
    filters = ["true", f"dt = '{day}'", f"order_id = {key}", "current_status = 'completed' AND order_amount > 100.5"]
    queries = {where: hive.Query("dwd.dwd_trade_order_lifecycle", table.columns, where) for where in filters}
    answers = hive.session(accrue.call("ddl", "-c", job.folder / "accrue.yaml", "--engine", "hive"), queries)
    for where, rows in answers.rows.items():
        assert rows, where
        assert_same_rows(parsed(rows, table.types), table.filter(where).fetchall())
