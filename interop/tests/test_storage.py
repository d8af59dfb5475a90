"""A table, its inputs and its dimensions on a real S3 server and a real HDFS cluster."""

import gzip
import json
import shutil
import time
from contextlib import contextmanager
from functools import partial

import duckdb
import pytest
from tables import published

from components import accrue, hdfs, kafka, s3
from components.process import ROOT, run

DEFINITION = """\
timezone: Asia/Shanghai
pick: latest
milestones:
  - {name: seen, topic: TOPIC, time: at}
columns:
  - {name: id, type: bigint, key: true}
  - {name: seen_time, milestone: seen}
  - {name: city, from: seen}
  - {name: item, from: seen}
  - {name: item_name, lookup: item, by: item, field: name}
partitions:
  - {name: dt, column: seen_time, grain: day}
  - {name: city}
"""
CITIES = {"上海 浦东": "上海 浦东", "a/b+c%": "a%2Fb+c%25"}  # and their folders
PUDONG, AWKWARD = CITIES
STORES = {
    "s3": s3.server,
    "hdfs": hdfs.cluster,
    "kerberos": partial(hdfs.cluster, protection="authentication"),
    "kerberos-integrity": partial(hdfs.cluster, protection="integrity"),
    "kerberos-privacy": partial(hdfs.cluster, protection="privacy"),
}


def on(*stores):
    """pytest groups tests by a store's place in their lists, so each store keeps one place."""
    return pytest.mark.parametrize("store", stores, indirect=True)


def full(kind):
    return pytest.param(kind, marks=pytest.mark.full)


everywhere = on("hdfs", full("kerberos-privacy"), "s3")


@pytest.fixture(scope="module")
def store(request, tmp_path_factory):
    with STORES[request.param](tmp_path_factory.mktemp("store")) as started, pytest.MonkeyPatch.context() as patch:
        for name, value in started.environment.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with kafka.broker(tmp_path_factory.mktemp("kafka")) as address, kafka.client(address) as client:
        yield address, client


def event(key, day, city, item="tea", hour=8):
    return json.dumps({"id": key, "at": f"2026-06-{day:02} {hour:02}:00:00", "city": city, "item": item})


class Table:
    """A table that has a folder of its own on the store, with its dimension beside it."""

    def __init__(self, store, folder):
        self.store, self.folder, self.topic = store, folder, folder.name
        self.root = f"{store.root}/仓 库/{folder.name}"
        self.put("items/dt=2026-06-01/part-0.csv", b"item,name\ntea,old tea\n")
        self.put("items/dt=2026-06-10/part-0.csv.gz", gzip.compress("item,name\ntea,茶\nrice,米\n".encode()))
        self.definition = f"table: {folder.name}\n{DEFINITION.replace('TOPIC', self.topic)}"
        self.sections = {
            "dimensions": {"item": {"path": f"{self.root}/items/dt={{date}}", "key": "item"}},
            "sink": {"location": f"{self.root}/table", "flush_every": "1s"},
        }

    def key(self, path):
        return path.removeprefix(f"{self.store.root}/")

    def put(self, name, content):
        (self.folder / "upload").write_bytes(content)
        self.store.upload(self.folder / "upload", self.key(f"{self.root}/{name}"))
        return f"{self.root}/{name}"

    def call(self, command, *arguments):
        config = accrue.configure(self.folder / "files.yaml", self.definition, **self.sections)
        return accrue.call(command, "-c", config, *arguments)

    def backfill(self, events, *flags, day=14):
        (self.folder / "events.jsonl").write_text("\n".join(events))
        self.call("backfill", f"--now=2026-06-{day}", *flags, self.folder / "events.jsonl")

    def rows(self):
        """What a reader gets who follows the list of current files, with the store's own client."""
        copy = self.folder / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        self.store.download(self.key(f"{self.root}/table/_accrue/shard-0/files.txt"), copy / "files.txt")
        for path in (copy / "files.txt").read_text("utf-8").splitlines():
            self.store.download(self.key(path), copy / path.removeprefix(f"{self.root}/table/"))
        assert {folder.name.removeprefix("city=") for folder in copy.glob("dt=*/*")} <= set(CITIES.values())
        return sorted(published(copy).select("id, day(dt::DATE), city, item_name").fetchall())

    @contextmanager
    def running(self, broker, name="first"):
        (self.folder / name).mkdir(exist_ok=True)
        with accrue.running(self.folder / name, self.definition, kafka={"brokers": [broker]}, **self.sections) as job:
            yield job


@pytest.fixture
def table(store, tmp_path_factory):
    return Table(store, tmp_path_factory.mktemp("t"))


@pytest.fixture
def feed(broker, table):
    """Gives a function that sends a row for each key to the table's topic, and gives all the rows sent so far."""
    client, rows = broker[1], []
    client.create_topic(table.topic, 2)

    def send(keys):
        client.begin("lz4", transaction=False)
        for key in keys:
            client.send(table.topic, None, event(key, 11, PUDONG))
            rows.append((key, 11, PUDONG, "茶"))
        client.flush()
        return rows

    return send


def publish(job):
    """Waits until readers see all that Kafka holds."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
    try:
        accrue.call("wait", "-c", job.log.with_name("accrue.yaml"), "--through", now, "--timeout", "3m")
    except RuntimeError as failure:
        raise AssertionError(job.log_tail()) from failure


def go_test(store, *flags):
    command = ["go", "test", "-tags=interop", "-count=1", "-v", *flags, "./internal/storage"]
    assert "--- PASS: TestReal/race" in run(["env", f"ACCRUE_TEST_STORE={store.root}/suite", *command], cwd=ROOT)


@everywhere
def test_the_store_keeps_its_promises(store):
    go_test(store, "-short", "-run=^TestReal$")


@pytest.mark.full
@everywhere
def test_many_races_and_a_long_listing(store):
    go_test(store, "-run=^TestReal")


@everywhere
def test_adds_rewrites_moves_and_drops(table):
    table.backfill([event(1, 11, PUDONG), event(2, 11, PUDONG), event(3, 12, AWKWARD)])
    table.backfill([event(4, 11, PUDONG), event(5, 13, PUDONG)])
    rows = {key: (key, day, PUDONG, "茶") for key, day in {1: 11, 2: 11, 4: 11, 5: 13}.items()}
    rows[3] = (3, 12, AWKWARD, "茶")
    assert table.rows() == sorted(rows.values())

    shutil.rmtree(table.folder / "state")
    table.backfill([event(1, 11, PUDONG, "rice", hour=9), event(2, 11, AWKWARD, hour=9), event(3, 13, PUDONG)])
    rows |= {1: (1, 11, PUDONG, "米"), 2: (2, 11, AWKWARD, "茶"), 3: (3, 13, PUDONG, "茶")}
    assert table.rows() == sorted(rows.values())

    table.sections["retention"] = {"drop_after": "2d"}
    with pytest.raises(RuntimeError, match="would drop 3 of the table's 5 rows"):
        table.backfill([event(6, 14, AWKWARD)], day=15)
    assert table.rows() == sorted(rows.values())
    table.backfill([event(6, 14, AWKWARD)], "--allow-row-loss", day=15)
    assert table.rows() == [rows[3], rows[5], (6, 14, AWKWARD, "茶")]


@pytest.mark.full
def test_a_versioned_bucket_keeps_only_the_current_files(tmp_path_factory, monkeypatch):
    with s3.server(tmp_path_factory.mktemp("store")) as store:
        for name, value in store.environment.items():
            monkeypatch.setenv(name, value)
        table = Table(store, tmp_path_factory.mktemp("t"))
        table.sections["sink"]["grace"] = "1s"
        table.backfill([event(1, 11, PUDONG)])
        store.keep_versions()
        for hour in range(9, 13):
            time.sleep(1)
            table.backfill([event(1, 11, PUDONG, "rice", hour=hour)])
        assert table.rows() == [(1, 11, PUDONG, "米")]
        prefix = table.key(f"{table.root}/table/")
        assert sorted(key for key in store.versions(prefix) if key[-1] != "/") == sorted(store.keys(prefix))


@everywhere
def test_inputs_and_snapshots_are_read_from_the_store(table):
    many = "\n".join(event(key, 11, PUDONG) for key in range(10, 40_000))  # several blocks
    table.put("in/many.jsonl", many.encode())
    table.put("in/city=a%2Fb+c%25/old.csv.gz", gzip.compress(b"id,at,item\n1,2026-06-05 08:00:00,tea\n"))
    table.put("in/_SUCCESS", b"")
    table.put("in/empty.jsonl", b"")
    query = f"SELECT 2 AS id, TIMESTAMP '2026-06-12' AS \"at\", '{PUDONG}' AS city, 'rice' AS item"
    duckdb.sql(query).write_parquet(str(table.folder / "one.parquet"))
    parquet = table.put("one.parquet", (table.folder / "one.parquet").read_bytes())

    assert "old tea" in table.call("check", f"{table.root}/in/city=a%2Fb+c%25")
    with pytest.raises(RuntimeError, match="table: file does not exist"):  # so the check wrote nothing
        table.call("check", f"{table.root}/table")
    with pytest.raises(RuntimeError, match="mistyped: file does not exist"):
        table.call("backfill", f"{table.root}/mistyped")

    table.call("backfill", f"{table.root}/in/", f"{table.topic}={parquet}")
    want = [(1, 5, AWKWARD, "old tea"), (2, 12, PUDONG, "米"), *((key, 11, PUDONG, "茶") for key in range(10, 40_000))]
    assert table.rows() == want


@everywhere
@pytest.mark.full
def test_a_second_writer_stops_the_first(table, broker, feed):
    with table.running(broker[0]) as first:
        feed(range(100))
        publish(first)
        with table.running(broker[0], "second") as second:
            rows = feed(range(100, 200))
            assert first.process.wait(60) == 4
            assert "another accrue process has taken over" in first.log_tail()
            publish(second)
    assert table.rows() == rows


@everywhere
@pytest.mark.full
def test_an_outage_loses_nothing(table, broker, feed):
    with table.running(broker[0]) as job:
        feed(range(100))
        publish(job)
        table.store.stop()
        try:
            feed(range(100, 200))
            job.wait_until("a flush fails", lambda: job.metric("accrue_flush_failures_total") > 0, 180)
            rows = feed(range(200, 300))
            job.wait_until("consuming goes on", lambda: job.metric("accrue_consumer_records_total") == 300)
        finally:
            table.store.start()
        publish(job)
    assert table.rows() == rows


@on("hdfs", "kerberos-privacy")
@pytest.mark.full
def test_a_failover_loses_nothing(table, broker, feed):
    dimension = table.sections["dimensions"]["item"]
    dimension["path"] = dimension["path"].replace(table.store.root, "hdfs://")  # the default file system
    with table.running(broker[0]) as job:
        for start in (0, 100):
            feed(range(start, start + 100))
            table.store.fail_over()
            publish(job)
    assert table.rows() == feed([])


@on("hdfs")
@pytest.mark.parametrize("parts", [[" ", "FLUSH", "{}", "FLUSH"], [" " * 500_000]], ids=["grown", "never flushed"])
def test_a_file_that_is_still_open_is_refused(table, parts):
    table.store.hold_open(table.key(f"{table.root}/open.jsonl"), *parts)
    with pytest.raises(RuntimeError, match="still being written"):
        table.call("backfill", f"{table.root}/open.jsonl")


@pytest.mark.full
@on("kerberos", "kerberos-integrity")
def test_a_renewed_ticket_cache_is_picked_up(table, broker, feed, monkeypatch):
    monkeypatch.delenv("KRB5_CLIENT_KTNAME")
    with pytest.raises(RuntimeError, match="kinit"):
        table.call("check")
    table.store.kinit(lifetime_seconds=600)
    with table.running(broker[0]) as job:
        table.store.kinit(lifetime_seconds=5)
        # Only a new login reads the cache. A failover need not cause one: the client may reuse its service ticket.
        table.store.stop()
        try:
            rows = feed(range(100))
            job.wait_until("the ticket is missed", lambda: "have expired" in job.log.read_text())
        finally:
            table.store.start()
        table.store.kinit(lifetime_seconds=600)
        publish(job)
    assert table.rows() == rows
