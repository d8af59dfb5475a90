"""What a table in Hive's folders needs at two rates of orders, with default settings."""

import itertools
import shutil
from statistics import mean

from harness.live import flushes
from harness.live.session import Build, Figures, Session
from harness.live.stream import Stream
from harness.live.traffic import FLUSHES, loaded, traffic
from harness.measures.figure import Figure
from harness.meter import Usage, size_bytes

# A multiple of --orders-a-day, the days of history, and the minutes that are fed.
SIZES = ((5, 10, 64), (50, 2, 24))
READING_SECONDS = 10
# publish_every: auto allows this much on average, but waits at most an hour.
PUBLISHED_BYTES_A_SECOND = 1e6


def _measure(session: Session, build: Build, stream: Stream, minutes: int) -> list[Figure]:
    table = loaded(session, build, stream, {"publish_every": "1h"})
    # Long enough for a minute's events to arrive between two flushes.
    flush_every_ms = max(session.flush_every_ms, stream.events_a_minute // 25)
    with traffic(session, table, flush_every=f"{flush_every_ms}ms") as live:
        fed = flushes.feed(live, stream, minutes, flush_every_ms)
        rows, open_rows = (int(live.running.metric(f"accrue_{name}_rows")) for name in ("table", "state_open"))
        files, before = set(table.readers_files()), Usage.of(live.running.process.pid)
        life = live.stop()  # which publishes
    published, publishing_cpu = size_bytes(set(table.readers_files()) - files), life.cpu_seconds - before.cpu_seconds
    publish_every = min(max(published / PUBLISHED_BYTES_A_SECOND, 60), 3600)
    state, checkpoint = (size_bytes(folder.rglob("*")) for folder in (table.state, table.warehouse / "_accrue"))
    readers = size_bytes(table.readers_files())

    with traffic(session, table, flush_every="1m") as live:
        later = itertools.islice(stream.events(), (minutes + 1) * stream.events_a_minute, None)
        records = list(itertools.islice(later, READING_SECONDS * stream.events_a_minute // 60))
        flushed, before = live.running.metric(FLUSHES), Usage.of(live.running.process.pid)
        live.trickle(records, stream)
        reading = Usage.of(live.running.process.pid) - before
        live.await_records()
        if live.running.metric(FLUSHES) != flushed:
            raise RuntimeError("a flush fell into the time that was to measure reading alone")
    shutil.rmtree(table.folder)

    return [
        Figure(f"{stream.orders_a_day:,} orders a day: {title}", value, unit, None)
        for title, value, unit in (
            (f"rows of {stream.days} days", rows, ""),
            ("open rows", open_rows, ""),
            (f"flushes that {minutes} minutes took", fed.flushes, ""),
            ("CPU to read Kafka", 100 * reading.cpu_seconds / READING_SECONDS, "% of a core"),
            ("CPU to flush", 100 * mean(fed.cpu_seconds) / 60, "% of a core"),
            ("written by flushes", mean(fed.megabytes) / 60, "MB/s"),
            ("CPU of one publication", publishing_cpu, "s"),
            ("written by one publication", published / 1e6, "MB"),
            ("so publications are apart by", publish_every / 60, "minutes"),
            ("so CPU to publish", 100 * publishing_cpu / publish_every, "% of a core"),
            ("peak memory", life.peak_bytes / 2**20, "MiB"),
            ("state folder", state / 1e6, "MB"),
            ("checkpoint", checkpoint / 1e6, "MB"),
            ("readers' files", readers / 1e6, "MB"),
        )
    ]


def measure(session: Session) -> Figures:
    figures: Figures = {build: [] for build in session.builds}
    for times, days, minutes in SIZES:
        stream = Stream.at_noon(session.cache, times * session.orders_a_day, days)
        for build in session.builds:
            figures[build] += _measure(session, build, stream, minutes)
    return figures
