"""Live traffic at its real rate, into accrue's Iceberg table and into Paimon, side by side."""

import itertools
import time
from dataclasses import dataclass
from pathlib import Path

from components.process import run
from harness import jvm, meter
from harness.live import paimon_job
from harness.live.iceberg import ICEBERG, Moment
from harness.live.session import Build, Figures, Record, Session
from harness.live.stream import NOON_MINUTES, Stream
from harness.live.traffic import Traffic, loaded, traffic
from harness.measures.figure import Figure
from harness.meter import Usage
from harness.table import Table

COMMIT_SECONDS, HISTORY_DAYS = 10, 10
# For each commit that is measured, this many come first in quick succession. They warm the JVM up, and age both tables.
WARM_UP_COMMITS = 10
COMMITS_MAX = (NOON_MINUTES * 60 // COMMIT_SECONDS - 1) // (WARM_UP_COMMITS + 1)


@dataclass
class Reading:
    ours: Usage
    theirs: Usage
    our_commits: int
    their_commits: int
    their_compactions: int

    @classmethod
    def of(cls, live: Traffic, job: paimon_job.Job) -> "Reading":
        usages = Usage.of(live.running.process.pid), Usage.of(job.process.pid)
        return cls(*usages, Moment.of(live.table).number, job.snapshots("APPEND"), job.snapshots("COMPACT"))


def _pair(what: str, ours: float, theirs: float, unit: str) -> list[Figure]:
    return [Figure(f"{what}, accrue", ours, unit, None), Figure(f"{what}, Paimon", theirs, unit, None)]


def _window(before: Reading, after: Reading, commits: int) -> list[Figure]:
    ours, theirs = after.ours - before.ours, after.theirs - before.theirs
    our_megabytes, their_megabytes = (each.written_bytes / 1e6 / commits for each in (ours, theirs))
    return [
        *_pair(
            f"Commits in {commits * COMMIT_SECONDS} s",
            after.our_commits - before.our_commits,
            after.their_commits - before.their_commits,
            "",
        ),
        Figure("Paimon's compactions meanwhile", after.their_compactions - before.their_compactions, "", None),
        *_pair(f"CPU for {COMMIT_SECONDS} s", ours.cpu_seconds / commits, theirs.cpu_seconds / commits, "s"),
        Figure("Paimon's CPU against accrue's", theirs.cpu_seconds / ours.cpu_seconds, "×", 5, 10, more_is_better=True),
        *_pair(f"Written in {COMMIT_SECONDS} s", our_megabytes, their_megabytes, "MB"),
        Figure("accrue's bytes against Paimon's", ours.written_bytes / theirs.written_bytes, "×", 2, 1),
    ]


def _scans(table: Table, paimon: Path, rounds: int) -> list[Figure]:
    """Fails unless both tables have the same rows."""
    opens = [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ("java.nio", "sun.nio.ch", "sun.util.calendar")]
    command = [*jvm.command("reader", "3g", table.folder), *opens, "Reader", str(rounds), paimon.as_uri()]
    printed = run([*command, table.warehouse / "iceberg"], cwd=table.folder, timeout_seconds=1800)
    (their_wall, their_cpu, *their_rows), (our_wall, our_cpu, *our_rows) = map(str.split, printed.splitlines()[-2:])
    if our_rows != their_rows:
        raise RuntimeError(f"the count and hash of accrue's rows are {our_rows}, and of Paimon's {their_rows}")
    return [
        Figure("Rows, the same in both tables", int(our_rows[0]), "", None),
        *_pair("A full scan in Spark", float(our_wall), float(their_wall), "s"),
        Figure("The scan of accrue's table against Paimon's", float(our_wall) / float(their_wall), "×", 2, 1),
        Figure("The same in CPU", float(our_cpu) / float(their_cpu), "×", None),
    ]


def _race(session: Session, build: Build) -> list[Figure]:
    stream = Stream.at_noon(session.cache, 5 * session.orders_a_day, HISTORY_DAYS)
    events, table = stream.events(), loaded(session, build, stream, ICEBERG)

    def events_of(commits: int) -> list[Record]:
        return list(itertools.islice(events, commits * COMMIT_SECONDS * stream.events_a_minute // 60))

    with paimon_job.following(session.scratch / "paimon", stream, session.broker, COMMIT_SECONDS) as job:
        with traffic(session, table, flush_every=f"{session.flush_every_ms}ms") as live:
            for _ in range(WARM_UP_COMMITS * session.commits):
                live.flush(events_of(1))
                job.checkpoint()
            live.settle()
            live.stop()
        with traffic(session, table, flush_every=f"{COMMIT_SECONDS}s") as live:
            live.trickle(events_of(1), stream)  # the first commit after a start fills caches
            before = Reading.of(live, job)
            live.trickle(events_of(session.commits), stream)
            figures = _window(before, Reading.of(live, job), session.commits)
            ours, theirs = (meter.peak_bytes(each.process.pid) / 2**20 for each in (live.running, job))
            figures += _pair("Peak memory", ours, theirs, "MiB")
            live.await_records()
            live.stop()
        for _ in range(3):  # the last records may still be at the broker, and a commit follows its checkpoint
            time.sleep(1)
            job.checkpoint()
    return figures + _scans(table, job.warehouse, session.rounds)


def race(session: Session) -> Figures:
    return {build: _race(session, build) for build in session.builds}
