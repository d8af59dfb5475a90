"""What an Iceberg table costs to keep, how fresh it is, and how fast it reads."""

import itertools
import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import mean, median, quantiles
from threading import Event

from components.iceberg import duckdb_program
from components.process import ROOT, run
from harness import workload
from harness.live import flushes
from harness.live.session import Build, Figures, Session
from harness.live.stream import CREATE, ZONE, Stream
from harness.live.traffic import loaded, traffic
from harness.measures.figure import Figure
from harness.meter import Cost
from harness.table import Table

ICEBERG = {"format": "iceberg"}
FLUSH_SECONDS, SENDS_A_FLUSH, FRESH_FLUSHES = 5, 25, 12

_TIMED = """
import json, sys, time
def timed(path):
    start = time.process_time()
    scan(path)
    return time.process_time() - start
rounds = [[timed(path) for path in sys.argv[2:]] for _ in range(int(sys.argv[1]))]
print(json.dumps([min(times) for times in zip(*rounds)]))
"""
_DUCKDB_SCAN = """
db.execute("SET enable_external_file_cache = false")
def scan(path):
    db.execute("SELECT sum(hash(COLUMNS(*))) FROM iceberg_scan(?)", [path]).fetchall()
"""
_PYICEBERG_SCAN = """
from pyiceberg.table import StaticTable
def scan(path):
    StaticTable.from_metadata(path).scan().to_arrow()
"""
_DUCKDB_FIND = """
import time
for path in sys.argv[2:]:
    start = time.perf_counter()
    found = db.execute(f"SELECT count(*) FROM iceberg_scan(?) WHERE order_id <= {sys.argv[1]}", [path]).fetchall()
    print(found[0][0], time.perf_counter() - start)
"""


def _current(table: Table) -> Path:
    folder = table.warehouse / "iceberg" / "metadata"
    return folder / f"v{(folder / 'version-hint.text').read_text()}.metadata.json"


@dataclass
class Moment:
    metadata: bytes
    number: int
    rows: int
    dead_rows: int
    files: int

    @classmethod
    def of(cls, table: Table) -> "Moment":
        content = _current(table).read_bytes()
        snapshot = json.loads(content)["snapshots"][-1]
        records, dead, data, deletes = (
            int(snapshot["summary"][f"total-{name}"])
            for name in ("records", "position-deletes", "data-files", "delete-files")
        )
        return cls(content, snapshot["sequence-number"], records - dead, dead, data + deletes)


def _scans(table: Table, worst: list[Moment], rounds: int) -> list[Figure]:
    """The table grows meanwhile, so times are compared for each row."""
    # Without its JSON the table is written anew, and the old files stay for their grace.
    for file in _current(table).parent.glob("v*"):
        file.unlink()
    empty = table.folder / f"{CREATE}.jsonl"
    empty.touch()
    table.backfill(f"{datetime.now(ZONE):%Y-%m-%d %H:%M:%S.%f}", empty)
    moments = [Moment.of(table), *worst]
    paths = [_current(table).with_name(f"moment-{i}.metadata.json") for i in range(len(moments))]
    for path, moment in zip(paths, moments, strict=True):
        path.write_bytes(moment.metadata)
    names = [str(rounds), *map(str, paths)]
    figures = []
    for reader, printed in (
        ("DuckDB", duckdb_program(_DUCKDB_SCAN + _TIMED, *names)),
        ("PyIceberg", run([ROOT / "interop" / "python", "-c", _PYICEBERG_SCAN + _TIMED, *names])),
    ):
        times = json.loads(printed)
        fresh, *others = (seconds / moment.rows for seconds, moment in zip(times, moments, strict=True))
        figures += [
            Figure(f"CPU of a full scan in {reader}, freshly written", times[0], "s", None),
            Figure(f"That scan in {reader} at the worst moment, against it", max(others) / fresh, "×", 2, 1.3),
        ]
    return [*figures, Figure("Files, freshly written", moments[0].files, "", None)]


def _upkeep(session: Session, build: Build) -> list[Figure]:
    numbers: set[int] = set()
    worst: list[Moment] = []

    def watch(table: Table) -> None:
        now = Moment.of(table)
        numbers.add(now.number)
        seen = [*worst, now]
        worst[:] = max(seen, key=lambda m: m.dead_rows / m.rows), max(seen, key=lambda m: m.files)

    stream = Stream(session.cache, session.orders_a_day)
    table = loaded(session, build, stream, ICEBERG)
    with traffic(session, table, flush_every=f"{session.flush_every_ms}ms") as live:
        fed = flushes.feed(live, stream, session.minutes, session.flush_every_ms, watch)
    figures = [
        Figure("Written for a minute's events, with Iceberg, mean", mean(fed.megabytes), "MB", 4, 1.5),
        Figure("CPU for that flush and its snapshot, mean", mean(fed.cpu_seconds), "s", 0.25, 0.08),
        Figure("Minutes fed", len(fed.megabytes), "", None),
        Figure("Snapshots that they took", max(numbers) - min(numbers) + 1, "", None),
        Figure("Peak memory", fed.peak_bytes / 2**20, "MiB", None),
        Figure("Deleted positions for each 100 rows, at most", 100 * worst[0].dead_rows / worst[0].rows, "", None),
        Figure("Data and delete files, at most", worst[1].files, "", None),
        *_scans(table, worst, session.rounds),
    ]
    shutil.rmtree(table.folder)
    return figures


def _freshness(session: Session, build: Build) -> Figure:
    """Each send has one new order, and counts as read once a query of the first snapshot with it would have ended."""
    stream, sends, stop = Stream(session.cache, session.orders_a_day), SENDS_A_FLUSH * FRESH_FLUSHES, Event()
    probes = stream.late_orders(10 * sends, time.time() + 3600, 0)[:sends]
    appeared: dict[Path, float] = {}
    acked = []
    with traffic(session, loaded(session, build, stream, ICEBERG), flush_every=f"{FLUSH_SECONDS}s") as live:

        def watch() -> None:
            while not stop.wait(0.01):
                appeared.setdefault(_current(live.table), time.monotonic())

        events, size = stream.events(), stream.events_a_minute // SENDS_A_FLUSH
        with ThreadPoolExecutor() as pool:
            watching, start = pool.submit(watch), time.monotonic()
            try:
                for i, probe in enumerate(probes):
                    time.sleep(max(0, start + i * FLUSH_SECONDS / SENDS_A_FLUSH - time.monotonic()))
                    session.send([*itertools.islice(events, size), probe])
                    acked.append(time.monotonic())
                time.sleep(2 * FLUSH_SECONDS)
            finally:
                stop.set()
        watching.result()
    lines = duckdb_program(_DUCKDB_FIND, (probes[0][1] or b"").decode(), *map(str, appeared)).splitlines()
    read = [
        (int(line.split()[0]), at + float(line.split()[1])) for line, at in zip(lines, appeared.values(), strict=True)
    ]
    if read[-1][0] != len(probes):
        raise RuntimeError(f"readers found {read[-1][0]} of {len(probes)} orders")
    delays = [next(at for found, at in read if found > i) - ack for i, ack in enumerate(acked)]
    return Figure("From Kafka's ack to a reader's answer, p99", quantiles(delays, n=100)[-1], "s", 7, 6)


def upkeep(session: Session) -> Figures:
    return {build: _upkeep(session, build) for build in session.builds}


def freshness(session: Session) -> Figures:
    return {build: [_freshness(session, build)] for build in session.builds}


def catch_up(session: Session) -> Figures:
    orders, figures = 10 * session.orders_a_day, {}
    source = workload.in_files(session.cache / f"orders-{orders}" / "input", orders)
    with workload.in_kafka(session.cache / f"orders-{orders}" / "kafka", source) as broker:

        def cost(build: Build, sink_format: str) -> Cost:
            table = Table.of(session.scratch / "table", source, broker, build.binary, sink={"format": sink_format})
            os.sync()
            return table.consume(source.events)

        for build in session.builds:
            cost(build, "hive")  # a broker that has just started is slow
            rounds = [(cost(build, "hive"), cost(build, "iceberg")) for _ in range(session.rounds)]
            folders, iceberg = (median(each.wall_seconds for each in runs) for runs in zip(*rounds, strict=True))
            cpu = median(second.cpu_seconds / first.cpu_seconds for first, second in rounds)
            figures[build] = [
                Figure(f"Catch-up of {orders:,} orders into Iceberg", iceberg, "s", None),
                Figure("That against Hive's folders", iceberg / folders, "×", 1.2, 1),
                Figure("Its CPU against theirs", cpu, "×", None),
            ]
    return figures
