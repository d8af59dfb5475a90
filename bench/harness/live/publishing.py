"""How fast readers' files are written with default pacing."""

import time
from contextlib import suppress
from dataclasses import dataclass

from harness.live.session import Build, Figures, Session
from harness.live.stream import Stream
from harness.live.traffic import loaded, traffic
from harness.measures.figure import Figure
from harness.table import Table

FREE_BYTES = 128 * 2**20
# Files that appear with no pause this long between them count as one burst.
PAUSE_SECONDS = 4


@dataclass
class Burst:
    end: float
    total_bytes: int  # since the start


def _sizes(table: Table) -> dict[tuple[int, int], int]:
    """Goes by inode and time, so that a file that is linked into a new folder counts once."""
    sizes = {}
    with suppress(FileNotFoundError):  # a folder was exchanged; the next look finds its files
        for file in table.readers_files():
            status = file.stat()
            sizes[status.st_ino, status.st_mtime_ns] = status.st_size
    return sizes


def _rate(bursts: list[Burst], seconds: float) -> float:
    """Bytes a second after the unpaced first 128 MiB: between the ends of bursts or, with no pause, overall."""
    paced = [burst for burst in bursts if burst.total_bytes >= FREE_BYTES and burst.end < seconds - PAUSE_SECONDS]
    if len(paced) > 1:
        return (paced[-1].total_bytes - paced[0].total_bytes) / (paced[-1].end - paced[0].end)
    if not bursts or bursts[-1].total_bytes < FREE_BYTES:
        raise RuntimeError("less than 128 MiB was published, so nothing was paced; raise --orders-a-day")
    return (bursts[-1].total_bytes - FREE_BYTES) / seconds


def _run(session: Session, build: Build, orders_a_day: int, seconds: float) -> list[Figure]:
    stream = Stream(session.cache, orders_a_day)
    if not build.paces_publishing:
        seconds /= 4
    bursts: list[Burst] = []
    with traffic(session, loaded(session, build, stream, {}), flush_every="500ms") as live:
        seen, start, total, now = _sizes(live.table), time.monotonic(), 0, 0.0
        for minute in stream.minutes():
            live.flush(minute)
            now, sizes = time.monotonic() - start, _sizes(live.table)
            if added := sum(size for file, size in sizes.items() if file not in seen):
                seen, total = seen | sizes, total + added
                if bursts and now - bursts[-1].end < PAUSE_SECONDS:
                    bursts.pop()
                bursts.append(Burst(now, total))
            if now >= seconds:
                break
        live.settle()
    rows = f"{10 * orders_a_day:,} rows"
    return [
        Figure(f"Written for readers of {rows}, after the first 128 MiB", _rate(bursts, now) / 1e6, "MB/s", 1),
        Figure(f"Written for readers of {rows}, in all", total / 1e6, "MB", None),
        Figure(f"Seconds that {rows} were watched", now, "", None),
        Figure(f"Bursts of writing for {rows}", len(bursts), "", None),
    ]


def tenth(session: Session) -> Figures:
    """A tenth of the table is published ten times as often, so its pace shows sooner."""
    return {build: _run(session, build, session.orders_a_day // 10, 70) for build in session.builds}


def whole(session: Session) -> Figures:
    return {build: _run(session, build, session.orders_a_day, 600) for build in session.builds}
