"""What a minute's events cost, with publishing kept out."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import mean

from harness import meter
from harness.live.session import Build, Figures, Session
from harness.live.stream import Stream
from harness.live.traffic import Traffic, loaded, traffic
from harness.measures.figure import Figure
from harness.table import Table

# A build that rewrites the table at every flush takes seconds over each, and a few tell all.
UNPACED_MINUTES_MAX = 5
WARM_UP_SECONDS = 3


@dataclass
class Run:
    """The lists have an element for each minute."""

    megabytes: list[float]
    cpu_seconds: list[float]
    flushes: int
    readers_megabytes: float
    peak_bytes: int


@cache  # both parts need the run on ten days
def _run(session: Session, build: Build, *, older: bool) -> Run:
    stream, sink, count = Stream(session.cache, session.orders_a_day), {"publish_every": "1h"}, session.minutes
    if not build.paces_publishing:
        sink, count = {}, min(count, UNPACED_MINUTES_MAX)
    table = loaded(session, build, stream, sink, older=older)
    with traffic(session, table, flush_every=f"{session.flush_every_ms}ms") as live:
        return feed(live, stream, count, session.flush_every_ms)


def feed(
    live: Traffic, stream: Stream, count: int, flush_every_ms: int, watch: Callable[[Table], None] = lambda _: None
) -> Run:
    """Feeds some minutes, one for each flush, and calls watch after each."""
    pid, minutes, start = live.running.process.pid, stream.minutes(), time.time() + WARM_UP_SECONDS
    live.flush(stream.late_orders(count, start, flush_every_ms / 1000) + next(minutes))
    time.sleep(max(0, start - time.time()))
    live.settle()

    files, flushes, readings = set(live.table.readers_files()), live.flushes, [meter.Usage.of(pid)]
    for minute in itertools.islice(minutes, count):
        live.flush(minute)
        readings.append(meter.Usage.of(pid))
        watch(live.table)
    flushes = live.flushes - flushes
    live.settle()
    if readings[-1].written_bytes == 0:
        raise RuntimeError(f"the kernel counts no writes in {live.table.folder}; give a --cache on a disk")
    used = [after - before for before, after in itertools.pairwise(readings)]
    published = meter.size_bytes(set(live.table.readers_files()) - files)
    megabytes, cpu = [each.written_bytes / 1e6 for each in used], [each.cpu_seconds for each in used]
    return Run(megabytes, cpu, flushes, published / 1e6, meter.peak_bytes(pid))


def _figures(run: Run, where: str, *, targets: bool) -> list[Figure]:
    written, cpu = ((1.5, 0.5), (0.15, 0.03)) if targets else ((None, None), (None, None))
    return [
        Figure(f"Written for a minute's events{where}, mean", mean(run.megabytes), "MB", written[0], written[1]),
        Figure(f"Written for a minute's events{where}, worst", max(run.megabytes), "MB", None),
        Figure(f"CPU for that flush{where}, mean", mean(run.cpu_seconds), "s", cpu[0], cpu[1]),
        Figure(f"CPU for that flush{where}, worst", max(run.cpu_seconds), "s", None),
        Figure(f"Minutes fed{where}", len(run.megabytes), "", None),
        Figure(f"Flushes that they took{where}", run.flushes, "", None),
        Figure(f"Readers' files replaced meanwhile{where}", run.readers_megabytes, "MB", None),
        Figure(f"Peak memory{where}", run.peak_bytes / 2**20, "MiB", None),
    ]


def ten_days(session: Session) -> Figures:
    return {build: _figures(_run(session, build, older=False), "", targets=True) for build in session.builds}


def hundred_days(session: Session) -> Figures:
    figures = {}
    for build in session.builds:
        small, large = _run(session, build, older=False), _run(session, build, older=True)
        against = "in a table ten times as large, against ten days"
        figures[build] = [
            *_figures(large, " (100 days)", targets=False),
            Figure(f"Written {against}", mean(large.megabytes) / mean(small.megabytes), "×", 2, 1.2),
            Figure(f"CPU {against}", mean(large.cpu_seconds) / mean(small.cpu_seconds), "×", 2, 1.2),
        ]
    return figures
